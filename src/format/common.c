#include "format/common.h"

#include "base/time.h"
#include "base/utf8.h"
#include "json/string.h"

#include <inttypes.h>
#include <stdlib.h>

static bool is_time(struct text value)
{
    int64_t time = 0;
    return json_time(value, &time);
}

static bool is_unsigned(struct text value)
{
    uint64_t number = 0;
    return json_unsigned(value, &number);
}

static const char TIME_ADVICE[] = "write it like \"2026-12-25T10:15:00Z\"";

const struct form FORM_TIME = {"a time", TIME_ADVICE, is_time, false};
const struct form FORM_TIME_ADVISED = {"a time", TIME_ADVICE, is_time, true};
const struct form FORM_UNSIGNED = {
    "a whole number", "use digits only, from 0 to 18446744073709551615", is_unsigned, false};

void common_make_now(struct buffer *value, struct text entry, const struct completion *completion)
{
    (void)entry;
    const struct time_text now = time_rfc3339(completion->now);
    json_quote(value, text_of(now.string));
}

void common_make_sequence(struct buffer *value, struct text entry,
                          const struct completion *completion)
{
    const struct text session = json_get(entry, "session_id");
    buffer_printf(
        value, "%" PRIu64,
        completion->next_sequence ? completion->next_sequence(completion->context, session) : 0);
}

bool common_is_one_of(struct text value, const char *const *choices)
{
    for (; *choices; choices++)
        if (json_string_is(value, text_of(*choices)))
            return true;
    return false;
}

int common_check_version(struct text envelope, const char *format, unsigned newest,
                         struct error *error)
{
    CLEANUP(buffer_release) struct buffer decoded = {0};
    const struct text version = json_get(envelope, "version");
    if (json_type(version) == JSON_NUMBER)
        buffer_add(&decoded, version);
    else
        json_decode(&decoded, version);
    if (decoded.failed)
        return error_no_memory(error);
    const char *const digits = buffer_string(&decoded);
    if (strtoll(digits + strspn(digits, "vV"), NULL, 10) <= (long long)newest)
        return 0;
    const struct text shown = utf8_cut(buffer_text(&decoded), 40);
    return error_set(error, ERROR_TOO_NEW,
                     "%s version %.*s is newer than version %u, the last that this program knows; "
                     "upgrade entryfs",
                     format, (int)shown.size, shown.data, newest);
}

void common_create_array(struct buffer *out, int64_t now)
{
    (void)now;
    buffer_add(out, TEXT("[]\n"));
}

void common_create_lines(struct buffer *out, int64_t now)
{
    /* Without entries there are no lines. */
    (void)out;
    (void)now;
}
