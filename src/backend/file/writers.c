/* This compares the texts of links. Following them could hang on a mount, our own included. */
#include "backend/file/writers.h"

#include "base/memory.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void directory_close(DIR **directory)
{
    if (*directory)
        closedir(*directory);
}

/* The next entry whose name is a number, or -1. */
static long number_next(DIR *directory)
{
    /* NOLINTNEXTLINE(concurrency-mt-unsafe): no other thread has this stream. */
    for (const struct dirent *entry; directory && (entry = readdir(directory));)
        if (entry->d_name[0] >= '0' && entry->d_name[0] <= '9')
            return strtol(entry->d_name, NULL, 10);
    return -1;
}

/* Leaves a string, which is empty on failure. */
static void front_read(const char *path, char *text, size_t size)
{
    CLEANUP(fd_close) int fd = open(path, O_RDONLY | O_CLOEXEC);
    const ssize_t got = fd < 0 ? 0 : read(fd, text, size - 1);
    text[got < 0 ? 0 : got] = '\0';
}

static void link_read(long pid, long fd, char target[PATH_MAX])
{
    char path[64];
    (void)snprintf(path, sizeof path, "/proc/%ld/fd/%ld", pid, fd);
    const ssize_t size = readlink(path, target, PATH_MAX - 1);
    target[size < 0 ? 0 : size] = '\0';
}

static long flags_read(long pid, long fd)
{
    char path[64], text[128];
    (void)snprintf(path, sizeof path, "/proc/%ld/fdinfo/%ld", pid, fd);
    front_read(path, text, sizeof text);
    const char *const flags = strstr(text, "flags:");
    return flags ? strtol(flags + strlen("flags:"), NULL, 8) : O_RDONLY;
}

static bool process_writes(long pid, const char *file, struct writer_process *process)
{
    char path[64], target[PATH_MAX];
    (void)snprintf(path, sizeof path, "/proc/%ld/fd", pid);
    CLEANUP(directory_close) DIR *descriptors = opendir(path);
    bool writes = false, appends = true;
    for (long fd; (fd = number_next(descriptors)) >= 0;) {
        link_read(pid, fd, target);
        const long flags = strcmp(target, file) == 0 ? flags_read(pid, fd) : O_RDONLY;
        if ((flags & O_ACCMODE) != O_RDONLY) {
            writes = true;
            appends = appends && (flags & O_APPEND);
        }
    }
    if (!writes)
        return false;
    *process = (struct writer_process){.pid = (pid_t)pid, .appends = appends};
    (void)snprintf(path, sizeof path, "/proc/%ld/comm", pid);
    front_read(path, process->command, sizeof process->command);
    process->command[strcspn(process->command, "\n")] = '\0';
    return true;
}

struct writer_list writers_find(const char *path)
{
    struct writer_list list = {0};
    CLEANUP(directory_close) DIR *processes = opendir("/proc");
    for (long pid; list.count < WRITERS_LISTED && (pid = number_next(processes)) >= 0;)
        list.count += process_writes(pid, path, &list.items[list.count]);
    return list;
}

struct writer_list writers_find_by_fd(int fd)
{
    char path[PATH_MAX];
    link_read(getpid(), fd, path);
    return path[0] ? writers_find(path) : (struct writer_list){0};
}

bool writers_only_append(const struct writer_list *list)
{
    for (size_t i = 0; i < list->count; i++)
        if (!list->items[i].appends)
            return false;
    return list->count > 0;
}
