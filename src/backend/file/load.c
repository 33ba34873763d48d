#include "backend/file/load.h"

#include "backend/cache/intake.h"
#include "backend/cache/limits.h"
#include "backend/file/detect/collections.h"
#include "backend/file/detect/format.h"
#include "backend/file/detect/layout.h"
#include "backend/file/nested/carve.h"
#include "backend/file/nested/guess.h"
#include "backend/file/serialize.h"
#include "backend/file/sieve/sieve.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/heap.h"
#include "base/io.h"
#include "json/value.h"

#include <fcntl.h>

void image_add_members(const struct image *image, struct buffer *out)
{
    const size_t start = out->size;
    for (size_t c = 0; c < image->count; c++) {
        const struct collection *const collection = &image->collections[c];
        if (!collection->member || collection->identity.type->member || collection->count == 0)
            continue;
        buffer_add_byte(out, out->size == start ? '[' : ',');
        buffer_add(out, blob_text(collection->member));
    }
    if (out->size > start)
        buffer_add_byte(out, ']');
}

static void identities_detect(struct image *image, const struct load_options *options)
{
    const char *const chosen_key = options->id_key;
    for (size_t c = 0; c < image->count; c++) {
        const struct collection *const collection = &image->collections[c];
        struct identity *const identity = &image->collections[c].identity;
        if (identity->is_keyed)
            continue;
        identity->chosen_key = chosen_key;
        identity->is_numbered = options->is_numbered && identity->type->has_loose_ids;
        identity->usual_key = identity->type->has_loose_ids ? NULL : identity->type->fields.id;
        if (identity->type->has_loose_ids && collection->count == 0)
            identity->usual_key = chosen_key;
        for (size_t i = 0;
             i < collection->count && identity->type->has_loose_ids && !identity->usual_key; i++)
            identity_id(identity, entry_text(collection->items[i].entry), &identity->usual_key);
    }
}

static ssize_t text_read(void *context, void *data, size_t size)
{
    struct text *const rest = context;
    if (rest->size == 0)
        return 0;
    size = size < rest->size ? size : rest->size;
    memcpy(data, rest->data, size);
    *rest = (struct text){rest->data + size, rest->size - size};
    return (ssize_t)size;
}

/* An empty file of a format that needs an envelope: reads as it is, and gets one when written. */
static int envelope_supply(struct image **image, struct error *error)
{
    CLEANUP(image_drop) struct image *blank = TAKE(*image);
    CLEANUP(buffer_release) struct buffer text = {0};
    format_add_empty_store(blank->format, &text, clock_now());
    if (text.failed)
        return error_no_memory(error);
    struct text rest = buffer_text(&text);
    return image_parse(&(struct byte_reader){text_read, &rest}, NULL, NULL, image, error);
}

/* Turns an object into an array with that object as its only entry, still without brackets. */
static int bare_array_make(struct image **image, struct error *error)
{
    if (image_make_lines(image, error) < 0)
        return error->code;
    struct collection *const array = (*image)->collections;
    CLEANUP(buffer_release) struct buffer envelope = buffer_of(blob_text(array->open));
    array->offset = envelope.size + 1;
    array->is_bare = true;
    buffer_add_string(&envelope, "[]");
    buffer_add(&envelope, blob_text(array->close));
    blob_drop(&array->open);
    blob_drop(&array->close);
    blob_drop(&(*image)->envelope);
    (*image)->envelope = envelope.failed ? NULL : blob_new(buffer_text(&envelope));
    (*image)->shape = SHAPE_ARRAY;
    return (*image)->envelope ? 0 : error_no_memory(error);
}

/* Whether a guess has found enough to go by. One line may as well be a line of JSON Lines. */
static bool carving_convinces(const struct image *carved, struct text document, bool is_one_line)
{
    if (is_one_line &&
        identity_id(&(struct identity){.type = carved->format->types}, document, NULL).data)
        return false;
    return image_count_entries(carved) > 0 || (carved->count > 0 && holds_only_objects(document));
}

/* Replaces a parsed image by a carved one and returns 1, or 0 if a guess found too little. */
static int image_recut(struct image **image, const struct load_options *options,
                       struct error *error)
{
    const bool is_lines = (*image)->shape == SHAPE_LINES;
    const bool is_guess = !options->collection && !options->places;
    if (is_lines && (image_count_entries(*image) > 0 || !options->places))
        return error_set(error, ERROR_INVALID,
                         "the file is %s, where one JSON value with the collections in it was "
                         "expected; check that it is the store",
                         image_count_entries(*image) > 0 ? "JSON Lines" : "empty");
    CLEANUP(buffer_release) struct buffer whole = buffer_of(is_lines ? TEXT("{}") : TEXT(""));
    image_render(*image, &whole);
    CLEANUP(image_drop) struct image *carved = NULL;
    if (whole.failed)
        return error_no_memory(error);
    if (image_carve(buffer_text(&whole), options, &carved, error) < 0)
        return error->code;
    const struct text document = json_root(buffer_text(&whole));
    if (is_guess && !carving_convinces(carved, document, image_is_one_line(*image)))
        return 0;
    identities_detect(carved, options);
    if (!layouts_detect(carved, document))
        return error_no_memory(error);
    image_drop(image);
    *image = TAKE(carved);
    return 1;
}

/* Whether the usual rules, which chose `image->format` or else none, leave an object without
 * entries. */
static bool shows_no_entries(const struct image *image, const struct load_options *options)
{
    const struct format *const format = image->format;
    if (image->shape != SHAPE_OBJECT || (format && !format->is_generic) ||
        (!format && options->forced))
        return false;
    if (format && format_allows_lines(format))
        return !options->forced && store_suffix_of(options->file_name) != SUFFIX_LINES;
    for (size_t c = 0; c < image->count; c++)
        if (image->collections[c].count > 0 && holds_entries(&image->collections[c]))
            return false;
    return true;
}

static int image_interpret(struct image **image, const struct load_options *options,
                           struct error *error)
{
    if (options->collection || options->places)
        return image_recut(image, options, error);
    int result = format_pick(*image, options, error);
    if (options->may_carve && (result == 0 || result == ERROR_INVALID) &&
        shows_no_entries(*image, options)) {
        const int carved = image_recut(image, options, error);
        if (carved != 0)
            return carved;
    }
    if (result < 0)
        return result;
    const struct format *const format = (*image)->format;
    const bool defies_detection = (*image)->defies_detection;
    if (!(format->shapes & (*image)->shape)) {
        if ((*image)->shape == SHAPE_LINES)
            result = envelope_supply(image, error);
        else if (format_allows_lines(format))
            result = image_make_lines(image, error);
        else
            result = bare_array_make(image, error);
        if (result < 0)
            return result;
        (*image)->format = format;
        (*image)->defies_detection = defies_detection;
    }
    result = collections_assign(*image, options, error);
    if (result < 0)
        return result;
    identities_detect(*image, options);
    return layouts_detect(*image, TEXT_NONE) ? 0 : error_no_memory(error);
}

int image_read(const struct byte_reader *reader, struct intake *intake, struct sieve *sieve,
               const struct load_options *options, struct image **image, struct error *error)
{
    CLEANUP(image_drop) struct image *loaded = NULL;
    if (image_parse(reader, intake, sieve, &loaded, error) < 0 ||
        image_interpret(&loaded, options, error) < 0)
        return error_in_file(error, options->file_name);
    *image = TAKE(loaded);
    return 0;
}

int image_load(const struct byte_reader *reader, const struct load_options *options,
               struct image **image, struct error *error)
{
    return image_read(reader, NULL, NULL, options, image, error);
}

static bool is_for_cache(uint64_t size, const struct load_options *options)
{
    return options->may_cache && size >= cache_limits().store_min;
}

int image_load_sized(const struct byte_reader *reader, uint64_t size,
                     const struct load_options *options, struct image **image, struct error *error)
{
    if (!is_for_cache(size, options))
        return image_load(reader, options, image, error);
    CLEANUP(intake_release)
    struct intake intake = intake_of(options->file_name, size, options->earlier);
    return image_read(reader, &intake, NULL, options, image, error);
}

int image_load_text(struct text text, const struct load_options *options, struct image **image,
                    struct error *error)
{
    return image_load(&(struct byte_reader){text_read, &text}, options, image, error);
}

struct file_reader {
    int fd;
    struct heap_growth *growth;
};

static ssize_t fd_read(void *context, void *data, size_t size)
{
    const struct file_reader *const reader = context;
    const ssize_t got = io_read(reader->fd, data, size);
    heap_growth_follow(reader->growth, got > 0 ? (size_t)got : 0);
    return got;
}

int image_load_fd(int fd, const struct load_options *options, struct image **image,
                  struct error *error)
{
    struct stat status;
    const uint64_t size = io_fstat(fd, &status) == 0 ? (uint64_t)status.st_size : 0;
    if (size > IMAGE_SIZE_MAX) {
        image_too_large(error);
        return error_in_file(error, options->file_name);
    }
    if (options->omissions && !options->omissions->was_tried) {
        options->omissions->was_tried = true;
        const int sifted = image_load_sifted(fd, size, options, image, error);
        if (sifted != 0)
            return sifted < 0 ? sifted : 0;
    }
    if (options->omissions)
        omissions_release(options->omissions);
    CLEANUP(heap_growth_end)
    struct heap_growth growth = heap_growth_begin(is_for_cache(size, options) ? 0 : size);
    return image_load_sized(&(struct byte_reader){fd_read, &(struct file_reader){fd, &growth}},
                            size, options, image, error);
}

int image_load_path(const struct load_options *options, struct image **image, struct error *error)
{
    CLEANUP(fd_close) int fd = io_open(options->file_name, O_RDONLY, 0);
    if (fd < 0)
        return error_system(error, fd, "open it", options->file_name);
    return image_load_fd(fd, options, image, error);
}

int image_create(const struct format *format, struct image **image, struct error *error)
{
    CLEANUP(buffer_release) struct buffer text = {0};
    format_add_empty_store(format, &text, clock_now());
    if (text.failed)
        return error_no_memory(error);
    return image_load_text(buffer_text(&text), &(struct load_options){.forced = format}, image,
                           error);
}

bool load_error_is_in_content(int code)
{
    return code == ERROR_INVALID || code == -EFBIG || code == ERROR_TOO_NEW;
}

enum reset image_reset(const struct image *image, bool is_empty, const struct load_options *options)
{
    if (is_empty && image->shape != SHAPE_LINES)
        return RESET_TO_NOTHING;
    return !options->forced && format_is_foreign(image->format, options->remembered)
               ? RESET_TO_OTHER_FORMAT
               : RESET_NONE;
}
