/* `entryfs resolve` settles an entry's conflicts. */
#include "cli/output.h"
#include "ops/maintain/settle.h"

static int resolve_prepare(struct invocation *invocation, struct error *error)
{
    if (!invocation_option(invocation, "--ours") == !invocation_option(invocation, "--theirs"))
        return error_set(error, ERROR_USAGE,
                         "say which side is right; give --ours for the save, or --theirs for the "
                         "change that it met");
    return 0;
}

static int resolve_run(struct invocation *invocation, struct error *error)
{
    const bool is_ours = invocation_option(invocation, "--ours") != NULL;
    struct settled settled;
    if (settle_by_name(invocation->store, invocation->operands[1],
                       is_ours ? SIDE_OURS : SIDE_THEIRS, &settled, error) < 0)
        return error->code;
    output_line(invocation, "Resolved %s/%s: %s %s.", settled.directory.string, settled.name.string,
                settled.has_changed ? "it now has" : "it keeps", is_ours ? "ours" : "theirs");
    return 0;
}

const struct command COMMAND_RESOLVE = {
    .name = "resolve",
    .synopsis = "TARGET NAME --ours | --theirs",
    .summary = "settle an entry's conflict",
    .description =
        "Settles a conflict that 'entryfs status' lists, by choosing a side for the fields that\n"
        "both sides changed. Other fields stay as they are, and both versions stay in .history.",
    .example = "entryfs resolve ~/memory notes/shop.json --theirs",
    .options =
        (const struct option_spec[]){
            {"--ours", NULL, "choose the save that was made through the mount"},
            {"--theirs", NULL, "choose the other change, such as the owner's"},
            {0}},
    .operands = {.min = 2, .max = 2},
    .needs = NEEDS_WRITING,
    .prepare = resolve_prepare,
    .run = resolve_run,
};
