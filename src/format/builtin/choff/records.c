#include "format/builtin/choff/records.h"

#include "base/time.h"
#include "format/value_set.h"
#include "json/edit.h"
#include "json/value.h"

static void set_time(struct buffer *envelope, const char *path, int64_t now)
{
    json_set_string(envelope, path, text_of(time_rfc3339(now).string));
}

static void count_writes(struct buffer *envelope, int64_t additions)
{
    const struct text recorded = json_get(json_document(envelope), "metadata.totalWrites");
    uint64_t total = 0;
    if (additions == 0 || (recorded.data && !json_unsigned(recorded, &total)))
        return;
    if (__builtin_add_overflow(total, additions, &total))
        total = additions < 0 ? 0 : UINT64_MAX;
    json_set_unsigned(envelope, "metadata.totalWrites", total);
}

static void record_deletions(struct buffer *envelope, const struct commit_summary *summary)
{
    const struct text recorded = json_get(json_document(envelope), "deletedEntries");
    if (summary->deleted_count + summary->present_count == 0 ||
        (recorded.data && json_type(recorded) != JSON_ARRAY))
        return;
    CLEANUP(value_set_release) struct value_set present = {0};
    CLEANUP(value_set_release) struct value_set listed = {0};
    CLEANUP(buffer_release) struct buffer list = {0};
    for (size_t i = 0; i < summary->present_count; i++)
        value_set_add(&present, summary->present[i]);
    for (struct json_cursor at = json_cursor(recorded); json_next(&at);) {
        if (value_set_has(&present, at.value))
            continue;
        value_set_add(&listed, at.value);
        list_add(&list, at.value);
    }
    for (size_t i = 0; i < summary->deleted_count; i++) {
        const struct text id = summary->deleted[i];
        if (id.size > 0 && !value_set_has(&present, id) && value_set_add(&listed, id))
            list_add(&list, id);
    }
    envelope->failed |= present.failed || listed.failed || list.failed;
    if (recorded.data || list.size > 0)
        list_store(&list, envelope, "deletedEntries");
}

void choff_bookkeep(struct buffer *envelope, const struct commit_summary *summary)
{
    set_time(envelope, "lastModified", summary->now);
    count_writes(envelope, summary->additions);
    record_deletions(envelope, summary);
}

void choff_vacuum(struct buffer *envelope, int64_t now)
{
    json_set(envelope, "deletedEntries", TEXT("[]"));
    set_time(envelope, "metadata.lastVacuum", now);
}

void choff_mark_rotation(struct buffer *envelope, int64_t now)
{
    set_time(envelope, "metadata.lastRotation", now);
}
