#include "model/image.h"

#include "model/keyed.h"
#include "json/edit.h"
#include "json/pointer.h"
#include "json/value.h"

#include <stdlib.h>

void collection_release(struct collection *collection)
{
    for (size_t i = 0; i < collection->count; i++)
        entry_drop(&collection->items[i].entry);
    free(collection->items);
    blob_drop(&collection->member);
    blob_drop(&collection->pointer);
    blob_drop(&collection->open);
    blob_drop(&collection->separator);
    blob_drop(&collection->close);
    blob_drop(&collection->blank);
    *collection = (struct collection){0};
}

bool collection_add_item(struct collection *collection, struct item item)
{
    return ARRAY_APPEND(collection->items, collection->count, collection->capacity,
                        (struct item){entry_ref(item.entry), item.line});
}

int collection_add(struct collection *collection, struct text value, struct error *error)
{
    CLEANUP(entry_drop) struct entry *entry = NULL;
    const int result = entry_splice(TEXT_NONE, value, &collection->layout, &entry, error);
    if (result < 0)
        return result;
    return collection_add_item(collection, (struct item){entry, 0}) ? 0 : error_no_memory(error);
}

int collection_replace(struct collection *collection, size_t index, struct text value,
                       bool keep_name, struct error *error)
{
    CLEANUP(entry_drop)
    struct entry *old = entry_ref(collection->items[index].entry), *entry = NULL;
    if (entry_pin(&old, error) < 0)
        return error->code;
    const int result = entry_splice(entry_text(old), value, &collection->layout, &entry, error);
    if (result < 0)
        return result;
    entry_set_gap(entry, entry_gap(old));
    entry_set_prefix(entry, entry_prefix(old));
    if (keep_name && entry_name(old) &&
        !entry_set_name(entry, entry_name(old),
                        entry_natural_name(entry, &collection->identity).string))
        return error_no_memory(error);
    entry_assign(&collection->items[index].entry, entry);
    return 0;
}

void collection_strike(struct collection *collection, size_t index)
{
    entry_drop(&collection->items[index].entry);
}

void collection_sweep(struct collection *collection)
{
    size_t kept = 0;
    for (size_t i = 0; i < collection->count; i++)
        if (collection->items[i].entry)
            collection->items[kept++] = collection->items[i];
    collection->count = kept;
}

static struct collection collection_copy_empty(const struct collection *collection)
{
    struct collection copy = *collection;
    copy.items = NULL;
    copy.count = copy.capacity = 0;
    blob_ref(copy.member);
    blob_ref(copy.pointer);
    blob_ref(copy.open);
    blob_ref(copy.separator);
    blob_ref(copy.close);
    blob_ref(copy.blank);
    return copy;
}

struct image *image_copy_empty(const struct image *image)
{
    CLEANUP(pointer_free) struct image *copy = malloc(sizeof *copy);
    if (!copy)
        return NULL;
    *copy = (struct image){.references = 1, .format = image->format, .shape = image->shape};
    copy->collections = calloc(image->count + 1, sizeof *copy->collections);
    if (!copy->collections)
        return NULL;
    copy->envelope = blob_ref(image->envelope);
    for (; copy->count < image->count; copy->count++)
        copy->collections[copy->count] = collection_copy_empty(&image->collections[copy->count]);
    return TAKE(copy);
}

struct image *image_copy(const struct image *image)
{
    CLEANUP(image_drop) struct image *copy = image_copy_empty(image);
    for (size_t c = 0; copy && c < image->count; c++)
        for (size_t i = 0; i < image->collections[c].count; i++)
            if (!collection_add_item(&copy->collections[c], image->collections[c].items[i]))
                return NULL;
    return TAKE(copy);
}

/* False without memory. */
static bool items_assign(struct collection *to, const struct collection *from)
{
    while (to->count > from->count)
        entry_drop(&to->items[--to->count].entry);
    for (size_t i = 0; i < to->count; i++) {
        if (to->items[i].entry != from->items[i].entry)
            entry_assign(&to->items[i].entry, from->items[i].entry);
        to->items[i].line = from->items[i].line;
    }
    while (to->count < from->count)
        if (!collection_add_item(to, from->items[to->count]))
            return false;
    return true;
}

struct image *image_copy_reusing(const struct image *image, struct image **spare)
{
    CLEANUP(image_drop) struct image *old = TAKE(*spare);
    if (!old || old->references > 1 || old->count != image->count)
        return image_copy(image);
    CLEANUP(image_drop) struct image *copy = image_copy_empty(image);
    for (size_t c = 0; copy && c < image->count; c++) {
        struct collection *const to = &copy->collections[c], *const donor = &old->collections[c];
        to->items = TAKE(donor->items);
        to->count = donor->count;
        to->capacity = donor->capacity;
        donor->count = 0;
        if (!items_assign(to, &image->collections[c]))
            return NULL;
    }
    return TAKE(copy);
}

struct image *image_copy_widened(const struct image *image, const struct image *other)
{
    CLEANUP(image_drop) struct image *copy = image_copy(image);
    size_t capacity = image->count;
    if (!copy || !ARRAY_RESERVE(copy->collections, capacity, image->count + other->count))
        return NULL;
    for (size_t c = 0; c < other->count && image->shape == SHAPE_OBJECT; c++) {
        const struct collection *const collection = &other->collections[c];
        if (!(collection->member || collection->pointer) ||
            image_collection(image, collection->directory.string))
            continue;
        copy->collections[copy->count] = collection_copy_empty(collection);
        copy->collections[copy->count++].offset = SIZE_MAX;
    }
    return TAKE(copy);
}

int image_pin(struct image **image, struct error *error)
{
    CLEANUP(image_drop) struct image *copy = NULL;
    for (size_t c = 0; c < (*image)->count; c++) {
        for (size_t i = 0; i < (*image)->collections[c].count; i++) {
            if (entry_is_loaded((*image)->collections[c].items[i].entry))
                continue;
            copy = copy ? copy : image_copy(*image);
            if (!copy || entry_pin(&copy->collections[c].items[i].entry, error) < 0)
                return copy ? error->code : error_no_memory(error);
        }
    }
    if (copy) {
        image_drop(image);
        *image = TAKE(copy);
    }
    return 0;
}

struct image *image_ref(struct image *image)
{
    if (image)
        atomic_fetch_add(&image->references, 1);
    return image;
}

void image_drop(struct image **image)
{
    struct image *const dropped = TAKE(*image);
    if (!dropped || atomic_fetch_sub(&dropped->references, 1) > 1)
        return;
    for (size_t i = 0; i < dropped->count; i++)
        collection_release(&dropped->collections[i]);
    free(dropped->collections);
    blob_drop(&dropped->envelope);
    free(dropped);
}

struct collection *image_collection(const struct image *image, const char *directory)
{
    for (size_t i = 0; i < image->count; i++)
        if (strcmp(image->collections[i].directory.string, directory) == 0)
            return &image->collections[i];
    return NULL;
}

size_t image_count_entries(const struct image *image)
{
    size_t count = 0;
    for (size_t i = 0; i < image->count; i++)
        count += image->collections[i].count;
    return count;
}

bool image_is_carved(const struct image *image)
{
    return image->count > 0 && image->collections->pointer;
}

unsigned image_margin(const struct image *image)
{
    unsigned deepest = 0;
    for (size_t c = 0; image_is_carved(image) && c < image->count; c++) {
        const unsigned margin = json_pointer_depth(blob_text(image->collections[c].pointer)) + 1;
        deepest = margin > deepest ? margin : deepest;
    }
    if (deepest > 0)
        return deepest;
    return image->shape == SHAPE_OBJECT ? 2 : image->shape == SHAPE_ARRAY ? 1 : 0;
}

bool image_same(const struct image *a, const struct image *b)
{
    if (a->count != b->count || !text_equal(blob_text(a->envelope), blob_text(b->envelope)))
        return false;
    for (size_t c = 0; c < a->count; c++) {
        const struct collection *const left = &a->collections[c], *const right = &b->collections[c];
        if (left->count != right->count)
            return false;
        for (size_t i = 0; i < left->count; i++)
            if (left->items[i].entry != right->items[i].entry &&
                !entry_same_bytes(left->items[i].entry, right->items[i].entry))
                return false;
    }
    return true;
}

struct text image_envelope(const struct image *image)
{
    return json_root(blob_text(image->envelope));
}

static int collection_compare(const void *left, const void *right)
{
    const struct collection *const a = left, *const b = right;
    if (a->offset != b->offset)
        return a->offset < b->offset ? -1 : 1;
    return strcmp(a->directory.string, b->directory.string);
}

/* Missing unless the envelope has a container of the collection's kind in its place. */
static struct text container_find(const struct collection *collection,
                                  const struct buffer *envelope)
{
    CLEANUP(buffer_release) struct buffer scratch = {0};
    struct text value = json_document(envelope);
    if (collection->pointer)
        value = json_pointer_get(value, blob_text(collection->pointer));
    else if (collection->member)
        value = json_member(value, json_string(blob_text(collection->member), &scratch));
    const enum json_type wanted = collection->identity.is_keyed ? JSON_OBJECT : JSON_ARRAY;
    return json_type(value) == wanted ? value : TEXT_NONE;
}

int image_set_envelope(struct image *image, struct buffer *envelope, struct error *error)
{
    if (image->shape == SHAPE_LINES)
        return 0;
    for (size_t i = 0; i < image->count; i++) {
        const struct collection *const collection = &image->collections[i];
        const char *const member = collection->identity.type->member;
        if (collection->count == 0 || container_find(collection, envelope).data)
            continue;
        if (collection->pointer &&
            json_pointer_supply(envelope, blob_text(collection->pointer),
                                collection->identity.is_keyed ? TEXT("{}") : TEXT("[]")))
            continue;
        if (!member)
            return error_set(error, -EINVAL, "the collection %s is gone from the store; try again",
                             collection->directory.string);
        json_set(envelope, member, TEXT("[]"));
    }
    struct blob *const blob = envelope->failed ? NULL : blob_new(buffer_text(envelope));
    if (!blob)
        return error_no_memory(error);
    for (size_t i = 0; i < image->count; i++) {
        const struct text container = container_find(&image->collections[i], envelope);
        image->collections[i].offset =
            container.data ? (size_t)(container.data + 1 - envelope->data) : SIZE_MAX;
    }
    blob_drop(&image->envelope);
    image->envelope = blob;
    qsort(image->collections, image->count, sizeof *image->collections, collection_compare);
    return 0;
}

int image_settle(struct image *image, const struct commit_summary *summary, struct error *error)
{
    const bool keeps_books = summary && image->format->bookkeep;
    bool lacks_member = false;
    for (size_t i = 0; i < image->count; i++)
        lacks_member |= image->collections[i].count > 0 && image->collections[i].offset == SIZE_MAX;
    if (!keeps_books && !lacks_member)
        return 0;
    CLEANUP(buffer_release) struct buffer envelope = buffer_of(blob_text(image->envelope));
    if (keeps_books)
        image->format->bookkeep(&envelope, summary);
    return image_set_envelope(image, &envelope, error);
}

bool collection_index(const struct collection *collection, struct map *names)
{
    if (!collection)
        return true;
    if (!map_reserve(names, collection->count))
        return false;
    for (size_t i = 0; i < collection->count; i++)
        map_put(names, text_of(entry_name(collection->items[i].entry)), collection->items[i].entry);
    return true;
}

int image_too_large(struct error *error)
{
    return error_set(error, -EFBIG, "the store is past the limit of 4 GiB; split it into several");
}
