#include "backend/file/load.h"

#include "backend/cache/intake.h"
#include "backend/cache/limits.h"
#include "backend/file/nested/carve.h"
#include "backend/file/nested/guess.h"
#include "backend/file/serialize.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/heap.h"
#include "base/io.h"
#include "json/pointer.h"
#include "json/value.h"

#include <fcntl.h>

/* A writer's habits show early, and a store of plain ASCII would never show them. */
enum {
    SPELLING_SAMPLE_SIZE = 1 << 20
};

/* Detection sees up to SAMPLE_MAX elements of an array, and fewer once they fill SAMPLE_SIZE. */
enum {
    SAMPLE_MIN = 3,
    SAMPLE_MAX = 15,
    SAMPLE_SIZE = 32 << 10,
};

static enum json_type item_type(const struct collection *array, size_t index)
{
    return json_type(entry_text(array->items[index].entry));
}

/* Whether an array is empty, begins with an object, or is at least half objects, nulls aside. */
static bool holds_entries(const struct collection *array)
{
    if (array->count == 0 || item_type(array, 0) == JSON_OBJECT)
        return true;
    size_t objects = 0, others = 0;
    for (size_t i = 0; i < array->count; i++) {
        const enum json_type type = item_type(array, i);
        objects += type == JSON_OBJECT;
        others += type != JSON_OBJECT && type != JSON_NULL;
    }
    return objects > 0 && objects >= others;
}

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

static bool member_is_known(const struct load_options *options, struct text key)
{
    const struct text members = options->members ? text_of(options->members) : TEXT_NONE;
    for (struct json_cursor at = json_cursor(members); json_next(&at);)
        if (json_equal(at.value, key))
            return true;
    return false;
}

/* Picks the first element, and the next few objects if the array holds entries. */
static size_t sample_take(const struct collection *array, struct item taken[SAMPLE_MAX])
{
    const size_t end = holds_entries(array) ? array->count : 1;
    size_t count = 0, size = 0;
    for (size_t i = 0; i < end && count < SAMPLE_MAX && (count < SAMPLE_MIN || size < SAMPLE_SIZE);
         i++) {
        if (i == 0 || item_type(array, i) == JSON_OBJECT) {
            taken[count++] = array->items[i];
            size += entry_text(array->items[i].entry).size;
        }
    }
    return count;
}

/*
 * Adds the text of an object with its arrays cut down to their samples. A known collection that no
 * longer looks like one is left empty, so that the store keeps its format.
 */
static void samples_render(const struct image *image, const struct load_options *options,
                           struct buffer *out)
{
    CLEANUP(image_drop) struct image *cut = image_copy_empty(image);
    out->failed |= !cut;
    struct json_cursor member = json_cursor(image_envelope(image));
    for (size_t c = 0; cut && c < image->count; c++) {
        while (json_next(&member) && json_type(member.value) != JSON_ARRAY)
            continue;
        if (!holds_entries(&image->collections[c]) && member_is_known(options, member.key))
            continue;
        struct item taken[SAMPLE_MAX];
        const size_t count = sample_take(&image->collections[c], taken);
        for (size_t i = 0; i < count; i++)
            out->failed |= !collection_add_item(&cut->collections[c], taken[i]);
    }
    if (!out->failed)
        image_render(cut, out);
}

static int format_pick(struct image *image, const struct load_options *options, struct error *error)
{
    struct sample sample = {.shape = image->shape,
                            .file_name = path_name(options->file_name ? options->file_name : "")};
    CLEANUP(buffer_release) struct buffer cut = {0};
    struct text others[SAMPLE_MAX];
    if (image->shape == SHAPE_OBJECT) {
        samples_render(image, options, &cut);
        if (cut.failed)
            return error_no_memory(error);
        sample.value = json_root(buffer_text(&cut));
        sample.is_one_line = image_is_one_line(image);
    } else {
        struct item taken[SAMPLE_MAX];
        const size_t count = sample_take(image->collections, taken);
        sample.value = count > 0 ? entry_text(taken[0].entry) : TEXT_NONE;
        sample.others = others;
        for (size_t i = 1; i < count; i++)
            others[sample.other_count++] = entry_text(taken[i].entry);
    }
    const struct format *detected = NULL;
    if (options->forced)
        (void)format_choose(&sample, NULL, options->forced, &detected, &(struct error){0});
    image->defies_detection = detected != options->forced;
    return format_choose(&sample, options->forced, options->remembered, &image->format, error);
}

static bool collection_claim(struct collection *collection, const struct entry_type *type,
                             struct text key)
{
    CLEANUP(buffer_release) struct buffer scratch = {0};
    collection->identity.type = type;
    collection->directory =
        name_encode(type->directory ? text_of(type->directory) : json_string(key, &scratch), "");
    if (key.data)
        collection->member = blob_new(key);
    return !key.data || collection->member;
}

static const struct entry_type *type_for_member(const struct format *format, struct text key,
                                                const struct collection *array,
                                                const struct load_options *options)
{
    for (size_t i = 0; i < format->type_count; i++) {
        const struct entry_type *const type = &format->types[i];
        if (type->member && json_string_is(key, text_of(type->member)))
            return type;
        if (!type->member && !type->directory &&
            (holds_entries(array) || member_is_known(options, key)))
            return type;
    }
    return NULL;
}

static int members_claim(struct image *image, const struct load_options *options,
                         struct error *error)
{
    CLEANUP(map_release) struct map taken = {0};
    struct collection *array = image->collections;
    for (struct json_cursor at = json_cursor(image_envelope(image)); json_next(&at);) {
        if (json_type(at.value) != JSON_ARRAY)
            continue;
        const struct entry_type *const type =
            type_for_member(image->format, at.key, array, options);
        if (type && !collection_claim(array, type, at.key))
            return error_no_memory(error);
        const struct text directory = text_of(array->directory.string);
        if (type && map_get(&taken, directory))
            return error_set(error, ERROR_INVALID,
                             "the store has two members called \"%s\"; join them into one",
                             directory.data);
        if (type && !map_put(&taken, directory, array))
            return error_no_memory(error);
        array++;
    }
    return 0;
}

/* Puts the arrays that are no collections back into the envelope. */
static int other_arrays_fold(struct image *image, struct error *error)
{
    CLEANUP(buffer_release) struct buffer envelope = {0};
    const struct text old = blob_text(image->envelope);
    size_t copied = 0, kept = 0;
    for (size_t i = 0; i < image->count; i++) {
        struct collection array = image->collections[i];
        buffer_add(&envelope, (struct text){old.data + copied, array.offset - copied});
        copied = array.offset;
        array.offset = envelope.size;
        if (array.identity.type) {
            image->collections[kept++] = array;
            continue;
        }
        image_render(&(struct image){.shape = SHAPE_LINES, .collections = &array, .count = 1},
                     &envelope);
        collection_release(&array);
    }
    image->count = kept;
    buffer_add(&envelope, (struct text){old.data + copied, old.size - copied});
    blob_drop(&image->envelope);
    image->envelope = envelope.failed ? NULL : blob_new(buffer_text(&envelope));
    return image->envelope ? 0 : error_no_memory(error);
}

/* Room for the collections that the format has and the file may lack. */
static bool collections_reserve(struct image *image)
{
    size_t capacity = image->count;
    return ARRAY_RESERVE(image->collections, capacity, image->count + image->format->type_count);
}

static int missing_add(struct image *image, struct error *error)
{
    if (!collections_reserve(image))
        return error_no_memory(error);
    for (size_t i = 0; i < image->format->type_count; i++) {
        const struct entry_type *const type = &image->format->types[i];
        if (!type->member || image_collection(image, type->directory))
            continue;
        const enum json_type found = json_type(json_get(image_envelope(image), type->member));
        if (found != JSON_MISSING && found != JSON_NULL)
            return error_set(error, ERROR_INVALID,
                             "\"%s\" is %s, but the format %s has an array there; make it one",
                             type->member, json_type_name(found), image->format->name);
        CLEANUP(buffer_release) struct buffer key = {0};
        json_quote(&key, text_of(type->member));
        struct collection *const collection = &image->collections[image->count++];
        *collection = (struct collection){.offset = SIZE_MAX};
        if (key.failed || !collection_claim(collection, type, buffer_text(&key)))
            return error_no_memory(error);
    }
    return 0;
}

/* An array or JSON Lines: the first kind takes every entry that no other kind's type selects. */
static int entries_distribute(struct image *image, struct error *error)
{
    if (!collections_reserve(image))
        return error_no_memory(error);
    struct collection *const all = image->collections;
    image->count = 0;
    for (size_t i = 0; i < image->format->type_count; i++) {
        const struct entry_type *const type = &image->format->types[i];
        if (!type->directory || (image->count > 0 && !type->line_type))
            continue;
        if (image->count > 0)
            all[image->count] = (struct collection){0};
        collection_claim(&all[image->count++], type, TEXT_NONE);
    }
    if (image->count == 0) {
        image->count = 1;
        all->identity.type = image->format->types;
        all->directory = name_encode(TEXT("entries"), "");
    }
    bool fits = true;
    for (size_t i = 0; i < all->count && image->count > 1; i++) {
        const struct text type =
            json_get(entry_text(all->items[i].entry), image->format->line_type_key);
        for (size_t c = 1; c < image->count && all->items[i].entry; c++) {
            if (json_string_is(type, text_of(all[c].identity.type->line_type))) {
                fits = collection_add_item(&all[c], all->items[i]) && fits;
                collection_strike(all, i);
            }
        }
    }
    collection_sweep(all);
    return fits ? 0 : error_no_memory(error);
}

static enum json_spelling spelling_detect(const struct image *image)
{
    enum json_spelling spelling = JSON_SPELLING_KEPT;
    size_t left = SPELLING_SAMPLE_SIZE;
    for (size_t c = 0; c < image->count; c++) {
        for (size_t i = 0; i < image->collections[c].count && left > 0; i++) {
            struct text text = entry_text(image->collections[c].items[i].entry);
            text.size = text.size < left ? text.size : left;
            left -= text.size;
            if (json_spelling_detect(text, &spelling))
                return spelling;
        }
    }
    return spelling;
}

static bool blob_default(struct blob **blob, const struct buffer *text)
{
    if (!*blob && !text->failed)
        *blob = blob_new(buffer_text(text));
    return *blob != NULL;
}

/* Supplies the parts of an array's frame that a collection of few entries does not show. */
static bool frame_complete(struct collection *collection, const struct json_layout *array)
{
    CLEANUP(buffer_release) struct buffer open = {0}, separator = {0}, close = {0};
    json_layout_break(&open, array, 1);
    json_layout_break(&close, array, 0);
    if (!blob_default(&collection->open, &open) || !blob_default(&collection->close, &close))
        return false;
    const struct text before = blob_text(collection->open);
    buffer_add_string(&separator, before.size > 0 ? "," : collection->layout.comma);
    buffer_add(&separator, before);
    return blob_default(&collection->separator, &separator);
}

static bool lines_frame_complete(struct collection *frame)
{
    CLEANUP(buffer_release) struct buffer newline = {0};
    const bool has_return = text_find(blob_text(frame->close), TEXT("\r\n")) != NULL;
    buffer_add_string(&newline, has_return ? "\r\n" : "\n");
    return blob_default(&frame->separator, &newline) && blob_default(&frame->close, &newline);
}

/* The layout of a carved collection's own brackets, by its depth in the document. */
static struct json_layout nested_layout(const struct collection *collection,
                                        struct json_layout document)
{
    for (unsigned depth = json_pointer_depth(blob_text(collection->pointer)); depth > 0; depth--)
        document = json_layout_inner(&document);
    return document;
}

/* `document` is the whole value of a carved image, whose envelope may be as little as {}. */
static bool layouts_detect(struct image *image, struct text document)
{
    struct json_layout array = JSON_LAYOUT_INDENTED;
    if (image_is_carved(image)) {
        array = json_layout_detect(document, &array);
    } else if (image->shape == SHAPE_OBJECT) {
        const struct json_layout outer = json_layout_detect(image_envelope(image), &array);
        array = json_layout_inner(&outer);
    } else if (image->shape == SHAPE_LINES) {
        array = JSON_LAYOUT_COMPACT;
    }
    array.spelling = spelling_detect(image);
    for (size_t c = 0; c < image->count; c++) {
        struct collection *const collection = &image->collections[c];
        const struct json_layout brackets = nested_layout(collection, array);
        const struct json_layout usual = json_layout_inner(&brackets);
        const struct text last = collection->count > 0
                                     ? entry_text(collection->items[collection->count - 1].entry)
                                     : TEXT_NONE;
        collection->layout = json_layout_detect(last, &usual);
        if (image->shape == SHAPE_LINES)
            collection->layout.newline[0] = '\0';
        else if (!frame_complete(collection, &brackets))
            return false;
    }
    return image->shape != SHAPE_LINES || lines_frame_complete(image->collections);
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

/* Swaps a parsed image for a carved one, and returns 1, unless that is only an unconvincing guess.
 */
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
    if ((*image)->shape == SHAPE_OBJECT) {
        result = members_claim(*image, options, error);
        if (result == 0)
            result = other_arrays_fold(*image, error);
        if (result == 0)
            result = missing_add(*image, error);
    } else {
        result = entries_distribute(*image, error);
    }
    if (result < 0)
        return result;
    identities_detect(*image, options);
    return layouts_detect(*image, TEXT_NONE) ? 0 : error_no_memory(error);
}

static int image_read(const struct byte_reader *reader, struct intake *intake,
                      const struct load_options *options, struct image **image, struct error *error)
{
    CLEANUP(image_drop) struct image *loaded = NULL;
    if (image_parse(reader, intake, options->watcher, &loaded, error) < 0 ||
        image_interpret(&loaded, options, error) < 0)
        return error_in_file(error, options->file_name);
    *image = TAKE(loaded);
    return 0;
}

int image_load(const struct byte_reader *reader, const struct load_options *options,
               struct image **image, struct error *error)
{
    return image_read(reader, NULL, options, image, error);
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
    return image_read(reader, &intake, options, image, error);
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
