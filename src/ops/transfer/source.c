#include "ops/transfer/source.h"

#include "backend/file/load.h"
#include "backend/file/nested/carve.h"
#include "backend/file/serialize.h"
#include "ops/transfer/route.h"
#include "json/diagnose.h"
#include "json/strict.h"
#include "json/value.h"

#include <stdlib.h>

static void passed_over_release(struct passed_over *list)
{
    for (size_t i = 0; i < PASSED_OVER_NAMES; i++)
        free(list->names[i]);
    *list = (struct passed_over){0};
}

void import_sources_release(struct import_sources *sources)
{
    for (size_t i = 0; i < sources->count; i++) {
        free(sources->files[i].name);
        image_drop(&sources->files[i].image);
        image_drop(&sources->files[i].as_store);
    }
    passed_over_release(&sources->passed_candidates);
    passed_over_release(&sources->passed_others);
    passed_over_release(&sources->passed_attachments);
    attachments_release(&sources->attachments);
    size_t cursor = 0;
    for (void *name; (name = map_next(&sources->new_attachments, &cursor));)
        free(name);
    map_release(&sources->new_attachments);
    sources->new_attachments = (struct map){0};
    free(TAKE(sources->files));
    sources->count = sources->capacity = 0;
}

bool import_sources_attach(struct import_sources *sources, struct attachment attachment)
{
    struct attachments *const list = &sources->attachments;
    if (!ARRAY_APPEND(list->items, list->count, list->capacity, attachment)) {
        buffer_release(&attachment.bytes);
        return false;
    }
    if (!attachment.is_new || map_get(&sources->new_attachments, text_of(attachment.name.string)))
        return true;
    sources->new_attachment_bytes += attachment.bytes.size;
    char *const name =
        map_reserve(&sources->new_attachments, 1) ? strdup(attachment.name.string) : NULL;
    return name && map_put(&sources->new_attachments, text_of(name), name);
}

int import_sources_check_size(const struct import_sources *sources, uint64_t more,
                              struct error *error)
{
    if (sources->bytes <= IMAGE_SIZE_MAX && more <= IMAGE_SIZE_MAX - sources->bytes)
        return 0;
    return error_set(error, -EFBIG,
                     "the files to import, unpacked, are past the limit of 4 GiB; import them "
                     "into several stores");
}

int import_sources_add(struct import_sources *sources, const char *name, enum source_origin origin,
                       struct image *image, struct error *error)
{
    CLEANUP(pointer_free) char *copy = strdup(name);
    if (!copy || !ARRAY_APPEND(sources->files, sources->count, sources->capacity,
                               (struct import_source){TAKE(copy), origin, image_ref(image), NULL}))
        return error_no_memory(error);
    return 0;
}

/*
 * Counts the bytes as they are read. It also keeps a copy for as long as the text could turn out to
 * be a single entry and not a store.
 */
struct counting_reader {
    const struct byte_reader *reader;
    struct import_sources *sources;
    struct buffer *kept;
    bool is_not_one_entry;
};

static ssize_t counting_reader_read(void *context, void *data, size_t size)
{
    struct counting_reader *const counter = context;
    const ssize_t got = counter->reader->read(counter->reader->context, data, size);
    if (got <= 0)
        return got;
    counter->sources->bytes += (uint64_t)got;
    meter_advance(counter->sources->meter, (uint64_t)got);
    if (!counter->is_not_one_entry) {
        const bool is_first = counter->kept->size == 0;
        buffer_add(counter->kept, (struct text){data, (size_t)got});
        counter->is_not_one_entry =
            counter->kept->size > ENTRY_SIZE_MAX ||
            (is_first && json_type(json_root(buffer_text(counter->kept))) == JSON_ARRAY);
        if (counter->is_not_one_entry)
            buffer_release(counter->kept);
    }
    return counter->sources->bytes > IMAGE_SIZE_MAX ? -EFBIG : got;
}

static bool has_id(struct text object)
{
    const struct identity identity = {.type = format_generic(SHAPE_OBJECT)->types};
    return identity_id(&identity, object, NULL).data != NULL;
}

/* An entry that has an array of objects also loads as a store. This tells the two apart. */
static bool is_entry(const struct image *image, struct text object, const char *name)
{
    if (image->shape != SHAPE_OBJECT)
        return image->shape == SHAPE_LINES && image_count_entries(image) == 1 &&
               store_suffix_of(name) != SUFFIX_LINES;
    return has_id(object) || route_format_of(object) != NULL ||
           (image_count_entries(image) == 0 && json_count(object) > image->count);
}

static int entry_add(struct import_sources *sources, const char *name, struct text whole,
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
    return import_sources_add(sources, name, SOURCE_ENTRY, image, error);
}

static bool is_one_object(struct text whole)
{
    return json_check(whole, &(struct error){0}) == 0 && json_type(json_root(whole)) == JSON_OBJECT;
}

static int downloads_refuse(struct text object, struct error *error)
{
    size_t cursor = 0;
    for (const struct format *format; (format = format_next(&cursor));)
        if (format->lists_downloads && format->lists_downloads(object))
            return error_set(error, -ENODATA,
                             "it only lists the downloads of a %s export, and has no entries; "
                             "download each %s zip that it names, and import those",
                             format->name, format->export_stem);
    return 0;
}

static int text_read(struct import_sources *sources, const char *name,
                     const struct byte_reader *reader, struct error *error)
{
    CLEANUP(buffer_release) struct buffer kept = {0};
    struct counting_reader counter = {.reader = reader, .sources = sources, .kept = &kept};
    CLEANUP(image_drop) struct image *image = NULL;
    const struct load_options options = {.id_key = sources->id_key, .file_name = name};
    const int result =
        image_load(&(struct byte_reader){counting_reader_read, &counter}, &options, &image, error);
    if (import_sources_check_size(sources, 0, error) < 0)
        return error->code;
    if (kept.failed)
        return error_no_memory(error);
    const struct text whole = buffer_text(&kept);
    if (result < 0) {
        /* An error without a line means valid JSON that is not a store: perhaps one entry. */
        if (result != ERROR_INVALID || error->line > 0 || counter.is_not_one_entry)
            return result;
        if (json_root(whole).size == 0)
            return error_set(error, ERROR_INVALID,
                             "the file is empty; export or download it again");
        return is_one_object(whole) ? entry_add(sources, name, whole, error) : result;
    }
    if (!image->format->is_generic || counter.is_not_one_entry)
        return import_sources_add(sources, name, SOURCE_STORE, image, error);
    if (image->shape == SHAPE_OBJECT && downloads_refuse(json_root(whole), error) < 0)
        return error->code;
    if (!is_entry(image, json_root(whole), name))
        return import_sources_add(sources, name, SOURCE_STORE, image, error);
    if (entry_add(sources, name, whole, error) < 0)
        return error->code;
    if (image->shape == SHAPE_OBJECT && !has_id(json_root(whole)))
        sources->files[sources->count - 1].as_store = TAKE(image);
    return 0;
}

/* Whether an object that may be one entry is far more likely a store. */
static bool has_no_fields(struct text object)
{
    for (struct json_cursor at = json_cursor(object); json_next(&at);)
        if (!(json_type(at.value) & (JSON_ARRAY | JSON_OBJECT)))
            return false;
    return !route_format_of(object);
}

/* Reads a generic file again as keyed or nested JSON, and keeps that reading if it suits. */
static int source_carve(struct import_source *source, struct load_options options,
                        const struct image *target, struct error *error)
{
    const struct image *const image = source->image;
    const bool is_object = source->origin == SOURCE_ENTRY || image->shape == SHAPE_OBJECT;
    if (!image->format->is_generic || image_is_carved(image) || !is_object)
        return 0;
    CLEANUP(buffer_release) struct buffer whole = {0};
    CLEANUP(image_drop) struct image *carved = NULL;
    const struct item *const item =
        source->origin == SOURCE_ENTRY ? image->collections->items : NULL;
    if (item) {
        buffer_add(&whole, blob_text(image->collections->open));
        buffer_add(&whole, entry_text(item->entry));
    } else {
        image_render(image, &whole);
    }
    options.file_name = source->name;
    const int result = whole.failed
                           ? error_no_memory(error)
                           : image_load_text(buffer_text(&whole), &options, &carved, error);
    if (result < 0 || !image_is_carved(carved))
        return result == ERROR_INVALID && (target || !options.collection) ? 0 : result;
    bool suits = !target && (options.collection || !item || has_no_fields(entry_text(item->entry)));
    for (size_t c = 0; target && c < carved->count; c++)
        suits |= carved->collections[c].offset != SIZE_MAX &&
                 image_collection(target, carved->collections[c].directory.string);
    if (suits) {
        image_drop(&source->image);
        image_drop(&source->as_store);
        source->image = TAKE(carved);
        source->origin = SOURCE_STORE;
    }
    return 0;
}

int import_sources_carve(struct import_sources *sources, const struct image *target,
                         const char *collection, struct error *error)
{
    CLEANUP(buffer_release) struct buffer places = {0};
    if (target && !image_is_carved(target))
        return 0;
    if (target)
        image_add_places(target, &places);
    const struct load_options options = {.id_key = sources->id_key,
                                         .collection = collection,
                                         .places = target ? buffer_string(&places) : NULL,
                                         .may_carve = true};
    if (places.failed)
        return error_no_memory(error);
    for (size_t i = 0; i < sources->count; i++)
        if (source_carve(&sources->files[i], options, target, error) < 0)
            return error->code;
    return 0;
}

void import_sources_aim(struct import_sources *sources, const struct image *target)
{
    for (size_t i = 0; i < sources->count; i++) {
        struct import_source *const source = &sources->files[i];
        const struct image *const store = source->as_store;
        bool fits = false;
        for (size_t c = 0; store && target->shape == SHAPE_OBJECT && c < store->count; c++)
            fits |= image_collection(target, store->collections[c].directory.string) != NULL;
        if (fits) {
            image_drop(&source->image);
            source->image = TAKE(source->as_store);
            source->origin = SOURCE_STORE;
        }
        image_drop(&source->as_store);
    }
}

int import_sources_read(struct import_sources *sources, const char *name,
                        const struct byte_reader *reader, struct error *error)
{
    return text_read(sources, name, reader, error) < 0 ? error_in_file(error, name) : 0;
}

struct position_search {
    uintptr_t at;
    struct json_position position;
    bool is_found;
};

static void position_search_advance(void *context, const struct piece *piece)
{
    struct position_search *const search = context;
    if (search->is_found)
        return;
    const uintptr_t offset = search->at - (uintptr_t)piece->text.data;
    search->is_found = offset < piece->text.size;
    json_position_advance(&search->position,
                          search->is_found ? (struct text){piece->text.data, offset} : piece->text);
}

int import_source_locate(const struct import_source *source, const char *at, struct error *error)
{
    struct position_search search = {(uintptr_t)at, JSON_POSITION_START, false};
    if (source->origin != SOURCE_DATABASE)
        image_walk(source->image, position_search_advance, &search);
    error->line = search.is_found ? search.position.line : 0;
    error->column = search.is_found ? search.position.column : 0;
    return error_in_file(error, source->name);
}
