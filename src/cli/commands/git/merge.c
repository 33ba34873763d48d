/* `entryfs git-merge` is the command line of the merge driver that git calls. */
#include "cli/output.h"
#include "model/merge_file.h"
#include "ops/git/merge_driver.h"

enum {
    MARKER_SIZE_MAX = 1000
};

static int git_merge_run(struct invocation *invocation, struct error *error)
{
    const char *const *const operands = invocation->operands;
    const char *const format_name = invocation_option(invocation, "--format");
    const struct format *const format = format_find(format_name);
    if (format_name && !format)
        return error_set(error, ERROR_USAGE, "'%s' is not a format; run 'entryfs git-setup' again",
                         format_name);
    uint64_t marker_size = MERGE_MARKER_SIZE;
    if (invocation_number(invocation, "--marker-size", &marker_size, error) < 0)
        return error->code;
    const struct merge_job job = {
        operands[0], operands[1],
        operands[2], operands[3],
        format,      marker_size < MARKER_SIZE_MAX ? (unsigned)marker_size : MARKER_SIZE_MAX};
    CLEANUP(git_release) struct git git = {0};
    const int conflicts = merge_driver_run(&job, &git, error);
    output_git(invocation, &git);
    return conflicts > 0 ? EXIT_PROBLEMS : conflicts;
}

const struct command COMMAND_GIT_MERGE = {
    .name = "git-merge",
    .synopsis = "[--format NAME] [--marker-size N] BASE OURS THEIRS PATH",
    .description =
        "The merge driver that 'entryfs git-setup' installs. It merges three versions of the\n"
        "file at PATH in the mount into OURS, and exits 1 if that leaves conflict markers.",
    .example = "entryfs git-merge --format entryfs base.json ours.json theirs.json notes/a.json",
    .options = (const struct option_spec[]){{"--format", "NAME", "the format of the store"},
                                            {"--marker-size", "N", "the length of a marker"},
                                            {0}},
    .operands = {.min = 4, .max = 4},
    .needs = NEEDS_NOTHING,
    .run = git_merge_run,
};
