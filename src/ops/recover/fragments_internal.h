/*
 * Shared by the files that implement fragments.h. Every `at` points into the finder's text, or at
 * its end.
 */
#pragma once

#include "ops/recover/fragments.h"
#include "json/scanner.h"

/* A guess at which brackets are open at `at`. */
struct nesting {
    const char *at;
    unsigned depth;
    bool in_string;
    bool is_unsure; /* NUL bytes were passed, or the count had no known start */
    bool is_object[JSON_DEPTH_MAX];
};

/* The state of one pass over a damaged text. */
struct finder {
    struct fragments *found;
    struct text text; /* without the BOM */
    const char *end;
    unsigned entry_depth; /* containers around an entry: 2 in an object, 1 in an array */
    size_t segment;       /* the number of the present one */
    size_t reread;        /* bytes that were read a second time */
    const char *checked;  /* how far the text has been searched for NUL bytes */
    struct nesting nesting;
    bool after_hole;
    bool is_stale;
};

/* fragments.c */

bool byte_is_one_of(char byte, const char *bytes);
/* The first byte of the line after the one that `at` is on, past its indent. */
const char *line_next(const char *at, const char *end);
/* The last byte before `at` that is not white space. A line break if there is none. */
char finder_byte_before(const struct finder *finder, const char *at);
/* The first byte from `at` on that is not white space. A space if there is none. */
char finder_byte_after(const struct finder *finder, const char *at);
/* The last line break before `at` and the space after it. Empty if `at` starts no line. */
struct text finder_indent_before(const struct finder *finder, const char *at);
/* Whether `at` starts a line with the indent of the entries, if that is known. */
bool finder_is_aligned(const struct finder *finder, const char *at);
/* Whether a whole value starts at `at`. Sets `*stop` to its end, or to the syntax error. */
bool value_read(const char *at, const char *end, const char **stop);
/* Whether an object with at least one key seems to begin at `at`. */
bool finder_starts_entry(const struct finder *finder, const char *at);
/*
 * Where to resume after a read from `start` failed at `stop`. That may be a little before `stop`:
 * one quote too many or too few makes the scanner swallow the start of the next value as part of a
 * string.
 */
const char *finder_fault_origin(const struct finder *finder, const char *start, const char *stop);
/* Adds an empty fragment. The pointer is valid until the next call. Null without memory. */
struct fragment *finder_begin_fragment(struct finder *finder, const char *at);
/* Adds a value to the last fragment. */
void fragments_add_value(struct fragments *found, struct text value);

/* fragments_document.c */

/*
 * The document's opening bracket, skipping such things as a code fence. Null if the start of the
 * document is lost.
 */
const char *document_front(struct text text);
/* Finds the fragments of an object or an array, as `entry_depth` says. */
void finder_read_document(struct finder *finder);

/* fragments_nesting.c */

/* Starts the count again from a scanner that has stopped at `at`. */
void nesting_set(struct nesting *nesting, const struct json_scanner *scanner, const char *at);
/* Counts on up to `to`, where a segment starts. */
void nesting_advance(struct finder *finder, const char *to);

/* fragments_sweep.c */

/* Adds a fragment for each outermost whole object between `at` and `end`. */
void finder_sweep(struct finder *finder, const char *at, const char *end);

/* fragments_lines.c */

/* Finds the fragments of JSON Lines. */
void finder_read_lines(struct finder *finder);
/*
 * Whether the text looks like JSON Lines: most objects that fill a line, other than the one at
 * `front`, have no comma or bracket beside them.
 */
bool finder_sees_lines(const struct finder *finder, const char *front);
