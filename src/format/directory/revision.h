/*
 * One file of a directory store as it is, and as a save would make it, line by line. A format
 * checks a revision, and adjusts its lines to what the owner would have written.
 */
#pragma once

#include "format/directory/summary.h"

#define ORIGIN_NONE SIZE_MAX

/* A file that is one JSON document counts as one line. */
struct line {
    struct text bytes;  /* without the \n, but with any \r or padding before it */
    struct text record; /* the JSON value in those bytes; missing if they do not parse */
    size_t origin;      /* of a new line: the index of the old one that it stems from */
    char *owned;        /* private */
};

/* Start from {0}. */
struct lines {
    struct line *items;
    size_t count;
    size_t capacity;
    bool failed; /* memory ran out, and later changes do nothing */
};

void lines_release(struct lines *lines);
/* Adds a line that borrows `bytes`. */
void lines_add(struct lines *lines, struct text bytes, size_t origin);
/* These two copy `bytes`, which may point into any line. They fail `lines` if `bytes` failed. */
void lines_append(struct lines *lines, const struct buffer *bytes);
void lines_replace(struct lines *lines, size_t index, const struct buffer *bytes);
/*
 * The JSON value that a line holds, without the space around it. Missing if it holds none, or is no
 * UTF-8, or holds a string, which among the records would stand for a line that does not parse.
 */
struct text line_parse(struct text bytes);
/* The same, and opens an index of the record in the same pass. Close it in any case. */
struct json_index;
struct text line_parse_indexed(struct text bytes, struct json_index *index);

enum revision_kind {
    REVISION_EDIT,   /* the file is in the store */
    REVISION_CREATE, /* it is new here, as when it was copied from another machine */
    REVISION_REVIVE, /* it comes back from the archive, and the owner must not delete it again */
};

struct entry_type;

struct revision {
    enum revision_kind kind;
    const char *root; /* the store's directory, resolved */
    const struct entry_type *type;
    int64_t now;

    /* For REVISION_CREATE there are no old lines, and the summary is what the new ones say. */
    const char *old_path; /* within the store; for REVISION_CREATE the entry's `path`, or "" */
    struct summary old;
    struct lines old_lines;

    const char *path;      /* where it goes. Null until the format's `place` has been asked. */
    struct summary wanted; /* the members of the saved entry */
    struct lines lines;    /* an unchanged record has the very bytes of its origin */
};
