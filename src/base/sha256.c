#include "base/sha256.h"

#include <nettle/base16.h>
#include <nettle/sha2.h>
#include <nettle/version.h>

static void text_update(struct sha256_ctx *context, struct text text)
{
    if (text.size > 0)
        sha256_update(context, text.size, (const uint8_t *)text.data);
}

void sha256_salted(struct text prefix, struct text text, char digest[SHA256_SIZE])
{
    struct sha256_ctx context;
    sha256_init(&context);
    text_update(&context, prefix);
    text_update(&context, text);
#if NETTLE_VERSION_MAJOR < 4
    sha256_digest(&context, SHA256_SIZE, (uint8_t *)digest);
#else
    sha256_digest(&context, (uint8_t *)digest);
#endif
}

struct sha256_hex sha256_hex(struct text text)
{
    char digest[SHA256_SIZE];
    sha256_salted(TEXT_NONE, text, digest);
    struct sha256_hex hex = {0};
    base16_encode_update(hex.string, sizeof digest, (const uint8_t *)digest);
    return hex;
}
