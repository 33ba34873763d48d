/* Running a command where its store is: in the daemon if it is mounted, else here. */
#pragma once

#include "cli/invocation.h"
#include "daemon/control_server.h"

/* `arguments` are those that the invocation was parsed from. Returns the exit status. */
int dispatch(struct invocation *invocation, size_t count, const char *const *arguments);

/* For control_host.run: runs a command that another process has sent to this daemon. */
int dispatch_in_daemon(const struct control_host *host, struct control_request *request);
