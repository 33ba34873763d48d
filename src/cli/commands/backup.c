/* `entryfs backup` takes a snapshot. */
#include "cli/output.h"
#include "store/snapshots.h"

static int backup_run(struct invocation *invocation, struct error *error)
{
    struct name made;
    invocation_progress(invocation, "Taking a snapshot");
    if (snapshots_take(invocation->store, invocation_option(invocation, "--name"), &made, error) <
        0)
        return error->code;
    output_line(invocation, "%s", made.string);
    return 0;
}

const struct command COMMAND_BACKUP = {
    .name = "backup",
    .synopsis = "TARGET [--name NAME]",
    .summary = "take a snapshot",
    .description =
        "Takes a snapshot, which is a copy of the whole store, and prints its name. The mount\n"
        "shows it as .backups/NAME, and its file is in STORE.entryfs/backups.",
    .example = "entryfs backup ~/memory --name before-cleanup",
    .options =
        (const struct option_spec[]){{"--name", "NAME", "name it; it is then never pruned"}, {0}},
    .operands = {.min = 1, .max = 1},
    .needs = NEEDS_WRITING,
    .run = backup_run,
};
