/*
 * Parsing and printing times. Each take_ function removes what it reads from the front of its text.
 */
#include "base/time.h"

#include <stdio.h>
#include <stdlib.h>

#define SECONDS_MAX (INT64_MAX / SECOND - 1)

int64_t time_from_timespec(struct timespec spec)
{
    if (spec.tv_sec > SECONDS_MAX || spec.tv_sec < -SECONDS_MAX)
        return (spec.tv_sec > 0 ? SECONDS_MAX : -SECONDS_MAX) * SECOND;
    return (int64_t)spec.tv_sec * SECOND + spec.tv_nsec;
}

struct timespec time_to_timespec(int64_t time)
{
    const int64_t rest = time % SECOND;
    return (struct timespec){.tv_sec = time / SECOND - (rest < 0),
                             .tv_nsec = rest < 0 ? rest + SECOND : rest};
}

static bool take_digits(struct text *text, int count, int most, int *value)
{
    *value = 0;
    for (int i = 0; i < count; i++) {
        if (text->size == 0 || text->data[0] < '0' || text->data[0] > '9')
            return false;
        *value = *value * 10 + (text->data[0] - '0');
        *text = (struct text){text->data + 1, text->size - 1};
    }
    return *value <= most;
}

/*
 * The days from 1970 to the first of a month, which may be the 13th. timegm would take a lock that
 * all threads share.
 */
static int days_before(int year, int month)
{
    /* Years begin in March here, so that the leap day comes last, and 400 years early. */
    const int years = year + 400 - (month < 3), months = (month + 9) % 12;
    const int days_to_1970 = 865565;
    return years * 365 + years / 4 - years / 100 + years / 400 + (153 * months + 2) / 5 -
           days_to_1970;
}

static bool take_date(struct text *text, int64_t *seconds)
{
    int year = 0, month = 0, day = 0;
    if (!take_digits(text, 4, 9999, &year) || !text_take_any(text, "-") ||
        !take_digits(text, 2, 12, &month) || !text_take_any(text, "-") ||
        !take_digits(text, 2, 31, &day))
        return false;
    const int days = days_before(year, month) + day - 1;
    *seconds = (int64_t)days * 86400;
    return month > 0 && day > 0 && days < days_before(year, month + 1);
}

static bool take_clock(struct text *text, struct timespec *spec)
{
    int hour = 0, minute = 0, second = 0;
    if (!take_digits(text, 2, 23, &hour) || !text_take_any(text, ":") ||
        !take_digits(text, 2, 59, &minute) ||
        (text_take_any(text, ":") && !take_digits(text, 2, 60, &second)))
        return false;
    spec->tv_sec += hour * 3600 + minute * 60 + second;
    if (!text_take_any(text, ".,"))
        return true;
    const size_t before = text->size;
    for (long unit = SECOND / 10; text_take_any(text, "0123456789"); unit /= 10)
        spec->tv_nsec += unit * (text->data[-1] - '0');
    return text->size < before;
}

static bool take_zone(struct text *text, struct timespec *spec)
{
    text_take_any(text, " ");
    if (text->size == 0 || text_take_any(text, "Zz"))
        return true;
    if (text_equal(*text, TEXT("UTC"))) {
        text->size = 0;
        return true;
    }
    const long sign = text->data[0] == '-' ? -1 : 1;
    int hour = 0, minute = 0;
    if (!text_take_any(text, "+-") || !take_digits(text, 2, 23, &hour))
        return false;
    if ((text_take_any(text, ":") || text->size > 0) && !take_digits(text, 2, 59, &minute))
        return false;
    spec->tv_sec -= sign * (hour * 3600 + minute * 60);
    return true;
}

/* Spares strtold for what most times are: up to ten digits, and at most six decimals. */
static bool parse_plain_seconds(struct text text, int64_t *time)
{
    int64_t seconds = 0, fraction = 0;
    const char *const first = text.data;
    int digit = 0;
    while (text.data - first < 10 && take_digits(&text, 1, 9, &digit))
        seconds = 10 * seconds + digit;
    if (text.data == first || seconds >= SECONDS_MAX - 1)
        return false;
    if (text_take_any(&text, "."))
        for (int64_t unit = SECOND / 10; unit >= 1000 && take_digits(&text, 1, 9, &digit);
             unit /= 10)
            fraction += unit * digit;
    if (text.size == 0)
        *time = seconds * SECOND + fraction;
    return text.size == 0;
}

static bool parse_epoch(struct text text, int64_t *time)
{
    if (parse_plain_seconds(text, time))
        return true;
    char digits[64] = "";
    if (text.size == 0 || text.size >= sizeof digits)
        return false;
    memcpy(digits, text.data, text.size);
    char *end = NULL;
    long double seconds = strtold(digits, &end);
    if (strspn(digits, "0123456789+-.eE") != text.size || *end)
        return false;
    /* As seconds, 1e11 is in the year 5138; as milliseconds, in 1973. */
    if (seconds >= 1e11L)
        seconds /= 1000;
    if (!(seconds > -SECONDS_MAX && seconds < SECONDS_MAX))
        return false;
    *time = (int64_t)(seconds * 1e6L + (seconds < 0 ? -0.5L : 0.5L)) * 1000;
    return true;
}

bool time_parse(struct text text, int64_t *time)
{
    struct text rest = text;
    int64_t seconds = 0;
    if (!take_date(&rest, &seconds))
        return parse_epoch(text, time);
    struct timespec spec = {.tv_sec = seconds};
    if (text_take_any(&rest, "Tt ") && (!take_clock(&rest, &spec) || !take_zone(&rest, &spec)))
        return false;
    if (rest.size > 0)
        return false;
    *time = time_from_timespec(spec);
    return true;
}

bool time_parse_stamp(struct text *text, int64_t *time)
{
    struct text rest = *text;
    int64_t seconds = 0;
    int hour = 0, minute = 0, second = 0;
    if (!take_date(&rest, &seconds) || !text_take_any(&rest, "-") ||
        !take_digits(&rest, 2, 23, &hour) || !take_digits(&rest, 2, 59, &minute) ||
        !take_digits(&rest, 2, 60, &second))
        return false;
    seconds += hour * 3600 + minute * 60 + second;
    *time = time_from_timespec((struct timespec){.tv_sec = seconds});
    *text = rest;
    return true;
}

struct time_text time_format(int64_t time, const char *format)
{
    struct time_text text = {""};
    const time_t seconds = time_to_timespec(time).tv_sec;
    struct tm parts;
    if (!gmtime_r(&seconds, &parts) ||
        strftime(text.string, sizeof text.string, format, &parts) == 0)
        text.string[0] = '\0';
    return text;
}

struct time_text time_rfc3339(int64_t time)
{
    struct time_text text = time_format(time, "%Y-%m-%dT%H:%M:%S");
    const size_t used = strlen(text.string);
    (void)snprintf(text.string + used, sizeof text.string - used, ".%03dZ",
                   (int)(time_to_timespec(time).tv_nsec / MILLISECOND));
    return text;
}

#define STAMP_FORMAT "%Y-%m-%d-%H%M%S"

struct time_text time_stamp_numbered(int64_t time, unsigned ordinal)
{
    struct time_text text = time_format(time, STAMP_FORMAT);
    const size_t used = strlen(text.string);
    (void)snprintf(text.string + used, sizeof text.string - used, "n%04u", ordinal);
    return text;
}

struct time_text time_stamp(int64_t time, unsigned ordinal)
{
    return ordinal > 1 ? time_stamp_numbered(time, ordinal) : time_format(time, STAMP_FORMAT);
}
