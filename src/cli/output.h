/* What commands print. Users' text goes through here, so that it cannot steer a terminal. */
#pragma once

#include "cli/command.h"

#include <cjson/cJSON.h>

/* One line on standard output, made printable. The newline is added. */
void output_line(const struct invocation *invocation, const char *format, ...) PRINTF_LIKE(2, 3);
/* Likewise on standard error, after "entryfs: ". */
void output_warning(const struct invocation *invocation, const char *format, ...) PRINTF_LIKE(2, 3);
/* Bytes as they are. False once the reader has gone. */
bool output_raw(const struct invocation *invocation, struct text text);

/* A --json document. Start from {0}. Running out of memory shows in report_print. */
struct report {
    cJSON *root;
    bool failed;
};

/* Each adds to `parent`, under `key` unless that is an array. A null parent sets the root. */
cJSON *report_object(struct report *report, cJSON *parent, const char *key);
cJSON *report_array(struct report *report, cJSON *parent, const char *key);
/* Any bytes; missing text gives null. Invalid UTF-8 and lone surrogates become U+FFFD. */
void report_text(struct report *report, cJSON *parent, const char *key, struct text plain);
void report_string(struct report *report, cJSON *parent, const char *key, const char *string);
void report_number(struct report *report, cJSON *parent, const char *key, uint64_t number);
void report_boolean(struct report *report, cJSON *parent, const char *key, bool value);
void report_time(struct report *report, cJSON *parent, const char *key, int64_t moment);
/* Valid JSON, as it is spelt; missing gives null. */
void report_raw(struct report *report, cJSON *parent, const char *key, struct text value);
/* Prints the document and frees it. */
int report_print(struct report *report, const struct invocation *invocation, struct error *error);

struct amount {
    char string[48];
};

/* "1 entry", "3 entries" */
struct amount amount_of(uint64_t count, const char *one, const char *many);
/* "512 B", "1.5 MB", in powers of 1000 */
struct amount amount_bytes(uint64_t bytes);
/* Adds "2 in conversations/, 1 in notes/": how many entries each collection has. */
void output_counts(struct buffer *out, const struct image *image);
/* Adds a word so that a shell would read it back as it is. */
void output_shell_word(struct buffer *out, const char *word);
