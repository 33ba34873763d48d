/*
 * Splitting valid JSON into tokens. On invalid text it stays in bounds, but the result is
 * meaningless.
 */
#pragma once

#include "json/run.h"

/* From inside a string, but not inside an escape, to just past the closing quote. */
const char *json_skip_string_rest(const char *at, const char *end);
/* From just past an opening bracket to just past the closing one. */
const char *json_skip_container_rest(const char *at, const char *end);

/* From an opening quote to just past the closing one. */
static inline const char *json_skip_string(const char *at, const char *end)
{
    /* Keys, and many values, end within one vector. */
    if (end - ++at >= (ptrdiff_t)sizeof(simd_bytes)) {
        const simd_bytes bytes = simd_load(at);
        const unsigned found = simd_bits((simd_bytes)((bytes == '"') | (bytes == '\\')));
        if (found && at[__builtin_ctz(found)] == '"')
            return at + __builtin_ctz(found) + 1;
    }
    return json_skip_string_rest(at, end);
}

static inline bool json_is_punctuation(char byte)
{
    return byte == ',' || byte == ':' || byte == '{' || byte == '}' || byte == '[' || byte == ']';
}

/* Takes the next string, number, literal or punctuation mark off `rest`. Empty at the end. */
static inline struct text json_token(struct text *rest)
{
    const char *const end = text_end(*rest);
    const char *const begin = json_skip_space(rest->data, end);
    const char *at = begin;
    if (at < end && *at == '"') {
        at = json_skip_string(at, end);
    } else if (at < end && !json_is_punctuation(*at++)) {
        while (at < end && !json_is_punctuation(*at) && !json_is_space(*at))
            at++;
    }
    *rest = text_between(at, end);
    return text_between(begin, at);
}
