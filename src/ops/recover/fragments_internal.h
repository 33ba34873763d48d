/* Shared by the files behind runs.h. Every `at` points into the finder's text, or at its end. */
#pragma once

#include "ops/recover/fragments.h"

struct finder {
    struct fragments *found;
    struct text text; /* without the BOM */
    const char *end;
    unsigned entry_depth; /* the depth at which entries lie */
    size_t segment;       /* the number of the present one */
    size_t reread;        /* bytes that were read a second time */
    const char *checked;  /* for NUL bytes, up to here */
    bool after_hole;
    bool is_stale;
};

/* fragments_finder.c */

bool byte_is_one_of(char byte, const char *bytes);
/* The first byte of the line after the one that `at` is on, past its indent. */
const char *line_next(const char *at, const char *end);
/* The last byte before `at` that is no space, or a line break at the start. */
char finder_byte_before(const struct finder *finder, const char *at);
/* The next byte that is no space, or a space at the end. */
char finder_byte_after(const struct finder *finder, const char *at);
/* The last line break before `at` and the space after it. Empty if `at` starts no line. */
struct text finder_indent_before(const struct finder *finder, const char *at);
bool finder_starts_entry(const struct finder *finder, const char *at);
/*
 * Where to look on from, after a read from `start` failed at `stop`. A quote too many or too few
 * makes the scanner take the start of what follows for a string.
 */
const char *finder_fault_origin(const struct finder *finder, const char *start, const char *stop);
/* Null without memory. The run stays where it is until the next one begins. */
struct fragment *finder_begin_fragment(struct finder *finder, const char *at);
/* Adds to the last run. */
void fragments_add_value(struct fragments *found, struct text value);

/* fragments_document.c */

/* The outermost bracket, past such things as a code fence. Null if the front is gone. */
const char *document_front(struct text text);
/* Finds the runs of an object or an array, as `entry_depth` says. */
void finder_read_document(struct finder *finder);

/* fragments_lines.c */

/* Finds the runs of JSON Lines. */
void finder_read_lines(struct finder *finder);
/* Only in JSON Lines does an object, other than `front`, fill a line with no comma before it. */
bool finder_sees_lines(const struct finder *finder, const char *front);
