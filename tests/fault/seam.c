#include "fault/seam.h"

#include "base/file.h"
#include "base/io.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sqlite3.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

__typeof__(io_open) __wrap_io_open, __real_io_open;
__typeof__(io_read) __wrap_io_read, __real_io_read;
__typeof__(io_read_at) __wrap_io_read_at, __real_io_read_at;
__typeof__(io_write) __wrap_io_write, __real_io_write;
__typeof__(io_sync) __wrap_io_sync;
__typeof__(io_sync_range) __wrap_io_sync_range;
__typeof__(io_stat) __wrap_io_stat, __real_io_stat;
__typeof__(io_fstat) __wrap_io_fstat, __real_io_fstat;
__typeof__(io_rename) __wrap_io_rename, __real_io_rename;
__typeof__(io_link) __wrap_io_link, __real_io_link;
__typeof__(io_unlink) __wrap_io_unlink, __real_io_unlink;
__typeof__(io_mkdir) __wrap_io_mkdir, __real_io_mkdir;
__typeof__(io_chmod) __wrap_io_chmod, __real_io_chmod;
__typeof__(io_chown) __wrap_io_chown, __real_io_chown;
__typeof__(io_lease) __wrap_io_lease, __real_io_lease;

static interceptor *_Atomic current;

static int ask(struct call call)
{
    interceptor *const intercept = current;
    return intercept ? intercept(&call) : 0;
}

static int ask_path(enum call_kind type, const char *path)
{
    return ask((struct call){.type = type, .path = path, .fd = -1});
}

static int ask_fd(enum call_kind type, int fd)
{
    return ask((struct call){.type = type, .fd = fd});
}

const char *call_name(const struct call *call)
{
    static _Thread_local char target[PATH_MAX];
    if (call->path)
        return path_name(call->path);
    char link[32];
    (void)snprintf(link, sizeof link, "/proc/self/fd/%d", call->fd);
    const ssize_t size = readlink(link, target, sizeof target - 1);
    target[size < 0 ? 0 : size] = '\0';
    return path_name(target);
}

bool call_is(const struct call *call, enum call_kind type, const char *name)
{
    return call->type == type && strcmp(call_name(call), name) == 0;
}

bool call_syncs_directory(const struct call *call)
{
    struct stat status;
    return call->type == CALL_SYNC && fstat(call->fd, &status) == 0 && S_ISDIR(status.st_mode);
}

int __wrap_io_open(const char *path, int flags, mode_t mode)
{
    const int answer = ask_path(flags & O_CREAT ? CALL_CREATE : CALL_OPEN, path);
    return answer < 0 ? answer : __real_io_open(path, flags, mode);
}

ssize_t __wrap_io_read(int fd, void *data, size_t size)
{
    const int answer = ask_fd(CALL_READ, fd);
    return answer < 0 ? answer : __real_io_read(fd, data, size);
}

ssize_t __wrap_io_read_at(int fd, void *data, size_t size, uint64_t offset)
{
    const int answer = ask_fd(CALL_READ, fd);
    return answer < 0 ? answer : __real_io_read_at(fd, data, size, offset);
}

ssize_t __wrap_io_write(int fd, const struct iovec *pieces, int count)
{
    const int answer = ask_fd(CALL_WRITE, fd);
    if (answer == CALL_CUT_SHORT)
        return __real_io_write(fd, &(struct iovec){pieces->iov_base, (pieces->iov_len + 1) / 2}, 1);
    return answer < 0 ? answer : __real_io_write(fd, pieces, count);
}

int __wrap_io_sync(int fd)
{
    return ask_fd(CALL_SYNC, fd);
}

int __wrap_io_sync_range(int fd, uint64_t offset, uint64_t size, unsigned flags)
{
    (void)offset, (void)size;
    return ask((struct call){.type = CALL_WRITE_BEHIND, .fd = fd, .flags = flags});
}

int __wrap_io_stat(const char *path, struct stat *status)
{
    const int answer = ask_path(CALL_STAT, path);
    return answer < 0 ? answer : __real_io_stat(path, status);
}

int __wrap_io_fstat(int fd, struct stat *status)
{
    const int answer = ask_fd(CALL_STAT, fd);
    return answer < 0 ? answer : __real_io_fstat(fd, status);
}

int __wrap_io_rename(const char *from, const char *to, unsigned flags)
{
    const int answer = ask((struct call){CALL_RENAME, to, -1, flags});
    return answer < 0 ? answer : __real_io_rename(from, to, flags);
}

int __wrap_io_link(const char *from, const char *to)
{
    const int answer = ask_path(CALL_CREATE, to);
    return answer < 0 ? answer : __real_io_link(from, to);
}

int __wrap_io_unlink(const char *path)
{
    const int answer = ask_path(CALL_UNLINK, path);
    return answer < 0 ? answer : __real_io_unlink(path);
}

int __wrap_io_mkdir(const char *path, mode_t mode)
{
    const int answer = ask_path(CALL_CREATE, path);
    return answer < 0 ? answer : __real_io_mkdir(path, mode);
}

int __wrap_io_chmod(int fd, mode_t mode)
{
    const int answer = ask_fd(CALL_ACCESS, fd);
    return answer < 0 ? answer : __real_io_chmod(fd, mode);
}

int __wrap_io_chown(int fd, uid_t user, gid_t group)
{
    const int answer = ask_fd(CALL_ACCESS, fd);
    return answer < 0 ? answer : __real_io_chown(fd, user, group);
}

int __wrap_io_lease(int fd, int type)
{
    const int answer = ask_fd(CALL_LEASE, fd);
    return answer < 0 ? answer : __real_io_lease(fd, type);
}

/* Lies behind SQLite's own file object, whose methods it stands in for. */
struct shim {
    sqlite3_io_methods methods;
    const sqlite3_io_methods *real;
    const char *path;
};

static sqlite3_vfs *real_vfs;

static const struct shim *shim_of(const sqlite3_file *file)
{
    return (const struct shim *)file->pMethods;
}

static int status_for(int answer, int io_error)
{
    errno = -answer;
    return answer == -ENOSPC && io_error == SQLITE_IOERR_WRITE ? SQLITE_FULL : io_error;
}

static int shim_read(sqlite3_file *file, void *data, int size, sqlite3_int64 offset)
{
    const int answer = ask_path(CALL_READ, shim_of(file)->path);
    return answer < 0 ? status_for(answer, SQLITE_IOERR_READ)
                      : shim_of(file)->real->xRead(file, data, size, offset);
}

static int shim_write(sqlite3_file *file, const void *data, int size, sqlite3_int64 offset)
{
    const struct shim *const shim = shim_of(file);
    const int answer = ask_path(CALL_WRITE, shim->path);
    if (answer == CALL_CUT_SHORT)
        shim->real->xWrite(file, data, size / 2, offset);
    return answer == 0 ? shim->real->xWrite(file, data, size, offset)
                       : status_for(answer < 0 ? answer : -ENOSPC, SQLITE_IOERR_WRITE);
}

static int shim_truncate(sqlite3_file *file, sqlite3_int64 size)
{
    const int answer = ask_path(CALL_UNLINK, shim_of(file)->path);
    return answer < 0 ? status_for(answer, SQLITE_IOERR_TRUNCATE)
                      : shim_of(file)->real->xTruncate(file, size);
}

static int shim_sync(sqlite3_file *file, int flags)
{
    (void)flags;
    const int answer = ask_path(CALL_SYNC, shim_of(file)->path);
    return answer < 0 ? status_for(answer, SQLITE_IOERR_FSYNC) : SQLITE_OK;
}

static int shim_open(sqlite3_vfs *vfs, const char *path, sqlite3_file *file, int flags, int *given)
{
    (void)vfs;
    const char *const name = path ? path : "";
    const int answer = ask_path(flags & SQLITE_OPEN_CREATE ? CALL_CREATE : CALL_OPEN, name);
    file->pMethods = NULL;
    const int status = answer < 0 ? status_for(answer, SQLITE_CANTOPEN)
                                  : real_vfs->xOpen(real_vfs, path, file, flags, given);
    if (status != SQLITE_OK || !file->pMethods)
        return status;
    struct shim *const shim = (struct shim *)((char *)file + real_vfs->szOsFile);
    *shim = (struct shim){*file->pMethods, file->pMethods, name};
    shim->methods.xRead = shim_read;
    shim->methods.xWrite = shim_write;
    shim->methods.xTruncate = shim_truncate;
    shim->methods.xSync = shim_sync;
    file->pMethods = &shim->methods;
    return SQLITE_OK;
}

static int shim_delete(sqlite3_vfs *vfs, const char *path, int syncs)
{
    (void)vfs;
    (void)syncs;
    const int answer = ask_path(CALL_UNLINK, path);
    return answer < 0 ? status_for(answer, SQLITE_IOERR_DELETE)
                      : real_vfs->xDelete(real_vfs, path, 0);
}

void seam_intercept(interceptor *intercept)
{
    static sqlite3_vfs vfs;
    current = intercept;
    if (real_vfs)
        return;
    real_vfs = sqlite3_vfs_find(NULL);
    vfs = *real_vfs;
    vfs.zName = "seam";
    vfs.szOsFile += (int)sizeof(struct shim);
    vfs.xOpen = shim_open;
    vfs.xDelete = shim_delete;
    if (sqlite3_vfs_register(&vfs, 1) != SQLITE_OK)
        abort();
}
