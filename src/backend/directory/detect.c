#include "backend/directory/detect.h"

#include "backend/directory/line_reader.h"
#include "backend/directory/tree.h"
#include "base/file.h"
#include "base/io.h"
#include "state/paths.h"

#include <fcntl.h>

/* These bound the search through a directory that is something else, such as a home. */
enum {
    NAMES_MAX = 20000,
    FILES_MAX = 64,
    RECORDS_MAX = 32,
    BYTES_MAX = 8 << 20,
};

struct search {
    const char *root;
    const struct format *found;
    size_t names;
    size_t files;
};

static bool file_shows(const char *root, const char *path, const struct directory_format *format)
{
    CLEANUP(pointer_free) char *full = path_printf("%s/%s", root, path);
    CLEANUP(fd_close) int fd = full ? io_open(full, O_RDONLY | O_NOFOLLOW | O_NONBLOCK, 0) : -1;
    const enum file_syntax syntax = format->classify(path).syntax;
    CLEANUP(line_reader_release) struct line_reader reader = {fd, 0, BYTES_MAX, .syntax = syntax};
    struct text line;
    for (size_t i = 0; fd >= 0 && i < RECORDS_MAX && line_reader_next(&reader, &line); i++) {
        const struct text record = line_parse(line_bytes(line, syntax));
        if (record.data && format->detect(path, record))
            return true;
    }
    return false;
}

static int name_count(void *context, const char *path)
{
    (void)path;
    struct search *const search = context;
    return ++search->names > NAMES_MAX || search->files > FILES_MAX ? -ECANCELED : 0;
}

static int file_try(void *context, const char *path, const struct stat *status)
{
    struct search *const search = context;
    size_t cursor = 0;
    for (const struct format *format;
         S_ISREG(status->st_mode) && (format = format_next(&cursor));) {
        if (!format->directory || format->is_generic || !format->directory->classify(path).type)
            continue;
        search->files++;
        if (file_shows(search->root, path, format->directory)) {
            search->found = format;
            return -ECANCELED;
        }
    }
    return name_count(context, path);
}

const struct format *directory_detect(const char *path, const struct format *forced,
                                      const struct format *remembered)
{
    if (forced || (remembered && remembered->directory))
        return forced ? forced : remembered;
    struct search search = {.root = path};
    (void)tree_walk(path, "", &(struct tree_visitor){name_count, file_try, &search});
    size_t cursor = 0;
    for (const struct format *format; !search.found && (format = format_next(&cursor));)
        if (format->directory && format->directory->usual_root &&
            text_ends_with(text_of(path), text_of(format->directory->usual_root)))
            search.found = format;
    return search.found;
}

static int file_stop(void *context, const char *path, const struct stat *status)
{
    (void)context, (void)path, (void)status;
    return -ECANCELED;
}

bool directory_is_store(const char *path, const struct format *forced)
{
    CLEANUP(pointer_free) char *state_path = state_path_of(path);
    struct stat status;
    /* That is the mode of a mountpoint that entryfs has made. */
    if (!state_path || io_stat(path, &status) < 0 || (status.st_mode & 0777) == 0)
        return false;
    if (io_stat(state_path, &status) == 0)
        return true;
    if (forced && forced->directory)
        return tree_walk(path, "", &(struct tree_visitor){.file = file_stop}) == -ECANCELED;
    return directory_detect(path, NULL, NULL) != NULL;
}
