#include "backend/file/lines.h"

#include "backend/file/load.h"
#include "backend/file/serialize.h"
#include "base/io.h"
#include "json/scanner.h"
#include "json/string.h"
#include "json/value.h"

#include <unistd.h>

enum {
    BLOCK_SIZE = 128 << 10,
    /* How much of the last line lines_end_at compares. */
    SAMPLE_SIZE = 4 << 10,
};

struct range {
    int fd;
    uint64_t at;
    uint64_t end;
};

static ssize_t range_next(void *context, void *data, size_t size)
{
    struct range *const range = context;
    if (range->at >= range->end)
        return 0;
    if (lseek(range->fd, (off_t)range->at, SEEK_SET) < 0)
        return -errno;
    const uint64_t left = range->end - range->at;
    const ssize_t got = io_read(range->fd, data, size < left ? size : (size_t)left);
    range->at += got > 0 ? (uint64_t)got : 0;
    return got;
}

int range_read(int fd, uint64_t begin, uint64_t end, struct buffer *out)
{
    for (struct range range = {fd, begin, end}; range.at < end;) {
        const size_t size = (size_t)(end - range.at);
        if (!buffer_reserve(out, size))
            return -ENOMEM;
        const ssize_t got = range_next(&range, out->data + out->size, size);
        if (got <= 0)
            return (int)got;
        out->size += (size_t)got;
    }
    return 0;
}

struct comparison {
    int fd;
    uint64_t offset; /* of the end of `block` */
    struct buffer block;
    size_t used;
    int result;
};

static void piece_compare(void *context, const struct piece *piece)
{
    struct comparison *const self = context;
    for (struct text rest = piece->text; rest.size > 0 && self->result > 0;) {
        if (self->used == self->block.size) {
            self->used = self->block.size = 0;
            const int result =
                range_read(self->fd, self->offset, self->offset + BLOCK_SIZE, &self->block);
            self->offset += self->block.size;
            self->result = result < 0 ? result : self->block.size > 0;
            continue;
        }
        const size_t left = self->block.size - self->used;
        const size_t size = rest.size < left ? rest.size : left;
        self->result = memcmp(self->block.data + self->used, rest.data, size) == 0;
        self->used += size;
        rest = (struct text){rest.data + size, rest.size - size};
    }
}

int lines_begin_file(const struct image *image, int fd)
{
    struct comparison comparison = {.fd = fd, .result = 1};
    image_walk(image, piece_compare, &comparison);
    buffer_release(&comparison.block);
    return comparison.result;
}

int lines_end_at(const struct image *image, int fd, uint64_t size)
{
    if (size <= LINES_SMALL_SIZE || image_count_entries(image) == 0)
        return lines_begin_file(image, fd);
    const uint64_t end = size - blob_text(image->collections->close).size;
    for (size_t c = 0; c < image->count; c++) {
        const struct collection *const collection = &image->collections[c];
        if (collection->count == 0)
            continue;
        const struct text last = entry_text(collection->items[collection->count - 1].entry);
        const size_t wanted = last.size < SAMPLE_SIZE ? last.size : SAMPLE_SIZE;
        CLEANUP(buffer_release) struct buffer found = {0};
        const int result = range_read(fd, end - wanted, end, &found);
        if (result < 0 || (found.size == wanted && text_ends_with(last, buffer_text(&found))))
            return result < 0 ? result : 1;
    }
    return 0;
}

static int error_not_lines(struct error *error)
{
    return error_set(error, ERROR_INVALID, "the added text is not JSON Lines; mend the file");
}

/* Takes the next value off `rest`. Returns 1, or 0 if there is no whole one, or ERROR_INVALID. */
static int value_next(struct text *rest, struct text *value)
{
    struct json_scanner scanner = {.watch = 1};
    json_scanner_restart(&scanner);
    struct text input = *rest;
    const char *begin = NULL;
    for (;;) {
        const enum json_event event = json_scanner_feed(&scanner, &input);
        if (event == JSON_EVENT_MORE || event == JSON_EVENT_ERROR)
            return event == JSON_EVENT_MORE ? 0 : ERROR_INVALID;
        if (event == JSON_EVENT_END)
            break;
        begin = input.data;
    }
    *value = text_between(begin, input.data);
    *rest = input;
    return 1;
}

static struct collection *collection_for(const struct image *image, struct text value)
{
    for (size_t c = 1; c < image->count; c++)
        if (json_string_is(json_get(value, image->format->line_type_key),
                           text_of(image->collections[c].identity.type->line_type)))
            return &image->collections[c];
    return image->collections;
}

static bool blob_replace(struct blob **blob, const struct buffer *text)
{
    blob_drop(blob);
    *blob = text->failed ? NULL : blob_new(buffer_text(text));
    return *blob != NULL;
}

/* Whether the loader would take `value` for the line after `before` others, and that `gap`. */
static bool line_fits(struct text value, size_t before, struct text gap)
{
    if (before > 0 && !text_find(gap, TEXT("\n")))
        return false;
    /* It tells JSON Lines from other shapes by the first two. */
    return before >= 2 || (json_type(value) == JSON_OBJECT && !text_find(value, TEXT("\n")));
}

/* `gap` is null if the space before the line is not to be kept. False without memory. */
static bool line_add(struct image *lines, struct text value, size_t before,
                     const struct buffer *gap)
{
    struct collection *const frame = lines->collections;
    CLEANUP(entry_drop) struct entry *entry = entry_new(value);
    CLEANUP(blob_drop) struct blob *kept = NULL;
    if (!entry)
        return false;
    if (gap && (before == 0 || !text_equal(buffer_text(gap), blob_text(frame->separator))) &&
        !blob_replace(before == 0 ? &frame->open : &kept, gap))
        return false;
    entry_set_gap(entry, kept);
    return collection_add_item(collection_for(lines, value),
                               (struct item){entry, (uint32_t)image_count_entries(lines) + 1});
}

int lines_parse(struct text text, const struct image *stored, bool continues, struct image **lines,
                size_t *size, struct error *error)
{
    CLEANUP(image_drop) struct image *image = image_copy_empty(stored);
    if (!image)
        return error_no_memory(error);
    struct collection *const frame = image->collections;
    size_t before = image_count_entries(stored);
    CLEANUP(buffer_release)
    struct buffer gap = buffer_of(blob_text(before > 0 ? frame->close : frame->blank));
    struct text rest = text, value;
    int found = 0;
    for (const char *end = rest.data; (found = value_next(&rest, &value)) > 0; end = rest.data) {
        buffer_add(&gap, text_between(end, value.data));
        if (gap.failed)
            return error_no_memory(error);
        if (value.size > ENTRY_SIZE_MAX ||
            (continues && !line_fits(value, before, buffer_text(&gap))))
            return error_not_lines(error);
        if (!line_add(image, value, before++, continues ? &gap : NULL))
            return error_no_memory(error);
        gap.size = 0;
    }
    const char *const end = rest.data;
    while (text_take_any(&rest, " \t\r\n")) {
    }
    /* A line that has its line break and is still not whole will never be. */
    if (found < 0 || text_find(rest, TEXT("\n")))
        return error_not_lines(error);
    buffer_add(&gap, text_between(end, rest.data));
    if (!blob_replace(before > 0 ? &frame->close : &frame->blank, &gap))
        return error_no_memory(error);
    *size = text.size - rest.size;
    *lines = TAKE(image);
    return 0;
}

int lines_load(int fd, uint64_t size, const struct load_options *options, struct image **image,
               struct error *error)
{
    return image_load_sized(&(struct byte_reader){range_next, &(struct range){fd, 0, size}}, size,
                            options, image, error);
}

/* Reads the text after the last line break. */
static int last_line_read(int fd, uint64_t size, struct buffer *line)
{
    for (uint64_t reach = SAMPLE_SIZE;; reach *= 4) {
        const uint64_t begin = size > reach ? size - reach : 0;
        line->size = 0;
        const int result = range_read(fd, begin, size, line);
        const char *const newline = line->size > 0 ? memrchr(line->data, '\n', line->size) : NULL;
        if (newline)
            buffer_replace(line, text_between(line->data, newline + 1), TEXT_NONE);
        if (result < 0 || newline || begin == 0 || reach > ENTRY_SIZE_MAX)
            return result;
    }
}

int lines_load_finished(int fd, uint64_t size, const struct load_options *options,
                        struct image **image, struct error *error)
{
    CLEANUP(buffer_release) struct buffer line = {0};
    CLEANUP(image_drop) struct image *finished = NULL;
    const int result = last_line_read(fd, size, &line);
    if (result < 0)
        return error_system(error, result, "read it", options->file_name);
    struct text rest = buffer_text(&line), value;
    const struct format *const known = options->forced ? options->forced : options->remembered;
    /* With no line before it, it may as well be a store of another shape that was cut off. */
    if (value_next(&rest, &value) < 0 ||
        (line.size == size && !(known && known->shapes == SHAPE_LINES)))
        return error_not_lines(error);
    if (lines_load(fd, size - line.size, options, &finished, error) < 0)
        return error->code;
    if (finished->shape != SHAPE_LINES || (line.size == size && finished->format != known))
        return error_not_lines(error);
    *image = TAKE(finished);
    return 0;
}
