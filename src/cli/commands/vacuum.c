/* `entryfs vacuum` empties .trash and .history. */
#include "ops/maintain/vacuum.h"
#include "cli/output.h"

static int vacuum_run(struct invocation *invocation, struct error *error)
{
    struct vacuum_tally tally = {0};
    invocation_progress(invocation, "Vacuuming");
    if (vacuum_store(invocation->store, invocation_option(invocation, "--backups") != NULL, &tally,
                     error) < 0)
        return error->code;
    output_line(invocation, "Removed %s, %s and %s.",
                amount_of(tally.trashed, "deleted entry", "deleted entries").string,
                amount_of(tally.earlier, "earlier version", "earlier versions").string,
                amount_of(tally.snapshots, "snapshot", "snapshots").string);
    if (tally.attachments > 0)
        output_line(invocation, "Removed %s that no entry names.",
                    amount_of(tally.attachments, "attachment", "attachments").string);
    return 0;
}

const struct command COMMAND_VACUUM = {
    .name = "vacuum",
    .synopsis = "TARGET [--backups]",
    .summary = "empty .trash and .history for good",
    .description =
        "Empties .trash, .history and the log of changes, drops the conflicts and gives the\n"
        "space back. This cannot be undone.",
    .example = "entryfs vacuum ~/memory",
    .options =
        (const struct option_spec[]){
            {"--backups", NULL, "remove all snapshots too, and attachments that no entry names"},
            {0}},
    .operands = {.min = 1, .max = 1},
    .needs = NEEDS_WRITING,
    .run = vacuum_run,
};
