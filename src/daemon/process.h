/*
 * The daemon as a Unix process: forking into the background, signals, limits and the log. The
 * command that forks it returns only once the mount is ready, or has failed.
 *
 *     [daemon_process_fork], daemon_process_configure, daemon_process_announce_ready
 */
#pragma once

#include "base/error.h"

/* Start from {0}. */
struct daemon_process {
    bool is_forked; /* it runs in the background, and logs to syslog */
    int ready_fd;   /* if forked: the pipe on which the parent waits */
};

enum {
    PROCESS_IS_PARENT,
    PROCESS_IS_DAEMON,
};

/*
 * Call before any thread or database exists. Returns PROCESS_IS_DAEMON in the child, which keeps
 * the standard streams until it is ready. The parent waits for that, or for the child's exit, and
 * returns PROCESS_IS_PARENT with the `status` to exit with.
 * The daemon closes what it inherits, except `*kept`, which it renumbers. 0 stands for none.
 */
int daemon_process_fork(struct daemon_process *process, int *kept, int *status,
                        struct error *error);
/* Sets signals, limits and the allocator for a long run. Call before any thread exists. */
void daemon_process_configure(void);
/* Tells the waiting parent that the mount is ready; in the foreground, systemd if it listens. */
void daemon_process_announce_ready(struct daemon_process *process);
/* For a struct logger, with the process as its context. */
void daemon_process_log(void *context, int priority, const char *line);
