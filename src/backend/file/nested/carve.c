#include "backend/file/nested/carve.h"

#include "backend/file/nested/guess.h"
#include "backend/file/parse.h"
#include "json/edit.h"
#include "json/pointer.h"
#include "json/value.h"

struct carver {
    struct image *image;
    struct image *known; /* an empty collection for each place that is chosen or remembered */
    bool searches;
    struct buffer pointer; /* to the value in hand */
    struct buffer envelope;
    const char *copied; /* how much of the document is in the envelope or in a collection */
};

static void carver_release(struct carver *carver)
{
    image_drop(&carver->image);
    image_drop(&carver->known);
    buffer_release(&carver->pointer);
    buffer_release(&carver->envelope);
}

/* Adds a collection that is not in the file yet. Null without memory. */
static struct collection *place_add(struct image *image, struct text pointer, struct name directory,
                                    bool is_keyed)
{
    size_t capacity = image->count;
    if (!ARRAY_RESERVE(image->collections, capacity, image->count + 1))
        return NULL;
    struct collection *const collection = &image->collections[image->count++];
    *collection = (struct collection){
        .directory = directory,
        .identity = {.type = image->format->types, .is_keyed = is_keyed},
        .pointer = blob_new(pointer),
        .offset = SIZE_MAX,
    };
    return collection->pointer ? collection : NULL;
}

static const struct collection *place_find(const struct image *image, struct text pointer)
{
    for (size_t c = 0; c < image->count; c++)
        if (text_equal(blob_text(image->collections[c].pointer), pointer))
            return &image->collections[c];
    return NULL;
}

static bool leads_to_place(const struct image *image, struct text pointer)
{
    for (size_t c = 0; c < image->count; c++) {
        const struct text place = blob_text(image->collections[c].pointer);
        if (place.size > pointer.size && place.data[pointer.size] == '/' &&
            text_starts_with(place, pointer))
            return true;
    }
    return false;
}

/* The last key of the pointer. If that name is taken, all its keys, and then the pointer itself. */
static struct name directory_choose(struct carver *carver, struct text pointer)
{
    CLEANUP(buffer_release) struct buffer key = buffer_of(TEXT("entries")), path = {0};
    for (struct text rest = pointer; json_pointer_next(&rest, &key);) {
        buffer_add_string(&path, path.size > 0 ? "." : "");
        buffer_add(&path, buffer_text(&key));
    }
    carver->envelope.failed |= key.failed || path.failed;
    const struct text choices[] = {buffer_text(&key), buffer_text(&path)};
    for (size_t i = 0; i < COUNT_OF(choices); i++) {
        const struct name name = name_encode(choices[i], "");
        if (!image_collection(carver->image, name.string) &&
            !image_collection(carver->known, name.string))
            return name;
    }
    return name_encode(pointer, "");
}

/* False without memory. */
static bool known_read(struct carver *carver, const struct load_options *options)
{
    CLEANUP(buffer_release) struct buffer pointer = {0}, directory = {0};
    if (!options->places && options->collection) {
        const struct text chosen = text_of(options->collection);
        return place_add(carver->known, chosen, directory_choose(carver, chosen), false);
    }
    const struct text places = options->places ? text_of(options->places) : TEXT_NONE;
    for (struct json_cursor at = json_cursor(places); json_next(&at);) {
        pointer.size = directory.size = 0;
        json_decode(&pointer, json_pointer_get(at.value, TEXT("/0")));
        json_decode(&directory, json_pointer_get(at.value, TEXT("/1")));
        const bool is_keyed = json_type(json_pointer_get(at.value, TEXT("/2"))) == JSON_OBJECT;
        if (pointer.failed || directory.failed ||
            !place_add(carver->known, buffer_text(&pointer), name_copy(buffer_string(&directory)),
                       is_keyed))
            return false;
    }
    return true;
}

/* False without memory. */
static bool entries_cut(struct collection *collection, struct text container)
{
    const char *passed = container.data + 1;
    for (struct json_cursor at = json_cursor(container); json_next(&at);) {
        const char *const start = at.is_object ? at.key.data : at.value.data;
        CLEANUP(entry_drop) struct entry *entry = entry_new(at.value);
        CLEANUP(blob_drop)
        struct blob *prefix = at.is_object ? blob_new(text_between(start, at.value.data)) : NULL;
        if (!entry || (at.is_object && !prefix))
            return false;
        entry_set_prefix(entry, prefix);
        if (!collection_add_parsed(collection, entry, text_between(passed, start)))
            return false;
        passed = text_end(at.value);
    }
    struct blob **const rest = collection->count > 0 ? &collection->close : &collection->blank;
    *rest = blob_new(text_between(passed, text_end(container) - 1));
    return *rest != NULL;
}

static int collection_cut(struct carver *carver, struct text container,
                          const struct collection *known, struct error *error)
{
    const struct text pointer = buffer_text(&carver->pointer);
    const struct name directory = known ? known->directory : directory_choose(carver, pointer);
    /* The owner reads the last of two members with one key, and a pointer finds the first. */
    if (image_collection(carver->image, directory.string) || place_find(carver->image, pointer))
        return error_set(error, ERROR_INVALID,
                         "the store has two members called \"%s\"; join them into one",
                         buffer_string(&carver->pointer));
    if (container.size > ENTRY_SIZE_MAX)
        return error_set(error, -EFBIG,
                         "a keyed or nested collection is past the limit of 256 MiB; split it up");
    struct collection *const collection =
        place_add(carver->image, pointer, directory, json_type(container) == JSON_OBJECT);
    if (!collection || !entries_cut(collection, container))
        return error_no_memory(error);
    buffer_add(&carver->envelope, text_between(carver->copied, container.data + 1));
    carver->copied = text_end(container) - 1;
    collection->offset = carver->envelope.size;
    return 0;
}

/* NOLINTNEXTLINE(misc-no-recursion): a valid document is at most JSON_DEPTH_MAX deep. */
static int value_visit(struct carver *carver, struct text value, unsigned depth, bool among_objects,
                       struct error *error)
{
    const struct text pointer = buffer_text(&carver->pointer);
    const struct collection *const known = place_find(carver->known, pointer);
    if (!(json_type(value) & (JSON_ARRAY | JSON_OBJECT)))
        return 0;
    enum role role = ROLE_NONE;
    if (known)
        role = ROLE_COLLECTION;
    else if (leads_to_place(carver->known, pointer))
        role = ROLE_HOLDER;
    else if (carver->searches)
        role = role_guess(value, depth, among_objects);
    if (role != ROLE_HOLDER)
        return role == ROLE_COLLECTION ? collection_cut(carver, value, known, error) : 0;

    CLEANUP(buffer_release) struct buffer scratch = {0};
    const bool has_only_objects = carver->searches && holds_only_objects(value);
    size_t index = 0;
    for (struct json_cursor at = json_cursor(value); json_next(&at); index++) {
        if (at.is_object)
            json_pointer_add(&carver->pointer, json_string(at.key, &scratch));
        else
            buffer_printf(&carver->pointer, "/%zu", index);
        if (scratch.failed || carver->pointer.failed)
            return error_no_memory(error);
        if (value_visit(carver, at.value, depth + 1, has_only_objects, error) < 0)
            return error->code;
        carver->pointer.size = pointer.size;
    }
    return 0;
}

/*
 * Owners drop a collection along with its last entry. If no other is left, it keeps its directory,
 * and the next entry brings it back.
 */
static int missing_add(struct carver *carver, const struct load_options *options,
                       struct error *error)
{
    for (size_t c = 0; c < carver->known->count; c++) {
        const struct collection *const known = &carver->known->collections[c];
        const struct text pointer = blob_text(known->pointer);
        CLEANUP(buffer_release) struct buffer trial = buffer_of(buffer_text(&carver->envelope));
        const enum json_type found = json_type(json_pointer_get(json_document(&trial), pointer));
        if (!options->places || !json_pointer_supply(&trial, pointer, TEXT("{}")))
            return error_set(error, ERROR_INVALID,
                             "the file has %s at \"%.*s\"; point -o collection= at an array or an "
                             "object of entries",
                             found ? json_type_name(found) : "nothing", (int)pointer.size,
                             pointer.data);
        if (trial.failed ||
            !place_add(carver->image, pointer, known->directory, known->identity.is_keyed))
            return error_no_memory(error);
    }
    return 0;
}

int image_carve(struct text document, const struct load_options *options, struct image **image,
                struct error *error)
{
    const struct image blank = {.format = format_generic(SHAPE_OBJECT), .shape = SHAPE_OBJECT};
    CLEANUP(carver_release)
    struct carver carver = {.image = image_copy_empty(&blank),
                            .known = image_copy_empty(&blank),
                            .searches = !options->collection,
                            .copied = document.data};
    if (!carver.image || !carver.known || !known_read(&carver, options))
        return error_no_memory(error);
    if (value_visit(&carver, json_root(document), 0, false, error) < 0)
        return error->code;
    buffer_add(&carver.envelope, text_between(carver.copied, text_end(document)));
    carver.image->envelope =
        carver.envelope.failed ? NULL : blob_new(buffer_text(&carver.envelope));
    if (!carver.image->envelope)
        return error_no_memory(error);
    if (carver.image->count == 0 && missing_add(&carver, options, error) < 0)
        return error->code;
    *image = TAKE(carver.image);
    return 0;
}

void image_add_places(const struct image *image, struct buffer *out)
{
    for (size_t c = 0; image_is_carved(image) && c < image->count; c++) {
        const struct collection *const collection = &image->collections[c];
        buffer_add_string(out, c == 0 ? "[[" : ",[");
        json_quote(out, blob_text(collection->pointer));
        buffer_add_byte(out, ',');
        json_quote(out, text_of(collection->directory.string));
        buffer_add_string(out, collection->identity.is_keyed ? ",{}]" : ",[]]");
        buffer_add_string(out, c + 1 == image->count ? "]" : "");
    }
}
