/* Running a command where its store is: in the daemon if it is mounted, else here. */
#pragma once

#include "cli/invocation.h"
#include "daemon/control_server.h"

/* `arguments` are those that the invocation was parsed from. Returns the exit status. */
int dispatch(struct invocation *invocation, size_t count, const char *const *arguments);

struct inner_command {
    const char *name;
    const char *const *arguments;
    size_t count;
    struct text input;
};

/*
 * Runs a command for another, which is in the caller's process and has no store open. Adds what it
 * prints to `output`, lets its errors through, and returns its exit status.
 */
int dispatch_within(const struct invocation *outer, const struct inner_command *inner,
                    struct buffer *output);

/* For control_host.run: runs a command that another process has sent to this daemon. */
int dispatch_in_daemon(const struct control_host *host, struct control_request *request);
