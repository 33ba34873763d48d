/* Open addressing with linear probing, at any capacity. Removal shifts cells back. */
#include "model/name_map.h"

#include "base/text.h"

#include <assert.h>
#include <stdlib.h>
#include <sys/param.h>

static const char *name_of(const struct name_map *map, const void *value)
{
    assert(value);
    return map->name_of ? map->name_of(value) : *(const char *const *)value;
}

static uint8_t *tags_of(const struct name_map *map)
{
    return (uint8_t *)(map->cells + map->capacity);
}

/*
 * Reading a value's name takes several cache misses, so each cell has a tag that mostly spares it.
 * The tag's upper half tells how far the cell is from its name's home, and the lower half is from
 * the name's hash. An empty cell's is 0.
 */
enum {
    TAG_HASH = 0x0f,
    DISTANCE_FAR = 14, /* stands for any greater one too */
};

static uint8_t tag_of(uint64_t hash, size_t distance)
{
    return (uint8_t)((MIN(distance, DISTANCE_FAR) + 1) << 4 | (hash & TAG_HASH));
}

/* Where the search for a name with this hash begins. */
static size_t home_of(const struct name_map *map, uint64_t hash)
{
    return (size_t)((hash >> 32) * map->capacity >> 32);
}

static size_t index_after(const struct name_map *map, size_t index)
{
    return index + 1 < map->capacity ? index + 1 : 0;
}

struct place {
    size_t index;
    uint8_t tag;
};

/* The name's cell, or else the empty one where it belongs. */
static struct place cell_find(const struct name_map *map, const char *name)
{
    const uint8_t *const tags = tags_of(map);
    const uint64_t hash = text_hash(text_of(name));
    size_t index = home_of(map, hash);
    for (size_t distance = 0;; distance++, index = index_after(map, index)) {
        const uint8_t tag = tag_of(hash, distance);
        if (!tags[index] ||
            (tags[index] == tag && strcmp(name_of(map, map->cells[index]), name) == 0))
            return (struct place){index, tag};
    }
}

static void cell_fill(struct name_map *map, void *value)
{
    const struct place at = cell_find(map, name_of(map, value));
    map->count += !tags_of(map)[at.index];
    tags_of(map)[at.index] = at.tag;
    map->cells[at.index] = value;
}

void name_map_release(struct name_map *map)
{
    free(map->cells);
    *map = (struct name_map){.name_of = map->name_of};
}

void *name_map_get(const struct name_map *map, const char *name)
{
    return map->count > 0 ? map->cells[cell_find(map, name).index] : NULL;
}

bool name_map_reserve(struct name_map *map, size_t more)
{
    if (more > UINT32_MAX / 4 - map->count)
        return false;
    const size_t wanted = map->count + more, needed = wanted + wanted / 4 + 1;
    if (needed <= map->capacity)
        return true;
    const size_t usual = (size_t)map->capacity * 2 + 8, capacity = needed > usual ? needed : usual;
    struct name_map grown = {calloc(capacity, sizeof(void *) + 1), (uint32_t)capacity, 0,
                             map->name_of};
    if (!grown.cells)
        return false;
    size_t cursor = 0;
    for (void *value; (value = name_map_next(map, &cursor));)
        cell_fill(&grown, value);
    free(map->cells);
    *map = grown;
    return true;
}

bool name_map_put(struct name_map *map, void *value)
{
    if (!name_map_reserve(map, 1))
        return false;
    cell_fill(map, value);
    return true;
}

/* How far a cell that is in use is from its name's home. */
static size_t cell_distance(const struct name_map *map, size_t index)
{
    const size_t tagged = (size_t)(tags_of(map)[index] >> 4) - 1;
    if (tagged < DISTANCE_FAR)
        return tagged;
    const size_t home = home_of(map, text_hash(text_of(name_of(map, map->cells[index]))));
    return index >= home ? index - home : index + map->capacity - home;
}

void *name_map_remove(struct name_map *map, const char *name)
{
    if (map->count == 0)
        return NULL;
    size_t hole = cell_find(map, name).index;
    void *const value = map->cells[hole];
    if (!value)
        return NULL;
    uint8_t *const tags = tags_of(map);
    for (size_t i = index_after(map, hole), gap = 1; tags[i]; i = index_after(map, i), gap++) {
        const size_t distance = cell_distance(map, i);
        if (distance >= gap) {
            map->cells[hole] = map->cells[i];
            tags[hole] = tag_of(tags[i], distance - gap);
            hole = i;
            gap = 0;
        }
    }
    map->cells[hole] = NULL;
    tags[hole] = 0;
    map->count--;
    return value;
}

void *name_map_next(const struct name_map *map, size_t *cursor)
{
    while (*cursor < map->capacity) {
        void *const value = map->cells[(*cursor)++];
        if (value)
            return value;
    }
    return NULL;
}
