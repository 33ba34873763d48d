/* Running a command where its store is: in the daemon if it is mounted, else here. */
#pragma once

#include "cli/command.h"

/* `arguments` are those that the invocation was parsed from. Returns the exit status. */
int dispatch(struct invocation *invocation, size_t count, const char *const *arguments);

/* Has the daemon at `fd` run a command. Returns the exit status. */
int dispatch_remote(const struct invocation *invocation, int fd, const char *name, size_t count,
                    const char *const *arguments);
/* Passes on what the daemon prints, and returns the exit status that it ends with. */
int dispatch_relay(const struct invocation *invocation, int fd);
