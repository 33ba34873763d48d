/* Collects what `entryfs stats` reports. */
#include "ops/maintain/summary.h"

#include "backend/file/serialize.h"
#include "store/lookup.h"
#include "store/snapshots.h"
#include "store/versions.h"

static void trash_count(void *context, const struct version *version)
{
    struct summary *const summary = context;
    summary->trash_count++;
    summary->trash_bytes += version->view_size;
}

void summary_release(struct summary *summary)
{
    stats_release(&summary->stats);
    image_drop(&summary->image);
}

int summary_read(struct store *store, struct summary *summary, struct error *error)
{
    CLEANUP(snapshots_release) struct snapshots snapshots = {0};
    summary->image = store_image(store);
    if (!summary->image || stats_compute(&summary->stats, summary->image) < 0)
        return error_no_memory(error);
    if (snapshots_list(store_info(store), &snapshots, error) < 0 ||
        store_visit_versions(store, VERSIONS_TRASH, (struct entry_key){0}, trash_count, summary,
                             error) < 0)
        return error->code;
    summary->size = image_size(summary->image);
    summary->snapshot_count = snapshots.count;
    for (size_t i = 0; i < snapshots.count; i++)
        summary->snapshot_bytes += snapshots.items[i].size;
    return 0;
}
