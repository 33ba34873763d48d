/*
 * The explanation that a function fills in when it returns a negative errno. Start from {0}.
 *
 * A message reads "cause; hint", where the hint says what to do. It is written as one printf
 * format, and the first "; " of that format marks the hint, so a semicolon in a quoted name cannot
 * be mistaken for it. A format without one that ends in %s passes on another message, and takes
 * that one's last part as its hint.
 *
 * A message may quote users' text as it is: whoever prints or logs it makes it safe first
 * (base/utf8.h).
 */
#pragma once

#include "base/memory.h"
#include "base/text.h"

#include <errno.h>
#include <stdarg.h>

/* The failures that callers tell apart. Each is a negative errno, so that the mount can return it
 * to a program. */
enum {
    ERROR_INVALID = -EBADMSG,         /* text that is not JSON, or breaks its format's rules */
    ERROR_TOO_NEW = -EPROTONOSUPPORT, /* written in a version that this release does not know */
    ERROR_BUSY = -EAGAIN,             /* another program has the store locked, or is writing it */
    ERROR_OVERTAKEN = -ESTALE,        /* the store changed after it was read: read it again */
    ERROR_STATE_DAMAGED = -EUCLEAN,   /* state.db is corrupt */
    ERROR_TOO_LARGE = -EFBIG,         /* input past a stated limit of size */
    ERROR_USAGE = -EDOM,              /* a mistake in a command line or a query */
};

struct error {
    int code;
    size_t line; /* from 1; 0 when the error has no position in a text */
    size_t column;
    char file[1024]; /* empty when the caller knows best which file is meant */
    char message[768];
    size_t hint; /* the offset in `message` at which the hint starts; 0 if there is none */
};

void error_describe(struct error *error, int code, const char *format, ...) PRINTF_LIKE(3, 4);

/* Fills in the whole error and yields `code`, a negative errno, which is evaluated twice. */
#define error_set(error, code, ...) (error_describe((error), (code), __VA_ARGS__), (code))

/* "cannot ACTION: strerror; hint" about `file`, which may be null. Returns `code`. */
int error_system(struct error *error, int code, const char *action, const char *file);

static inline int error_no_memory(struct error *error)
{
    return error_set(error, -ENOMEM, "out of memory; close other programs and try again");
}

/* Names the file, unless one is named already. Returns the error's code. */
int error_in_file(struct error *error, const char *file);
/* Adds to the end of the message. Returns the error's code. */
int error_append(struct error *error, const char *format, ...) PRINTF_LIKE(2, 3);

/* For a message that is kept outside an error: writes it like vsnprintf, and returns its `hint`. */
size_t message_format(char *message, size_t size, const char *format, va_list arguments)
    PRINTF_LIKE(3, 0);
/* The message without its hint. */
struct text message_cause(const char *message, size_t hint);

struct buffer;
/* Adds "FILE:LINE:COLUMN: message", with the parts that are known, safe for a terminal. */
void error_format(const struct error *error, struct buffer *out);
