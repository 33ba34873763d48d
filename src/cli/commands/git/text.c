/* `entryfs git-text` is the textconv filter that git calls before it compares two files. */
#include "base/file.h"
#include "cli/output.h"
#include "ops/git/diff_text.h"

static int git_text_run(struct invocation *invocation, struct error *error)
{
    const char *const path = invocation->operands[0];
    CLEANUP(buffer_release) struct buffer file = {0};
    CLEANUP(buffer_release) struct buffer text = {0};
    const int result = file_read_path(path, IMAGE_SIZE_MAX, &file);
    if (result < 0)
        return error_system(error, result, "read it", path);
    diff_text_add(&text, buffer_text(&file));
    if (text.failed)
        return error_no_memory(error);
    output_raw(invocation, buffer_text(&text));
    return 0;
}

const struct command COMMAND_GIT_TEXT = {
    .name = "git-text",
    .synopsis = "FILE",
    .description =
        "The filter that 'entryfs git-setup' installs for 'git diff'. It prints FILE with each\n"
        "line of a JSON string on a line of its own.",
    .example = "entryfs git-text notes/a.json",
    .operands = {.min = 1, .max = 1},
    .needs = NEEDS_NOTHING,
    .run = git_text_run,
};
