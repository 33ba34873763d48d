#include "backend/directory/line_reader.h"

#include "base/io.h"
#include "model/entry.h"

/* Small enough to stay in a core's cache between the read and the passes over it. */
#define CHUNK_SIZE ((size_t)128 << 10)

void line_reader_release(struct line_reader *reader)
{
    buffer_release(&reader->buffer);
}

static struct text unused(const struct line_reader *reader)
{
    const struct text all = buffer_text(&reader->buffer);
    return text_between(all.data + reader->used, text_end(all));
}

/* Returns the bytes that it added, which are none at the end and on failure. */
static struct text chunk_read(struct line_reader *reader)
{
    struct buffer *const buffer = &reader->buffer;
    const struct text kept = unused(reader);
    if (reader->used > 0)
        memmove(buffer->data, kept.data, kept.size);
    buffer->size = kept.size;
    reader->used = 0;
    const uint64_t left = reader->end - reader->offset;
    const size_t wanted = left < CHUNK_SIZE ? (size_t)left : CHUNK_SIZE;
    if (wanted == 0 || kept.size >= ENTRY_SIZE_MAX || reader->result < 0)
        return TEXT("");
    const ssize_t got =
        buffer_reserve(buffer, wanted)
            ? io_read_at(reader->fd, buffer->data + buffer->size, wanted, reader->offset)
            : -ENOMEM;
    if (got <= 0) {
        reader->result = (int)got;
        reader->end = reader->offset;
        return TEXT("");
    }
    reader->offset += (uint64_t)got;
    buffer->size += (size_t)got;
    return (struct text){buffer->data + kept.size, (size_t)got};
}

static bool lines_take(struct line_reader *reader, bool takes_all, struct text *lines)
{
    const char *newline = NULL;
    struct text fresh = unused(reader);
    do {
        if (reader->syntax == SYNTAX_LINES)
            newline = takes_all ? memrchr(fresh.data, '\n', fresh.size)
                                : memchr(fresh.data, '\n', fresh.size);
    } while (!newline && (fresh = chunk_read(reader)).size > 0);
    *lines = newline ? text_between(unused(reader).data, newline + 1) : unused(reader);
    reader->used += lines->size;
    return lines->size > 0 && reader->result == 0;
}

bool line_reader_next(struct line_reader *reader, struct text *line)
{
    return lines_take(reader, false, line);
}

bool line_reader_next_run(struct line_reader *reader, struct text *lines)
{
    return lines_take(reader, true, lines);
}

struct text line_take(struct text *text, enum file_syntax syntax)
{
    const char *const newline =
        syntax == SYNTAX_LINES ? memchr(text->data, '\n', text->size) : NULL;
    const struct text line = newline ? text_between(text->data, newline + 1) : *text;
    *text = text_between(text_end(line), text_end(*text));
    return line;
}

struct text line_bytes(struct text line, enum file_syntax syntax)
{
    line.size -= syntax == SYNTAX_LINES && line.size > 0 && line.data[line.size - 1] == '\n';
    return line;
}
