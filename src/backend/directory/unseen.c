#include "backend/directory/unseen.h"

#include "model/merge_log.h"
#include "json/edit.h"
#include "json/value.h"

/* The version that `head` describes: the present one without its last `later` records. */
static struct buffer version_rebuild(struct text head, struct text present, uint64_t later)
{
    const struct text records = json_get(present, "records");
    const size_t count = json_count(records);
    struct buffer version = buffer_of(head);
    CLEANUP(buffer_release) struct buffer list = {0};
    struct json_cursor at = json_cursor(records);
    for (uint64_t i = later; i < count && json_next(&at); i++)
        list_add(&list, at.value);
    list_store(&list, &version, "records");
    return version;
}

/*
 * How many records follow the first that gives the conversation `updated` as its time. 0 if none
 * does.
 */
static uint64_t records_after(const struct directory_format *format, struct text present,
                              struct text updated)
{
    CLEANUP(summary_release) struct summary summary = SUMMARY_EMPTY;
    const struct text records = json_get(present, "records");
    uint64_t later = json_count(records);
    for (struct json_cursor at = json_cursor(records); json_next(&at);) {
        later--;
        format->summary_add(&summary, at.value);
        if (summary.updated != TIME_NEVER &&
            json_string_is(updated, text_of(time_rfc3339(summary.updated).string)))
            return later;
    }
    return 0;
}

/* Adds to `document` the records that `present` has gained since `base`. */
static void later_add(struct buffer *document, const struct buffer *base, struct text present)
{
    const struct text value = json_document(document);
    CLEANUP(buffer_release) struct buffer merged = {0};
    document->failed |= base->failed;
    if (!base->failed &&
        merge_log((struct json_sides){buffer_text(base), value, present}, "records", &merged)) {
        document->failed |= merged.failed;
        buffer_replace(document, value, buffer_text(&merged));
    }
}

void unseen_add(struct buffer *document, struct text present, const struct stand_in *stored,
                const struct directory_format *format)
{
    const struct text value = json_document(document), updated = json_get(value, "updated");
    const struct text records = json_get(value, "records");
    const bool is_older = !json_equal(updated, json_get(present, "updated"));
    struct sighting sighting;
    for (size_t i = 0; present.data && source_sighting(stored->source, i, &sighting); i++) {
        CLEANUP(blob_drop) struct blob *head = sighting.head;
        if (sighting.records >= stored->records ||
            !json_equal(updated, json_get(blob_text(head), "updated")))
            continue;
        const uint64_t later = stored->records - sighting.records;
        if (!is_older && json_count(records) + later > json_count(json_get(present, "records")))
            continue;
        CLEANUP(buffer_release)
        struct buffer base = version_rebuild(blob_text(head), present, later);
        if (base.failed || is_older ||
            !json_equal(records, json_get(buffer_text(&base), "records")))
            later_add(document, &base, present);
        return;
    }
    const uint64_t later = present.data && is_older && stored->syntax == SYNTAX_LINES
                               ? records_after(format, present, updated)
                               : 0;
    if (later > 0) {
        CLEANUP(buffer_release) struct buffer base = version_rebuild(present, present, later);
        later_add(document, &base, present);
    }
}
