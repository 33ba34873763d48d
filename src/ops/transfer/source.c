#include "ops/transfer/source.h"

#include "backend/file/serialize.h"
#include "format/store_suffix.h"
#include "ops/transfer/bundle.h"
#include "ops/transfer/route.h"
#include "json/diagnose.h"
#include "json/strict.h"
#include "json/value.h"

#include <stdlib.h>

void intake_release(struct intake *intake)
{
    for (size_t i = 0; i < intake->count; i++) {
        free(intake->files[i].name);
        image_drop(&intake->files[i].image);
    }
    free(TAKE(intake->files));
    intake->count = intake->capacity = 0;
}

int intake_check_room(const struct intake *intake, uint64_t more, struct error *error)
{
    if (intake->bytes <= IMAGE_SIZE_MAX && more <= IMAGE_SIZE_MAX - intake->bytes)
        return 0;
    return error_set(error, -EFBIG,
                     "the files to import, unpacked, are past the limit of 4 GiB; import them "
                     "into several stores");
}

int intake_add(struct intake *intake, const char *name, enum incoming_form form,
               struct image *image, struct error *error)
{
    CLEANUP(pointer_free) char *copy = strdup(name);
    if (!copy || !ARRAY_RESERVE(intake->files, intake->capacity, intake->count + 1))
        return error_no_memory(error);
    intake->files[intake->count++] = (struct incoming){TAKE(copy), form, image_ref(image)};
    return 0;
}

/* Counts what passes, and keeps it for as long as it could be a single entry. */
struct tap {
    const struct source *source;
    struct intake *intake;
    struct buffer kept;
    bool is_past_entry;
};

static void tap_release(struct tap *tap)
{
    buffer_release(&tap->kept);
}

static ssize_t tap_read(void *context, void *data, size_t size)
{
    struct tap *const tap = context;
    const ssize_t got = tap->source->read(tap->source->context, data, size);
    if (got <= 0)
        return got;
    tap->intake->bytes += (uint64_t)got;
    meter_advance(tap->intake->meter, (uint64_t)got);
    if (!tap->is_past_entry) {
        const bool is_first = tap->kept.size == 0;
        buffer_add(&tap->kept, (struct text){data, (size_t)got});
        tap->is_past_entry =
            tap->kept.size > ENTRY_SIZE_MAX ||
            (is_first && json_type(json_root(buffer_text(&tap->kept))) == JSON_ARRAY);
        if (tap->is_past_entry)
            buffer_release(&tap->kept);
    }
    return tap->intake->bytes > IMAGE_SIZE_MAX ? -EFBIG : got;
}

/* An entry with an array of objects in it reads just like a store with a collection. */
static bool is_entry(const struct image *image, struct text object, const struct image *target)
{
    if (identity_id(&(struct identity){.type = format_generic(SHAPE_OBJECT)->types}, object, NULL)
            .data)
        return true;
    for (size_t c = 0; target && target->shape == SHAPE_OBJECT && c < image->count; c++)
        if (image_collection(target, image->collections[c].directory.string))
            return false;
    return placement_format_of(object) != NULL ||
           (image_count_entries(image) == 0 && json_count(object) > image->count);
}

static int entry_add(struct intake *intake, const char *name, struct text whole,
                     struct error *error)
{
    CLEANUP(image_drop) struct image *image = NULL;
    if (image_create(format_generic(SHAPE_LINES), &image, error) < 0)
        return error->code;
    const struct text value = json_root(whole);
    struct collection *const collection = image->collections;
    CLEANUP(entry_drop) struct entry *entry = entry_new(value);
    blob_drop(&collection->open);
    collection->open = blob_new(text_between(whole.data, value.data));
    if (!entry || !collection->open || !collection_add_item(collection, (struct item){entry, 1}))
        return error_no_memory(error);
    return intake_add(intake, name, INCOMING_ENTRY, image, error);
}

static bool is_one_object(struct text whole)
{
    struct error ignored = {0};
    return json_check(whole, &ignored) == 0 && json_type(json_root(whole)) == JSON_OBJECT;
}

static int text_read(struct intake *intake, const char *name, const struct source *source,
                     struct error *error)
{
    CLEANUP(tap_release) struct tap tap = {.source = source, .intake = intake};
    CLEANUP(image_drop) struct image *image = NULL;
    const struct load_options options = {.id_key = intake->id_key, .file_name = name};
    const int result = image_load(&(struct source){tap_read, &tap}, &options, &image, error);
    if (intake_check_room(intake, 0, error) < 0)
        return error->code;
    if (tap.kept.failed)
        return error_no_memory(error);
    const struct text whole = buffer_text(&tap.kept);
    if (result < 0) {
        /* Valid JSON that is no store has no place to point to. */
        if (result != ERROR_INVALID || error->line > 0 || tap.is_past_entry)
            return result;
        if (json_root(whole).size == 0)
            return error_set(error, ERROR_INVALID,
                             "the file is empty; export or download it again");
        return is_one_object(whole) ? entry_add(intake, name, whole, error) : result;
    }
    if (!image->format->is_generic || tap.is_past_entry)
        return intake_add(intake, name, INCOMING_STORE, image, error);
    const bool is_single = image->shape == SHAPE_OBJECT
                               ? is_entry(image, json_root(whole), intake->target)
                               : image->shape == SHAPE_LINES && image_count_entries(image) == 1 &&
                                     store_suffix_of(name) != SUFFIX_LINES;
    return is_single ? entry_add(intake, name, whole, error)
                     : intake_add(intake, name, INCOMING_STORE, image, error);
}

int intake_read(struct intake *intake, const char *name, const struct source *source,
                struct error *error)
{
    return text_read(intake, name, source, error) < 0 ? error_in_file(error, name) : 0;
}

struct search {
    uintptr_t at;
    struct json_position position;
    bool is_found;
};

static void search_pass(void *context, const struct piece *piece)
{
    struct search *const search = context;
    if (search->is_found)
        return;
    const uintptr_t offset = search->at - (uintptr_t)piece->text.data;
    search->is_found = offset < piece->text.size;
    json_position_advance(&search->position,
                          search->is_found ? (struct text){piece->text.data, offset} : piece->text);
}

int incoming_locate(const struct incoming *incoming, const char *at, struct error *error)
{
    struct search search = {(uintptr_t)at, JSON_POSITION_START, false};
    if (incoming->form != INCOMING_ROWS)
        image_walk(incoming->image, search_pass, &search);
    error->line = search.is_found ? search.position.line : 0;
    error->column = search.is_found ? search.position.column : 0;
    return error_in_file(error, incoming->name);
}
