/* Reads git's three versions of a file, and writes their merge. */
#include "ops/git/merge_driver.h"

#include "base/file.h"
#include "base/io.h"
#include "model/image.h"
#include "model/merge_file.h"
#include "json/strict.h"

#include <fcntl.h>
#include <stdio.h>

/* Null unless the path, from the root of the mount, is that of an entry. */
static const struct entry_type *type_at(const struct format *format, const char *path,
                                        struct text ours)
{
    const char *const slash = strchr(path, '/');
    if (!format || !slash || strchr(slash + 1, '/') || !name_is_entry(slash + 1))
        return NULL;
    for (size_t i = 0; i < format->type_count; i++) {
        const struct entry_type *const type = &format->types[i];
        /* A type without a fixed directory could be in any. Then only the content tells an entry
         * from a side file. */
        if (type->directory
                ? text_equal(text_of(type->directory), text_between(path, slash))
                : entry_type_validate(type, ours, STAGE_STORED, &(struct error){0}) == 0)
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

int merge_driver_run(const struct merge_job *job, struct git *git, struct error *error)
{
    CLEANUP(buffer_release) struct buffer base = {0};
    CLEANUP(buffer_release) struct buffer ours = {0};
    CLEANUP(buffer_release) struct buffer theirs = {0};
    if (version_read(job->base, &base, error) < 0 || version_read(job->ours, &ours, error) < 0 ||
        version_read(job->theirs, &theirs, error) < 0)
        return error->code;
    const struct merge merge = {
        {buffer_text(&base), buffer_text(&ours), buffer_text(&theirs)},
        type_at(job->format, job->path, buffer_text(&ours)),
        job->marker_size,
    };
    if (!merge.type && !are_json(merge.texts)) {
        /* Other text is git's to merge, line by line. */
        char size[32];
        (void)snprintf(size, sizeof size, "--marker-size=%u", job->marker_size);
        return git_run(git,
                       GIT_ARGUMENTS("merge-file", size, "-L", "ours", "-L", "base", "-L", "theirs",
                                     "--", job->ours, job->base, job->theirs),
                       error);
    }

    CLEANUP(buffer_release) struct buffer merged = {0};
    const int outcome = merge_file(&merge, &merged, error);
    if (outcome >= 0 && result_write(job->ours, buffer_text(&merged), error) < 0)
        return error->code;
    if (outcome < 0 || outcome == MERGE_REFUSED)
        return error_in_file(error, job->path);
    return outcome != MERGE_CLEAN;
}
