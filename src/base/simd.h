/*
 * Sixteen bytes at once. The compiler maps these to SSE2, to NEON, or to plain words. A comparison
 * gives a verdict for each lane, in its top bit.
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
    BLOCK_VECTORS = 4, /* so that one word holds a block's verdicts */
    BLOCK_SIZE = BLOCK_VECTORS * sizeof(simd_bytes),
};

ALWAYS_INLINE simd_bytes simd_load(const char *at)
{
    simd_bytes loaded;
    memcpy(&loaded, at, sizeof loaded);
    return loaded;
}

/* Both gather the verdicts: bit N is lane N's. */

ALWAYS_INLINE unsigned simd_bits_portable(simd_bytes passed)
{
    /* The product has a copy of each byte's top bit in its highest byte, and no two terms meet. */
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

/* The verdicts of `test` on the block at `at`: bit N is byte N's. */
ALWAYS_INLINE uint64_t block_bits(const char *at, simd_bytes (*test)(simd_bytes bytes))
{
    uint64_t bits = 0;
#pragma GCC unroll 4
    for (size_t i = 0; i < BLOCK_VECTORS; i++)
        bits |= (uint64_t)simd_bits(test(simd_load(at + i * sizeof(simd_bytes))))
                << i * sizeof(simd_bytes);
    return bits;
}
