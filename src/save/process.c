#include "save/process.h"

#include "base/map.h"

#include <unistd.h>

/* The kernel also calls a file deleted when it has only dropped the name from its cache. */
static struct text without_deleted(struct text link)
{
    if (text_ends_with(link, TEXT(" (deleted)")))
        link.size -= strlen(" (deleted)");
    return link;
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

static uint64_t task_hash(pid_t id)
{
    CLEANUP(buffer_release) struct buffer arguments = {0};
    uint64_t hash = 0;
    if (process_arguments(id, &arguments) < 0)
        return 0;
    const char *const all = buffer_string(&arguments);
    for (const char *at = all; !arguments.failed && at < all + arguments.size;
         at += strlen(at) + 1) {
        const uint64_t parts[] = {hash, text_hash(text_of(at))};
        if (!strstr(at, ".json") && !strstr(at, ".md"))
            hash = text_hash(MAP_KEY(parts));
    }
    return hash;
}

struct process process_inspect(pid_t id)
{
    struct process process = {.id = id, .is_shell = process_is_shell(id)};
    struct process_stat stat;
    process_stat_read(id, &stat);
    process.parent = stat.parent;
    process.start = stat.start;
    memcpy(process.name, stat.name, sizeof process.name);
    /* Arguments are read under the lock of its memory, which a second thread may hold for us. */
    process.task = stat.threads == 1 ? task_hash(id) : 0;
    /* The parent may be in an exec that waits for us. That locks its stat, but not its status. */
    process.grandparent = process_parent(process.parent, process.parent_name);
    char target[PATH_MAX];
    struct text link = process_fd_link(id, STDIN_FILENO, target);
    process.input = is_pipe(link) ? process_file_at(link) : 0;
    link = without_deleted(process_fd_link(id, STDOUT_FILENO, target));
    process.is_output_pipe = is_pipe(link);
    process.output = is_pipe(link) || is_file(link) ? process_file_at(link) : 0;
    return process;
}

bool process_is_shell(pid_t id)
{
    static const char *const shells[] = {"/sh",    "/bash", "/dash", "/zsh",     "/ksh",
                                         "/ksh93", "/mksh", "/fish", "/busybox", "/ash"};
    char target[PATH_MAX];
    const struct text program = without_deleted(process_link(id, "exe", target));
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
    return process_number(id, "io", "\nwchar:", bytes);
}

size_t process_files_read(pid_t id, uint64_t *files, size_t capacity)
{
    CLEANUP(process_walk_end) struct process_walk descriptors = process_walk_fds(id);
    size_t count = 0;
    for (int fd; count < capacity && process_walk_next(&descriptors, &fd);) {
        char target[PATH_MAX];
        const struct text link = without_deleted(process_fd_link(id, fd, target));
        if (is_file(link) && process_fd_is_read_only(id, fd))
            files[count++] = process_file_at(link);
    }
    return count;
}
