#include "base/file.h"

#include "base/io.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/xattr.h>
#include <unistd.h>

int file_write_pieces(int fd, struct iovec *pieces, size_t count)
{
    while (count > 0) {
        const ssize_t written = io_write(fd, pieces, count < IOV_MAX ? (int)count : IOV_MAX);
        if (written < 0)
            return (int)written;
        size_t done = (size_t)written;
        for (; count > 0 && done >= pieces->iov_len; pieces++, count--)
            done -= pieces->iov_len;
        if (count > 0) {
            pieces->iov_base = (char *)pieces->iov_base + done;
            pieces->iov_len -= done;
        }
    }
    return 0;
}

int file_write(int fd, struct text text)
{
    struct iovec piece = {(void *)text.data, text.size};
    return file_write_pieces(fd, &piece, 1);
}

int file_write_behind(int fd)
{
    const off_t earlier = lseek(fd, 0, SEEK_CUR) - (off_t)WRITE_BEHIND_SIZE;
    /* Only waiting uses up a write's error. If this is refused, the sync does all the work. */
    if (io_sync_range(fd, 0, 0, SYNC_FILE_RANGE_WRITE) < 0 || earlier <= 0)
        return 0;
    const int result = io_sync_range(fd, 0, (uint64_t)earlier, SYNC_FILE_RANGE_WAIT_BEFORE);
    /* A sandbox may lack just the wait. */
    return result == -ENOSYS ? 0 : result;
}

int file_read(int fd, size_t limit, struct buffer *out)
{
    for (;;) {
        if (!buffer_reserve(out, 16384))
            return -ENOMEM;
        const ssize_t got = io_read(fd, out->data + out->size, out->capacity - out->size - 1);
        if (got <= 0)
            return (int)got;
        out->size += (size_t)got;
        if (out->size > limit)
            return -EFBIG;
    }
}

int file_read_path(const char *path, size_t limit, struct buffer *out)
{
    CLEANUP(fd_close) int fd = io_open(path, O_RDONLY, 0);
    return fd < 0 ? fd : file_read(fd, limit, out);
}

int file_sync_parent(const char *path)
{
    CLEANUP(pointer_free) char *parent = path_parent(path);
    if (!parent)
        return -ENOMEM;
    CLEANUP(fd_close) int fd = io_open(parent, O_RDONLY | O_DIRECTORY, 0);
    const int result = fd < 0 ? fd : io_sync(fd);
    /* Some network filesystems cannot sync a directory, and make renames durable themselves. */
    return result == -EINVAL ? 0 : result;
}

int file_make_directories(const char *path, mode_t mode)
{
    CLEANUP(pointer_free) char *copy = strdup(path);
    if (!copy)
        return -ENOMEM;
    int result = 0;
    for (char *end = copy; *end && result >= 0;) {
        end += strspn(end, "/");
        end += strcspn(end, "/");
        const char after = *end;
        *end = '\0';
        struct stat status;
        result = io_stat(copy, &status) == 0 ? -EEXIST : io_mkdir(copy, mode);
        if (result == 0) {
            result = file_sync_parent(copy);
            result = result < 0 ? result : 1;
        } else if (result == -EEXIST) {
            result = 0;
        }
        *end = after;
        end += strspn(end, "/");
    }
    return result;
}

static int copy_extended_attributes(int from, int to)
{
    /* The directory's default ACL may have given the new file one that the old file lacks. */
    (void)fremovexattr(to, "system.posix_acl_access");
    if (flistxattr(from, NULL, 0) == 0)
        return 0;
    CLEANUP(pointer_free) char *names = malloc(XATTR_LIST_MAX + XATTR_SIZE_MAX);
    if (!names)
        return -ENOMEM;
    char *const value = names + XATTR_LIST_MAX;
    const ssize_t listed = flistxattr(from, names, XATTR_LIST_MAX);
    if (listed < 0)
        return errno == ENOTSUP ? 0 : -errno;
    for (const char *name = names; name < names + listed; name += strlen(name) + 1) {
        const ssize_t size = fgetxattr(from, name, value, XATTR_SIZE_MAX);
        /* Security labels are the system's to give. */
        if ((size < 0 || fsetxattr(to, name, value, (size_t)size, 0) < 0) && errno != ENODATA &&
            !text_starts_with(text_of(name), TEXT("security.")))
            return -errno;
    }
    return 0;
}

int file_copy_access(int from, int to)
{
    struct stat old, new;
    int result = io_fstat(from, &old);
    if (result == 0)
        result = io_fstat(to, &new);
    if (result == 0 && (old.st_uid != new.st_uid || old.st_gid != new.st_gid))
        result = io_chown(to, old.st_uid, old.st_gid);
    if (result == 0)
        result = copy_extended_attributes(from, to);
    return result < 0 ? result : io_chmod(to, old.st_mode & 07777);
}

int file_rename_new(const char *from, const char *to)
{
    const int result = io_rename(from, to, RENAME_NOREPLACE);
    if (result != -EINVAL && result != -ENOSYS && result != -EOPNOTSUPP)
        return result;
    struct stat status;
    return io_stat(to, &status) == 0 ? -EEXIST : io_rename(from, to, 0);
}

char *path_printf(const char *format, ...)
{
    char *path = NULL;
    va_list arguments;
    va_start(arguments, format);
    const int size = vasprintf(&path, format, arguments);
    va_end(arguments);
    return size < 0 ? NULL : path;
}

char *path_parent(const char *path)
{
    const char *const slash = strrchr(path, '/');
    if (!slash)
        return strdup(".");
    return text_copy(text_between(path, slash == path ? slash + 1 : slash));
}

/* For a path whose directory is missing: what it will resolve to once that is made. */
static char *absolute_by_steps(const char *path)
{
    CLEANUP(pointer_free) char *done = path[0] == '/' ? strdup("/") : getcwd(NULL, 0);
    if (!done)
        return strdup(path);
    for (const char *at = path + strspn(path, "/"); done && *at; at += strspn(at, "/")) {
        const struct text name = {at, strcspn(at, "/")};
        at = text_end(name);
        if (text_equal(name, TEXT(".")))
            continue;
        CLEANUP(pointer_free)
        char *next = text_equal(name, TEXT(".."))
                         ? path_parent(done)
                         : path_printf("%s/%.*s", done[1] ? done : "", (int)name.size, name.data);
        free(done);
        done = next && *at ? realpath(next, NULL) : NULL;
        if (!done)
            done = TAKE(next);
    }
    return TAKE(done);
}

char *path_from_root(const char *path)
{
    CLEANUP(pointer_free) char *here = path[0] == '/' ? NULL : getcwd(NULL, 0);
    return here ? path_printf("%s/%s", here[1] ? here : "", path) : strdup(path);
}

char *path_absolute(const char *path)
{
    struct text trimmed = text_of(path);
    while (trimmed.size > 1 && text_ends_with(trimmed, TEXT("/")))
        trimmed.size--;
    CLEANUP(pointer_free) char *whole = text_copy(trimmed);
    CLEANUP(pointer_free) char *parent = whole ? path_parent(whole) : NULL;
    if (!parent)
        return NULL;
    const char *const name = path_name(whole);
    const bool plain = name[0] && strcmp(name, ".") != 0 && strcmp(name, "..") != 0;
    CLEANUP(pointer_free) char *resolved = realpath(plain ? parent : whole, NULL);
    if (resolved && !plain)
        return TAKE(resolved);
    if (resolved)
        return path_printf("%s/%s", resolved[1] ? resolved : "", name);
    return absolute_by_steps(whole);
}

char *path_resolve(const char *path)
{
    char *resolved = path_absolute(path);
    for (int links = 0; resolved && links < 40; links++) {
        char target[PATH_MAX];
        const ssize_t size = readlink(resolved, target, sizeof target - 1);
        if (size < 0)
            break;
        target[size] = '\0';
        CLEANUP(pointer_free) char *parent = path_parent(resolved);
        CLEANUP(pointer_free) char *next = parent ? path_printf("%s/%s", parent, target) : NULL;
        free(resolved);
        resolved = next ? path_absolute(target[0] == '/' ? target : next) : NULL;
    }
    return resolved;
}

const char *path_name(const char *path)
{
    const char *const slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

bool path_is_within(const char *path, const char *directory)
{
    const size_t size = strcmp(directory, "/") == 0 ? 0 : strlen(directory);
    return strncmp(path, directory, size) == 0 && (path[size] == '/' || !path[size]);
}
