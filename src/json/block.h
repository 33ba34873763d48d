/*
 * Finding which bytes of JSON lie inside strings, a block of 64 bytes at a time and without a
 * branch for each token. In a mask, bit N stands for the block's byte N.
 */
#pragma once

#include "json/token.h"

static inline simd_bytes json_simd_quote(simd_bytes bytes)
{
    return (simd_bytes)(bytes == '"');
}

static inline simd_bytes json_simd_backslash(simd_bytes bytes)
{
    return (simd_bytes)(bytes == '\\');
}

/*
 * The mask of the bytes that a backslash escapes. `*carry` passes from one block to the next, and
 * is 1 if the block ended with a backslash that escapes the next block's first byte.
 */
ALWAYS_INLINE uint64_t json_escaped(uint64_t backslashes, uint64_t *carry)
{
    const uint64_t odd = UINT64_C(0xaaaaaaaaaaaaaaaa), first = *carry;
    const uint64_t runs = backslashes & ~first;
    /*
     * In a run of backslashes the first, third and so on each escape the next byte. This is the
     * method of simdjson: the subtraction borrows through a run unless it starts at an odd bit,
     * which leaves those backslashes, and the byte after the run if that is escaped.
     */
    const uint64_t leading = ((runs << 1 | odd) - runs) ^ odd;
    *carry = (leading & backslashes) >> 63;
    return leading ^ (backslashes | first);
}

/* Each bit becomes the parity of the bits up to it. */
static inline uint64_t json_parity(uint64_t bits)
{
#pragma GCC unroll 6
    for (unsigned shift = 1; shift < 64; shift *= 2)
        bits ^= bits << shift;
    return bits;
}

/*
 * Walks valid JSON. Set `rest`, which must begin outside a string, and leave the others 0. Once a
 * string has filled a whole block, the rest of it and its closing quote are passed over.
 */
struct json_blocks {
    struct text rest;
    const char *start;  /* of this block in the text */
    const char *bytes;  /* the same, or a padded copy of the text's last bytes */
    uint64_t escaped;   /* by a backslash */
    uint64_t quotes;    /* those that open or close a string */
    uint64_t in_string; /* from an opening quote to just before the closing one */
    uint64_t carry;
};

ALWAYS_INLINE bool json_block_next(struct json_blocks *at, char padding[BLOCK_SIZE])
{
    if (at->in_string == UINT64_MAX && at->quotes == 0 && at->rest.size > 0) {
        const char *const end = text_end(at->rest);
        const char *const after = json_skip_string_rest(at->rest.data + at->carry, end);
        *at = (struct json_blocks){.rest = text_between(after, end)};
    }
    if (at->rest.size == 0)
        return false;
    size_t size = BLOCK_SIZE;
    at->start = at->bytes = at->rest.data;
    if (at->rest.size < BLOCK_SIZE) {
        size = at->rest.size;
        memset(padding, ' ', BLOCK_SIZE);
        at->bytes = memcpy(padding, at->start, size);
    }
    at->rest = (struct text){at->start + size, at->rest.size - size};
    at->escaped = json_escaped(block_bits(at->bytes, json_simd_backslash), &at->carry);
    at->quotes = block_bits(at->bytes, json_simd_quote) & ~at->escaped;
    at->in_string = json_parity(at->quotes) ^ -(at->in_string >> 63);
    return true;
}
