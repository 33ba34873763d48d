/* Checking a whole text in memory. */
#pragma once

#include "base/error.h"
#include "base/text.h"

/* Whether `text` is one JSON value. If not, ERROR_INVALID with the line, column and cause. */
int json_check(struct text text, struct error *error);

/*
 * Looks in a value that passed json_check for what grammar lets by: invalid UTF-8 and repeated
 * keys. Returns ERROR_INVALID with the cause, and points `*at` to the first fault; or -ENOMEM.
 */
int json_check_strict(struct text value, const char **at, struct error *error);
