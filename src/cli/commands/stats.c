/* `entryfs stats` counts what a store holds. */
#include "cli/stats_print.h"

static int stats_run(struct invocation *invocation, struct error *error)
{
    CLEANUP(summary_release) struct summary summary = {0};
    invocation_progress(invocation, "Counting");
    if (summary_read(invocation->store, &summary, error) < 0)
        return error->code;
    progress_stop(invocation->progress);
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
    .operands = {.min = 1, .max = 1},
    .needs = NEEDS_READING,
    .run = stats_run,
};
