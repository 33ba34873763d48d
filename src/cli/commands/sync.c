/* `entryfs sync` waits for the queue to be committed. */
#include "store/sync.h"
#include "cli/invocation.h"
#include "cli/output.h"

static int sync_run(struct invocation *invocation, struct error *error)
{
    output_risks(invocation, invocation->store);
    invocation_progress(invocation, "Committing");
    return store_sync(invocation->store, error);
}

const struct command COMMAND_SYNC = {
    .name = "sync",
    .synopsis = "TARGET",
    .summary = "wait until the store holds every save",
    .description =
        "Waits until the store holds every save, or says why it cannot. It fails on a\n"
        "mountpoint that has nothing mounted, so it can guard a backup of the mount. In a\n"
        "coding agent's history it also keeps each file, so that archive/ has what the agent\n"
        "deletes later.",
    .example = "entryfs sync ~/memory && rsync -a --delete ~/memory/ /backup/memory/",
    .operands = {.min = 1, .max = 1},
    .needs = NEEDS_WRITING,
    .runs_read_only = true,
    .run = sync_run,
};
