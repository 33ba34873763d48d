/* Adding up the statistics of stats.h. */
#include "ops/maintain/stats.h"

#include "json/value.h"

#include <stdlib.h>

static void total_add(struct total *total, struct text value)
{
    uint64_t number = 0;
    if (!json_unsigned(value, &number))
        return;
    total->entries++;
    if (__builtin_add_overflow(total->sum, number, &total->sum))
        total->sum = UINT64_MAX;
}

static void figures_add(struct figures *figures, const struct hit *hit,
                        const struct recorded_counts *counts)
{
    figures->count++;
    figures->bytes += entry_size(hit->entry);
    total_add(&figures->tokens, counts->tokens);
    total_add(&figures->anchors, counts->anchors);
    if (!hit->has_time)
        return;
    if (!figures->has_times || hit->time < figures->oldest)
        figures->oldest = hit->time;
    if (!figures->has_times || hit->time > figures->newest)
        figures->newest = hit->time;
    figures->has_times = true;
}

/* Inserts an entry into the sorted list of the largest, if it belongs there. */
static void largest_offer(struct stats *stats, const struct hit *hit)
{
    size_t rank = stats->largest_count;
    for (; rank > 0 && entry_size(stats->largest[rank - 1].entry) < entry_size(hit->entry); rank--)
        if (rank < STATS_LARGEST)
            stats->largest[rank] = stats->largest[rank - 1];
    if (rank < STATS_LARGEST)
        stats->largest[rank] = *hit;
    stats->largest_count += stats->largest_count < STATS_LARGEST;
}

static int by_name(const struct group *a, const struct group *b)
{
    return strcmp(a->name, b->name);
}

static int by_size(const struct group *a, const struct group *b)
{
    if (a->hits.count != b->hits.count)
        return a->hits.count > b->hits.count ? -1 : 1;
    return by_name(a, b);
}

int stats_compute(struct stats *stats, const struct image *image)
{
    stats->collections = calloc(image->count + 1, sizeof *stats->collections);
    if (!stats->collections || groups_build(&stats->sessions, image, FACET_SESSION) < 0 ||
        groups_build(&stats->tags, image, FACET_TAG) < 0 ||
        groups_build(&stats->months, image, FACET_MONTH) < 0)
        return -ENOMEM;
    groups_sort(&stats->sessions, by_size);
    groups_sort(&stats->tags, by_size);
    groups_sort(&stats->months, by_name);
    for (size_t i = 0; i < image->count; i++) {
        for (size_t index = 0; index < image->collections[i].count; index++) {
            const struct hit hit = hit_of(&image->collections[i], index);
            CLEANUP(entry_drop) struct entry *pinned = entry_pinned_head(hit.entry);
            if (!pinned)
                return -ENOMEM;
            const struct recorded_counts counts = facet_recorded_counts(entry_text(pinned));
            figures_add(&stats->all, &hit, &counts);
            figures_add(&stats->collections[i], &hit, &counts);
            largest_offer(stats, &hit);
        }
    }
    return 0;
}

void stats_release(struct stats *stats)
{
    free(TAKE(stats->collections));
    groups_release(&stats->sessions);
    groups_release(&stats->tags);
    groups_release(&stats->months);
}
