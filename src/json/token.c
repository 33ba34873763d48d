/* Skipping to the end of a string or a container. */
#include "json/token.h"

#include "json/block.h"

const char *json_skip_string_rest(const char *at, const char *end)
{
    for (const char *quote; at < end && (quote = memchr(at, '"', (size_t)(end - at)));
         at = quote + 1) {
        const char *run = quote;
        while (run > at && run[-1] == '\\')
            run--;
        if ((quote - run) % 2 == 0)
            return quote + 1;
    }
    return end;
}

/* { and [ differ only in this bit, and so do } and ]. */
enum {
    BRACE_BIT = 0x20
};

static inline simd_bytes simd_bracket(simd_bytes bytes)
{
    return (simd_bytes)(((bytes | BRACE_BIT) == '{') | ((bytes | BRACE_BIT) == '}'));
}

const char *json_skip_container_rest(const char *at, const char *end)
{
    char padding[BLOCK_SIZE];
    ptrdiff_t depth = 1;
    for (struct json_blocks block = {.rest = text_between(at, end)};
         json_block_next(&block, padding);) {
        for (uint64_t brackets = block_bits(block.bytes, simd_bracket) & ~block.in_string; brackets;
             brackets &= brackets - 1) {
            const char *const bracket = block.start + __builtin_ctzll(brackets);
            depth += (*bracket | BRACE_BIT) == '{' ? 1 : -1;
            if (depth == 0)
                return bracket + 1;
        }
    }
    return end;
}
