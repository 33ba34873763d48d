/*
 * Standard input as a file. A command reads it by path, perhaps in the daemon, but a socket cannot
 * be opened again, a named pipe would wait for a new writer, and a file would start over. Reading
 * it all first also keeps Ctrl-C from passing for the end of the input.
 */
#pragma once

#include "cli/invocation.h"

/* For `prepare`: if an operand after TARGET is standard input, replaces standard input with a
 * seekable copy. */
int spool_input(const struct invocation *invocation, struct error *error);
