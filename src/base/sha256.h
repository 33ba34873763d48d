/* SHA-256, by nettle, which uses the processor's instructions for it where there are any. */
#pragma once

#include "base/text.h"

enum {
    SHA256_SIZE = 32
};

struct sha256_hex {
    char string[2 * SHA256_SIZE + 1]; /* in lower case */
};

/* The digest of `prefix` followed by `text`. */
void sha256_salted(struct text prefix, struct text text, char digest[SHA256_SIZE]);
struct sha256_hex sha256_hex(struct text text);
