/* Builds --json documents with cJSON. */
#include "cli/report.h"

#include "base/time.h"
#include "base/utf8.h"
#include "cli/output.h"

#include <inttypes.h>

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

void report_time(struct report *report, cJSON *parent, const char *key, const int64_t *time)
{
    report_string(report, parent, key, time ? time_rfc3339(*time).string : NULL);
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

int report_print_line(struct report *report, const struct invocation *invocation,
                      struct error *error)
{
    char *const printed = report->failed ? NULL : cJSON_PrintUnformatted(report->root);
    CLEANUP(buffer_release) struct buffer line = buffer_of(text_of(printed));
    cJSON_Delete(TAKE(report->root));
    cJSON_free(printed);
    buffer_add_byte(&line, '\n');
    if (line.size <= 1 || line.failed)
        return error_no_memory(error);
    output_raw(invocation, buffer_text(&line));
    return 0;
}
