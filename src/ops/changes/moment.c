#include "ops/changes/moment.h"

#include "base/memory.h"
#include "base/time.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>

#define DIGITS "0123456789"
#define LETTERS "abcdefghijklmnopqrstuvwxyz"

enum {
    TYPED_SIZE_MAX = 64,
    DATE_SIZE = sizeof "2026-12-25" - 1,
    EPOCH_DIGITS_MIN = 9, /* so that "5" or "20261225" is not taken for a day in 1970 */
    SPAN_SECONDS_MAX = 2000000000,
};

static bool word_take(const char **at, const char *word)
{
    const size_t size = strlen(word);
    if (strncmp(*at, word, size) != 0 || isalpha((uint8_t)(*at)[size]))
        return false;
    *at += size + strspn(*at + size, " ");
    return true;
}

/* In seconds; 0 if there is none. */
static double unit_take(const char **at)
{
    static const struct {
        const char *words[5];
        double seconds;
    } units[] = {{{"s", "sec", "secs", "second", "seconds"}, 1},
                 {{"m", "min", "mins", "minute", "minutes"}, 60},
                 {{"h", "hr", "hrs", "hour", "hours"}, 3600},
                 {{"d", "day", "days"}, 86400},
                 {{"w", "week", "weeks"}, 7 * 86400}};
    for (size_t u = 0; u < COUNT_OF(units); u++)
        for (size_t w = 0; w < COUNT_OF(units[u].words) && units[u].words[w]; w++)
            if (word_take(at, units[u].words[w]))
                return units[u].seconds;
    return 0;
}

static bool span_parse(const char *at, int64_t now, int64_t *moment)
{
    double seconds = 0;
    at += *at == '-';
    do {
        double count = 1;
        if (!word_take(&at, "a") && !word_take(&at, "an")) {
            char *end = NULL;
            count = strtod(at, &end);
            if (end == at || end != at + strspn(at, DIGITS "."))
                return false;
            at = end + strspn(end, " ");
        }
        const double unit = unit_take(&at);
        seconds += count * unit;
        if (unit == 0 || seconds > SPAN_SECONDS_MAX)
            return false;
    } while (*at && !word_take(&at, "ago"));
    *moment = now - (int64_t)(seconds * 1e9);
    return *at == '\0';
}

/* `time` was read as if it were in UTC. */
static int64_t time_as_local(int64_t time)
{
    struct timespec spec = time_to_timespec(time);
    struct tm parts = {0};
    gmtime_r(&spec.tv_sec, &parts);
    parts.tm_isdst = -1;
    spec.tv_sec = mktime(&parts);
    return time_from_timespec(spec);
}

static bool date_parse(const char *text, int64_t *moment)
{
    if (strlen(text) < DATE_SIZE || text[4] != '-' || !time_parse(text_of(text), moment))
        return false;
    if (!strpbrk(text + DATE_SIZE, "zZU+-"))
        *moment = time_as_local(*moment);
    return true;
}

/* A day in words, a time of day, or both. */
static bool day_parse(const char *at, int64_t now, int64_t *moment)
{
    const bool is_yesterday = word_take(&at, "yesterday");
    if (!is_yesterday && !word_take(&at, "today") && !strchr(at, ':'))
        return false;
    (void)word_take(&at, "at");
    const time_t seconds = time_to_timespec(now).tv_sec;
    struct tm parts = {0};
    localtime_r(&seconds, &parts);
    const int64_t day = timegm(&parts) * SECOND - (is_yesterday ? DAY : 0);
    char text[2 * TYPED_SIZE_MAX];
    (void)snprintf(text, sizeof text, "%s%s%s", time_format(day, "%Y-%m-%d").string,
                   !*at           ? ""
                   : at[1] == ':' ? " 0"
                                  : " ",
                   at);
    return date_parse(text, moment);
}

/* In "1,000 seconds" the comma may be no decimal point, and "1M" is a month to systemd. */
static bool span_is_ambiguous(const char *typed)
{
    for (const char *at = typed; *at; at++)
        if ((*at == ',' && strspn(at + 1, DIGITS) == 3) || (*at == 'M' && !isalpha((uint8_t)at[1])))
            return true;
    return false;
}

bool moment_parse(const char *typed, int64_t now, int64_t *moment)
{
    typed += strspn(typed, " ");
    size_t size = strlen(typed);
    while (size > 0 && isspace((uint8_t)typed[size - 1]))
        size--;
    if (size == 0 || size >= TYPED_SIZE_MAX)
        return false;
    char text[TYPED_SIZE_MAX] = "", lower[TYPED_SIZE_MAX] = "";
    for (size_t i = 0; i < size; i++) {
        text[i] = (char)(typed[i] == ',' ? '.' : typed[i]);
        lower[i] = (char)tolower((uint8_t)text[i]);
    }
    tzset();
    struct text stamp = text_of(text);
    if (time_parse_stamp(&stamp, moment))
        return stamp.size == 0;
    const char *const number = text + (text[0] == '@');
    if (strspn(number, DIGITS) >= EPOCH_DIGITS_MIN && !strpbrk(lower, LETTERS))
        return time_parse(text_of(number), moment);
    *moment = now;
    return strcmp(lower, "now") == 0 || date_parse(text, moment) ||
           (!span_is_ambiguous(typed) && span_parse(lower, now, moment)) ||
           day_parse(lower, now, moment);
}
