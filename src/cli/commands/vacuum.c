#include "base/clock.h"
#include "cli/output.h"
#include "store/rewrite.h"
#include "store/snapshots.h"
#include "store/versions.h"

/* A format that lists deleted ids has its own trash to empty. */
static int envelope_vacuum(void *context, const struct image *present, struct image **next,
                           struct error *error)
{
    (void)context;
    if (!present->format->vacuum)
        return 0;
    CLEANUP(buffer_release) struct buffer envelope = {0};
    buffer_add(&envelope, blob_text(present->envelope));
    present->format->vacuum(&envelope, clock_now());
    *next = image_copy(present);
    return *next ? image_set_envelope(*next, &envelope, error) : error_no_memory(error);
}

static int vacuum_run(struct invocation *invocation, struct error *error)
{
    struct store *const store = invocation->store;
    const struct rewrite rewrite = {.edit = envelope_vacuum, .skips_snapshot = true};
    invocation_progress(invocation, "Vacuuming");
    uint64_t trashed = 0, earlier = 0;
    if (store_count_versions(store, VERSIONS_TRASH, &trashed, error) < 0 ||
        store_count_versions(store, VERSIONS_HISTORY, &earlier, error) < 0)
        return error->code;
    /* Snapshots first: on a full disk, the rest needs the room. */
    size_t removed = 0;
    const bool drops_snapshots = invocation_option(invocation, "--backups") != NULL;
    if ((drops_snapshots && snapshots_remove_all(store, &removed, error) < 0) ||
        store_rewrite(store, &rewrite, error) < 0 || store_vacuum(store, error) < 0 ||
        (drops_snapshots && snapshots_remove_all(store, &removed, error) < 0))
        return error->code;
    output_line(invocation, "Removed %s, %s and %s.",
                amount_of(trashed, "deleted entry", "deleted entries").string,
                amount_of(earlier, "earlier version", "earlier versions").string,
                amount_of(removed, "snapshot", "snapshots").string);
    return 0;
}

const struct command COMMAND_VACUUM = {
    .name = "vacuum",
    .synopsis = "TARGET [--backups]",
    .summary = "empty .trash and .history for good",
    .description =
        "Empties .trash and .history, clears the conflicts and gives the space back. This\n"
        "cannot be undone.",
    .example = "entryfs vacuum ~/memory",
    .options =
        (const struct option_spec[]){
            {"--backups", NULL, "remove the snapshots too, named ones included"}, {0}},
    .operands_min = 1,
    .operands_max = 1,
    .needs = NEEDS_WRITING,
    .run = vacuum_run,
};
