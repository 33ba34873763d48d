/* `entryfs --complete WORD...`, which the shells' completion scripts ask. */
#pragma once

#include <stdio.h>

/*
 * `words` are those after "entryfs", unquoted, up to the one being typed; there is at least that.
 * Prints "files" or "directories" if the shell is to offer those. Otherwise prints "words", then
 * "CANDIDATE<tab>DESCRIPTION" for each whole word that the last could become.
 */
void complete_print(FILE *out, size_t count, const char *const *words);
