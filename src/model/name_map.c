/* Open addressing with linear probing, at any capacity. Removal shifts cells back. */
#include "model/name_map.h"

#include "base/text.h"

#include <assert.h>
#include <stdlib.h>

static const char *name_of(const struct name_map *map, const void *value)
{
    assert(value);
    return map->name_of ? map->name_of(value) : *(const char *const *)value;
}

static uint8_t *tags_of(const struct name_map *map)
{
    return (uint8_t *)(map->cells + map->capacity);
}

/* Where the search for a name begins, and what its cell is marked with. */
struct home {
    size_t index;
    uint8_t tag;
};

static struct home home_of(const struct name_map *map, const char *name)
{
    const uint64_t hash = text_hash(text_of(name));
    return (struct home){(size_t)((hash >> 32) * map->capacity >> 32), (uint8_t)(hash | 0x80)};
}

static size_t index_after(const struct name_map *map, size_t index)
{
    return index + 1 < map->capacity ? index + 1 : 0;
}

/* The name's cell, or else the empty one where it belongs. */
static struct home cell_find(const struct name_map *map, const char *name)
{
    const uint8_t *const tags = tags_of(map);
    struct home at = home_of(map, name);
    while (tags[at.index] &&
           (tags[at.index] != at.tag || strcmp(name_of(map, map->cells[at.index]), name) != 0))
        at.index = index_after(map, at.index);
    return at;
}

static void cell_fill(struct name_map *map, void *value)
{
    const struct home at = cell_find(map, name_of(map, value));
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

/* How many steps lead from one cell to another. */
static size_t distance(const struct name_map *map, size_t from, size_t to)
{
    return to >= from ? to - from : to + map->capacity - from;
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
    for (size_t i = index_after(map, hole); tags[i]; i = index_after(map, i)) {
        const size_t home = home_of(map, name_of(map, map->cells[i])).index;
        if (distance(map, home, i) >= distance(map, hole, i)) {
            map->cells[hole] = map->cells[i];
            tags[hole] = tags[i];
            hole = i;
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
