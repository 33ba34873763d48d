#include "base/process.h"

#include "base/clock.h"
#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    /* Enough for the fields that are wanted from each file. */
    HEAD_SIZE = 512,
    ARGUMENTS_MAX = 1 << 21, /* bytes */
    /* Fields of /proc/PID/stat, numbered as in proc(5). */
    FIELD_NAME = 2,
    FIELD_STATE = 3,
    FIELD_PARENT = 4,
    FIELD_THREADS = 20,
    FIELD_START = 22,
};

struct proc_path {
    char string[64];
};

static struct proc_path path_of(pid_t id, const char *name)
{
    struct proc_path path;
    (void)snprintf(path.string, sizeof path.string, "/proc/%d/%s", id, name);
    return path;
}

static struct proc_path path_of_fd(pid_t id, const char *directory, int fd)
{
    struct proc_path path;
    (void)snprintf(path.string, sizeof path.string, "/proc/%d/%s/%d", id, directory, fd);
    return path;
}

/* The start of a file, as a string. Empty if it cannot be read. */
static char *head_read(struct proc_path path, char *head, size_t room)
{
    CLEANUP(fd_close) int fd = open(path.string, O_RDONLY | O_CLOEXEC);
    const ssize_t size = fd < 0 ? 0 : read(fd, head, room - 1);
    head[size > 0 ? size : 0] = '\0';
    return head;
}

static bool number_read(struct proc_path path, const char *label, int base, uint64_t *number)
{
    char head[HEAD_SIZE];
    const char *const line = strstr(head_read(path, head, sizeof head), label);
    if (line)
        *number = strtoull(line + strlen(label), NULL, base);
    return line != NULL;
}

static struct text link_read(struct proc_path path, char target[PATH_MAX])
{
    const ssize_t size = readlink(path.string, target, PATH_MAX - 1);
    target[size > 0 ? size : 0] = '\0';
    return text_of(target);
}

bool process_is_alive(pid_t id)
{
    return kill(id, 0) == 0 || errno != ESRCH;
}

bool process_stat_read(pid_t id, struct process_stat *stat)
{
    *stat = (struct process_stat){0};
    char head[HEAD_SIZE];
    head_read(path_of(id, "stat"), head, sizeof head);
    /* The name is in parentheses, and may hold any character. */
    const char *const name = strchr(head, '('), *const name_end = strrchr(head, ')');
    if (!name || !name_end)
        return false;
    struct process_stat found = {0};
    (void)snprintf(found.name, sizeof found.name, "%.*s", (int)(name_end - name - 1), name + 1);
    int field = FIELD_NAME;
    for (const char *at = name_end; (at = strchr(at + 1, ' '));) {
        field++;
        if (field == FIELD_STATE) {
            found.is_zombie = at[1] == 'Z';
        } else if (field == FIELD_PARENT) {
            found.parent = (pid_t)strtol(at, NULL, 10);
        } else if (field == FIELD_THREADS) {
            found.threads = strtol(at, NULL, 10);
        } else if (field == FIELD_START) {
            found.start = strtoull(at, NULL, 10);
            *stat = found;
            return true;
        }
    }
    return false;
}

int64_t process_boot_time(void)
{
    struct timespec now = {0}, uptime = {0};
    clock_gettime(CLOCK_REALTIME, &now);
    clock_gettime(CLOCK_BOOTTIME, &uptime);
    return time_from_timespec(now) - time_from_timespec(uptime);
}

int64_t process_start_time(const struct process_stat *stat)
{
    return process_boot_time() + (int64_t)stat->start * (SECOND / sysconf(_SC_CLK_TCK));
}

const char *process_name(pid_t id, char name[PROCESS_NAME_SIZE])
{
    *strchrnul(head_read(path_of(id, "comm"), name, PROCESS_NAME_SIZE), '\n') = '\0';
    return name;
}

pid_t process_parent(pid_t id, char name[PROCESS_NAME_SIZE])
{
    char head[HEAD_SIZE];
    const char *const line = strstr(head_read(path_of(id, "status"), head, sizeof head), "\nPPid:");
    if (sscanf(head, "Name:\t%15[^\n]", name) != 1)
        name[0] = '\0';
    return line ? (pid_t)strtol(line + strlen("\nPPid:"), NULL, 10) : 0;
}

bool process_number(pid_t id, const char *file, const char *label, uint64_t *number)
{
    return number_read(path_of(id, file), label, 10, number);
}

int process_arguments(pid_t id, struct buffer *out)
{
    return file_read_path(path_of(id, "cmdline").string, ARGUMENTS_MAX, out);
}

struct text process_link(pid_t id, const char *link, char target[PATH_MAX])
{
    return link_read(path_of(id, link), target);
}

struct text process_fd_link(pid_t id, int fd, char target[PATH_MAX])
{
    return link_read(path_of_fd(id, "fd", fd), target);
}

int process_fd_flags(pid_t id, int fd)
{
    uint64_t flags = O_RDONLY;
    number_read(path_of_fd(id, "fdinfo", fd), "flags:", 8, &flags);
    return (int)flags;
}

bool process_fd_is_read_only(pid_t id, int fd)
{
    /* The link's own mode says how the file was opened. */
    struct stat status;
    return lstat(path_of_fd(id, "fd", fd).string, &status) == 0 && !(status.st_mode & S_IWUSR);
}

struct process_walk process_walk_ids(void)
{
    return (struct process_walk){opendir("/proc")};
}

struct process_walk process_walk_fds(pid_t id)
{
    return (struct process_walk){opendir(path_of(id, "fd").string)};
}

bool process_walk_next(struct process_walk *walk, int *number)
{
    /* NOLINTNEXTLINE(concurrency-mt-unsafe): no other thread has this stream. */
    for (const struct dirent *item; walk->directory && (item = readdir(walk->directory));) {
        if (item->d_name[0] >= '0' && item->d_name[0] <= '9') {
            *number = (int)strtol(item->d_name, NULL, 10);
            return true;
        }
    }
    return false;
}

void process_walk_end(struct process_walk *walk)
{
    if (walk->directory)
        closedir(TAKE(walk->directory));
}
