/* Growing and editing a buffer. Its allocation always has room for a final NUL. */
#include "base/buffer.h"

#include <assert.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

void buffer_release(struct buffer *buffer)
{
    free(buffer->data);
    *buffer = (struct buffer){0};
}

bool buffer_reserve(struct buffer *buffer, size_t more)
{
    if (more >= SIZE_MAX / 2 - buffer->size ||
        !ARRAY_RESERVE(buffer->data, buffer->capacity, buffer->size + more + 1))
        buffer->failed = true;
    return !buffer->failed;
}

void buffer_add_string(struct buffer *buffer, const char *string)
{
    buffer_add(buffer, text_of(string));
}

void buffer_printf(struct buffer *buffer, const char *format, ...)
{
    char *string = NULL;
    va_list arguments;
    va_start(arguments, format);
    const int size = vasprintf(&string, format, arguments);
    va_end(arguments);
    if (size < 0) {
        buffer->failed = true;
        return;
    }
    buffer_add(buffer, (struct text){string, (size_t)size});
    free(string);
}

void buffer_replace(struct buffer *buffer, struct text part, struct text text)
{
    const size_t offset = buffer->data ? (size_t)(part.data - buffer->data) : 0;
    assert(offset <= buffer->size && part.size <= buffer->size - offset);
    if (!buffer_reserve(buffer, text.size))
        return;
    char *const at = buffer->data + offset;
    memmove(at + text.size, at + part.size, buffer->size - offset - part.size);
    if (text.size > 0)
        memcpy(at, text.data, text.size);
    buffer->size = buffer->size - part.size + text.size;
}

void buffer_resize(struct buffer *buffer, size_t size)
{
    if (size > buffer->size) {
        if (!buffer_reserve(buffer, size - buffer->size))
            return;
        memset(buffer->data + buffer->size, 0, size - buffer->size);
    }
    buffer->size = size;
}

struct text buffer_text(const struct buffer *buffer)
{
    return (struct text){buffer->data ? buffer->data : "", buffer->size};
}

const char *buffer_string(struct buffer *buffer)
{
    if (!buffer->data)
        return "";
    buffer->data[buffer->size] = '\0';
    return buffer->data;
}

char *buffer_take(struct buffer *buffer)
{
    char *string = NULL;
    if (buffer_reserve(buffer, 0)) {
        buffer->data[buffer->size] = '\0';
        string = TAKE(buffer->data);
    }
    buffer_release(buffer);
    return string;
}
