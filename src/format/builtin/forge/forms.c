#include "format/builtin/forge/forms.h"

#include "base/simd.h"
#include "base/time.h"
#include "base/utf8.h"
#include "format/common.h"
#include "json/string.h"
#include "json/unusual.h"

#include <limits.h>
#include <stdio.h>
#include <uuid.h>

/* In a pattern, 9 is a digit, x a hexadecimal digit, and T the separator of date and time. */
ALWAYS_INLINE bool matches(char pattern, char byte)
{
    const bool is_digit = (uint8_t)(byte - '0') <= 9;
    switch (pattern) {
    case '9':
        return is_digit;
    case 'x':
        return is_digit | ((uint8_t)((byte | 0x20) - 'a') <= 5);
    case 'T':
        return byte == 'T' || byte == 't' || byte == ' ';
    default:
        return byte == pattern;
    }
}

/* In line and unrolled, so that a constant pattern becomes code without a branch for each digit. */
ALWAYS_INLINE bool take_pattern(struct text *text, const char *pattern)
{
    const size_t size = strlen(pattern);
    if (text->size < size)
        return false;
    bool fits = true;
#pragma GCC unroll 36
    for (size_t i = 0; i < size; i++)
        fits &= matches(pattern[i], text->data[i]);
    if (fits)
        *text = (struct text){text->data + size, text->size - size};
    return fits;
}

static bool is_uuid(struct text value)
{
    CLEANUP(buffer_release) struct buffer scratch = {0};
    struct text rest = json_string(value, &scratch);
    return take_pattern(&rest, "xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx") && rest.size == 0;
}

static bool is_full_time(struct text value)
{
    CLEANUP(buffer_release) struct buffer scratch = {0};
    struct text rest = json_string(value, &scratch);
    if (!take_pattern(&rest, "9999-99-99T99:99:99"))
        return false;
    for (bool has_more = take_pattern(&rest, ".9"); has_more;)
        has_more = take_pattern(&rest, "9");
    const bool has_zone = text_take_any(&rest, "Zz") ||
                          (text_take_any(&rest, "+-") &&
                           (take_pattern(&rest, "99:99") || take_pattern(&rest, "9999")));
    return has_zone && rest.size == 0 && json_time(value, &(int64_t){0});
}

static bool is_trigger(struct text value)
{
    static const char *const plain[] = {"Manual", "Scheduled", NULL};
    static const char *const automatic[] = {"HypothesisStatusChange",
                                            "NewContradictionDetected",
                                            "VerificationComplete",
                                            "BranchSwitch",
                                            "GapFilled",
                                            "CodeModified",
                                            "SignificantTimePassed",
                                            "ContextCompactionWarning",
                                            NULL};
    return common_is_one_of(value, plain) ||
           (json_count(value) == 1 && common_is_one_of(json_get(value, "Automatic"), automatic));
}

/* Whether a number is below 1e308, told by its digits so that the locale plays no part. */
static bool is_real(struct text number)
{
    struct text rest = number;
    take_pattern(&rest, "-");
    take_pattern(&rest, "0");
    long magnitude = 0;
    while (take_pattern(&rest, "9"))
        magnitude++;
    for (bool has_more = take_pattern(&rest, "."); has_more;)
        has_more = take_pattern(&rest, "9");
    if (!take_pattern(&rest, "e"))
        take_pattern(&rest, "E");
    const long sign = take_pattern(&rest, "-") ? -1 : 1;
    take_pattern(&rest, "+");
    long exponent = 0;
    for (size_t i = 0; i < rest.size && exponent < 100000; i++)
        exponent = 10 * exponent + (rest.data[i] - '0');
    return magnitude + sign * exponent <= 308;
}

static bool are_uuid_pairs(struct text pairs)
{
    for (struct json_cursor pair = json_cursor(pairs); json_next(&pair);) {
        if (json_type(pair.value) != JSON_ARRAY || json_count(pair.value) != 2)
            return false;
        for (struct json_cursor id = json_cursor(pair.value); json_next(&id);)
            if (json_type(id.value) != JSON_STRING || !is_uuid(id.value))
                return false;
    }
    return true;
}

#define UUID_SCHEMA "'pattern':'^[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}$'"

const struct form FORGE_STATUS = {
    "a status", "use \"Proposed\", \"UnderTest\", \"Confirmed\" or \"Rejected\"",
    .choices = (const char *const[]){"Proposed", "UnderTest", "Confirmed", "Rejected", NULL}};
const struct form FORGE_REAL = {"a number that forge can hold", "use one from 0 to 1",
                                .accepts = is_real, .schema = "'minimum':-1e308,'maximum':1e308"};
const struct form FORGE_UUID_PAIRS = {
    "an array of pairs of UUIDs", "write each pair as [FROM, TO], or use []",
    .accepts = are_uuid_pairs,
    .schema =
        "'items':{'type':'array','minItems':2,'maxItems':2,'items':{'type':'string'," UUID_SCHEMA
        "}}"};
const struct form FORGE_UUID = {"a UUID", "use one from uuidgen", .accepts = is_uuid,
                                .schema = UUID_SCHEMA};
const struct form FORGE_TIME = {
    "an RFC 3339 time", "write it like \"2026-12-25T10:15:00Z\"", .accepts = is_full_time,
    .schema = "'pattern':'^" PATTERN_DATE "[Tt ]" PATTERN_MINUTE ":" PATTERN_SECOND
              "([.][0-9]+)?([Zz]|[+-]([01][0-9]|2[0-3]):?[0-5][0-9])$'"};
const struct form FORGE_TRIGGER = {
    "a trigger",
    "use \"Manual\", \"Scheduled\" or {\"Automatic\": T}, where T is \"HypothesisStatusChange\", "
    "\"NewContradictionDetected\", \"VerificationComplete\", \"BranchSwitch\", \"GapFilled\", "
    "\"CodeModified\", \"SignificantTimePassed\" or \"ContextCompactionWarning\"",
    .accepts = is_trigger,
    .schema =
        "'anyOf':[{'enum':['Manual','Scheduled']},{'type':'object','required':['Automatic'],"
        "'additionalProperties':false,'properties':{'Automatic':{'enum':['HypothesisStatusChange',"
        "'NewContradictionDetected','VerificationComplete','BranchSwitch','GapFilled','"
        "CodeModified',"
        "'SignificantTimePassed','ContextCompactionWarning']}}}]"};

static const char *find_lone_surrogate(struct text text)
{
    if (json_is_usual(text))
        return NULL;
    for (const char *escape; text.size > 0 && (escape = memchr(text.data, '\\', text.size));) {
        text = text_between(escape, text_end(text));
        if (utf8_is_surrogate(json_string_next(&text)))
            return escape;
    }
    return NULL;
}

void forge_inspect_strings(struct text object, const struct reporter *reporter)
{
    const char *const lone = find_lone_surrogate(object);
    for (struct json_cursor at = json_cursor(object); lone && json_next(&at);) {
        if (lone >= text_end(at.value))
            continue;
        const struct text key = utf8_cut(json_string_inside(at.key), 60);
        reporter_printf(reporter, lone, false,
                        "\"%.*s\" holds %.6s, half of a surrogate pair, which forge cannot read; "
                        "remove it or write the whole character",
                        (int)key.size, key.data, lone);
        return;
    }
}

void forge_time_add(struct buffer *out, int64_t time)
{
    long fraction = time_to_timespec(time).tv_nsec;
    int digits = 9;
    for (; digits > 0 && fraction % 1000 == 0; digits -= 3)
        fraction /= 1000;
    buffer_printf(out, "\"%s", time_format(time, "%Y-%m-%dT%H:%M:%S").string);
    if (digits > 0)
        buffer_printf(out, ".%0*ld", digits, fraction);
    buffer_add_string(out, "Z\"");
}

/*
 * A derived UUID is of version 5, in the namespace for URLs, with this prefix before the text.
 * That can never change: import recognises the checkpoints of earlier exports by it.
 */
#define URL_PREFIX "entryfs:"

static struct exported_id quote(const uuid_t uuid)
{
    struct exported_id id = {"\""};
    uuid_unparse_lower(uuid, id.string + 1);
    id.string[UUID_STR_LEN] = '"';
    return id;
}

static struct exported_id derive(struct text url)
{
    uuid_t uuid;
    uuid_generate_sha1(uuid, *uuid_get_template("url"), url.data, url.size);
    return quote(uuid);
}

void forge_uuid_add_random(struct buffer *out)
{
    buffer_add_string(out, common_random_uuid().string);
}

void forge_uuid_add(struct buffer *out, struct text id)
{
    CLEANUP(buffer_release) struct buffer url = buffer_of(TEXT(URL_PREFIX));
    json_decode(&url, id);
    buffer_add(out, FORGE_UUID.accepts(id) ? id : text_of(derive(buffer_text(&url)).string));
    out->failed |= url.failed;
}

struct exported_id forge_uuid_of_name(const char *name)
{
    char url[sizeof URL_PREFIX + NAME_MAX];
    (void)snprintf(url, sizeof url, URL_PREFIX "%s", name);
    return derive(text_of(url));
}
