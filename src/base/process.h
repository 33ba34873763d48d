/*
 * What /proc says about other processes. An id may also be that of a thread. No link is followed,
 * since it may lead into a mount that does not answer, our own included.
 */
#pragma once

#include "base/buffer.h"

#include <dirent.h>
#include <limits.h>
#include <sys/types.h>

enum {
    PROCESS_NAME_SIZE = 16
};

struct process_stat {
    char name[PROCESS_NAME_SIZE];
    pid_t parent;
    uint64_t start; /* in clock ticks since booting */
    long threads;
    bool is_zombie; /* it has ended, and nobody has reaped it yet */
};

/* Also true for a zombie, and for a process that /proc hides from us. */
bool process_is_alive(pid_t id);
/* False, with `*stat` zeroed, if there is no such process or /proc does not show it. */
bool process_stat_read(pid_t id, struct process_stat *stat);
/* Both by the clock that gives files their times. */
int64_t process_boot_time(void);
int64_t process_start_time(const struct process_stat *stat);

/* Empty if it cannot be read. Unlike process_stat_read, this does not wait for an exec. */
const char *process_name(pid_t id, char name[PROCESS_NAME_SIZE]);
/* Its parent or 0, and its own name as for printing, in one read. Nor does this wait. */
pid_t process_parent(pid_t id, char name[PROCESS_NAME_SIZE]);
/* The decimal number after `label`, near the start of a file such as "status" or "io". */
bool process_number(pid_t id, const char *file, const char *label, uint64_t *number);
/* Adds its arguments, each ended by NUL. Returns 0 or a negative errno. */
int process_arguments(pid_t id, struct buffer *out);

/* The text of a link such as "cwd" or "exe", which also ends in NUL. Empty if it is unreadable. */
struct text process_link(pid_t id, const char *link, char target[PATH_MAX]);
struct text process_fd_link(pid_t id, int fd, char target[PATH_MAX]);
/* The flags of open. O_RDONLY if they cannot be read. */
int process_fd_flags(pid_t id, int fd);
/* Quicker than the flags. False if it cannot be told. */
bool process_fd_is_read_only(pid_t id, int fd);

/* Goes through the ids of all processes, or the descriptors of one. Empty if /proc refuses. */
struct process_walk {
    DIR *directory;
};

struct process_walk process_walk_ids(void);
struct process_walk process_walk_fds(pid_t id);
bool process_walk_next(struct process_walk *walk, int *number);
void process_walk_end(struct process_walk *walk);
