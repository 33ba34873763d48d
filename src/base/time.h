/* Converting, parsing and printing times. A time is nanoseconds since 1970, in UTC. */
#pragma once

#include "base/text.h"

#include <time.h>

#define MILLISECOND INT64_C(1000000)
#define SECOND INT64_C(1000000000)
#define DAY (86400 * SECOND)
#define TIME_NEVER INT64_MAX

/* Saturates outside the years 1678 to 2262. */
int64_t time_from_timespec(struct timespec spec);
struct timespec time_to_timespec(int64_t time);

/*
 * Reads RFC 3339, also with a space for the T, an offset without a colon, no seconds, no time or
 * no zone (which means UTC), or a number of seconds or milliseconds.
 */
bool time_parse(struct text text, int64_t *time);

struct time_text {
    char string[40];
};

/* 2026-12-25T10:15:00.000Z */
struct time_text time_rfc3339(int64_t time);
/*
 * 2026-12-25-101500, with "n0002" and so on when `ordinal` is above 1. That letter sorts after
 * ".json" in every locale, which no punctuation does.
 */
struct time_text time_stamp(int64_t time, unsigned ordinal);
/* The same with "n0001" too, for names in which any text follows the stamp. */
struct time_text time_stamp_numbered(int64_t time, unsigned ordinal);
/* Reads the 2026-12-25-101500 at the front of `text`, and takes it off. */
bool time_parse_stamp(struct text *text, int64_t *time);
/* strftime, in UTC. */
struct time_text time_format(int64_t time, const char *format)
    __attribute__((format(strftime, 2, 0)));
