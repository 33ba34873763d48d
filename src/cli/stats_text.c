/* Prints a summary as tables and a chart. */
#include "base/time.h"
#include "base/utf8.h"
#include "cli/hit.h"
#include "cli/stats_print.h"

#include <inttypes.h>
#include <utf8proc.h>

enum {
    VALUE_SHOWN = 60, /* bytes of a tag or a session */
    CHART_MONTHS = 24,
    BAR_COLUMNS = 40,
    BAR_LABEL_COLUMNS = 20,
};

static int columns_of(const char *name)
{
    int columns = 0;
    for (struct text rest = text_of(name); rest.size > 0;)
        columns += utf8proc_charwidth(utf8_next(&rest));
    return columns;
}

static void add_collections(struct buffer *out, const struct summary *summary)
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

int summary_print_text(const struct invocation *invocation, const struct summary *summary,
                       struct error *error)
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
