#include "backend/file/owner_lock.h"

#include "backend/file/fingerprint.h"
#include "backend/lock_file.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/io.h"
#include "state/paths.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define PATIENCE (100 * MILLISECOND)
/* For a waiter to wake up on a busy machine. */
#define WAITER_PATIENCE (500 * MILLISECOND)
#define PAUSE (MILLISECOND / 2)

static bool is_at(int fd, const char *path)
{
    struct stat ours, there;
    return fd >= 0 && io_fstat(fd, &ours) == 0 && io_stat(path, &there) == 0 &&
           ours.st_dev == there.st_dev && ours.st_ino == there.st_ino;
}

/*
 * Removes the lock if it is stale. Otherwise returns false, and its holder if it names one. If
 * someone has a kernel lock on it, it becomes `file`.
 */
static bool stale_clear(struct lock_file *file, const char *path, long *holder)
{
    CLEANUP(fd_close) int fd = io_open(path, O_RDONLY | O_NONBLOCK | O_NOFOLLOW, 0);
    struct stat seen, now;
    if (fd < 0 || io_fstat(fd, &seen) < 0 || !S_ISREG(seen.st_mode))
        return false;
    if (!kernel_lock_take(fd)) {
        fd_close(&file->fd);
        file->fd = fd;
        fd = -1;
        return false;
    }
    /* The holder may have ended in good order, and the next one have locked since. */
    const bool is_removed = lock_file_is_stale(fd, &seen, holder) && !is_open_elsewhere(fd) &&
                            io_stat(path, &now) == 0 &&
                            fingerprint_equal(fingerprint_of(&seen), fingerprint_of(&now)) &&
                            io_unlink(path) == 0;
    kernel_lock_release(fd);
    return is_removed;
}

/* Returns the descriptor, with the kernel's locks. */
static int pid_file_create(const char *path)
{
    int fd = io_open(path, O_RDWR | O_CREAT | O_EXCL, 0644);
    if (fd < 0)
        return fd;
    char pid[16];
    (void)snprintf(pid, sizeof pid, "%d", getpid());
    const bool is_ours = kernel_lock_take(fd);
    const int result = is_ours ? file_write(fd, text_of(pid)) : -EEXIST;
    if (result == 0)
        return fd;
    fd_close(&fd);
    if (is_ours)
        (void)io_unlink(path);
    return result;
}

static char *draft_path(const char *store)
{
    return path_printf("%s" STATE_SUFFIX "-lock", store);
}

/*
 * By a rename where that can be exclusive, so that a crash never leaves a lock without its pid.
 * Leaves the lock's descriptor in `*fd`, which has the draft's.
 */
static int lock_create(const char *path, const char *draft, int *fd)
{
    const int result = io_rename(draft, path, RENAME_NOREPLACE);
    if (result != -EINVAL && result != -ENOSYS && result != -EOPNOTSUPP)
        return result;
    const int made = pid_file_create(path);
    if (made < 0)
        return made;
    fd_close(fd);
    *fd = made;
    return 0;
}

/* Takes the kernel's locks on a file that is known to be used that way. */
static bool known_file_lock(const struct lock_file *file, const char *path)
{
    if (!kernel_lock_take(file->fd))
        return false;
    if (is_at(file->fd, path))
        return true;
    kernel_lock_release(file->fd);
    return false;
}

/* Returns 1 if it created the file, 0 if it locked the one that is there, or -EEXIST. */
static int lock_await(struct lock_file *file, const char *path, const char *draft, long *holder)
{
    const int64_t deadline = clock_monotonic() + PATIENCE;
    int fd = pid_file_create(draft);
    if (fd == -EEXIST && io_unlink(draft) == 0)
        fd = pid_file_create(draft);
    if (fd < 0)
        return fd;
    int result;
    bool is_locked = false;
    while (!is_locked && (result = lock_create(path, draft, &fd)) == -EEXIST &&
           clock_monotonic() < deadline) {
        const bool is_known = is_at(file->fd, path);
        is_locked = is_known && known_file_lock(file, path);
        if (!is_locked && (is_known || !stale_clear(file, path, holder)))
            clock_sleep(PAUSE);
    }
    fd_close(result == 0 ? &file->fd : &fd);
    if (result == 0)
        file->fd = fd;
    (void)io_unlink(draft);
    return is_locked ? 0 : result == 0 ? 1 : result;
}

static int lock_one(const char *store, const struct format *format, struct lock_file *file,
                    struct error *error)
{
    CLEANUP(pointer_free) char *path = path_printf("%s%s", store, format_lock_suffix(format));
    CLEANUP(pointer_free) char *draft = draft_path(store);
    if (!path || !draft)
        return error_no_memory(error);
    long holder = 0;
    const int result = lock_await(file, path, draft, &holder);
    if (result > 0)
        file->created = TAKE(path);
    if (result >= 0)
        return 0;
    if (result != -EEXIST)
        return error_system(error, result, "create it", path);
    if (holder > 0)
        error_describe(error, ERROR_BUSY,
                       "process %ld holds this lock; saves stay queued until it lets go", holder);
    else
        error_describe(error, ERROR_BUSY,
                       "another program holds this lock; saves stay queued until it lets go, or "
                       "if it has ended, until you remove the lock");
    return error_in_file(error, path);
}

int owner_lock_take(struct owner_lock *lock, const struct format *format, const char *path,
                    const char *given_path, struct error *error)
{
    if (lock->is_held)
        return 0;
    int result = lock_one(path, format, &lock->files[0], error);
    if (result == 0 && strcmp(path, given_path) != 0) {
        result = lock_one(given_path, format, &lock->files[1], error);
        /* Where we cannot make the lock beside a link, an owner with our rights cannot either. */
        if (result == -EACCES || result == -EROFS || result == -ENOENT)
            result = 0;
    }
    lock->is_held = result == 0;
    if (result < 0)
        owner_lock_release(lock);
    return result;
}

void owner_lock_clear(struct owner_lock *lock, const struct format *format, const char *path,
                      const char *given_path)
{
    const char *const stores[] = {path, given_path};
    const size_t count = strcmp(path, given_path) == 0 ? 1 : 2;
    for (size_t i = 0; i < count && !lock->is_held; i++) {
        CLEANUP(pointer_free)
        char *file = path_printf("%s%s", stores[i], format_lock_suffix(format));
        CLEANUP(pointer_free) char *draft = draft_path(stores[i]);
        if (file && draft) {
            (void)io_unlink(draft);
            if (!is_at(lock->files[i].fd, file))
                (void)stale_clear(&lock->files[i], file, &(long){0});
        }
    }
}

/*
 * Whoever has opened our file may be waiting for a kernel lock on it. Removing it then would give
 * them a lock that nobody else can see. Returns whether someone has taken one.
 */
static bool waiter_takes_over(int fd)
{
    const int64_t deadline = clock_monotonic() + WAITER_PATIENCE;
    while (is_open_elsewhere(fd) && clock_monotonic() < deadline) {
        kernel_lock_release(fd);
        clock_sleep(PAUSE);
        if (!kernel_lock_take(fd))
            return true;
    }
    return false;
}

void owner_lock_release(struct owner_lock *lock)
{
    lock->is_held = false;
    for (size_t i = COUNT_OF(lock->files); i-- > 0;) {
        struct lock_file *const file = &lock->files[i];
        CLEANUP(pointer_free) char *path = TAKE(file->created);
        const bool removes = path && !waiter_takes_over(file->fd);
        if (removes && io_unlink(path) == -EIO)
            (void)io_unlink(path);
        if (file->fd >= 0)
            kernel_lock_release(file->fd);
        if (removes)
            fd_close(&file->fd);
    }
}

void owner_lock_close(struct owner_lock *lock)
{
    owner_lock_release(lock);
    for (size_t i = 0; i < COUNT_OF(lock->files); i++)
        fd_close(&lock->files[i].fd);
}
