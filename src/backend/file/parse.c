#include "backend/file/parse.h"

#include "backend/file/serialize.h"
#include "json/diagnose.h"
#include "json/value.h"

#include <stdlib.h>

enum {
    READ_SIZE = 128 << 10,
    /* Enough to tell a code fence from a comment, and a zip file from UTF-16. */
    LOOKAHEAD = 32,
};

/*
 * Each byte of the file is in exactly one place: in `image` or `envelope`, or in the window from
 * `kept` on. So an error's line and column can be counted afterwards, with nothing read twice.
 */
struct splitter {
    const struct source *source;
    struct json_scanner scanner;
    struct image *image;
    size_t collection_capacity;
    struct buffer envelope;
    struct buffer window;
    size_t kept;
    size_t entry_start;
    size_t scanned;
    uint64_t total;
    bool in_collection;
    bool in_entry;
    bool at_end;
    char front[LOOKAHEAD];
};

static void splitter_release(struct splitter *splitter)
{
    image_drop(&splitter->image);
    buffer_release(&splitter->envelope);
    buffer_release(&splitter->window);
}

int image_too_large(struct error *error)
{
    return error_set(error, -EFBIG, "the store is past the limit of 4 GiB; split it into several");
}

static struct text window_part(const struct splitter *splitter, size_t from, size_t to)
{
    return (struct text){splitter->window.data + from, to - from};
}

static int window_fill(struct splitter *splitter, struct error *error)
{
    struct buffer *const window = &splitter->window;
    if (splitter->kept > 0) {
        buffer_replace(window, window_part(splitter, 0, splitter->kept), TEXT_NONE);
        splitter->scanned -= splitter->kept;
        splitter->entry_start -= splitter->in_entry ? splitter->kept : 0;
        splitter->kept = 0;
    }
    if (!buffer_reserve(window, READ_SIZE))
        return error_no_memory(error);
    const struct source *const source = splitter->source;
    const ssize_t got = source->read(source->context, window->data + window->size, READ_SIZE);
    if (got < 0)
        return error_system(error, (int)got, "read it", NULL);
    for (size_t i = 0; i < (size_t)got && splitter->total + i < LOOKAHEAD; i++)
        splitter->front[splitter->total + i] = window->data[window->size + i];
    window->size += (size_t)got;
    splitter->total += (uint64_t)got;
    splitter->at_end = got == 0;
    return splitter->total > IMAGE_SIZE_MAX ? image_too_large(error) : 0;
}

static struct collection *collection_current(const struct splitter *splitter)
{
    return &splitter->image->collections[splitter->image->count - 1];
}

static void envelope_take(struct splitter *splitter, size_t end)
{
    buffer_add(&splitter->envelope, window_part(splitter, splitter->kept, end));
    splitter->kept = end;
}

static bool collection_begin(struct splitter *splitter)
{
    struct image *const image = splitter->image;
    if (!ARRAY_RESERVE(image->collections, splitter->collection_capacity, image->count + 1))
        return false;
    envelope_take(splitter, splitter->scanned + 1);
    image->collections[image->count++] = (struct collection){.offset = splitter->envelope.size};
    splitter->in_collection = true;
    splitter->scanner.watch = image_margin(image) + 1;
    return true;
}

static bool collection_end(struct splitter *splitter, size_t end)
{
    struct collection *const collection = collection_current(splitter);
    struct blob **const rest = collection->count > 0 ? &collection->close : &collection->blank;
    *rest = blob_new(window_part(splitter, splitter->kept, end));
    splitter->kept = end;
    splitter->in_collection = false;
    splitter->scanner.watch = 2;
    return *rest != NULL;
}

/* Whether new entries may follow this example. Blank lines among JSON Lines are accidents. */
static bool gap_is_regular(struct text gap)
{
    return text_find(gap, TEXT(",")) || gap.size == 1 || text_equal(gap, TEXT("\r\n"));
}

static bool gap_keep(struct collection *collection, struct entry *entry, struct text gap)
{
    const bool sets_separator = !collection->separator && gap_is_regular(gap);
    if (collection->count > 0 && !sets_separator &&
        text_equal(gap, blob_text(collection->separator)))
        return true;
    CLEANUP(blob_drop) struct blob *kept = blob_new(gap);
    if (collection->count == 0)
        collection->open = blob_ref(kept);
    else if (sets_separator)
        collection->separator = blob_ref(kept);
    else
        entry_set_gap(entry, kept);
    return kept != NULL;
}

static bool entry_end(struct splitter *splitter)
{
    struct collection *const collection = collection_current(splitter);
    CLEANUP(entry_drop)
    struct entry *entry =
        entry_new(window_part(splitter, splitter->entry_start, splitter->scanned));
    if (!entry ||
        !gap_keep(collection, entry, window_part(splitter, splitter->kept, splitter->entry_start)))
        return false;
    splitter->kept = splitter->scanned;
    splitter->in_entry = false;
    return collection_add_item(collection, (struct item){entry, (uint32_t)collection->count + 1});
}

static bool event_handle(struct splitter *splitter, enum json_event event)
{
    const unsigned depth = splitter->scanner.depth;
    const bool is_entry = splitter->in_collection && depth == image_margin(splitter->image);
    if (event == JSON_EVENT_END) {
        if (is_entry)
            return entry_end(splitter);
        if (splitter->in_collection && !collection_end(splitter, splitter->scanned - 1))
            return false;
        envelope_take(splitter, splitter->scanned);
        return true;
    }
    if (is_entry) {
        splitter->in_entry = true;
        splitter->entry_start = splitter->scanned;
        return true;
    }
    const bool is_array = splitter->window.data[splitter->scanned] == '[';
    if (depth == 0)
        splitter->image->shape = is_array ? SHAPE_ARRAY : SHAPE_OBJECT;
    return !is_array || collection_begin(splitter);
}

static bool envelope_publish(struct splitter *splitter)
{
    struct image *const image = splitter->image;
    blob_drop(&image->envelope);
    image->envelope = splitter->envelope.failed ? NULL : blob_new(buffer_text(&splitter->envelope));
    return image->envelope != NULL;
}

static bool has_line_break(struct text text)
{
    return text_find(text, TEXT("\n")) || text_find(text, TEXT("\r"));
}

bool image_is_one_line(const struct image *image)
{
    if (has_line_break(image_envelope(image)))
        return false;
    for (size_t c = 0; c < image->count; c++) {
        const struct collection *const collection = &image->collections[c];
        if (has_line_break(blob_text(collection->open)) ||
            has_line_break(blob_text(collection->close)) ||
            has_line_break(blob_text(collection->separator)) ||
            (collection->count > 0 && has_line_break(entry_text(collection->items[0].entry))))
            return false;
    }
    return true;
}

static struct image *lines_new(void)
{
    struct collection frame = {.offset = 0};
    const struct image lines = {.shape = SHAPE_LINES, .collections = &frame, .count = 1};
    return image_copy_empty(&lines);
}

int image_make_lines(struct image **image, struct error *error)
{
    CLEANUP(buffer_release) struct buffer whole = {0};
    if (image_size(*image) > ENTRY_SIZE_MAX)
        return entry_too_large(error);
    image_render(*image, &whole);
    CLEANUP(image_drop) struct image *lines = lines_new();
    if (!lines || whole.failed)
        return error_no_memory(error);
    const struct text text = buffer_text(&whole), value = json_root(text);
    struct collection *const frame = lines->collections;
    CLEANUP(entry_drop) struct entry *entry = value.data ? entry_new(value) : NULL;
    if (value.data) {
        frame->open = blob_new(text_between(text.data, value.data));
        frame->close = blob_new(text_between(text_end(value), text_end(text)));
    } else {
        frame->blank = blob_new(text);
    }
    if (!frame->blank && !(entry && frame->open && frame->close &&
                           collection_add_item(frame, (struct item){entry, 1})))
        return error_no_memory(error);
    image_drop(image);
    *image = TAKE(lines);
    return 0;
}

/* After a whole value and more text: 1 if that is the next of JSON Lines, else 0, or an error. */
static int lines_continue(struct splitter *splitter, struct error *error)
{
    if (splitter->scanner.state != JSON_STATE_DONE ||
        !has_line_break(window_part(splitter, splitter->kept, splitter->scanned)))
        return 0;
    if (splitter->image->shape != SHAPE_LINES) {
        if (!envelope_publish(splitter))
            return error_no_memory(error);
        if (json_type(image_envelope(splitter->image)) != JSON_OBJECT ||
            splitter->window.data[splitter->scanned] != '{' || !image_is_one_line(splitter->image))
            return 0;
        const int result = image_make_lines(&splitter->image, error);
        if (result < 0)
            return result;
        blob_drop(&splitter->image->collections->close);
        splitter->envelope.size = 0;
        splitter->in_collection = true;
        splitter->scanner.watch = 1;
    }
    json_scanner_restart(&splitter->scanner);
    return 1;
}

static void position_pass(void *context, const struct piece *piece)
{
    json_position_advance(context, piece->text);
}

static int error_locate(struct splitter *splitter, size_t at, struct error *error)
{
    struct json_position position = JSON_POSITION_START;
    if (envelope_publish(splitter)) {
        image_walk(splitter->image, position_pass, &position);
        json_position_advance(&position, window_part(splitter, splitter->kept, at));
        error->line = position.line;
        error->column = position.column;
    }
    return error->code;
}

static int syntax_error(struct splitter *splitter, struct error *error)
{
    while (!splitter->at_end && splitter->window.size - splitter->scanned < LOOKAHEAD) {
        const int result = window_fill(splitter, error);
        if (result < 0)
            return result;
    }
    const size_t front = splitter->total < LOOKAHEAD ? (size_t)splitter->total : LOOKAHEAD;
    if (json_diagnose_file((struct text){splitter->front, front}, error) < 0)
        return error->code;
    json_diagnose(&splitter->scanner,
                  window_part(splitter, splitter->scanned, splitter->window.size), error);
    return error_locate(splitter, splitter->scanned, error);
}

static int limit_check(struct splitter *splitter, struct error *error)
{
    if (splitter->in_entry && splitter->scanned - splitter->entry_start > ENTRY_SIZE_MAX) {
        entry_too_large(error);
        return error_locate(splitter, splitter->entry_start, error);
    }
    if (!splitter->in_entry &&
        splitter->envelope.size + splitter->scanned - splitter->kept > ENTRY_SIZE_MAX)
        return error_set(error, -EFBIG,
                         "the text outside the collections is past the limit of 256 MiB; move it "
                         "into arrays of entries");
    return 0;
}

static int window_scan(struct splitter *splitter, struct error *error)
{
    for (;;) {
        struct text rest = window_part(splitter, splitter->scanned, splitter->window.size);
        const enum json_event event = json_scanner_feed(&splitter->scanner, &rest);
        splitter->scanned = splitter->window.size - rest.size;
        int result = limit_check(splitter, error);
        if (result < 0 || event == JSON_EVENT_MORE)
            return result;
        if (event == JSON_EVENT_ERROR) {
            result = lines_continue(splitter, error);
            if (result <= 0)
                return result < 0 ? result : syntax_error(splitter, error);
        } else if (!event_handle(splitter, event)) {
            return error_no_memory(error);
        }
    }
}

static int splitter_finish(struct splitter *splitter, struct error *error)
{
    const struct json_scanner *const scanner = &splitter->scanner;
    const bool is_blank = scanner->depth == 0 && (scanner->state == JSON_STATE_START ||
                                                  scanner->state == JSON_STATE_VALUE);
    if (!is_blank && !json_scanner_is_complete(scanner))
        return syntax_error(splitter, error);
    /* A number on the last line ends with the file. */
    if ((splitter->in_entry && !entry_end(splitter)) ||
        (splitter->in_collection && !collection_end(splitter, splitter->scanned)))
        return error_no_memory(error);
    envelope_take(splitter, splitter->scanned);
    if (!envelope_publish(splitter))
        return error_no_memory(error);
    if (is_blank)
        return image_make_lines(&splitter->image, error);
    const enum json_type type = json_type(image_envelope(splitter->image));
    if (splitter->image->shape == SHAPE_OBJECT && type != JSON_OBJECT)
        return error_set(error, ERROR_INVALID,
                         "the file holds only %s; a store is an object, an array or JSON Lines",
                         json_type_name(type));
    return 0;
}

int image_split(const struct source *source, struct image **image, struct error *error)
{
    CLEANUP(splitter_release) struct splitter splitter = {.source = source, .scanner.watch = 2};
    splitter.image = image_copy_empty(&(struct image){.shape = SHAPE_OBJECT});
    int result = splitter.image ? 0 : error_no_memory(error);
    while (result == 0 && !splitter.at_end) {
        result = window_fill(&splitter, error);
        if (result == 0)
            result = window_scan(&splitter, error);
    }
    if (result == 0)
        result = splitter_finish(&splitter, error);
    if (result == 0)
        *image = TAKE(splitter.image);
    return result;
}
