#include "format/common.h"

#include "base/time.h"
#include "json/string.h"

#include <inttypes.h>
#include <uuid.h>

static bool is_time(struct text value)
{
    return json_time(value, &(int64_t){0});
}

static bool is_unsigned(struct text value)
{
    return json_unsigned(value, &(uint64_t){0});
}

static const char TIME_ADVICE[] = "write it like \"2026-12-25T10:15:00Z\"";

/* A date with or without a time of day, or else seconds or milliseconds since 1970. */
const struct form FORM_TIME = {
    "a time", TIME_ADVICE, .accepts = is_time,
    .schema = "'pattern':'^(" PATTERN_DATE "([Tt ]" PATTERN_MINUTE "(:" PATTERN_SECOND
              ")?([.,][0-9]+)? ?([Zz]|UTC|[+-]([01][0-9]|2[0-3])(:?[0-5][0-9])?)?)?"
              "|[+-]?([0-9]+[.]?[0-9]*|[.][0-9]+)([eE][+-]?[0-9]+)?)$',"
              "'exclusiveMinimum':-9223372035,'exclusiveMaximum':9223372035000,"
              "'anyOf':[{'exclusiveMaximum':9223372035},{'minimum':100000000000}]"};
const struct form FORM_TIME_ADVISED = {"a time", TIME_ADVICE, .accepts = is_time,
                                       .only_warns = true};
const struct form FORM_UNSIGNED = {
    "a whole number", "use digits only, from 0 to 18446744073709551615", .accepts = is_unsigned,
    .schema = "'multipleOf':1,'minimum':0,'maximum':18446744073709551615"};

void common_make_now(struct buffer *value, struct text entry, const struct completion *completion)
{
    (void)entry;
    json_quote(value, text_of(time_rfc3339(completion->now).string));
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

bool common_starts_with(struct text value, const char *prefix)
{
    for (struct text inside = json_string_inside(value); *prefix; prefix++)
        if (inside.size == 0 || json_string_next(&inside) != *prefix)
            return false;
    return true;
}

struct quoted_uuid common_random_uuid(void)
{
    uuid_t uuid;
    uuid_generate_random(uuid);
    struct quoted_uuid quoted = {"\""};
    uuid_unparse_lower(uuid, quoted.string + 1);
    quoted.string[UUID_STR_LEN] = '"';
    return quoted;
}
