/*
 * Testing 32 bytes at once, with AVX2. Not every x86-64 processor has it, so a function that uses
 * these is declared SIMD_WIDE, and is called only if simd_is_wide. On other architectures SIMD_WIDE
 * is not defined.
 */
#pragma once

#include "base/simd.h"

#ifdef __x86_64__

#include <immintrin.h>
#include <stdbool.h>

#define SIMD_WIDE __attribute__((target("avx2,bmi,bmi2,pclmul,popcnt")))

typedef uint8_t wide_bytes __attribute__((vector_size(32)));

static inline bool simd_is_wide(void)
{
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi") &&
           __builtin_cpu_supports("bmi2") && __builtin_cpu_supports("pclmul") &&
           __builtin_cpu_supports("popcnt");
}

SIMD_WIDE static inline wide_bytes wide_load(const char *at)
{
    return (wide_bytes)_mm256_loadu_si256((const __m256i_u *)at);
}

/* 32 times that byte. Its value is hidden, or GCC would build it anew in each round of a loop. */
SIMD_WIDE static inline wide_bytes wide_of(uint8_t byte)
{
    wide_bytes bytes = (wide_bytes)_mm256_set1_epi8((char)byte);
    __asm__("" : "+x"(bytes));
    return bytes;
}

SIMD_WIDE static inline wide_bytes wide_high_halves(wide_bytes bytes)
{
    return (wide_bytes)_mm256_srli_epi16((__m256i)bytes, 4) & wide_of(0xf);
}

/* A mask in which bit N is the top bit of byte N. */
SIMD_WIDE static inline uint64_t wide_bits(wide_bytes passed)
{
    return (uint32_t)_mm256_movemask_epi8((__m256i)passed);
}

/* For each index, the table's element at its low four bits, or 0 if its top bit is set. */
SIMD_WIDE static inline wide_bytes wide_look_up(const uint8_t table[16], wide_bytes indexes)
{
    return (wide_bytes)_mm256_shuffle_epi8(
        _mm256_broadcastsi128_si256(_mm_loadu_si128((const __m128i_u *)table)), (__m256i)indexes);
}

#endif
