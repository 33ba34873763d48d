#include "backend/file/parse.h"

#include "backend/cache/intake.h"
#include "backend/file/serialize.h"
#include "backend/file/sieve/sieve.h"
#include "json/diagnose.h"
#include "json/value.h"

enum {
    READ_SIZE = 128 << 10,
    FIRST_READ_SIZE = 4 << 10, /* so that a short text needs no large buffer */
    /* Enough to tell a code fence from a comment, and a zip file from UTF-16. */
    LOOKAHEAD = 32,
};

/*
 * Each byte of the file is in exactly one place: in `image` or `envelope`, or in the window from
 * `kept` on. So an error's line and column can be counted afterwards, with nothing read twice.
 */
struct parser {
    const struct byte_reader *reader;
    struct intake *intake;
    struct sieve *sieve;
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

static void parser_release(struct parser *parser)
{
    image_drop(&parser->image);
    buffer_release(&parser->envelope);
    buffer_release(&parser->window);
}

static struct text window_part(const struct parser *parser, size_t from, size_t to)
{
    return (struct text){parser->window.data + from, to - from};
}

static int window_fill(struct parser *parser, struct error *error)
{
    struct buffer *const window = &parser->window;
    if (parser->kept > 0) {
        buffer_replace(window, window_part(parser, 0, parser->kept), TEXT_NONE);
        parser->scanned -= parser->kept;
        parser->entry_start -= parser->in_entry ? parser->kept : 0;
        parser->kept = 0;
    }
    const size_t wanted = parser->total < FIRST_READ_SIZE ? FIRST_READ_SIZE : READ_SIZE;
    if (!buffer_reserve(window, wanted))
        return error_no_memory(error);
    const struct byte_reader *const reader = parser->reader;
    const ssize_t got = reader->read(reader->context, window->data + window->size, wanted);
    if (got < 0)
        return error_system(error, (int)got, "read it", NULL);
    for (size_t i = 0; i < (size_t)got && parser->total + i < LOOKAHEAD; i++)
        parser->front[parser->total + i] = window->data[window->size + i];
    window->size += (size_t)got;
    parser->total += (uint64_t)got;
    parser->at_end = got == 0;
    return parser->total > IMAGE_SIZE_MAX ? image_too_large(error) : 0;
}

static struct collection *collection_current(const struct parser *parser)
{
    return &parser->image->collections[parser->image->count - 1];
}

static void envelope_take(struct parser *parser, size_t end)
{
    buffer_add(&parser->envelope, window_part(parser, parser->kept, end));
    parser->kept = end;
}

static bool collection_begin(struct parser *parser)
{
    struct image *const image = parser->image;
    if (!ARRAY_RESERVE(image->collections, parser->collection_capacity, image->count + 1))
        return false;
    envelope_take(parser, parser->scanned + 1);
    image->collections[image->count++] = (struct collection){.offset = parser->envelope.size};
    parser->in_collection = true;
    parser->scanner.watch = image_margin(image) + 1;
    return true;
}

static bool collection_end(struct parser *parser, size_t end)
{
    struct collection *const collection = collection_current(parser);
    struct blob **const rest = collection->count > 0 ? &collection->close : &collection->blank;
    *rest = blob_new(window_part(parser, parser->kept, end));
    parser->kept = end;
    parser->in_collection = false;
    parser->scanner.watch = 2;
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

bool collection_add_parsed(struct collection *collection, struct entry *entry, struct text gap)
{
    return gap_keep(collection, entry, gap) &&
           collection_add_item(collection, (struct item){entry, (uint32_t)collection->count + 1});
}

static bool entry_end(struct parser *parser)
{
    struct collection *const collection = collection_current(parser);
    CLEANUP(entry_drop)
    struct entry *entry =
        intake_entry(parser->intake, window_part(parser, parser->entry_start, parser->scanned));
    if (!entry || !collection_add_parsed(collection, entry,
                                         window_part(parser, parser->kept, parser->entry_start)))
        return false;
    parser->kept = parser->scanned;
    parser->in_entry = false;
    return true;
}

/* As an entry begins, moves on to a later one if the sieve says so. The gap before it stays. */
static void entries_skip(struct parser *parser)
{
    const size_t ahead = parser->window.size - parser->scanned;
    const uint64_t size = sieve_skip(parser->sieve, parser->image, buffer_text(&parser->envelope),
                                     parser->total - ahead);
    const size_t dropped = size < ahead ? (size_t)size : ahead;
    char *const gap = parser->window.data + parser->kept;
    memmove(gap + dropped, gap, parser->scanned - parser->kept);
    parser->kept += dropped;
    parser->scanned += dropped;
    parser->total += size - dropped;
}

static bool event_handle(struct parser *parser, enum json_event event)
{
    const unsigned depth = parser->scanner.depth;
    const bool is_entry = parser->in_collection && depth == image_margin(parser->image);
    if (event == JSON_EVENT_END) {
        if (is_entry)
            return entry_end(parser);
        if (parser->in_collection && !collection_end(parser, parser->scanned - 1))
            return false;
        envelope_take(parser, parser->scanned);
        return true;
    }
    if (is_entry) {
        if (parser->sieve)
            entries_skip(parser);
        parser->in_entry = true;
        parser->entry_start = parser->scanned;
        return true;
    }
    const bool is_array = parser->window.data[parser->scanned] == '[';
    if (depth == 0)
        parser->image->shape = is_array ? SHAPE_ARRAY : SHAPE_OBJECT;
    return !is_array || collection_begin(parser);
}

static bool envelope_publish(struct parser *parser)
{
    struct image *const image = parser->image;
    blob_drop(&image->envelope);
    image->envelope = parser->envelope.failed ? NULL : blob_new(buffer_text(&parser->envelope));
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
static int lines_continue(struct parser *parser, struct error *error)
{
    if (parser->scanner.state != JSON_STATE_DONE ||
        !has_line_break(window_part(parser, parser->kept, parser->scanned)))
        return 0;
    if (parser->image->shape != SHAPE_LINES) {
        if (!envelope_publish(parser))
            return error_no_memory(error);
        if (json_type(image_envelope(parser->image)) != JSON_OBJECT ||
            parser->window.data[parser->scanned] != '{' || !image_is_one_line(parser->image))
            return 0;
        const int result = image_make_lines(&parser->image, error);
        if (result < 0)
            return result;
        intake_restart(parser->intake);
        blob_drop(&parser->image->collections->close);
        parser->envelope.size = 0;
        parser->in_collection = true;
        parser->scanner.watch = 1;
    }
    json_scanner_restart(&parser->scanner);
    return 1;
}

static void position_pass(void *context, const struct piece *piece)
{
    json_position_advance(context, piece->text);
}

static int error_locate(struct parser *parser, size_t at, struct error *error)
{
    struct json_position position = JSON_POSITION_START;
    if (envelope_publish(parser)) {
        image_walk(parser->image, position_pass, &position);
        json_position_advance(&position, window_part(parser, parser->kept, at));
        error->line = position.line;
        error->column = position.column;
    }
    return error->code;
}

static int syntax_error(struct parser *parser, struct error *error)
{
    while (!parser->at_end && parser->window.size - parser->scanned < LOOKAHEAD) {
        const int result = window_fill(parser, error);
        if (result < 0)
            return result;
    }
    const size_t front = parser->total < LOOKAHEAD ? (size_t)parser->total : LOOKAHEAD;
    if (json_diagnose_file((struct text){parser->front, front}, error) < 0)
        return error->code;
    json_diagnose(&parser->scanner, window_part(parser, parser->scanned, parser->window.size),
                  error);
    return error_locate(parser, parser->scanned, error);
}

static int limit_check(struct parser *parser, struct error *error)
{
    if (parser->in_entry && parser->scanned - parser->entry_start > ENTRY_SIZE_MAX) {
        entry_too_large(error);
        return error_locate(parser, parser->entry_start, error);
    }
    if (!parser->in_entry &&
        parser->envelope.size + parser->scanned - parser->kept > ENTRY_SIZE_MAX)
        return error_set(error, -EFBIG,
                         "the text outside the collections is past the limit of 256 MiB; move it "
                         "into arrays of entries");
    return 0;
}

static int window_scan(struct parser *parser, struct error *error)
{
    for (;;) {
        struct text rest = window_part(parser, parser->scanned, parser->window.size);
        const enum json_event event = json_scanner_feed(&parser->scanner, &rest);
        parser->scanned = parser->window.size - rest.size;
        int result = limit_check(parser, error);
        if (result < 0 || event == JSON_EVENT_MORE)
            return result;
        if (event == JSON_EVENT_ERROR) {
            result = lines_continue(parser, error);
            if (result <= 0)
                return result < 0 ? result : syntax_error(parser, error);
        } else if (!event_handle(parser, event)) {
            return error_no_memory(error);
        }
    }
}

static int parser_finish(struct parser *parser, struct error *error)
{
    const struct json_scanner *const scanner = &parser->scanner;
    const bool is_blank = scanner->depth == 0 && (scanner->state == JSON_STATE_START ||
                                                  scanner->state == JSON_STATE_VALUE);
    if (!is_blank && !json_scanner_is_complete(scanner))
        return syntax_error(parser, error);
    /* A number on the last line ends with the file. */
    if ((parser->in_entry && !entry_end(parser)) ||
        (parser->in_collection && !collection_end(parser, parser->scanned)))
        return error_no_memory(error);
    envelope_take(parser, parser->scanned);
    if (!envelope_publish(parser))
        return error_no_memory(error);
    if (is_blank)
        return image_make_lines(&parser->image, error);
    const enum json_type type = json_type(image_envelope(parser->image));
    if (parser->image->shape == SHAPE_OBJECT && type != JSON_OBJECT)
        return error_set(error, ERROR_INVALID,
                         "the file holds only %s; a store is an object, an array or JSON Lines",
                         json_type_name(type));
    return 0;
}

int image_parse(const struct byte_reader *reader, struct intake *intake, struct sieve *sieve,
                struct image **image, struct error *error)
{
    CLEANUP(parser_release)
    struct parser parser = {.reader = reader, .intake = intake, .sieve = sieve, .scanner.watch = 2};
    parser.image = image_copy_empty(&(struct image){.shape = SHAPE_OBJECT});
    int result = parser.image ? 0 : error_no_memory(error);
    while (result == 0 && !parser.at_end) {
        result = window_fill(&parser, error);
        if (result == 0)
            result = window_scan(&parser, error);
        if (result == 0)
            intake_follow(intake, parser.image);
    }
    if (result == 0)
        intake_finish(intake, parser.image);
    if (result == 0)
        result = parser_finish(&parser, error);
    if (result == 0)
        *image = TAKE(parser.image);
    return result;
}
