/*
 * A growable array of bytes. Start from {0}; end with buffer_release.
 *
 * Running out of memory is sticky: it sets `failed` and later changes do nothing, so a caller
 * builds freely and checks once, before it uses the result.
 */
#pragma once

#include "base/memory.h"
#include "base/text.h"

struct buffer {
    char *data;
    size_t size;
    size_t capacity;
    bool failed;
};

void buffer_release(struct buffer *buffer);
/* Makes room for `more` bytes and a NUL after the present ones. */
bool buffer_reserve(struct buffer *buffer, size_t more);

/* `text` must not point into the buffer. */
static inline void buffer_add(struct buffer *buffer, struct text text)
{
    if (text.size == 0 || buffer->failed)
        return;
    if (buffer->capacity - buffer->size > text.size || buffer_reserve(buffer, text.size)) {
        memcpy(buffer->data + buffer->size, text.data, text.size);
        buffer->size += text.size;
    }
}

static inline void buffer_add_byte(struct buffer *buffer, char byte)
{
    buffer_add(buffer, (struct text){&byte, 1});
}

/* A new buffer with a copy of `text`. */
static inline struct buffer buffer_of(struct text text)
{
    struct buffer buffer = {0};
    buffer_add(&buffer, text);
    return buffer;
}

void buffer_add_string(struct buffer *buffer, const char *string);
void buffer_printf(struct buffer *buffer, const char *format, ...) PRINTF_LIKE(2, 3);
/* Puts `text`, which must not point into the buffer, in place of `part`, which must. */
void buffer_replace(struct buffer *buffer, struct text part, struct text text);
/* Cuts the buffer, or extends it with NUL bytes. */
void buffer_resize(struct buffer *buffer, size_t size);

/* Both are valid until the next change, and never null. */
struct text buffer_text(const struct buffer *buffer);
const char *buffer_string(struct buffer *buffer);
/* Hands over the bytes as a string for the caller to free. Null if the buffer failed. */
char *buffer_take(struct buffer *buffer);
