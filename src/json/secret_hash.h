/*
 * A salted hash of a secret, by which it can be found again in other text without being stored.
 *
 * A rolling hash slides over the text. Only 16 bits of it are kept, and where those agree, SHA-256
 * decides. State files hold these values, so neither function can change.
 */
#pragma once

#include "base/error.h"
#include "base/text.h"

enum {
    SECRET_SALT_SIZE = 16,
    SECRET_DIGEST_SIZE = 32,
    SECRET_MARKER_ROOM = 16,
};

struct secret_hash {
    size_t size; /* of the secret */
    char salt[SECRET_SALT_SIZE];
    uint16_t rolling;
    char digest[SECRET_DIGEST_SIZE];
    char marker[SECRET_MARKER_ROOM]; /* what replaces it, as a string */
};

/* Start from {0}. */
struct secret_hashes {
    struct secret_hash *items;
    size_t count;
    size_t capacity;
};

int secret_hash_make(struct secret_hash *hash, struct text plain, struct text marker,
                     struct error *error);
bool secret_hash_is_of(const struct secret_hash *hash, struct text plain);
/* Where the secret first occurs in `text`, byte for byte, or null. */
const char *secret_hash_find(const struct secret_hash *hash, struct text text);

bool secret_hashes_include(const struct secret_hashes *hashes, struct text plain);
void secret_hashes_release(struct secret_hashes *hashes);
