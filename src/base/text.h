/* A borrowed run of bytes. It may hold NUL and need not end in one. Null data means "absent". */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

struct text {
    const char *data;
    size_t size;
};

#define TEXT(literal) ((struct text){"" literal, sizeof(literal) - 1})
#define TEXT_NONE ((struct text){NULL, 0})

/* Receives a text, which lasts only for the call. */
struct text_sink {
    void (*add)(void *context, struct text text);
    void *context;
};

static inline struct text text_between(const char *begin, const char *end)
{
    return (struct text){begin, (size_t)(end - begin)};
}

static inline const char *text_end(struct text text)
{
    return text.data ? text.data + text.size : NULL;
}

/* Takes the first byte off `text` if it is one of those in `set`. */
static inline bool text_take_any(struct text *text, const char *set)
{
    if (text->size == 0 || !text->data[0] || !strchr(set, text->data[0]))
        return false;
    *text = (struct text){text->data + 1, text->size - 1};
    return true;
}

/* A null string gives TEXT_NONE. */
struct text text_of(const char *string);
bool text_equal(struct text a, struct text b);
bool text_starts_with(struct text text, struct text prefix);
bool text_ends_with(struct text text, struct text suffix);
/* Null if `needle` does not occur. */
const char *text_find(struct text text, struct text needle);
/* A NUL-terminated copy for the caller to free, or null without memory. */
char *text_copy(struct text text);
/* XXH3. State files hold these values, so the function cannot change. */
uint64_t text_hash(struct text text);
