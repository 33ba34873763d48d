/* `entryfs stats` counts what a store holds, and prints it as tables and a chart, or as JSON. */
#include "base/time.h"
#include "base/utf8.h"
#include "cli/hit.h"
#include "ops/maintain/summary.h"

#include <inttypes.h>
#include <utf8proc.h>

enum {
    STATS_TOP = 10,   /* how many tags are listed, and in the text form how many sessions */
    VALUE_SHOWN = 60, /* bytes of a tag or a session */
    CHART_MONTHS = 24,
    BAR_COLUMNS = 40,
    BAR_LABEL_COLUMNS = 20,
};

/* Over the entries that have the number, of which there must be one. */
static double total_average(struct total total)
{
    return (double)total.sum / (double)total.entries;
}

static int columns_of(const char *name)
{
    int columns = 0;
    for (struct text rest = text_of(name); rest.size > 0;)
        columns += utf8proc_charwidth(utf8_next(&rest));
    return columns;
}

static void add_collections(struct buffer *out, const struct store_summary *summary)
{
    int width = (int)strlen("Collection");
    for (size_t i = 0; i < summary->image->count; i++) {
        const int size = columns_of(summary->image->collections[i].directory.string);
        width = size > width ? size : width;
    }
    buffer_printf(out, "\n%-*s  %7s  %8s  %-10s  %s\n", width, "Collection", "Entries", "Size",
                  "Oldest", "Newest");
    for (size_t i = 0; i < summary->image->count; i++) {
        const struct figures *const figures = &summary->stats.collections[i];
        struct time_text oldest = {"-"}, newest = {"-"};
        if (figures->has_times) {
            oldest = time_format(figures->oldest, "%Y-%m-%d");
            newest = time_format(figures->newest, "%Y-%m-%d");
        }
        const char *const name = summary->image->collections[i].directory.string;
        buffer_printf(out, "%s%*s  %7zu  %8s  %-10s  %s\n", name, width - columns_of(name), "",
                      figures->count, amount_bytes(figures->bytes).string, oldest.string,
                      newest.string);
    }
}

static void add_total(struct buffer *out, const char *label, struct total total)
{
    if (total.entries > 0)
        buffer_printf(out, "%-10s %" PRIu64 ", or %.1f an entry\n", label, total.sum,
                      total_average(total));
}

static void add_top(struct buffer *out, const char *label, const struct groups *groups)
{
    if (groups->count > 0)
        buffer_printf(out, "\n%s (%zu)\n", label, groups->count);
    for (size_t i = 0; i < groups->count && i < STATS_TOP; i++) {
        const struct text value = buffer_text(&groups->items[i]->value);
        buffer_printf(out, "%10zu  ", groups->items[i]->hits.count);
        utf8_add_printable(out, utf8_cut(value, VALUE_SHOWN));
        buffer_add_string(out, value.size > VALUE_SHOWN ? "…\n" : "\n");
    }
}

static void add_largest(struct buffer *out, const struct stats *stats)
{
    if (stats->largest_count > 0)
        buffer_add(out, TEXT("\nLargest\n"));
    for (size_t i = 0; i < stats->largest_count; i++) {
        buffer_printf(out, "%10s  ", amount_bytes(entry_size(stats->largest[i].entry)).string);
        hit_add_reference(out, &stats->largest[i]);
        buffer_add(out, TEXT("  "));
        hit_add_title(out, &stats->largest[i]);
        buffer_add_byte(out, '\n');
    }
}

/* The latest months that have entries. */
static void add_chart(struct buffer *out, const struct groups *months, unsigned columns)
{
    /* The entries without a time sort last. */
    const size_t end = months->count - (groups_find(months, GROUP_UNDATED) != NULL);
    const size_t begin = end > CHART_MONTHS ? end - CHART_MONTHS : 0;
    const bool is_narrow = columns > BAR_LABEL_COLUMNS && columns < BAR_LABEL_COLUMNS + BAR_COLUMNS;
    const size_t width = is_narrow ? columns - BAR_LABEL_COLUMNS : BAR_COLUMNS;
    size_t most = 1;
    for (size_t i = begin; i < end; i++)
        most = months->items[i]->hits.count > most ? months->items[i]->hits.count : most;
    if (end > 0)
        buffer_printf(out, "\nBy month%s\n", begin > 0 ? " (the latest)" : "");
    for (size_t i = begin; i < end; i++) {
        const struct group *const month = months->items[i];
        buffer_printf(out, "%10s %7zu ", month->name, month->hits.count);
        for (size_t cell = 0; cell * most < month->hits.count * width; cell++)
            buffer_add(out, TEXT("█"));
        buffer_add_byte(out, '\n');
    }
}

static int summary_print_text(const struct invocation *invocation,
                              const struct store_summary *summary, struct error *error)
{
    const struct stats *const stats = &summary->stats;
    CLEANUP(buffer_release) struct buffer out = {0};
    utf8_add_printable(&out, text_of(store_info(invocation->store)->path));
    buffer_printf(&out, ": %s format, %s, %s\n", summary->image->format->name,
                  amount_of(stats->all.count, "entry", "entries").string,
                  amount_bytes(summary->size).string);
    add_collections(&out, summary);
    buffer_add_byte(&out, '\n');
    add_total(&out, "Tokens", stats->all.tokens);
    add_total(&out, "Anchors", stats->all.anchors);
    buffer_printf(&out, "%-10s %zu, %s\n", "Snapshots", summary->snapshot_count,
                  amount_bytes(summary->snapshot_bytes).string);
    buffer_printf(&out, "%-10s %zu, %s\n", "Trash", summary->trash_count,
                  amount_bytes(summary->trash_bytes).string);
    add_top(&out, "Sessions", &stats->sessions);
    add_top(&out, "Tags", &stats->tags);
    add_largest(&out, stats);
    if (invocation->terminal.is_output)
        add_chart(&out, &stats->months, invocation->terminal.columns);
    if (out.failed)
        return error_no_memory(error);
    output_raw(invocation, buffer_text(&out));
    return 0;
}

static void total_report(struct report *report, cJSON *parent, const char *key, struct total total)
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

static void figures_report(struct report *report, cJSON *object, const struct figures *figures)
{
    report_number(report, object, "count", figures->count);
    report_number(report, object, "bytes", figures->bytes);
    report_time(report, object, "oldest", figures->has_times ? &figures->oldest : NULL);
    report_time(report, object, "newest", figures->has_times ? &figures->newest : NULL);
    total_report(report, object, "tokens", figures->tokens);
    total_report(report, object, "anchors", figures->anchors);
}

static void groups_report(struct report *report, cJSON *array, const struct groups *groups,
                          size_t limit)
{
    for (size_t i = 0; i < groups->count && i < limit; i++) {
        cJSON *const object = report_object(report, array, NULL);
        report_text(report, object, "name", buffer_text(&groups->items[i]->value));
        report_number(report, object, "count", groups->items[i]->hits.count);
    }
}

static void kept_report(struct report *report, cJSON *object, size_t count, uint64_t bytes)
{
    report_number(report, object, "count", count);
    report_number(report, object, "bytes", bytes);
}

static int summary_print_json(const struct invocation *invocation,
                              const struct store_summary *summary, struct error *error)
{
    const struct stats *const stats = &summary->stats;
    struct report report = {0};
    cJSON *const root = report_object(&report, NULL, NULL);
    report_string(&report, root, "store", store_info(invocation->store)->path);
    report_string(&report, root, "format", summary->image->format->name);
    report_number(&report, root, "size", summary->size);
    figures_report(&report, root, &stats->all);
    cJSON *const collections = report_array(&report, root, "collections");
    for (size_t i = 0; i < summary->image->count; i++) {
        cJSON *const object = report_object(&report, collections, NULL);
        report_string(&report, object, "name", summary->image->collections[i].directory.string);
        figures_report(&report, object, &stats->collections[i]);
    }
    groups_report(&report, report_array(&report, root, "sessions"), &stats->sessions, SIZE_MAX);
    groups_report(&report, report_array(&report, root, "tags"), &stats->tags, STATS_TOP);
    groups_report(&report, report_array(&report, root, "months"), &stats->months, SIZE_MAX);
    cJSON *const largest = report_array(&report, root, "largest");
    for (size_t i = 0; i < stats->largest_count; i++)
        report_number(&report, hit_report(&report, largest, &stats->largest[i]), "bytes",
                      entry_size(stats->largest[i].entry));
    kept_report(&report, report_object(&report, root, "snapshots"), summary->snapshot_count,
                summary->snapshot_bytes);
    kept_report(&report, report_object(&report, root, "trash"), summary->trash_count,
                summary->trash_bytes);
    return report_print(&report, invocation, error);
}

static int stats_run(struct invocation *invocation, struct error *error)
{
    CLEANUP(store_summary_release) struct store_summary summary = {0};
    invocation_progress(invocation, "Counting");
    if (summary_read(invocation->store, &summary, error) < 0)
        return error->code;
    progress_stop(invocation->progress);
    return invocation_option(invocation, "--json")
               ? summary_print_json(invocation, &summary, error)
               : summary_print_text(invocation, &summary, error);
}

const struct command COMMAND_STATS = {
    .name = "stats",
    .synopsis = "TARGET [--json]",
    .summary = "count what the store holds",
    .description =
        "Prints each collection's count, size and dates, then tokens, anchors, sessions, the\n"
        "commonest tags, the largest entries, the snapshots and the trash. A terminal also gets\n"
        "a chart by month.",
    .example = "entryfs stats ~/memory",
    .options = (const struct option_spec[]){{"--json", NULL, "print the figures as JSON"}, {0}},
    .operands = {.min = 1, .max = 1},
    .needs = NEEDS_READING,
    .run = stats_run,
};
