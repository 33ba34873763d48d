#include "cli/output.h"

#include "base/moment.h"
#include "base/utf8.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdlib.h>

PRINTF_LIKE(3, 0)
static void line_print(FILE *stream, const char *prefix, const char *format, va_list arguments)
{
    CLEANUP(pointer_free) char *raw = NULL;
    CLEANUP(buffer_release) struct buffer line = {0};
    if (vasprintf(&raw, format, arguments) < 0)
        raw = NULL;
    utf8_add_printable(&line, text_of(raw));
    (void)fprintf(stream, "%s%s\n", prefix, buffer_string(&line));
}

void output_line(const struct invocation *invocation, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    line_print(invocation->out, "", format, arguments);
    va_end(arguments);
}

void output_warning(const struct invocation *invocation, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    line_print(invocation->err, "entryfs: ", format, arguments);
    va_end(arguments);
}

bool output_raw(const struct invocation *invocation, struct text text)
{
    return text.size == 0 || fwrite(text.data, 1, text.size, invocation->out) == text.size;
}

static cJSON *report_add(struct report *report, cJSON *parent, const char *key, cJSON *item)
{
    bool added = item && !report->failed;
    if (added && !parent)
        report->root = item;
    else if (added)
        added = cJSON_IsArray(parent) ? cJSON_AddItemToArray(parent, item)
                                      : cJSON_AddItemToObject(parent, key, item);
    if (added)
        return item;
    cJSON_Delete(item);
    report->failed = true;
    return NULL;
}

cJSON *report_object(struct report *report, cJSON *parent, const char *key)
{
    return report_add(report, parent, key, cJSON_CreateObject());
}

cJSON *report_array(struct report *report, cJSON *parent, const char *key)
{
    return report_add(report, parent, key, cJSON_CreateArray());
}

void report_raw(struct report *report, cJSON *parent, const char *key, struct text value)
{
    CLEANUP(pointer_free) char *copy = text_copy(value.data ? value : TEXT("null"));
    report_add(report, parent, key, copy ? cJSON_CreateRaw(copy) : NULL);
}

void report_text(struct report *report, cJSON *parent, const char *key, struct text plain)
{
    /* cJSON would cut the text at a NUL, and pass on C1 controls and broken UTF-8. */
    CLEANUP(buffer_release) struct buffer string = {0};
    buffer_add_byte(&string, '"');
    for (struct text rest = plain; rest.size > 0;) {
        const int32_t point = utf8_next(&rest);
        if (point == '"' || point == '\\')
            buffer_add_byte(&string, '\\');
        if (point == UTF8_INVALID || utf8_is_surrogate(point))
            utf8_add(&string, 0xfffd);
        else if (utf8_is_printable(point))
            utf8_add(&string, point);
        else
            buffer_printf(&string, "\\u%04x", (unsigned)point);
    }
    buffer_add_byte(&string, '"');
    report->failed |= string.failed;
    report_raw(report, parent, key, plain.data ? buffer_text(&string) : TEXT_NONE);
}

void report_string(struct report *report, cJSON *parent, const char *key, const char *string)
{
    report_text(report, parent, key, text_of(string));
}

void report_number(struct report *report, cJSON *parent, const char *key, uint64_t number)
{
    char digits[24];
    (void)snprintf(digits, sizeof digits, "%" PRIu64, number);
    report_raw(report, parent, key, text_of(digits));
}

void report_boolean(struct report *report, cJSON *parent, const char *key, bool value)
{
    report_add(report, parent, key, cJSON_CreateBool(value));
}

void report_time(struct report *report, cJSON *parent, const char *key, int64_t moment)
{
    const struct moment_text text = moment_rfc3339(moment);
    report_string(report, parent, key, text.string);
}

int report_print(struct report *report, const struct invocation *invocation, struct error *error)
{
    char *const printed = report->failed ? NULL : cJSON_PrintUnformatted(report->root);
    CLEANUP(buffer_release) struct buffer indented = {0};
    cJSON_Delete(TAKE(report->root));
    if (!printed)
        return error_no_memory(error);
    json_render(&indented, text_of(printed), &JSON_LAYOUT_INDENTED, 0);
    buffer_add_byte(&indented, '\n');
    cJSON_free(printed);
    if (indented.failed)
        return error_no_memory(error);
    output_raw(invocation, buffer_text(&indented));
    return 0;
}

struct amount amount_of(uint64_t count, const char *one, const char *many)
{
    struct amount amount;
    (void)snprintf(amount.string, sizeof amount.string, "%" PRIu64 " %s", count,
                   count == 1 ? one : many);
    return amount;
}

struct amount amount_bytes(uint64_t bytes)
{
    static const char *const units[] = {"kB", "MB", "GB", "TB"};
    if (bytes < 1000)
        return amount_of(bytes, "B", "B");
    double scaled = (double)bytes / 1000;
    size_t unit = 0;
    for (; scaled >= 999.95 && unit + 1 < COUNT_OF(units); unit++)
        scaled /= 1000;
    struct amount amount;
    (void)snprintf(amount.string, sizeof amount.string, "%.1f %s", scaled, units[unit]);
    return amount;
}

void output_counts(struct buffer *out, const struct image *image)
{
    for (size_t i = 0; i < image->count; i++)
        buffer_printf(out, "%s%zu in %s/", i > 0 ? ", " : "", image->collections[i].count,
                      image->collections[i].directory.string);
    if (image->count == 0)
        buffer_add(out, TEXT("no collections"));
}

void output_shell_word(struct buffer *out, const char *word)
{
    static const char plain[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_+-./:,@";
    if (word[0] && !word[strspn(word, plain)]) {
        buffer_add_string(out, word);
        return;
    }
    buffer_add_byte(out, '\'');
    for (; *word; word++)
        buffer_add(out, *word == '\'' ? TEXT("'\\''") : (struct text){word, 1});
    buffer_add_byte(out, '\'');
}
