#include "backend/lock_file.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/process.h"
#include "json/strict.h"
#include "json/value.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/file.h>
#include <unistd.h>

/* A lock's maker writes its pid within this time. */
#define EMPTY_LOCK_LIFE (10 * SECOND)
/* By how much a file's time can be too early. FAT rounds it down to two seconds. */
#define TIME_SLACK (250 * MILLISECOND)
#define WHOLE_SECONDS_SLACK (2 * SECOND + TIME_SLACK)

enum {
    PID_LIMIT = 1 << 22, /* the kernel's */
    CONTENT_MAX = 4096,
};

bool kernel_lock_take(int fd)
{
    if (flock(fd, LOCK_EX | LOCK_NB) < 0 && errno == EWOULDBLOCK)
        return false;
    /* A read lock needs no right to write the file, and keeps out whoever wants to write. */
    struct flock other = {.l_type = F_WRLCK};
    (void)fcntl(fd, F_OFD_SETLK, &(struct flock){.l_type = F_RDLCK});
    if (fcntl(fd, F_OFD_GETLK, &other) < 0 || other.l_type == F_UNLCK)
        return true;
    kernel_lock_release(fd);
    return false;
}

void kernel_lock_release(int fd)
{
    (void)fcntl(fd, F_OFD_SETLK, &(struct flock){.l_type = F_UNLCK});
    (void)flock(fd, LOCK_UN);
}

/* Whether a process with this pid is running, and may have been at `time`. */
static bool process_has_run_since(pid_t pid, int64_t time)
{
    if (!process_is_alive(pid))
        return false;
    /* One that /proc hides from us may well hold the lock. */
    struct process_stat stat;
    return !process_stat_read(pid, &stat) || (!stat.is_zombie && process_start_time(&stat) <= time);
}

/* A pid is a first word, or the member "pid" of an object. Returns 0 if there is none. */
static long pid_parse(struct buffer *content)
{
    const char *digits = buffer_string(content);
    const char *ends = " \t\r\n";
    const struct text text = buffer_text(content);
    if (json_check(text, &(struct error){0}) == 0 && json_type(json_root(text)) == JSON_OBJECT) {
        digits = json_get(json_root(text), "pid").data;
        ends = " \t\r\n,}";
    }
    char *end = NULL;
    const long pid = digits ? strtol(digits, &end, 10) : 0;
    return pid > 0 && pid < PID_LIMIT && strchr(ends, *end) ? pid : 0;
}

bool lock_file_is_stale(int fd, const struct stat *status, long *holder)
{
    CLEANUP(buffer_release) struct buffer content = {0};
    const int result = file_read(fd, CONTENT_MAX, &content);
    *holder = result < 0 ? 0 : pid_parse(&content);
    const int64_t written = time_from_timespec(status->st_mtim);
    const int64_t latest = written + (status->st_mtim.tv_nsec ? TIME_SLACK : WHOLE_SECONDS_SLACK);
    if (latest < process_boot_time())
        return true;
    if (*holder > 0)
        return *holder == getpid() || !process_has_run_since((pid_t)*holder, latest);
    return result == 0 && content.size == 0 && written < clock_now() - EMPTY_LOCK_LIFE;
}
