/* `entryfs restore` puts back a snapshot. */
#include "ops/maintain/restore.h"
#include "cli/output.h"

static int restore_run(struct invocation *invocation, struct error *error)
{
    struct name found = {0};
    CLEANUP(image_drop) struct image *image = NULL;
    invocation_progress(invocation, "Restoring");
    if (restore_snapshot(invocation->store, invocation->operands[1], &found, &image, error) < 0)
        return error->code;
    CLEANUP(buffer_release) struct buffer counts = {0};
    output_counts(&counts, image);
    output_line(invocation, "Restored %s: %s.", found.string, buffer_string(&counts));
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
