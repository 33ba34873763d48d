#include "store/sync.h"
#include "cli/progress.h"

static int sync_run(struct invocation *invocation, struct error *error)
{
    CLEANUP(progress_stop) struct progress progress = {0};
    progress_start(&progress, invocation, "Committing");
    return store_sync(invocation->store, error);
}

const struct command COMMAND_SYNC = {
    .name = "sync",
    .synopsis = "TARGET",
    .summary = "wait until the store file holds every save",
    .description =
        "Waits until the store file holds every save, or says why it cannot. It fails on a\n"
        "directory that is not mounted, so it can guard a backup of the mount.",
    .example = "entryfs sync ~/memory && rsync -a --delete ~/memory/ /backup/memory/",
    .operands_min = 1,
    .operands_max = 1,
    .needs = NEEDS_WRITING,
    .is_harmless = true,
    .run = sync_run,
};
