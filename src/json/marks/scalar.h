/* Checking a number or a literal between two marks. */
#pragma once

#include "json/run.h"

/* Just past one or more digits, or null. */
static inline const char *json_skip_digits(const char *at)
{
    const char *const first = at;
    while (*at >= '0' && *at <= '9')
        at++;
    return at > first ? at : NULL;
}

static inline const char *json_skip_number(const char *at)
{
    at += *at == '-';
    at = *at == '0' ? at + 1 : json_skip_digits(at);
    if (at && *at == '.')
        at = json_skip_digits(at + 1);
    if (at && (*at == 'e' || *at == 'E'))
        at = json_skip_digits(at + 1 + (at[1] == '+' || at[1] == '-'));
    return at;
}

/* The token's end if it is a number or a literal, else null. None reaches into the next token. */
static inline const char *json_scalar_end(const char *at, const char *next)
{
    const ptrdiff_t room = next - at;
    if (room >= 4 && (memcmp(at, "null", 4) == 0 || memcmp(at, "true", 4) == 0))
        at += 4;
    else if (room >= 5 && memcmp(at, "false", 5) == 0)
        at += 5;
    else
        at = json_skip_number(at);
    return at && (at == next || json_is_space(*at)) ? at : NULL;
}
