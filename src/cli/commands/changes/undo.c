/* `entryfs undo` takes back one change. */
#include "ops/changes/undo.h"
#include "cli/commands/changes/common.h"
#include "json/value.h"

#include <inttypes.h>

/* 0 for the last. */
static int change_number(const struct invocation *invocation, int64_t *number, struct error *error)
{
    uint64_t typed = 0;
    if (invocation->operand_count > 1 &&
        (!json_unsigned(text_of(invocation->operands[1]), &typed) || typed == 0 ||
         typed > INT64_MAX))
        return error_set(error, ERROR_USAGE,
                         "'%s' is not a change; give a number from 'entryfs log'",
                         invocation->operands[1]);
    *number = (int64_t)typed;
    return 0;
}

static int undo_check(const struct invocation *invocation, struct error *error)
{
    return change_number(invocation, &(int64_t){0}, error);
}

static int undo_run(struct invocation *invocation, struct error *error)
{
    CLEANUP(revision_release) struct revision revision = {0};
    const struct logged_change *change = NULL;
    int64_t number = 0;
    invocation_progress(invocation, "Undoing");
    if (change_number(invocation, &number, error) < 0 ||
        revision_begin(&revision, invocation->store, error) < 0 ||
        undo_plan(&revision, number, &change, error) < 0)
        return error->code;
    char summary[128];
    (void)snprintf(summary, sizeof summary, "%s change %" PRId64 " by %s",
                   invocation_is_dry(invocation) ? "Would undo" : "Undid", change->note.change,
                   maker_name(&change->note));
    return revision_finish(invocation, &revision, summary, error);
}

static const struct option_spec OPTIONS[] = {
    {"--dry-run", NULL, "only list what it would do"},
    {0},
};

const struct command COMMAND_UNDO = {
    .name = "undo",
    .synopsis = "TARGET [CHANGE] [--dry-run]",
    .summary = "take back one change, and keep later edits",
    .description =
        "Takes back a change from 'entryfs log', by default the last. Later edits to the same\n"
        "entries stay. What cannot be taken back is listed as KEPT, with exit status 1. An undo\n"
        "is a change too, so a second one takes it back.",
    .example = "entryfs undo ~/memory 12",
    .options = OPTIONS,
    .operands = {.min = 1, .max = 2},
    .needs = NEEDS_WRITING,
    .reads_all = true,
    .check = undo_check,
    .run = undo_run,
};
