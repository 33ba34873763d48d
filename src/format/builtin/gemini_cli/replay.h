/*
 * A Gemini CLI session is a log of changes to an ordered map of messages. This replays it, as the
 * owner does when it resumes. The older kind of session is one record, a header with "messages".
 */
#pragma once

#include "base/map.h"
#include "format/agent/faults.h"

/* Texts are JSON values in the records. */
struct replayed {
    struct text id;
    struct text latest;  /* the message as it was last written whole */
    struct text content; /* after later patches */
    size_t record;       /* which has that content */
    struct text list;    /* the array that holds `node` */
    struct text node;    /* the writing that gave the message its place */
    size_t position;     /* in `order`, or RECORD_NONE once it is taken back */
    size_t turn;         /* for the caller */
};

/* A member of an array that writes, patches or orders a message. */
struct mention {
    struct replayed *message;
    struct text list;
    struct text value;
};

struct replay {
    struct replayed **order; /* null where a message has left */
    size_t count;
    struct mention *mentions;
    size_t mention_count;
    bool failed;

    /* Private. */
    size_t capacity;
    size_t mention_capacity;
    struct map by_id;
    size_t record;
    struct faults *faults;
};

/* Reports each id that a record names and no message has, unless `faults` is null. */
struct replay replay_records(const struct records *records, struct faults *faults);
void replay_release(struct replay *replay);

bool gemini_is_header(struct text record);
/* Whether a user's text is a prompt, and not a command or injected context. */
bool gemini_is_prompt(struct text string);
