#include "json/unusual.h"

#include "base/simd_wide.h"
#include "json/marks/index.h"

/* For two neighbouring bytes, or for two vectors of them. */
#define IS_UNUSUAL(first, second)                                                                  \
    ((((first) == '\\') & (((second) == 'u') | ((second) == '/'))) |                               \
     (((first) == 0xed) & ((second) >= 0xa0)))

#ifdef SIMD_WIDE
/* Only the top bits count. */
SIMD_WIDE static inline wide_bytes wide_unusual(const char *at)
{
    const wide_bytes first = wide_load(at), second = wide_load(at + 1);
    return ((wide_bytes)((first == wide_of('\\')) &
                         ((second == wide_of('u')) | (second == wide_of('/')))) |
            ((wide_bytes)(first == wide_of(0xed)) &
             (wide_bytes)_mm256_subs_epu8((__m256i)second, (__m256i)wide_of(0xa0 - 0x80))));
}

SIMD_WIDE static const char *usual_skip_wide(const char *at, const char *end)
{
    while (end - at > BLOCK_SIZE &&
           !wide_bits(wide_unusual(at) | wide_unusual(at + BLOCK_SIZE / 2)))
        at += BLOCK_SIZE;
    return at;
}
#endif

const char *json_find_unusual(struct text text)
{
    const char *at = text.data, *const end = text_end(text);
#ifdef SIMD_WIDE
    if (simd_is_wide())
        at = usual_skip_wide(at, end);
#endif
    while (end - at > (ptrdiff_t)sizeof(simd_bytes) &&
           !simd_bits((simd_bytes)IS_UNUSUAL(simd_load(at), simd_load(at + 1))))
        at += sizeof(simd_bytes);
    for (; end - at > 1; at++)
        if (IS_UNUSUAL((uint8_t)at[0], (uint8_t)at[1]))
            return at;
    return end;
}

bool json_is_usual(struct text value)
{
    struct json_index *index = NULL;
    if (json_index_find(value, &index)) {
        if (!index->unusual)
            index->unusual = json_find_unusual(index->text);
        if (index->unusual >= text_end(value))
            return true;
    }
    return json_find_unusual(value) == text_end(value);
}
