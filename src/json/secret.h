/*
 * Finding and replacing a secret in JSON, or in text that was meant to be JSON.
 *
 * It is found as it is, with any of its characters escaped, inside JSON that is itself quoted in a
 * string, with CRLF for its LF, and in UTF-16. Other encodings, such as base64, are not looked
 * into.
 */
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "json/secret_hash.h"

enum {
    /* Anything shorter would also be found in keys, literals and times. */
    SECRET_SIZE_MIN = 6,
    SECRET_SIZE_MAX = 64 << 10,
};

/* What replaces a secret, unless the two could run into each other. */
#define SECRET_MARKER "[REDACTED]"

struct secret {
    struct text plain; /* borrowed; missing if only `hash` is known */
    const struct secret_hash *hash;
    /* Replaces it; chosen so that it cannot form the secret again with the text around it. */
    struct text marker;
    bool failed; /* memory ran out, so an answer since then may be wrong */
};

/* -EINVAL for a secret that cannot be purged. The message does not quote it. */
int secret_init(struct secret *secret, struct text plain, struct error *error);
/* A secret that is found by its hash, which it borrows. Not for secret_is_quoted. */
struct secret secret_of_hash(const struct secret_hash *hash);

bool secret_occurs(struct secret *secret, struct text text);
/*
 * Whether `text` has any SECRET_SIZE_MIN consecutive bytes of the secret, as a message that quotes
 * part of it would.
 */
bool secret_is_quoted(const struct secret *secret, struct text text);

/*
 * Adds valid JSON with the secret replaced. It stays valid and keeps its other bytes. A number that
 * holds the secret becomes 0. A secret that spans several tokens is not replaced.
 */
void secret_redact_json(struct secret *secret, struct text json, struct buffer *out);
/* Adds any bytes without the secret. Valid JSON stays valid unless the secret spans tokens. */
void secret_redact_text(struct secret *secret, struct text text, struct buffer *out);
/* Overwrites the secret with NUL bytes, for a file in which nothing may move. */
void secret_blank(struct secret *secret, struct buffer *bytes);
