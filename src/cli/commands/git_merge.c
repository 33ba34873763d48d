#include "base/file.h"
#include "base/io.h"
#include "cli/output.h"
#include "model/merge_file.h"
#include "ops/git/git.h"
#include "json/strict.h"
#include "json/value.h"

#include <fcntl.h>

enum {
    OPERAND_BASE,
    OPERAND_OURS,
    OPERAND_THEIRS,
    OPERAND_PATH,
    MARKER_SIZE_MAX = 1000,
};

/* Null unless the path, from the root of the mount, is that of an entry. */
static const struct entry_type *type_at(const struct format *format, const char *path,
                                        struct text ours)
{
    const char *const slash = strchr(path, '/');
    if (!format || !slash || strchr(slash + 1, '/') || !name_is_entry(slash + 1))
        return NULL;
    for (size_t i = 0; i < format->type_count; i++) {
        const struct entry_type *const type = &format->types[i];
        struct error ignored;
        /* Where the store names the collections, only the content shows a side file. */
        if (type->directory ? text_equal(text_of(type->directory), text_between(path, slash))
                            : entry_type_validate(type, ours, STAGE_STORED, &ignored) == 0)
            return type;
    }
    return NULL;
}

static int version_read(const char *path, struct buffer *text, struct error *error)
{
    const int result = file_read_path(path, ENTRY_SIZE_MAX, text);
    return result < 0 ? error_system(error, result, "read it", path) : 0;
}

static int result_write(const char *path, struct text text, struct error *error)
{
    CLEANUP(fd_close) int fd = io_open(path, O_WRONLY | O_TRUNC, 0);
    const int result = fd < 0 ? fd : file_write(fd, text);
    return result < 0 ? error_system(error, result, "write the merge", path) : 0;
}

static bool are_json(struct json_sides texts)
{
    struct error ignored;
    return (texts.base.size == 0 || json_check(texts.base, &ignored) == 0) &&
           json_check(texts.ours, &ignored) == 0 && json_check(texts.theirs, &ignored) == 0;
}

static int merge_lines(const struct invocation *invocation, unsigned marker_size,
                       struct error *error)
{
    const char *const *const operands = invocation->operands;
    CLEANUP(git_release) struct git git = {0};
    char size[32];
    (void)snprintf(size, sizeof size, "--marker-size=%u", marker_size);
    const int status = git_run(&git,
                               GIT_ARGUMENTS("merge-file", size, "-L", "ours", "-L", "base", "-L",
                                             "theirs", "--", operands[OPERAND_OURS],
                                             operands[OPERAND_BASE], operands[OPERAND_THEIRS]),
                               error);
    git_relay(&git, invocation);
    return status > 0 ? EXIT_PROBLEMS : status;
}

static int git_merge_run(struct invocation *invocation, struct error *error)
{
    const char *const *const operands = invocation->operands;
    const char *const format_name = invocation_option(invocation, "--format");
    const struct format *const format = format_find(format_name);
    if (format_name && !format)
        return error_set(error, ERROR_USAGE, "'%s' is not a format; run 'entryfs git-setup' again",
                         format_name);
    uint64_t marker_size = MERGE_MARKER_SIZE;
    CLEANUP(buffer_release) struct buffer base = {0};
    CLEANUP(buffer_release) struct buffer ours = {0};
    CLEANUP(buffer_release) struct buffer theirs = {0};
    if (invocation_number(invocation, "--marker-size", &marker_size, error) < 0 ||
        version_read(operands[OPERAND_BASE], &base, error) < 0 ||
        version_read(operands[OPERAND_OURS], &ours, error) < 0 ||
        version_read(operands[OPERAND_THEIRS], &theirs, error) < 0)
        return error->code;
    const struct merge merge = {
        {buffer_text(&base), buffer_text(&ours), buffer_text(&theirs)},
        type_at(format, operands[OPERAND_PATH], buffer_text(&ours)),
        marker_size < MARKER_SIZE_MAX ? (unsigned)marker_size : MARKER_SIZE_MAX,
    };
    if (!merge.type && !are_json(merge.texts))
        return merge_lines(invocation, merge.marker_size, error);

    CLEANUP(buffer_release) struct buffer merged = {0};
    const int outcome = merge_file(&merge, &merged, error);
    if (outcome >= 0 && result_write(operands[OPERAND_OURS], buffer_text(&merged), error) < 0)
        return error->code;
    if (outcome < 0 || outcome == MERGE_REFUSED)
        return error_in_file(error, operands[OPERAND_PATH]);
    return outcome == MERGE_CLEAN ? 0 : EXIT_PROBLEMS;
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
    .operands_min = 4,
    .operands_max = 4,
    .needs = NEEDS_NOTHING,
    .run = git_merge_run,
};
