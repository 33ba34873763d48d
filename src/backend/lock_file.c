#include "backend/lock_file.h"

#include "base/clock.h"
#include "base/file.h"
#include "json/strict.h"
#include "json/value.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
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
    /* In /proc/PID/stat, counted from 1. */
    FIELD_STATE = 3,
    FIELD_START_TIME = 22,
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

/* By the clock that gives files their times. */
static int64_t boot_time(void)
{
    struct timespec now = {0}, uptime = {0};
    clock_gettime(CLOCK_REALTIME, &now);
    clock_gettime(CLOCK_BOOTTIME, &uptime);
    return time_from_timespec(now) - time_from_timespec(uptime);
}

/* Whether a process with this pid is running, and may have been at `time`. */
static bool process_has_run_since(pid_t pid, int64_t time)
{
    if (kill(pid, 0) < 0 && errno == ESRCH)
        return false;
    char path[32];
    (void)snprintf(path, sizeof path, "/proc/%d/stat", pid);
    CLEANUP(buffer_release) struct buffer status = {0};
    if (file_read_path(path, CONTENT_MAX, &status) < 0)
        return true;
    const char *field = strrchr(buffer_string(&status), ')');
    /* A killed process stays a zombie for as long as nobody reaps it. */
    if (field && strncmp(field, ") Z", 3) == 0)
        return false;
    for (int next = FIELD_STATE; field && next <= FIELD_START_TIME; next++)
        field = strchr(field + 1, ' ');
    return !field ||
           boot_time() + strtoll(field, NULL, 10) * (SECOND / sysconf(_SC_CLK_TCK)) <= time;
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
    if (latest < boot_time())
        return true;
    if (*holder > 0)
        return *holder == getpid() || !process_has_run_since((pid_t)*holder, latest);
    return result == 0 && content.size == 0 && written < clock_now() - EMPTY_LOCK_LIFE;
}
