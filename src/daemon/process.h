/* Becoming a daemon in such a way that the caller returns only once it is ready, or has failed. */
#pragma once

#include "base/error.h"

/* Start from {.ready = -1}. */
struct daemon {
    int ready; /* the pipe to the waiting parent */
    bool uses_syslog;
};

/*
 * Call before any thread or database exists. Returns 1 in the child, which keeps the standard
 * streams until daemon_ready. In the parent it waits, and returns 0 with the exit status for the
 * caller.
 */
int daemon_fork(struct daemon *daemon, int *status, struct error *error);
/* Settings for a long-lived server, forked or not. Call before any thread exists. */
void daemon_settle_in(void);
void daemon_ready(struct daemon *daemon);
/* For store_options.log, with the daemon as its context. */
void daemon_log(void *context, int priority, const char *line);
