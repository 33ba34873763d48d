/* Validating a JSON text that is in memory as a whole. */
#pragma once

#include "base/error.h"

/* Whether `text` is one JSON value. If not, ERROR_INVALID with the line, column and cause. */
int json_check(struct text text, struct error *error);

/*
 * Checks a value that passed json_check for what the grammar allows but entryfs does not: invalid
 * UTF-8 and duplicate keys. Returns ERROR_INVALID and points `*at` to the first fault, or -ENOMEM.
 */
int json_check_strict(struct text value, const char **at, struct error *error);
