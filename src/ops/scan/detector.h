/* Recognising likely secrets by their shapes, in JSON or in any other bytes. */
#pragma once

#include "base/buffer.h"

enum mask {
    MASK_ENDS, /* a token: its first characters say what it is, and its last ones which it is */
    MASK_ALL,
};

struct secret_shape {
    const char *kind; /* as --json prints it */
    enum mask mask;
    const char *pattern;
};

/* For one thread at a time. */
struct detector;

/* Null without memory. */
struct detector *detector_new(void);
void detector_free(struct detector **detector);

/* `secret` is plain text that json/secret.h can purge. It lasts only for the call. */
typedef void secret_visitor(void *context, const struct secret_shape *shape, struct text secret);
/*
 * Undoes JSON's escapes, also those of JSON that is quoted in a string, and visits each match.
 * Fails with -ENOMEM, or -E2BIG if PCRE2 gave up on the text.
 */
int detector_run(struct detector *detector, struct text text, secret_visitor *visit, void *context);
