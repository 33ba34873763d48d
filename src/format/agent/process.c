#include "format/agent/process.h"

#include "base/clock.h"
#include "base/file.h"
#include "json/value.h"

#include <dirent.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

enum {
    PROC_FILE_MAX = 1 << 21, /* bytes */
    START_FIELD = 22,        /* of /proc/PID/stat, in which the name is field 2 */
};

struct proc_path {
    char string[64];
};

static struct proc_path proc_path(uint64_t pid, const char *name)
{
    struct proc_path path;
    (void)snprintf(path.string, sizeof path.string, "/proc/%" PRIu64 "/%s", pid, name);
    return path;
}

bool process_start_ticks(uint64_t pid, uint64_t *ticks)
{
    CLEANUP(buffer_release) struct buffer status = {0};
    if (file_read_path(proc_path(pid, "stat").string, PROC_FILE_MAX, &status) < 0)
        return false;
    const char *at = strrchr(buffer_string(&status), ')');
    if (!at || strncmp(at, ") Z", 3) == 0)
        return false;
    for (int field = 2; at && field < START_FIELD; field++)
        at = strchr(at + 1, ' ');
    return at && json_unsigned(text_between(at + 1, strchrnul(at + 1, ' ')), ticks);
}

static bool started_before(uint64_t pid, int64_t time)
{
    uint64_t ticks;
    struct timespec uptime;
    if (!process_start_ticks(pid, &ticks) || clock_gettime(CLOCK_BOOTTIME, &uptime) < 0)
        return false;
    const int64_t boot = clock_now() - time_from_timespec(uptime);
    return boot + (int64_t)ticks * (SECOND / sysconf(_SC_CLK_TCK)) <= time;
}

static bool works_in(uint64_t pid, struct text directory)
{
    char target[PATH_MAX];
    const ssize_t size = readlink(proc_path(pid, "cwd").string, target, sizeof target);
    return size > 0 && text_equal((struct text){target, (size_t)size}, directory);
}

static bool runs_one_of(uint64_t pid, const char *const *programs)
{
    CLEANUP(buffer_release) struct buffer arguments = {0};
    if (file_read_path(proc_path(pid, "cmdline").string, PROC_FILE_MAX, &arguments) < 0)
        return false;
    const char *program = buffer_string(&arguments);
    const char *const end = program + arguments.size;
    if (strncmp(path_name(program), "node", 4) == 0) {
        do
            program += strlen(program) + 1;
        while (program < end && program[0] == '-');
    }
    for (; program < end && *programs; programs++)
        if (strcmp(path_name(program), *programs) == 0)
            return true;
    return false;
}

int process_check_idle(const char *owner, const char *const *programs,
                       const struct summary *summary, struct error *error)
{
    DIR *const processes = summary->updated == TIME_NEVER ? NULL : opendir("/proc");
    if (!processes)
        return 0;
    uint64_t pid = 0;
    bool is_busy = false;
    for (const struct dirent *item; !is_busy && (item = readdir(processes));)
        is_busy = json_unsigned(text_of(item->d_name), &pid) &&
                  works_in(pid, buffer_text(&summary->project)) && runs_one_of(pid, programs) &&
                  started_before(pid, summary->updated);
    closedir(processes);
    return is_busy ? error_set(error, ERROR_BUSY,
                               "%s (process %" PRIu64 ") may have this conversation open; the "
                               "change is written when it exits",
                               owner, pid)
                   : 0;
}
