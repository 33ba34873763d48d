#include "backend/cache/intake.h"

#include "backend/cache/limits.h"
#include "base/heap.h"

#include <malloc.h>
#include <stdlib.h>

struct intake intake_of(const char *neighbour, uint64_t size, const struct image *earlier)
{
    struct intake intake = {
        .cache = {.neighbour = neighbour, .use = CACHE_MAPS, .store_size = size}};
    const size_t count = earlier ? image_count_entries(earlier) : 0;
    /* The texts pass through the heap, in batches. */
    heap_keep_slack();
    /* A reload is the peak. What other threads have freed is of no use to this one. */
    if (earlier)
        malloc_trim(0);
    intake.hashes = count > 0 ? calloc(count, sizeof *intake.hashes) : NULL;
    /* Without memory, every text is written again. */
    if (!intake.hashes || !map_reserve(&intake.known, count))
        return intake;
    uint64_t *hash = intake.hashes;
    for (size_t c = 0; c < earlier->count; c++) {
        for (size_t i = 0; i < earlier->collections[c].count; i++) {
            struct entry *const entry = earlier->collections[c].items[i].entry;
            if (!entry_lender(entry))
                continue;
            *hash = entry_bytes_hash(entry);
            map_put(&intake.known, MAP_KEY(*hash), entry);
            hash++;
        }
    }
    return intake;
}

void intake_release(struct intake *intake)
{
    work_queue_stop(&intake->writer);
    collection_release(&intake->handed);
    free(TAKE(intake->places));
    text_cache_release(&intake->cache);
    map_release(&intake->known);
    free(TAKE(intake->hashes));
}

struct entry *intake_entry(struct intake *intake, struct text value)
{
    if (!intake)
        return entry_new(value);
    const uint64_t hash = intake->known.count > 0 ? text_hash(value) : 0;
    const struct entry *const known = map_get(&intake->known, MAP_KEY(hash));
    if (known && text_equal(entry_text(known), value))
        return entry_sharing(known);
    intake->waiting += value.size;
    return entry_new(value);
}

struct handing {
    struct work_item item;
    struct intake *intake;
};

static void handed_write(struct work_item *item)
{
    struct intake *const intake = ((struct handing *)item)->intake;
    text_cache_take(&intake->cache, intake->handed.items, intake->handed.count, NULL);
}

/* Puts the writer's twins into the image. For null, drops them. */
static void handed_collect(struct intake *intake, const struct image *image)
{
    if (intake->writer.is_started)
        work_queue_drain(&intake->writer);
    for (size_t i = 0; image && i < intake->handed.count; i++) {
        const struct item_place place = intake->places[i];
        entry_assign(&image->collections[place.collection].items[place.item].entry,
                     intake->handed.items[i].entry);
    }
    collection_release(&intake->handed);
}

/* Without memory, an entry stays on the heap. */
static void handed_gather(struct intake *intake, const struct image *image)
{
    struct collection *const handed = &intake->handed;
    for (struct item_place *const at = &intake->next;;
         *at = (struct item_place){at->collection + 1, 0}) {
        const struct collection *const collection = &image->collections[at->collection];
        for (; at->item < collection->count; at->item++)
            if (!entry_lender(collection->items[at->item].entry) &&
                ARRAY_RESERVE(intake->places, intake->place_capacity, handed->count + 1) &&
                collection_add_item(handed, collection->items[at->item]))
                intake->places[handed->count - 1] = *at;
        if (at->collection + 1 == image->count)
            return;
    }
}

void intake_follow(struct intake *intake, const struct image *image)
{
    if (!intake || intake->waiting < cache_limits().batch)
        return;
    intake->waiting = 0;
    handed_collect(intake, image);
    handed_gather(intake, image);
    struct handing own = {{.run = handed_write}, intake};
    const bool has_writer = intake->writer.is_started || work_queue_start(&intake->writer) == 0;
    struct handing *const handing = has_writer ? malloc(sizeof *handing) : NULL;
    if (!handing) {
        handed_write(&own.item);
        return;
    }
    *handing = own;
    work_queue_push(&intake->writer, &handing->item);
}

void intake_finish(struct intake *intake, const struct image *image)
{
    if (intake)
        handed_collect(intake, image);
}

void intake_restart(struct intake *intake)
{
    if (!intake)
        return;
    handed_collect(intake, NULL);
    intake->next = (struct item_place){0};
}
