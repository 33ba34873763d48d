#include "backend/file/detect/collections.h"

#include "backend/file/detect/format.h"
#include "backend/file/serialize.h"
#include "json/value.h"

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

int collections_assign(struct image *image, const struct load_options *options, struct error *error)
{
    if (image->shape != SHAPE_OBJECT)
        return entries_distribute(image, error);
    int result = members_claim(image, options, error);
    if (result == 0)
        result = other_arrays_fold(image, error);
    return result == 0 ? missing_add(image, error) : result;
}
