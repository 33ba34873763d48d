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

void unseen_add(struct buffer *document, struct text present, const struct stand_in *stored)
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
        CLEANUP(buffer_release) struct buffer merged = {0};
        document->failed |= base.failed;
        if (base.failed ||
            (!is_older && json_equal(records, json_get(buffer_text(&base), "records"))))
            return;
        if (merge_log((struct json_sides){buffer_text(&base), value, present}, "records",
                      &merged)) {
            document->failed |= merged.failed;
            buffer_replace(document, value, buffer_text(&merged));
        }
        return;
    }
}
