/*
 * The layout of JSON text, that is, its line breaks, indents and spaces. It can be detected in one
 * text and used to write another.
 */
#pragma once

#include "json/string.h"

struct json_layout {
    char newline[3]; /* empty when everything is on one line */
    char indent[17]; /* one level */
    char margin[65]; /* what precedes every line but the first, before its indent */
    char comma[4];   /* between members on one line */
    char colon[4];
    enum json_spelling spelling;
};

/* How entries read in a mount: two spaces, and UTF-8. */
extern const struct json_layout JSON_LAYOUT_READABLE;
/* As JSON.stringify writes, with and without an indent of two. */
extern const struct json_layout JSON_LAYOUT_INDENTED;
extern const struct json_layout JSON_LAYOUT_COMPACT;

/* The spacing of a container. What it does not show, and the spelling, come from `fallback`. */
struct json_layout json_layout_detect(struct text container, const struct json_layout *fallback);
/* The layout of what stands one level further in. */
struct json_layout json_layout_inner(const struct json_layout *layout);
/* Adds a line break and the indent for `depth` levels; nothing in a one-line layout. */
void json_layout_break(struct buffer *out, const struct json_layout *layout, size_t depth);
/* Adds what stands between two members at `depth` levels. */
void json_layout_separate(struct buffer *out, const struct json_layout *layout, size_t depth);

/*
 * Detects how a text's writer spells non-ASCII characters: KEPT if any occurs raw, ASCII if
 * printable ones occur only as escapes. False if the text shows neither.
 */
bool json_spelling_detect(struct text text, enum json_spelling *spelling);

/* Adds `value` with no space, and with only the escapes that JSON needs. */
void json_compact(struct buffer *out, struct text value);
/* Adds the tokens of `value`, as if it stood inside `depth` containers. */
void json_render(struct buffer *out, struct text value, const struct json_layout *layout,
                 size_t depth);
/* How much that adds in JSON_LAYOUT_READABLE. */
size_t json_readable_size(struct text value, size_t depth);
