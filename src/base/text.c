/* Comparing, searching, copying and hashing texts. */
#include "base/text.h"

#include <stdlib.h>
#include <xxhash.h>

struct text text_of(const char *string)
{
    return (struct text){string, string ? strlen(string) : 0};
}

bool text_equal(struct text a, struct text b)
{
    return a.size == b.size && text_starts_with(a, b);
}

bool text_starts_with(struct text text, struct text prefix)
{
    return text.size >= prefix.size &&
           (prefix.size == 0 || memcmp(text.data, prefix.data, prefix.size) == 0);
}

bool text_ends_with(struct text text, struct text suffix)
{
    return text.size >= suffix.size &&
           (suffix.size == 0 ||
            memcmp(text.data + text.size - suffix.size, suffix.data, suffix.size) == 0);
}

const char *text_find(struct text text, struct text needle)
{
    if (!text.data || needle.size == 0)
        return text.data;
    return memmem(text.data, text.size, needle.data, needle.size);
}

char *text_copy(struct text text)
{
    char *const copy = malloc(text.size + 1);
    if (!copy)
        return NULL;
    if (text.size > 0)
        memcpy(copy, text.data, text.size);
    copy[text.size] = '\0';
    return copy;
}

uint64_t text_hash(struct text text)
{
    return XXH3_64bits(text.data, text.size);
}
