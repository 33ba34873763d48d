#include "backend/file/owner_lock.h"

#include "backend/file/fingerprint.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/io.h"
#include "state/paths.h"

#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define PATIENCE (100 * MILLISECOND)
#define EMPTY_LOCK_LIFE (10 * SECOND)

static bool process_is_alive(pid_t pid)
{
    if (kill(pid, 0) < 0 && errno == ESRCH)
        return false;
    char path[32];
    (void)snprintf(path, sizeof path, "/proc/%d/stat", pid);
    CLEANUP(buffer_release) struct buffer status = {0};
    if (file_read_path(path, 4096, &status) < 0)
        return true;
    /* A killed process stays a zombie for as long as nobody reaps it. */
    const char *const state = strrchr(buffer_string(&status), ')');
    return !state || strncmp(state, ") Z", 3) != 0;
}

static int64_t boot_time(void)
{
    struct timespec uptime = {0};
    clock_gettime(CLOCK_BOOTTIME, &uptime);
    return clock_now() - time_from_timespec(uptime);
}

/* Removes the lock if it is stale. Otherwise returns false, and its holder if it names one. */
static bool stale_clear(const char *path, long *holder)
{
    CLEANUP(fd_close) int fd = io_open(path, O_RDONLY | O_NONBLOCK, 0);
    CLEANUP(buffer_release) struct buffer content = {0};
    struct stat seen, now;
    if (io_stat(path, &seen) < 0 || (fd >= 0 && io_fstat(fd, &seen) < 0))
        return false;
    if (fd >= 0 && file_read(fd, 4096, &content) == -EIO)
        return false;
    const long pid = strtol(buffer_string(&content), NULL, 10);
    const int64_t made = time_from_timespec(seen.st_mtim);
    *holder = pid > 0 && pid <= INT_MAX ? pid : 0;
    const bool is_stale = made < boot_time() - SECOND ||
                          (*holder > 0 ? *holder == getpid() || !process_is_alive((pid_t)*holder)
                                       : made < clock_now() - EMPTY_LOCK_LIFE);
    /* The holder may have ended in good order, and the next one have locked since. */
    return is_stale && io_stat(path, &now) == 0 &&
           fingerprint_equal(fingerprint_of(&seen), fingerprint_of(&now)) && io_unlink(path) == 0;
}

static int pid_file_create(const char *path)
{
    CLEANUP(fd_close) int fd = io_open(path, O_WRONLY | O_CREAT | O_EXCL, 0644);
    if (fd < 0)
        return fd;
    char pid[16];
    (void)snprintf(pid, sizeof pid, "%d", getpid());
    const int result = file_write(fd, text_of(pid));
    if (result < 0)
        (void)io_unlink(path);
    return result;
}

static char *draft_path(const char *store)
{
    return path_printf("%s" STATE_SUFFIX "-lock", store);
}

/* By a rename where that can be exclusive, so that a crash never leaves a lock without its pid. */
static int lock_create(const char *path, const char *draft)
{
    const int result = io_rename(draft, path, RENAME_NOREPLACE);
    if (result != -EINVAL && result != -ENOSYS && result != -EOPNOTSUPP)
        return result;
    return pid_file_create(path);
}

static int lock_await(const char *path, const char *draft, long *holder)
{
    const int64_t deadline = clock_monotonic() + PATIENCE;
    int result = pid_file_create(draft);
    if (result == -EEXIST && io_unlink(draft) == 0)
        result = pid_file_create(draft);
    if (result < 0)
        return result;
    while ((result = lock_create(path, draft)) == -EEXIST && clock_monotonic() < deadline)
        if (!stale_clear(path, holder))
            clock_sleep(MILLISECOND / 2);
    (void)io_unlink(draft);
    return result;
}

static int lock_one(const char *store, const struct format *format, char **taken,
                    struct error *error)
{
    CLEANUP(pointer_free) char *path = path_printf("%s%s", store, format_lock_suffix(format));
    CLEANUP(pointer_free) char *draft = draft_path(store);
    if (!path || !draft)
        return error_no_memory(error);
    long holder = 0;
    const int result = lock_await(path, draft, &holder);
    if (result == 0) {
        *taken = TAKE(path);
        return 0;
    }
    if (result != -EEXIST)
        return error_system(error, result, "create it", path);
    if (holder > 0)
        error_describe(error, ERROR_BUSY,
                       "process %ld holds this lock; saves stay queued until it lets go", holder);
    else
        error_describe(error, ERROR_BUSY,
                       "another program holds this lock; saves stay queued until it lets go");
    return error_in_file(error, path);
}

int owner_lock_take(struct owner_lock *lock, const struct format *format, const char *path,
                    const char *given_path, struct error *error)
{
    if (lock->paths[0])
        return 0;
    int result = lock_one(path, format, &lock->paths[0], error);
    if (result == 0 && strcmp(path, given_path) != 0) {
        result = lock_one(given_path, format, &lock->paths[1], error);
        /* Where we cannot make the lock beside a link, an owner with our rights cannot either. */
        if (result == -EACCES || result == -EROFS || result == -ENOENT)
            result = 0;
    }
    if (result < 0)
        owner_lock_release(lock);
    return result;
}

void owner_lock_clear(const struct format *format, const char *path, const char *given_path)
{
    const char *const stores[] = {path, given_path};
    for (size_t i = 0; i < COUNT_OF(stores); i++) {
        CLEANUP(pointer_free)
        char *lock = path_printf("%s%s", stores[i], format_lock_suffix(format));
        CLEANUP(pointer_free) char *draft = draft_path(stores[i]);
        if (lock && draft) {
            (void)io_unlink(draft);
            (void)stale_clear(lock, &(long){0});
        }
    }
}

void owner_lock_release(struct owner_lock *lock)
{
    for (size_t i = COUNT_OF(lock->paths); i-- > 0;) {
        CLEANUP(pointer_free) char *path = TAKE(lock->paths[i]);
        if (path && io_unlink(path) == -EIO)
            (void)io_unlink(path);
    }
}
