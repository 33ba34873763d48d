/*
 * Testing sixteen bytes at once. The compiler maps these vectors to SSE2, to NEON, or to plain
 * words. A comparison sets the top bit of each byte that passes, and simd_bits collects those bits
 * into a mask.
 */
#pragma once

#include <endian.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>
#ifdef __SSE2__
#include <emmintrin.h>
#endif

#define ALWAYS_INLINE static inline __attribute__((always_inline))

typedef uint8_t simd_bytes __attribute__((vector_size(16)));

enum {
    BLOCK_VECTORS = 4, /* so that a block's mask fills 64 bits */
    BLOCK_SIZE = BLOCK_VECTORS * sizeof(simd_bytes),
};

ALWAYS_INLINE simd_bytes simd_load(const char *at)
{
    simd_bytes loaded;
    memcpy(&loaded, at, sizeof loaded);
    return loaded;
}

/* Both return a mask in which bit N is the top bit of byte N. */

ALWAYS_INLINE unsigned simd_bits_portable(simd_bytes passed)
{
    /*
     * The multiplication moves the top bits of all eight bytes into the highest byte, without
     * carries.
     */
    const uint64_t tops = UINT64_C(0x8080808080808080), spread = UINT64_C(0x0002040810204081);
    uint64_t halves[2];
    memcpy(halves, &passed, sizeof halves);
    return (unsigned)((le64toh(halves[0]) & tops) * spread >> 56 |
                      (le64toh(halves[1]) & tops) * spread >> 56 << 8);
}

ALWAYS_INLINE unsigned simd_bits(simd_bytes passed)
{
#ifdef __SSE2__
    return (unsigned)_mm_movemask_epi8((__m128i)passed);
#else
    return simd_bits_portable(passed);
#endif
}

/* Applies `test` to the block at `at`. Bit N of the result is set if byte N passes. */
ALWAYS_INLINE uint64_t block_bits(const char *at, simd_bytes (*test)(simd_bytes bytes))
{
    uint64_t bits = 0;
#pragma GCC unroll 4
    for (size_t i = 0; i < BLOCK_VECTORS; i++)
        bits |= (uint64_t)simd_bits(test(simd_load(at + i * sizeof(simd_bytes))))
                << i * sizeof(simd_bytes);
    return bits;
}
