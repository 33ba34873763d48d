/* `entryfs restore` puts back a snapshot, or a moment. */
#include "ops/maintain/restore.h"
#include "base/clock.h"
#include "cli/commands/changes/common.h"
#include "cli/output.h"
#include "ops/changes/rewind.h"

static int restore_check(const struct invocation *invocation, struct error *error)
{
    const bool has_moment = invocation_option(invocation, "--at") != NULL;
    if (has_moment == (invocation->operand_count > 1))
        return error_set(error, ERROR_USAGE, "%s; write 'entryfs restore %s'",
                         has_moment ? "a snapshot and --at do not go together"
                                    : "too few arguments",
                         invocation->command->synopsis);
    if (!has_moment && invocation_is_dry(invocation))
        return error_set(error, ERROR_USAGE,
                         "--dry-run goes with --at; 'entryfs diff' compares with a snapshot");
    return 0;
}

static int restore_prepare(struct invocation *invocation, struct error *error)
{
    if (typed_time_prepare(invocation, "--at", error) < 0)
        return error->code;
    const int64_t moment = typed_time_of(invocation).moment;
    if (moment > moment_round_up(clock_now()))
        return error_set(error, -EINVAL, "%s is in the future; give an earlier time",
                         local_time_text(invocation, moment).string);
    return 0;
}

static int moment_restore(const struct invocation *invocation, struct error *error)
{
    const int64_t moment = typed_time_of(invocation).moment;
    CLEANUP(revision_release) struct revision revision = {0};
    if (revision_begin(&revision, invocation->store, error) < 0 ||
        rewind_plan(&revision, moment, error) < 0)
        return error->code;
    char summary[128];
    (void)snprintf(summary, sizeof summary, "%s the entries of %s",
                   invocation_is_dry(invocation) ? "Would restore" : "Restored",
                   local_time_text(invocation, moment).string);
    const int result = revision_finish(invocation, &revision, summary, error);
    if (result == 0 && rewind_misses_envelope(&revision, moment))
        output_warning(invocation, "the fields outside the entries have changed since then too, "
                                   "and stay as they are; only a snapshot has the old ones");
    return result;
}

static int restore_run(struct invocation *invocation, struct error *error)
{
    CLEANUP(loaded_snapshot_release) struct loaded_snapshot loaded = {0};
    invocation_progress(invocation, "Restoring");
    if (invocation_option(invocation, "--at"))
        return moment_restore(invocation, error);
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

static const struct option_spec OPTIONS[] = {
    {"--at", "TIME", "a moment, such as '10 minutes ago' or 14:30"},
    {"--dry-run", NULL, "with --at: only list what it would do"},
    {0},
};

const struct command COMMAND_RESTORE = {
    .name = "restore",
    .synopsis = "TARGET [SNAPSHOT] [--at TIME] [--dry-run]",
    .summary = "put the store back to a snapshot or a moment",
    .description =
        "Replaces the store with a snapshot from .backups, after taking another one. With --at\n"
        "instead, it puts every entry back as it was at that moment, or changes nothing and\n"
        "says why it cannot. 'entryfs undo' takes either back.",
    .example = "entryfs restore ~/memory 2026-12-25-101500",
    .options = OPTIONS,
    .operands = {.min = 1, .max = 2},
    .needs = NEEDS_WRITING,
    .reads_all = true,
    .check = restore_check,
    .prepare = restore_prepare,
    .run = restore_run,
};
