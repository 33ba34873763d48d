/*
 * One run of a command: its parsed command line, its caller's streams, and its store.
 *
 * A command on a TARGET is written once, against an open store. If that store is mounted, the
 * command runs on a thread of the daemon, which passes the output back. So it must use nothing of
 * its process: no globals, environment, working directory or standard streams, only its invocation.
 * Nor may it touch a path that the user names: its `prepare` does that (ops/transfer/read_inputs.h
 * says why).
 */
#pragma once

#include "cli/command.h"
#include "cli/progress.h"
#include "daemon/control_socket.h"
#include "ops/transfer/source.h"
#include "store/store.h"

struct given_option {
    const struct option_spec *spec;
    const char *value; /* "" for an option without an argument */
};

struct fs;

struct invocation {
    const struct command *command;
    const char **operands;
    size_t operand_count;
    struct given_option *options;
    size_t option_count;
    struct buffer input; /* what `prepare` passes on to `run`, which may be in the daemon */
    struct import_sources sources; /* the files that `prepare` has read */
    const int *attachment;         /* in the daemon: those files as a spool, or null */

    FILE *out;
    FILE *err;
    struct terminal terminal;
    struct progress *progress;
    const char *directory; /* the caller's working directory */

    const struct store_options *store_options; /* from -o; null in the daemon */
    const char *store_path;
    const char *mountpoint; /* null unless the store is mounted */
    struct store *store;
    struct fs *fs;                   /* null outside the daemon */
    const struct control_ends *ends; /* likewise */
};

/* `arguments` follow the command's name, and must outlive the invocation. */
int invocation_parse(struct invocation *invocation, size_t count, const char *const *arguments,
                     struct error *error);
void invocation_release(struct invocation *invocation);

/* The last value given, or null. */
const char *invocation_option(const struct invocation *invocation, const char *name);
/* Yields each value of a repeatable option, then null. Start `*cursor` at 0. */
const char *invocation_option_next(const struct invocation *invocation, const char *name,
                                   size_t *cursor);
bool invocation_is_dry(const struct invocation *invocation);
/* Leaves `*number` alone if the option is not given. */
int invocation_number(const struct invocation *invocation, const char *name, uint64_t *number,
                      struct error *error);
/* Opens `store_path` with the caller's -o options. */
int invocation_open(const struct invocation *invocation, enum store_access access,
                    struct store **store, struct error *error);
/*
 * Shows that `stage` is under way. The progress line goes away at the first output_line,
 * output_warning or error, and when the command ends.
 */
void invocation_progress(const struct invocation *invocation, const char *stage);
/*
 * Call before printing long results with output_raw. The progress line stays only if they go to a
 * file, since a pipe may lead to a pager on the same terminal.
 */
void invocation_progress_yield(const struct invocation *invocation);
/* Runs the command, prints its error, and returns the exit status. */
int invocation_run(struct invocation *invocation);
/* Prints an error and returns the exit status for it. */
int invocation_fail(const struct invocation *invocation, const struct error *error);
