/* Prints an entry as an item of a list. */
#include "cli/hit.h"

#include "model/keyed.h"
#include "ops/render/title.h"
#include "json/value.h"

enum {
    TITLE_MAX = 60
};

cJSON *hit_report(struct report *report, cJSON *array, const struct hit *hit)
{
    CLEANUP(buffer_release) struct buffer scratch = {0};
    CLEANUP(buffer_release) struct buffer title = {0};
    cJSON *const object = report_object(report, array, NULL);
    CLEANUP(entry_drop) struct entry *pinned = entry_pinned(hit->entry);
    const struct text id = entry_id(pinned, &hit->collection->identity);
    if (json_type(id) == JSON_STRING)
        report_text(report, object, "id", json_string(id, &scratch));
    else
        report_raw(report, object, "id", id);
    report_string(report, object, "collection", hit->collection->directory.string);
    report_string(report, object, "name", entry_name(hit->entry));
    title_add_own(&title, hit);
    report_text(report, object, "title", title.size > 0 ? buffer_text(&title) : TEXT_NONE);
    report_time(report, object, "time", hit->has_time ? &hit->time : NULL);
    report->failed |= !pinned || scratch.failed || title.failed;
    return object;
}

void hit_add_reference(struct buffer *out, const struct hit *hit)
{
    buffer_printf(out, "%s/", hit->collection->directory.string);
    buffer_add(out, name_stem(entry_name(hit->entry)));
}

void hit_add_title(struct buffer *out, const struct hit *hit)
{
    title_add(out, hit, TITLE_MAX);
}
