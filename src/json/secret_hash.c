#include "json/secret_hash.h"

#include "base/sha256.h"

#include <assert.h>
#include <errno.h>
#include <stdlib.h>
#include <sys/random.h>

enum {
    ROLLING_SHIFT = 48 /* the highest bits depend on every byte */
};

static uint64_t multiplier_of(const struct secret_hash *hash)
{
    return text_hash((struct text){hash->salt, sizeof hash->salt}) | 1;
}

static uint64_t rolling_of(struct text text, uint64_t multiplier)
{
    uint64_t rolling = 0;
    for (size_t i = 0; i < text.size; i++)
        rolling = (rolling + (uint8_t)text.data[i]) * multiplier;
    return rolling;
}

static void digest_make(const char *salt, struct text plain, char digest[SECRET_DIGEST_SIZE])
{
    sha256_salted((struct text){salt, SECRET_SALT_SIZE}, plain, digest);
}

int secret_hash_make(struct secret_hash *hash, struct text plain, struct text marker,
                     struct error *error)
{
    assert(marker.size < SECRET_MARKER_ROOM);
    *hash = (struct secret_hash){.size = plain.size};
    if (getrandom(hash->salt, sizeof hash->salt, 0) < 0)
        return error_system(error, -errno, "get random bytes", NULL);
    hash->rolling = (uint16_t)(rolling_of(plain, multiplier_of(hash)) >> ROLLING_SHIFT);
    digest_make(hash->salt, plain, hash->digest);
    memcpy(hash->marker, marker.data, marker.size);
    return 0;
}

bool secret_hash_is_of(const struct secret_hash *hash, struct text plain)
{
    char digest[SECRET_DIGEST_SIZE];
    digest_make(hash->salt, plain, digest);
    return memcmp(digest, hash->digest, sizeof digest) == 0;
}

const char *secret_hash_find(const struct secret_hash *hash, struct text text)
{
    const size_t size = hash->size;
    if (text.size < size)
        return NULL;
    const uint64_t multiplier = multiplier_of(hash);
    uint64_t first_weight = 1;
    for (size_t i = 0; i < size; i++)
        first_weight *= multiplier;
    uint64_t rolling = rolling_of((struct text){text.data, size}, multiplier);
    for (const char *at = text.data;; at++) {
        if (rolling >> ROLLING_SHIFT == hash->rolling &&
            secret_hash_is_of(hash, (struct text){at, size}))
            return at;
        if (at + size == text_end(text))
            return NULL;
        rolling = (rolling + ((uint8_t)at[size] - (uint8_t)at[0] * first_weight)) * multiplier;
    }
}

bool secret_hashes_include(const struct secret_hashes *hashes, struct text plain)
{
    for (size_t i = 0; i < hashes->count; i++)
        if (secret_hash_is_of(&hashes->items[i], plain))
            return true;
    return false;
}

void secret_hashes_release(struct secret_hashes *hashes)
{
    free(hashes->items);
    *hashes = (struct secret_hashes){0};
}
