#include "backend/directory/tree.h"

#include "base/file.h"
#include "base/io.h"
#include "state/paths.h"

#include <dirent.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    DEPTH_MAX = 32
};

static bool is_walked(struct text name)
{
    return name.size > 0 && name.data[0] != '.' && !text_ends_with(name, TEXT(STATE_SUFFIX));
}

bool tree_path_is_plain(struct text path)
{
    if (path.size == 0 || path.size >= PATH_MAX / 2 || memchr(path.data, '\0', path.size))
        return false;
    size_t depth = 0;
    for (const char *slash; (slash = memchr(path.data, '/', path.size));
         path = text_between(slash + 1, text_end(path)))
        if (!is_walked(text_between(path.data, slash)) || slash - path.data > NAME_MAX ||
            ++depth >= DEPTH_MAX)
            return false;
    return path.size > 0 && path.size <= NAME_MAX && !text_equal(path, TEXT(".")) &&
           !text_equal(path, TEXT(".."));
}

int tree_stat(const char *root, const char *path, struct stat *status)
{
    CLEANUP(pointer_free) char *full = path_printf("%s/%s", root, path);
    if (!full)
        return -ENOMEM;
    return lstat(full, status) == 0 ? 0 : errno == ENOTDIR ? -ENOENT : -errno;
}

static void stream_close(DIR **stream)
{
    if (*stream)
        closedir(*stream);
}

static int unless_out_of_reach(int result)
{
    return result == -ENOENT || result == -ENOTDIR || result == -EACCES || result == -ENAMETOOLONG
               ? 0
               : result;
}

/* NOLINTNEXTLINE(misc-no-recursion): DEPTH_MAX bounds it. */
static int walk(const char *root, const char *path, const struct tree_visitor *visitor,
                unsigned depth)
{
    struct stat status;
    int result = tree_stat(root, path, &status);
    if (result < 0)
        return unless_out_of_reach(result);
    if (!S_ISDIR(status.st_mode))
        return visitor->file(visitor->context, path, &status);
    if (depth >= DEPTH_MAX || (depth > 0 && !is_walked(text_of(path_name(path)))))
        return 0;
    if (visitor->directory && (result = visitor->directory(visitor->context, path)) < 0)
        return result;
    CLEANUP(pointer_free) char *full = path_printf("%s/%s", root, path);
    CLEANUP(stream_close) DIR *stream = full ? opendir(full) : NULL;
    if (!stream)
        return full ? unless_out_of_reach(-errno) : -ENOMEM;
    while (result >= 0) {
        errno = 0;
        const struct dirent *const found = readdir(stream);
        if (!found)
            return unless_out_of_reach(-errno);
        if (strcmp(found->d_name, ".") == 0 || strcmp(found->d_name, "..") == 0)
            continue;
        CLEANUP(pointer_free)
        char *inner = path_printf("%s%s%s", path, path[0] ? "/" : "", found->d_name);
        result = inner ? walk(root, inner, visitor, depth + 1) : -ENOMEM;
    }
    return result;
}

int tree_walk(const char *root, const char *path, const struct tree_visitor *visitor)
{
    return walk(root, path, visitor, 0);
}

struct removal {
    const char *root;
    bool spares_files;
    char **directories; /* the outer before the inner */
    size_t count;
    size_t capacity;
};

static int removal_note(void *context, const char *path)
{
    struct removal *const removal = context;
    CLEANUP(pointer_free) char *full = path_printf("%s/%s", removal->root, path);
    return full && ARRAY_APPEND(removal->directories, removal->count, removal->capacity, TAKE(full))
               ? 0
               : -ENOMEM;
}

static int removal_unlink(void *context, const char *path, const struct stat *status)
{
    (void)status;
    const struct removal *const removal = context;
    CLEANUP(pointer_free) char *full = path_printf("%s/%s", removal->root, path);
    return !full ? -ENOMEM : removal->spares_files ? 0 : io_unlink(full);
}

static int removal_run(const char *root, const char *path, bool spares_files)
{
    struct removal removal = {.root = root, .spares_files = spares_files};
    const int result =
        tree_walk(root, path, &(struct tree_visitor){removal_note, removal_unlink, &removal});
    while (removal.count-- > 0) {
        (void)rmdir(removal.directories[removal.count]);
        free(removal.directories[removal.count]);
    }
    free(removal.directories);
    return result;
}

int tree_remove(const char *root, const char *path)
{
    return removal_run(root, path, false);
}

int tree_prune(const char *root, const char *path)
{
    return removal_run(root, path, true);
}

int tree_make_parents(const char *root, const char *path, const struct stat *like, bool is_durable)
{
    CLEANUP(pointer_free) char *full = path_printf("%s/%s", root, path);
    int result = full ? 0 : -ENOMEM;
    for (char *slash = full ? full + strlen(root) : NULL;
         result == 0 && (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        struct stat status;
        if (lstat(full, &status) == 0) {
            result = S_ISDIR(status.st_mode) ? 0 : -ENOTDIR;
        } else if ((result = io_mkdir(full, 0700)) == 0) {
            state_hand_over(full, like);
            result = is_durable ? file_sync_parent(full) : 0;
        }
    }
    return result;
}
