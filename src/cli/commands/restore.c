#include "cli/output.h"
#include "store/rewrite.h"
#include "store/snapshots.h"

static int restore_edit(void *context, const struct image *present, struct image **next,
                        struct error *error)
{
    (void)present;
    *next = image_copy(context);
    return *next ? 0 : error_no_memory(error);
}

static int restore_run(struct invocation *invocation, struct error *error)
{
    struct store *const store = invocation->store;
    CLEANUP(snapshots_release) struct snapshots snapshots = {0};
    CLEANUP(image_drop) struct image *image = NULL;
    const struct snapshot *snapshot = NULL;
    invocation_progress(invocation, "Restoring");
    if (snapshots_list(store_info(store), &snapshots, error) < 0 ||
        snapshots_find(&snapshots, invocation->operands[1], &snapshot, error) < 0 ||
        store_load_like(store, snapshot->path, &image, error) < 0)
        return error->code;
    if (image->format != store_info(store)->format) {
        error_describe(error, -EINVAL,
                       "it is a %s store, and this one is %s; copy it into place yourself",
                       image->format->name, store_info(store)->format->name);
        return error_in_file(error, snapshot->path);
    }
    const struct rewrite rewrite = {
        .edit = restore_edit, .context = image, .skips_bookkeeping = true};
    if (store_rewrite(store, &rewrite, error) < 0)
        return error->code;
    CLEANUP(buffer_release) struct buffer counts = {0};
    output_counts(&counts, image);
    output_line(invocation, "Restored %s: %s.", snapshot->name.string, buffer_string(&counts));
    output_line(invocation, "The store as it was is now the newest snapshot.");
    return 0;
}

const struct command COMMAND_RESTORE = {
    .name = "restore",
    .synopsis = "TARGET SNAPSHOT",
    .summary = "put the store back as a snapshot has it",
    .description =
        "Replaces the store with a snapshot, byte for byte, after taking another one. SNAPSHOT\n"
        "is a name in .backups. What it replaces or removes goes to .history and .trash.",
    .example = "entryfs restore ~/memory 2026-12-25-101500",
    .operands_min = 2,
    .operands_max = 2,
    .needs = NEEDS_WRITING,
    .run = restore_run,
};
