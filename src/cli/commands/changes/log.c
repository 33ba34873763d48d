/* `entryfs log` lists the changes. */
#include "cli/commands/changes/follow.h"
#include "cli/commands/changes/listing.h"

static int log_prepare(struct invocation *invocation, struct error *error)
{
    if (typed_time_prepare(invocation, "--since", error) < 0)
        return error->code;
    return invocation_option(invocation, "--follow") ? follow_prepare(invocation, error) : 0;
}

static int log_run(struct invocation *invocation, struct error *error)
{
    if (invocation_option(invocation, "--follow"))
        return follow_run(invocation, error);
    CLEANUP(timeline_release) struct timeline timeline = {0};
    struct lock *hold = store_hold_still(invocation->store);
    store_mark_log(invocation->store, true);
    const int result = store_read_events(invocation->store, 0, &timeline.events, error);
    lock_release(&hold);
    if (result < 0 || timeline_index(&timeline, error) < 0)
        return error->code;
    return listing_print(invocation, &timeline, error);
}

static const struct option_spec OPTIONS[] = {
    {"--since", "TIME", "only from then on, such as '2 hours ago' or 14:30"},
    {"--json", NULL, "print JSON, with every entry"},
    {"--follow", NULL, "print changes as they happen, until it is stopped"},
    {0},
};

const struct command COMMAND_LOG = {
    .name = "log",
    .synopsis = "TARGET [NAME] [--since TIME] [--json] [--follow]",
    .summary = "list the changes, and who made them",
    .description =
        "Lists the changes, the newest first: a number for 'entryfs undo', the time, the program\n"
        "and the entries. One program's burst of saves is one change. NAME picks one entry, by\n"
        "its id or its file, or one collection.",
    .example = "entryfs log ~/memory --since '2 hours ago'",
    .options = OPTIONS,
    .operands = {.min = 1, .max = 2},
    .needs = NEEDS_READING,
    .reads_all = true,
    .prepare = log_prepare,
    .run = log_run,
};
