/*
 * What a conversation's entry says besides its records. A summary is folded from a file one record
 * at a time, and can be stored and taken up again, so an appended line costs only its own size.
 */
#pragma once

#include "base/buffer.h"
#include "base/time.h"

enum {
    SUMMARY_TEXT_MAX = 4096, /* bytes in one field; more is cut off */
    SUMMARY_NOTES = 4,
};

/* Start from SUMMARY_EMPTY. The texts are decoded, and empty where they are not known. */
struct summary {
    struct buffer id; /* if it stays empty, the file's path without its suffix stands in */
    struct buffer title;
    struct buffer project; /* an absolute path */
    struct buffer parent;  /* of a sub-agent: the id of the conversation that started it */
    int64_t created;       /* TIME_NEVER if not known */
    int64_t updated;       /* likewise */
    /* The format's own, such as how good the title is so far. They start at 0. */
    int64_t notes[SUMMARY_NOTES];
};

#define SUMMARY_EMPTY ((struct summary){.created = TIME_NEVER, .updated = TIME_NEVER})

void summary_release(struct summary *summary);
struct summary summary_copy(const struct summary *summary);
/* Whether memory ran out for any of its texts. */
bool summary_failed(const struct summary *summary);

/* Replaces one of a summary's texts. */
void summary_set(struct buffer *field, struct text plain);
/* The same from a JSON string. False, with nothing changed, for an empty one or another value. */
bool summary_set_string(struct buffer *field, struct text value);
/* Takes a record's time, a JSON value: the first is `created`, and the latest is `updated`. */
void summary_add_time(struct summary *summary, struct text value);

/* Reads the members of an entry. */
struct summary summary_of_entry(struct text entry);
