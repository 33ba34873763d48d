/*
 * Reading valid JSON in place, without building a tree. A value is the span of its bytes, with no
 * space around it. TEXT_NONE is a missing value, and every function here accepts it.
 */
#pragma once

#include "base/text.h"

/* Bits, so that a rule can allow several. */
enum json_type {
    JSON_MISSING = 0,
    JSON_NULL = 1 << 0,
    JSON_BOOLEAN = 1 << 1,
    JSON_NUMBER = 1 << 2,
    JSON_STRING = 1 << 3,
    JSON_ARRAY = 1 << 4,
    JSON_OBJECT = 1 << 5,
};

static inline enum json_type json_type(struct text value)
{
    if (value.size == 0)
        return JSON_MISSING;
    switch (value.data[0]) {
    case '{':
        return JSON_OBJECT;
    case '[':
        return JSON_ARRAY;
    case '"':
        return JSON_STRING;
    case 'n':
        return JSON_NULL;
    case 't':
    case 'f':
        return JSON_BOOLEAN;
    default:
        return JSON_NUMBER;
    }
}

/* "a string", "an array" and so on. */
const char *json_type_name(enum json_type type);
/* The value in a whole text: without the BOM and the space around it. */
struct text json_root(struct text text);

/* for (struct json_cursor at = json_cursor(container); json_next(&at);) */
struct json_cursor {
    struct text key; /* a string token; TEXT_NONE in an array */
    struct text value;
    struct text gap; /* from the bracket or the previous value to this member, comma included */
    struct text rest;
    bool is_object;
    /* In an indexed value (json/marks/index.h), the numbers of the spans that are left. */
    uint32_t span, span_end;
    struct json_index *index;
};

/* Yields nothing for a value that is no container. */
struct json_cursor json_cursor(struct text container);
bool json_next(struct json_cursor *cursor);
/* json_string of the key at hand. */
struct buffer;
struct text json_key(const struct json_cursor *cursor, struct buffer *scratch);
size_t json_count(struct text container);

/* The first member with this decoded key. */
struct text json_member(struct text object, struct text key);
/* Follows keys joined by dots, as in "metadata.anchors". A null path finds nothing. */
struct text json_get(struct text object, const char *path);
/* Whether the value at `path` is the string `plain`. */
bool json_get_is(struct text object, const char *path, const char *plain);

/* The keys that usually hold an object's id, the likeliest first. The list ends with null. */
extern const char *const JSON_ID_KEYS[];

/* True for a whole number from 0 to UINT64_MAX, written with digits only. */
bool json_unsigned(struct text value, uint64_t *number);
/* True for a string or a number that time_parse reads. */
bool json_time(struct text value, int64_t *time);

/* The same tokens in the same order. Space and the spelling of strings do not count. */
bool json_equal(struct text a, struct text b);
/*
 * A hash that is never 0, and the same for values that json_equal calls equal. State files hold
 * these values, so the function must not change.
 */
uint64_t json_digest(struct text value);
/* Like json_digest, but the same for values that differ only in the order of objects' members. */
uint64_t json_digest_unordered(struct text value);
/*
 * Whether a program that parses one and prints it again could have written the other: the order of
 * members and the spelling of numbers do not count either. False if one is missing.
 */
bool json_parses_alike(struct text a, struct text b);
