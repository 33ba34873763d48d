/* `entryfs restore` puts back a snapshot. */
#include "ops/maintain/restore.h"
#include "cli/output.h"

static int restore_run(struct invocation *invocation, struct error *error)
{
    CLEANUP(loaded_snapshot_release) struct loaded_snapshot loaded = {0};
    invocation_progress(invocation, "Restoring");
    if (restore_load(invocation->store, invocation->operands[1], &loaded, error) < 0 ||
        restore_commit(invocation->store, &loaded, error) < 0)
        return error->code;
    CLEANUP(buffer_release) struct buffer counts = {0};
    output_counts(&counts, loaded.image);
    output_line(invocation, "Restored %s: %s.", loaded.snapshot->name.string,
                buffer_string(&counts));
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
    .operands = {.min = 2, .max = 2},
    .needs = NEEDS_WRITING,
    .reads_all = true,
    .run = restore_run,
};
