#include "save/process.h"

#include "base/memory.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    /* Enough for the fields that are wanted from each file. */
    HEAD_SIZE = 512,
    /* Fields of /proc/PID/stat, numbered as in proc(5). */
    FIELD_NAME = 2,
    FIELD_PARENT = 4,
    FIELD_START = 22,
};

struct proc_path {
    char string[32];
};

static struct proc_path proc_path_of(pid_t id, const char *name)
{
    struct proc_path path;
    (void)snprintf(path.string, sizeof path.string, "/proc/%d/%s", id, name);
    return path;
}

/* The start of a file, as a string. Empty if it cannot be read. */
static const char *head_read(pid_t id, const char *name, char head[HEAD_SIZE])
{
    CLEANUP(fd_close) int fd = open(proc_path_of(id, name).string, O_RDONLY | O_CLOEXEC);
    const ssize_t size = fd < 0 ? 0 : read(fd, head, HEAD_SIZE - 1);
    head[size > 0 ? size : 0] = '\0';
    return head;
}

static bool labelled_number(pid_t id, const char *name, const char *label, uint64_t *number)
{
    char head[HEAD_SIZE];
    const char *const line = strstr(head_read(id, name, head), label);
    if (line)
        *number = strtoull(line + strlen(label), NULL, 10);
    return line != NULL;
}

/* The kernel also calls a file deleted when it has only dropped the name from its cache. */
static struct text link_read(int directory, const char *path, char target[PATH_MAX])
{
    const ssize_t size = readlinkat(directory, path, target, PATH_MAX);
    struct text text = {target, size > 0 ? (size_t)size : 0};
    if (text_ends_with(text, TEXT(" (deleted)")))
        text.size -= strlen(" (deleted)");
    return text;
}

static bool is_pipe(struct text link)
{
    return text_starts_with(link, TEXT("pipe:"));
}

static bool is_file(struct text link)
{
    return text_starts_with(link, TEXT("/")) && !text_equal(link, TEXT("/dev/null")) &&
           !text_starts_with(link, TEXT("/dev/pts/")) && !text_starts_with(link, TEXT("/dev/tty"));
}

uint64_t process_file_at(struct text path)
{
    return text_hash(path) | 1;
}

static void stat_parse(const char *line, struct process *process)
{
    /* The name is in parentheses, and may hold any character. */
    const char *const name = strchr(line, '('), *const name_end = strrchr(line, ')');
    if (!name || !name_end)
        return;
    (void)snprintf(process->name, sizeof process->name, "%.*s", (int)(name_end - name - 1),
                   name + 1);
    int field = FIELD_NAME;
    for (const char *at = name_end; field < FIELD_START && (at = strchr(at + 1, ' '));) {
        field++;
        if (field == FIELD_PARENT)
            process->parent = (pid_t)strtol(at, NULL, 10);
        else if (field == FIELD_START)
            process->start = strtoull(at, NULL, 10);
    }
}

struct process process_inspect(pid_t id)
{
    struct process process = {.id = id, .is_shell = process_is_shell(id)};
    char head[HEAD_SIZE], target[PATH_MAX];
    stat_parse(head_read(id, "stat", head), &process);
    /* The parent may be in an exec that waits for us. That locks its stat, but not its status. */
    uint64_t grandparent = 0;
    if (labelled_number(process.parent, "status", "\nPPid:", &grandparent))
        process.grandparent = (pid_t)grandparent;
    struct text link = link_read(AT_FDCWD, proc_path_of(id, "fd/0").string, target);
    process.input = is_pipe(link) ? process_file_at(link) : 0;
    link = link_read(AT_FDCWD, proc_path_of(id, "fd/1").string, target);
    process.is_output_pipe = is_pipe(link);
    process.output = is_pipe(link) || is_file(link) ? process_file_at(link) : 0;
    return process;
}

bool process_is_alive(pid_t id)
{
    return kill(id, 0) == 0 || errno == EPERM;
}

bool process_is_shell(pid_t id)
{
    static const char *const shells[] = {"/sh",    "/bash", "/dash", "/zsh",     "/ksh",
                                         "/ksh93", "/mksh", "/fish", "/busybox", "/ash"};
    char target[PATH_MAX];
    const struct text program = link_read(AT_FDCWD, proc_path_of(id, "exe").string, target);
    for (size_t i = 0; i < COUNT_OF(shells); i++)
        if (text_ends_with(program, text_of(shells[i])))
            return true;
    return false;
}

bool process_started_before(const struct process *process, const struct process *other)
{
    return process->start != other->start ? process->start < other->start : process->id < other->id;
}

bool process_bytes_written(pid_t id, uint64_t *bytes)
{
    return labelled_number(id, "io", "\nwchar:", bytes);
}

size_t process_files_read(pid_t id, uint64_t *files, size_t capacity)
{
    DIR *const directory = opendir(proc_path_of(id, "fd").string);
    if (!directory)
        return 0;
    size_t count = 0;
    for (const struct dirent *fd; count < capacity && (fd = readdir(directory));) {
        char target[PATH_MAX];
        struct stat status;
        const struct text link = link_read(dirfd(directory), fd->d_name, target);
        /* The link's own mode says how the file was opened. */
        if (is_file(link) &&
            fstatat(dirfd(directory), fd->d_name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
            !(status.st_mode & S_IWUSR))
            files[count++] = process_file_at(link);
    }
    closedir(directory);
    return count;
}
