#include "base/base64.h"

static const char DIGITS[64] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

void base64_encode(struct buffer *out, struct text bytes)
{
    for (size_t at = 0; at < bytes.size; at += 3) {
        const size_t count = bytes.size - at < 3 ? bytes.size - at : 3;
        uint32_t bits = 0;
        for (size_t i = 0; i < count; i++)
            bits |= (uint32_t)(uint8_t)bytes.data[at + i] << (16 - 8 * i);
        char group[4] = {'=', '=', '=', '='};
        for (size_t i = 0; i <= count; i++)
            group[i] = DIGITS[bits >> (18 - 6 * i) & 63];
        buffer_add(out, (struct text){group, sizeof group});
    }
}

bool base64_decode(struct buffer *out, struct text text)
{
    if (text.size % 4 != 0)
        return false;
    for (int padding = 0; padding < 2 && text_ends_with(text, TEXT("=")); padding++)
        text.size--;
    uint32_t bits = 0;
    unsigned held = 0;
    for (size_t i = 0; i < text.size; i++) {
        const char *const digit = memchr(DIGITS, text.data[i], sizeof DIGITS);
        if (!digit)
            return false;
        bits = bits << 6 | (uint32_t)(digit - DIGITS);
        held += 6;
        if (held >= 8) {
            held -= 8;
            buffer_add_byte(out, (char)(bits >> held));
        }
    }
    return true;
}
