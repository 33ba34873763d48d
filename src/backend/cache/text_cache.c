#include "backend/cache/text_cache.h"

#include "backend/cache/limits.h"
#include "backend/cache/segment.h"
#include "base/file.h"

#include <stdlib.h>
#include <sys/statvfs.h>

enum {
    /* The cache must leave room for the store's next version, and for a snapshot. */
    ROOM_FACTOR = 2,
    /* A store fills about this many segments, each of which takes a descriptor. */
    SEGMENTS = 32,
    SEGMENT_MAX = 1 << 30,
    BATCH_ENTRIES = 256,
};

void text_cache_release(struct text_cache *cache)
{
    if (cache->current)
        cache->current->is_sealed = true;
    segment_drop(&cache->current);
}

/* ---- Writing ---- */

static bool has_room(const char *directory, uint64_t size)
{
    struct statvfs volume;
    return directory && statvfs(directory, &volume) == 0 &&
           (uint64_t)volume.f_bavail * volume.f_frsize >= size;
}

/* Makes sure that the current segment has room for a text of this size. */
static bool segment_provide(struct text_cache *cache, size_t size)
{
    if (cache->current && segment_has_room(cache->current, size))
        return true;
    text_cache_release(cache);
    const uint64_t share = cache->store_size / SEGMENTS;
    size_t capacity = share < SEGMENT_MAX ? (size_t)share : SEGMENT_MAX;
    capacity = capacity > cache_limits().segment_min ? capacity : cache_limits().segment_min;
    capacity = capacity > size ? capacity : size;

    CLEANUP(pointer_free) char *parent = path_parent(cache->neighbour);
    const char *const places[] = {parent, secure_getenv("TMPDIR"), "/var/tmp"};
    const size_t count = cache->use == CACHE_UNLOADS ? COUNT_OF(places) : 1;
    for (size_t i = 0; i < count && !cache->current; i++)
        if (has_room(places[i], ROOM_FACTOR * cache->store_size + capacity))
            cache->current = segment_new(places[i], capacity);
    return cache->current != NULL;
}

/* Entries whose texts go into the current segment with one write. */
struct batch {
    struct text_cache *cache;
    const struct entry_type *type;
    struct entry **places[BATCH_ENTRIES];
    struct entry *pinned[BATCH_ENTRIES];
    size_t count;
    size_t size;
};

/* Null without memory. */
static struct entry *twin_make(const struct batch *batch, struct entry *entry, size_t offset)
{
    struct segment *const segment = batch->cache->current;
    if (batch->cache->use == CACHE_MAPS)
        return entry_borrowing(entry, segment->data + offset, &segment->lender);
    struct entry *const twin =
        entry_unloaded(entry, batch->type, segment_locator(segment, offset, entry_size(entry)));
    segment->lender.references += twin != NULL;
    return twin;
}

static void batch_write(struct batch *batch)
{
    if (batch->count == 0)
        return;
    struct text_cache *const cache = batch->cache;
    struct iovec pieces[BATCH_ENTRIES];
    for (size_t i = 0; i < batch->count; i++) {
        const struct text text = entry_text(batch->pinned[i]);
        pieces[i] = (struct iovec){(char *)text.data, text.size};
    }
    size_t offset = cache->current->size;
    cache->has_failed = !segment_append(cache->current, pieces, batch->count);
    for (size_t i = 0; i < batch->count; i++) {
        CLEANUP(entry_drop) struct entry *pinned = batch->pinned[i];
        CLEANUP(entry_drop)
        struct entry *twin = cache->has_failed ? NULL : twin_make(batch, pinned, offset);
        offset += entry_size(pinned);
        if (twin) {
            entry_unsettle(*batch->places[i]);
            entry_assign(batch->places[i], twin);
        }
    }
    batch->count = batch->size = 0;
}

static void batch_add(struct batch *batch, struct entry **entry)
{
    struct text_cache *const cache = batch->cache;
    const size_t size = entry_size(*entry);
    if (batch->count > 0 && (batch->count == BATCH_ENTRIES || batch->size >= cache_limits().batch ||
                             !segment_has_room(cache->current, batch->size + size)))
        batch_write(batch);
    if (cache->has_failed || (cache->use == CACHE_UNLOADS && entry_is_aliased(*entry)))
        return;
    cache->has_failed = batch->count == 0 && !segment_provide(cache, size);
    struct entry *const pinned = cache->has_failed ? NULL : entry_pinned(*entry);
    if (!pinned)
        return;
    batch->places[batch->count] = entry;
    batch->pinned[batch->count++] = pinned;
    batch->size += size;
}

void text_cache_take(struct text_cache *cache, struct item *items, size_t count,
                     const struct entry_type *type)
{
    struct batch batch = {.cache = cache, .type = type};
    for (size_t i = 0; i < count; i++)
        if (!segment_of(items[i].entry))
            batch_add(&batch, &items[i].entry);
    batch_write(&batch);
}

void text_cache_take_one(struct text_cache *cache, struct entry **entry,
                         const struct entry_type *type)
{
    struct item item = {.entry = *entry};
    cache->has_failed = false;
    text_cache_take(cache, &item, 1, type);
    *entry = item.entry;
}

/* ---- Tidying ---- */

void text_cache_note(struct text_cache *cache, const struct changeset *changeset)
{
    for (size_t i = 0; i < changeset->count; i++) {
        const size_t before = entry_size(changeset->changes[i].before);
        const size_t after = entry_size(changeset->changes[i].after);
        cache->churn += before > after ? before : after;
    }
}

/* How much of each segment an image uses. There are only a few dozen. */
struct usage {
    struct share {
        const struct segment *segment;
        size_t size;
    } * shares;
    size_t count;
    size_t capacity;
    size_t last; /* neighbours are mostly in one segment */
};

static void usage_release(struct usage *usage)
{
    free(usage->shares);
}

/* Null without memory. */
static struct share *usage_claim(struct usage *usage, const struct segment *segment)
{
    for (size_t i = 0; i < usage->count; i++, usage->last = (usage->last + 1) % usage->count)
        if (usage->shares[usage->last].segment == segment)
            return &usage->shares[usage->last];
    if (!ARRAY_APPEND(usage->shares, usage->count, usage->capacity, (struct share){segment, 0}))
        return NULL;
    return &usage->shares[usage->count - 1];
}

/* The texts on the heap count for a null segment. False without memory. */
static bool usage_measure(struct usage *usage, const struct image *image)
{
    for (size_t c = 0; c < image->count; c++) {
        for (size_t i = 0; i < image->collections[c].count; i++) {
            const struct entry *const entry = image->collections[c].items[i].entry;
            struct share *const share = usage_claim(usage, segment_of(entry));
            if (!share)
                return false;
            share->size += entry_size(entry);
        }
    }
    return true;
}

/* Leaves a size only to the shares whose texts must move. False if there is none. */
static bool usage_choose(struct usage *usage)
{
    bool has_any = false;
    for (size_t i = 0; i < usage->count; i++) {
        struct share *const share = &usage->shares[i];
        const struct segment *const segment = share->segment;
        if (segment && !segment->is_withdrawn &&
            (!segment->is_sealed || share->size >= segment->capacity / 2))
            share->size = 0;
        has_any |= share->size > 0;
    }
    return has_any;
}

static bool tidying_is_due(const struct text_cache *cache, const struct image *image)
{
    const struct cache_limits limits = cache_limits();
    return cache->withdrawn != segments_count_withdrawn() ||
           cache->churn >
               limits.churn + (uint64_t)limits.churn_per_entry * image_count_entries(image);
}

struct image *text_cache_tidy(struct text_cache *cache, const struct image *image)
{
    if (!tidying_is_due(cache, image))
        return NULL;
    cache->churn = 0;
    cache->withdrawn = segments_count_withdrawn();
    cache->has_failed = false;
    CLEANUP(usage_release) struct usage usage = {0};
    if (!usage_measure(&usage, image) || !usage_choose(&usage))
        return NULL;
    CLEANUP(image_drop) struct image *copy = image_copy(image);
    bool has_moved = false;
    for (size_t c = 0; copy && c < copy->count; c++) {
        const struct collection *const collection = &copy->collections[c];
        struct batch batch = {.cache = cache, .type = collection->identity.type};
        for (size_t i = 0; i < collection->count; i++)
            if (usage_claim(&usage, segment_of(collection->items[i].entry))->size > 0)
                batch_add(&batch, &collection->items[i].entry);
        batch_write(&batch);
        for (size_t i = 0; i < collection->count && !has_moved; i++)
            has_moved = collection->items[i].entry != image->collections[c].items[i].entry;
    }
    return has_moved ? TAKE(copy) : NULL;
}
