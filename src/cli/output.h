/* What commands print. Users' text goes through here, so that its control characters never reach a
 * terminal. */
#pragma once

#include "cli/invocation.h"

/* One line on standard output, made printable. The newline is added. */
void output_line(const struct invocation *invocation, const char *format, ...) PRINTF_LIKE(2, 3);
/* Likewise on standard error, after "entryfs: ". */
void output_warning(const struct invocation *invocation, const char *format, ...) PRINTF_LIKE(2, 3);
/* Bytes as they are, which leave the progress line alone. False once the reader has gone. */
bool output_raw(const struct invocation *invocation, struct text text);

struct amount {
    char string[48];
};

/* "1 entry", "3 entries" */
struct amount amount_of(uint64_t count, const char *one, const char *many);
/* "512 B", "1.5 MB", in powers of 1000 */
struct amount amount_bytes(uint64_t bytes);
/* Adds "2 in conversations/, 1 in notes/": how many entries each collection has. */
void output_counts(struct buffer *out, const struct image *image);

struct git;
/* Passes on what the last run of git printed, as warnings. */
void output_git(const struct invocation *invocation, const struct git *git);
/* Warns of what the store's backend reports as a risk to data. */
void output_risks(const struct invocation *invocation, struct store *store);
