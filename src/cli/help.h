/* --help, and the answer to a mistyped command. */
#pragma once

#include "cli/command.h"

#include <stdio.h>

void help_print_all(FILE *out);
void help_print(FILE *out, const struct command *command);
/* The command, or "--help" or "--version", that `word` most likely stands for; or null. */
const char *help_suggest(const char *word);
