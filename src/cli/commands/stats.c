#include "cli/stats_print.h"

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

static void summary_release(struct summary *summary)
{
    stats_release(&summary->stats);
}

static int stats_run(struct invocation *invocation, struct error *error)
{
    struct store *const store = invocation->store;
    CLEANUP(image_drop) struct image *image = store_image(store);
    CLEANUP(summary_release) struct summary summary = {.image = image};
    CLEANUP(snapshots_release) struct snapshots snapshots = {0};
    invocation_progress(invocation, "Counting");
    const bool failed = !image || stats_compute(&summary.stats, image) < 0;
    progress_stop(invocation->progress);
    if (failed)
        return error_no_memory(error);
    if (snapshots_list(store_info(store), &snapshots, error) < 0 ||
        store_visit_versions(store, VERSIONS_TRASH, (struct entry_key){0}, trash_count, &summary,
                             error) < 0)
        return error->code;
    summary.size = image_size(image);
    summary.snapshot_count = snapshots.count;
    for (size_t i = 0; i < snapshots.count; i++)
        summary.snapshot_bytes += snapshots.items[i].size;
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
    .operands_min = 1,
    .operands_max = 1,
    .needs = NEEDS_READING,
    .run = stats_run,
};
