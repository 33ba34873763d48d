/* Building and printing the document that a command gives for --json. */
#pragma once

#include "cli/invocation.h"

#include <cjson/cJSON.h>

/* Start from {0}. Running out of memory shows in report_print. */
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
/* A null `time` gives null. */
void report_time(struct report *report, cJSON *parent, const char *key, const int64_t *time);
/* Valid JSON, as it is spelt; missing gives null. */
void report_raw(struct report *report, cJSON *parent, const char *key, struct text value);
/* Prints the document and frees it. */
int report_print(struct report *report, const struct invocation *invocation, struct error *error);
/* The same, on one line. */
int report_print_line(struct report *report, const struct invocation *invocation,
                      struct error *error);
