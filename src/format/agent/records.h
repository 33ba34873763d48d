/* The records of a coding agent's conversation, whether they come from an entry or from a file. */
#pragma once

#include "format/directory/revision.h"

#define RECORD_NONE SIZE_MAX

struct records {
    struct text list; /* the entry's array; missing for records that come from lines */
    struct text *items;
    size_t count;
    size_t capacity;
    bool failed;
};

void records_release(struct records *records);
struct records records_of_entry(struct text entry);
/* A line that does not parse gives a missing record, so that the indexes agree. */
struct records records_of_lines(const struct lines *lines);

/* Where record_pick puts the value of the member with this key. */
struct pick {
    struct text key;
    struct text *value;
};

/* Finds several members in one pass, and stops when it has them all. The others become missing. */
void record_pick(struct text object, const struct pick *picks, size_t count);

/* Takes the next string that is no key, at any depth, off the front of JSON. Missing at the end. */
struct text record_next_string(struct text *rest);

/* The first text in a message's content, which is a string or a list of parts with "text". */
struct text content_first_text(struct text content);
/* Makes a title of the start of a prompt, a JSON string. False for a blank or missing one. */
bool summary_set_prompt(struct summary *summary, struct text prompt);
