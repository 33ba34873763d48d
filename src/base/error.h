/*
 * The explanation that travels up beside a negative errno. Start from {0}.
 *
 * A message reads "cause; what to do". It may quote users' text as it is: whoever prints or logs
 * it makes it safe first (base/utf8.h).
 */
#pragma once

#include "base/memory.h"

#include <errno.h>

/* The results that callers act on. Each is a negative errno, so that it can also reach a program.
 */
enum {
    ERROR_INVALID = -EBADMSG,         /* text that is not JSON, or breaks its format's rules */
    ERROR_TOO_NEW = -EPROTONOSUPPORT, /* written in a version that this release does not know */
    ERROR_BUSY = -EAGAIN,             /* another program has the store locked, or is writing it */
    ERROR_OVERTAKEN = -ESTALE,        /* the store changed after it was read: read it again */
    ERROR_STATE_DAMAGED = -EUCLEAN,   /* state.db is corrupt */
};

struct error {
    int code;
    size_t line; /* from 1; 0 when the error has no place in a text */
    size_t column;
    char file[1024]; /* empty when the caller knows best which file is meant */
    char message[768];
};

void error_describe(struct error *error, int code, const char *format, ...) PRINTF_LIKE(3, 4);

/* Fills in the whole error and yields `code`, a negative errno, which is evaluated twice. */
#define error_set(error, code, ...) (error_describe((error), (code), __VA_ARGS__), (code))

/* "cannot ACTION: strerror; advice" about `file`, which may be null. Returns `code`. */
int error_system(struct error *error, int code, const char *action, const char *file);

static inline int error_no_memory(struct error *error)
{
    return error_set(error, -ENOMEM, "out of memory; close other programs and try again");
}

/* Names the file, unless one is named already. Returns the error's code. */
int error_in_file(struct error *error, const char *file);
/* Adds to the end of the message. Returns the error's code. */
int error_append(struct error *error, const char *format, ...) PRINTF_LIKE(2, 3);

struct buffer;
/* Adds "FILE:LINE:COLUMN: message", with the parts that are known, safe for a terminal. */
void error_format(const struct error *error, struct buffer *out);
