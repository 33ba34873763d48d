/* Telling a command's options from its operands. */
#pragma once

#include "cli/invocation.h"

/* Start with the first three fields. */
struct option_reader {
    const struct command *command;
    const char *const *arguments;
    size_t count;
    size_t next;
    const char *letters; /* what is left of a group such as "-fs" */
    bool options_ended;
};

/*
 * Reads "--name", "--name=value", "--name value", "-o value", "-ovalue", "-fs" or an operand, which
 * has no spec. The value is null if the arguments end where one is due. -h and -V are read as
 * --help and --version. Returns 1, 0 at the end, or ERROR_USAGE.
 */
int options_read(struct option_reader *reader, struct given_option *word, struct error *error);

/* Yields each option that the command takes, then null. Start `*cursor` at 0. */
const struct option_spec *options_next(const struct command *command, size_t *cursor);
