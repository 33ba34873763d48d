#include "save/markdown/labels.h"

#include "base/time.h"
#include "json/edit.h"
#include "json/value.h"

#include <assert.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

int labels_read(const struct front_matter *front, struct labels *labels, struct error *error)
{
    const struct text created = front_matter_get(front, FIELD_CREATED);
    *labels = (struct labels){front_matter_get(front, FIELD_TITLE), created.size > 0, 0};
    if (labels->has_time && !time_parse(created, &labels->time))
        return page_refuse(error, front->lines[FIELD_CREATED],
                           "\"created\" is not a time; write it as 2026-04-01T09:30:00Z");
    return 0;
}

static bool time_is(const struct entry_type *type, struct text entry, int64_t wanted)
{
    int64_t time = 0;
    return entry_type_time(type, entry, &time) &&
           time_to_timespec(time).tv_sec == time_to_timespec(wanted).tv_sec;
}

int labels_set_time(const struct labels *labels, const struct entry_type *type,
                    struct buffer *document, struct error *error)
{
    const int64_t time = labels->time;
    if (!labels->has_time || time_is(type, json_document(document), time))
        return 0;
    assert(type);
    int64_t old = 0;
    const struct fields *fields = &type->fields;
    while (fields && !json_time(json_get(json_document(document), fields->time), &old))
        fields = fields->otherwise;
    const char *const path = (fields ? fields : &type->fields)->time;
    const struct text stored = json_get(json_document(document), path);
    CLEANUP(buffer_release) struct buffer value = {0}, number = buffer_of(stored);
    if (fields && json_type(stored) == JSON_NUMBER) {
        const bool is_in_seconds =
            fabs(strtod(buffer_string(&number), NULL)) <= fabs((double)old / SECOND * 2);
        buffer_printf(&value, "%" PRId64, time / (is_in_seconds ? SECOND : MILLISECOND));
    } else if (stored.size == strlen("\"2025-04-01\"") && time % DAY == 0) {
        buffer_printf(&value, "\"%s\"", time_format(time, "%F").string);
    } else {
        buffer_printf(&value, "\"%s\"", time_rfc3339(time).string);
    }
    document->failed |= number.failed;
    if (path && (fields || json_type(stored) <= JSON_NULL))
        json_set_built(document, path, &value);
    if (document->failed || time_is(type, json_document(document), time))
        return 0;
    return page_refuse(error, 1, "this entry cannot be given that time; leave its date as it was");
}
