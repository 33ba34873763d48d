/*
 * JSON strings. A "string" argument is a valid token with its quotes.
 *
 * Decoded text is UTF-8 in which a lone surrogate takes three bytes, so decoding and quoting lose
 * nothing. It may hold NUL.
 */
#pragma once

#include "base/buffer.h"

/* Takes one character or escape (both halves of a pair) off the inside of a string. */
int32_t json_string_next(struct text *inside);

/* What stands between the quotes, undecoded. */
static inline struct text json_string_inside(struct text string)
{
    if (string.size < 2 || string.data[0] != '"')
        return TEXT_NONE;
    return (struct text){string.data + 1, string.size - 2};
}

/* Adds the decoded text. Adds nothing for a value that is no string. */
void json_decode(struct buffer *out, struct text string);
/*
 * The decoded text: in place if there is no escape, else in `scratch`, whose contents it replaces.
 * TEXT_NONE for a value that is no string.
 */
struct text json_string(struct text string, struct buffer *scratch);
/* Whether a value is a string that decodes to `plain`. */
bool json_string_is(struct text value, struct text plain);
bool json_string_equal(struct text a, struct text b);

/* Adds `plain` as a string, with the escapes that JSON.stringify would use. */
void json_quote(struct buffer *out, struct text plain);

/* A string's "spelling" is which of its characters are written as escapes. */
enum json_spelling {
    JSON_SPELLING_KEPT,     /* as it is */
    JSON_SPELLING_READABLE, /* escapes of printable non-ASCII characters become UTF-8 */
    JSON_SPELLING_ASCII,    /* non-ASCII characters become escapes */
};

/* The next \u in valid JSON that is an escape, or null. `text` may not begin inside an escape. */
const char *json_find_unit_escape(struct text text);
/* Adds a string, or whole characters from inside one, in another spelling. */
void json_respell(struct buffer *out, struct text part, enum json_spelling spelling);
