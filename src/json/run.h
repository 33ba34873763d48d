/* Finding the end of a run of string bytes or of space: the parsers' inner loops. */
#pragma once

#include "base/simd.h"

/* Both return the first quote, backslash or control byte in [at, end), or `end`. */

static inline const char *json_run_scalar(const char *at, const char *end)
{
    while (at < end && *at != '"' && *at != '\\' && (uint8_t)*at >= 0x20)
        at++;
    return at;
}

static inline lanes json_lanes_special(lanes bytes)
{
    return (lanes)((bytes == '"') | (bytes == '\\') | (bytes < 0x20));
}

static inline const char *json_run(const char *at, const char *end)
{
    for (; end - at >= (ptrdiff_t)sizeof(lanes); at += sizeof(lanes)) {
        const unsigned found = lanes_bits(json_lanes_special(lanes_load(at)));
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
        /* What follows is mostly nothing, or an indent. */
        if (end - ++at >= (ptrdiff_t)sizeof(lanes) && *at == ' ')
            at += __builtin_ctz(~lanes_bits((lanes)(lanes_load(at) == ' ')));
    }
    return at;
}
