#include "json/unusual.h"

#include "base/simd_wide.h"

/* For two neighbouring bytes, or for two vectors of them. */
#define IS_UNUSUAL(first, second)                                                                  \
    ((((first) == '\\') & (((second) == 'u') | ((second) == '/'))) |                               \
     (((first) == 0xed) & ((second) >= 0xa0)))

#ifdef SIMD_WIDE
SIMD_WIDE static const char *usual_skip_wide(const char *at, const char *end)
{
    while (end - at > (ptrdiff_t)sizeof(wide_bytes) &&
           !wide_bits((wide_bytes)IS_UNUSUAL(wide_load(at), wide_load(at + 1))))
        at += sizeof(wide_bytes);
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
