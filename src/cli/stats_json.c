/* Prints a summary for `entryfs stats --json`. */
#include "cli/hit.h"
#include "cli/stats_print.h"

static void add_total(struct report *report, cJSON *parent, const char *key, struct total total)
{
    if (total.entries == 0) {
        report_raw(report, parent, key, TEXT_NONE);
        return;
    }
    char average[32];
    (void)snprintf(average, sizeof average, "%.2f", total_average(total));
    cJSON *const object = report_object(report, parent, key);
    report_number(report, object, "total", total.sum);
    report_raw(report, object, "average", text_of(average));
}

static void add_figures(struct report *report, cJSON *object, const struct figures *figures)
{
    report_number(report, object, "count", figures->count);
    report_number(report, object, "bytes", figures->bytes);
    if (figures->has_times) {
        report_time(report, object, "oldest", figures->oldest);
        report_time(report, object, "newest", figures->newest);
    } else {
        report_raw(report, object, "oldest", TEXT_NONE);
        report_raw(report, object, "newest", TEXT_NONE);
    }
    add_total(report, object, "tokens", figures->tokens);
    add_total(report, object, "anchors", figures->anchors);
}

static void add_groups(struct report *report, cJSON *array, const struct groups *groups,
                       size_t limit)
{
    for (size_t i = 0; i < groups->count && i < limit; i++) {
        cJSON *const object = report_object(report, array, NULL);
        report_text(report, object, "name", buffer_text(&groups->items[i]->value));
        report_number(report, object, "count", groups->items[i]->hits.count);
    }
}

static void add_kept(struct report *report, cJSON *object, size_t count, uint64_t bytes)
{
    report_number(report, object, "count", count);
    report_number(report, object, "bytes", bytes);
}

int summary_print_json(const struct invocation *invocation, const struct summary *summary,
                       struct error *error)
{
    const struct stats *const stats = &summary->stats;
    struct report report = {0};
    cJSON *const root = report_object(&report, NULL, NULL);
    report_string(&report, root, "store", store_info(invocation->store)->path);
    report_string(&report, root, "format", summary->image->format->name);
    report_number(&report, root, "size", summary->size);
    add_figures(&report, root, &stats->all);
    cJSON *const collections = report_array(&report, root, "collections");
    for (size_t i = 0; i < summary->image->count; i++) {
        cJSON *const object = report_object(&report, collections, NULL);
        report_string(&report, object, "name", summary->image->collections[i].directory.string);
        add_figures(&report, object, &stats->collections[i]);
    }
    add_groups(&report, report_array(&report, root, "sessions"), &stats->sessions, SIZE_MAX);
    add_groups(&report, report_array(&report, root, "tags"), &stats->tags, STATS_TOP);
    add_groups(&report, report_array(&report, root, "months"), &stats->months, SIZE_MAX);
    cJSON *const largest = report_array(&report, root, "largest");
    for (size_t i = 0; i < stats->largest_count; i++)
        report_number(&report, hit_report(&report, largest, &stats->largest[i]), "bytes",
                      entry_size(stats->largest[i].entry));
    add_kept(&report, report_object(&report, root, "snapshots"), summary->snapshot_count,
             summary->snapshot_bytes);
    add_kept(&report, report_object(&report, root, "trash"), summary->trash_count,
             summary->trash_bytes);
    return report_print(&report, invocation, error);
}
