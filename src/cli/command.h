/* How a command describes itself, and the table of all commands. Each file in commands/ has one. */
#pragma once

#include "base/error.h"

enum {
    EXIT_PROBLEMS = 1,
    EXIT_USAGE = 2,
};

/* Results of `prepare`: the job is done, and `run` is not to be called. */
enum {
    PREPARE_FINISHED = 1,
    PREPARE_PROBLEMS, /* with the status EXIT_PROBLEMS */
};

struct option_spec {
    const char *name;     /* "--json" or "-f"; null ends a list */
    const char *argument; /* its placeholder in the help; null if it takes none */
    const char *help;
};

/* What is set up in the invocation before a command runs. */
enum command_needs {
    NEEDS_NOTHING, /* runs in the caller's process, and has no TARGET */
    NEEDS_PATH,    /* likewise, but `store_path` and `mountpoint` are worked out from TARGET */
    NEEDS_READING, /* `store` is open */
    NEEDS_WRITING, /* `store` is open, and writable unless --dry-run is given */
};

/* How many operands a command takes. TARGET counts as one. */
struct operand_range {
    size_t min, max;
};

struct invocation;

struct command {
    const char *name;
    const char *synopsis; /* what follows the name */
    const char *summary;  /* one line; null hides the command from the list */
    const char *description;
    const char *example;
    const struct option_spec *options; /* may be null. Every TARGET also takes -o. */
    struct operand_range operands;
    enum command_needs needs;
    bool takes_dashed;   /* an unknown "-word" is an operand, as in a query */
    bool runs_read_only; /* despite NEEDS_WRITING, it also runs on a read-only mount */
    bool reads_all;      /* it reads every entry, and so can wait for store_refresh_fully */
    /* Optional. Refuses a mistake in the operands, before TARGET is looked up. */
    int (*check)(const struct invocation *invocation, struct error *error);
    /*
     * Optional. Runs next, in the caller's process: checks the options, or fills `input` and
     * `sources`. Returns 0, a PREPARE_ result or a negative errno.
     */
    int (*prepare)(struct invocation *invocation, struct error *error);
    /* Returns 0, EXIT_PROBLEMS if it has printed what is wrong itself, or a negative errno. */
    int (*run)(struct invocation *invocation, struct error *error);
};

extern const struct command *const COMMANDS[];
extern const size_t COMMAND_COUNT;

/* Null if there is none of that name. */
const struct command *command_find(const char *name);
