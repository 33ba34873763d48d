/* Skipping a run of ordinary string bytes, or of white space: the inner loops of the parsers. */
#pragma once

#include "base/simd.h"
#include "base/text.h"

/* Both return the first quote, backslash or control byte in [at, end), or `end`. */

static inline const char *json_run_scalar(const char *at, const char *end)
{
    while (at < end && *at != '"' && *at != '\\' && (uint8_t)*at >= 0x20)
        at++;
    return at;
}

static inline simd_bytes json_simd_special(simd_bytes bytes)
{
    return (simd_bytes)((bytes == '"') | (bytes == '\\') | (bytes < 0x20));
}

static inline const char *json_run(const char *at, const char *end)
{
    for (; end - at >= (ptrdiff_t)sizeof(simd_bytes); at += sizeof(simd_bytes)) {
        const unsigned found = simd_bits(json_simd_special(simd_load(at)));
        if (found)
            return at + __builtin_ctz(found);
    }
    return json_run_scalar(at, end);
}

static inline int json_is_space(char byte)
{
    return byte == ' ' || byte == '\n' || byte == '\r' || byte == '\t';
}

static inline const char *json_skip_space(const char *at, const char *end)
{
    while (at < end && (uint8_t)*at <= ' ' && json_is_space(*at)) {
        /* After one byte of white space there is usually no more, or a whole indent. */
        if (end - ++at >= (ptrdiff_t)sizeof(simd_bytes) && *at == ' ')
            at += __builtin_ctz(~simd_bits((simd_bytes)(simd_load(at) == ' ')));
    }
    return at;
}

/* The white space that ends at `at`. It reaches back no further than the start of `text`. */
static inline struct text json_space_before(struct text text, const char *at)
{
    const char *begin = at;
    while (begin > text.data && json_is_space(begin[-1]))
        begin--;
    return text_between(begin, at);
}
