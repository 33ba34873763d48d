/*
 * A command, and one run of it.
 *
 * A command on a TARGET is written once, against an open store. If that store is mounted, the
 * command runs on a thread of the daemon, which passes the output back. So it must use nothing of
 * its process: no globals, environment, working directory or standard streams, only its invocation.
 */
#pragma once

#include "daemon/control_socket.h"
#include "store/store.h"

enum {
    EXIT_PROBLEMS = 1,
    EXIT_USAGE = 2,
};

/* The code of an error in the command line, which exits with EXIT_USAGE. */
#define ERROR_USAGE (-EDOM)

struct option_spec {
    const char *name;     /* "--json" or "-f"; null ends a list */
    const char *argument; /* its placeholder in the help; null if it takes none */
    const char *help;
};

enum command_needs {
    NEEDS_NOTHING, /* runs in the caller's process, and has no TARGET */
    NEEDS_PATH,    /* likewise, but `store_path` and `mountpoint` are worked out from TARGET */
    NEEDS_READING, /* `store` is open */
    NEEDS_WRITING, /* `store` is open, and writable unless --dry-run is given */
};

struct invocation;

struct command {
    const char *name;
    const char *synopsis; /* what follows the name */
    const char *summary;  /* one line; null hides the command from the list */
    const char *description;
    const char *example;
    const struct option_spec *options; /* may be null. Every TARGET also takes -o. */
    size_t operands_min;               /* TARGET counts */
    size_t operands_max;
    enum command_needs needs;
    bool takes_dashed; /* "-word" is an operand */
    bool is_harmless;  /* on a read-only mount it runs with the store open for reading */
    /*
     * Optional. Runs first, in the caller's process: checks the options, or fills `input`. Returns
     * 1 if it has done the whole job.
     */
    int (*prepare)(struct invocation *invocation, struct error *error);
    /* Returns 0, EXIT_PROBLEMS when it has said all itself, or a negative errno. */
    int (*run)(struct invocation *invocation, struct error *error);
};

extern const struct command *const COMMANDS[];
extern const size_t COMMAND_COUNT;

const struct command *command_find(const char *name);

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
    struct buffer input; /* from `prepare` */

    FILE *out;
    FILE *err;
    struct terminal terminal;
    const char *directory; /* the caller's working directory */
    pid_t caller;

    const char *store_path;
    const char *mountpoint; /* null unless the store is mounted */
    struct store *store;
    struct fs *fs; /* null outside the daemon */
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
/* A path as the caller means it, also /dev/stdin and /dev/fd/N. To free; null without memory. */
char *invocation_path(const struct invocation *invocation, const char *path);
/* Opens `store_path` with the caller's -o options. */
int invocation_open(const struct invocation *invocation, enum store_access access,
                    struct store **store, struct error *error);
/* Runs the command, prints its error, and returns the exit status. */
int invocation_run(struct invocation *invocation);
/* Prints an error and returns the exit status for it. */
int invocation_fail(const struct invocation *invocation, const struct error *error);
