#include "backend/cache/intake.h"

#include "backend/cache/limits.h"

#include <malloc.h>
#include <stdlib.h>

struct intake intake_of(const char *neighbour, uint64_t size, const struct image *earlier)
{
    struct intake intake = {.cache = {neighbour, CACHE_MAPS, size}};
    const size_t count = earlier ? image_count_entries(earlier) : 0;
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

void intake_follow(struct intake *intake, const struct image *image)
{
    if (!intake || intake->waiting < cache_limits().batch)
        return;
    for (size_t c = intake->collection; c < image->count; c++) {
        const struct collection *const collection = &image->collections[c];
        const size_t from = c == intake->collection ? intake->item : 0;
        if (from < collection->count)
            text_cache_take(&intake->cache, collection->items + from, collection->count - from,
                            NULL);
        intake->collection = c;
        intake->item = collection->count;
    }
    intake->waiting = 0;
}

void intake_restart(struct intake *intake)
{
    if (intake)
        intake->collection = intake->item = 0;
}
