/* This compares the texts of links. Following them could hang on a mount, our own included. */
#include "backend/file/writers.h"

#include "base/process.h"

#include <fcntl.h>
#include <unistd.h>

static bool process_writes(pid_t pid, const char *file, struct writer_process *process)
{
    CLEANUP(process_walk_end) struct process_walk descriptors = process_walk_fds(pid);
    bool writes = false, appends = true;
    for (int fd; process_walk_next(&descriptors, &fd);) {
        char target[PATH_MAX];
        const bool is_file = text_equal(process_fd_link(pid, fd, target), text_of(file));
        const int flags = is_file ? process_fd_flags(pid, fd) : O_RDONLY;
        if ((flags & O_ACCMODE) != O_RDONLY) {
            writes = true;
            appends = appends && (flags & O_APPEND);
        }
    }
    if (!writes)
        return false;
    *process = (struct writer_process){.pid = pid, .appends = appends};
    process_name(pid, process->command);
    return true;
}

struct writer_list writers_find(const char *path)
{
    struct writer_list list = {0};
    CLEANUP(process_walk_end) struct process_walk processes = process_walk_ids();
    for (pid_t pid; list.count < WRITERS_LISTED && process_walk_next(&processes, &pid);)
        list.count += process_writes(pid, path, &list.items[list.count]);
    return list;
}

struct writer_list writers_find_by_fd(int fd)
{
    char path[PATH_MAX];
    return process_fd_link(getpid(), fd, path).size > 0 ? writers_find(path)
                                                        : (struct writer_list){0};
}

bool writers_only_append(const struct writer_list *list)
{
    for (size_t i = 0; i < list->count; i++)
        if (!list->items[i].appends)
            return false;
    return list->count > 0;
}
