/*
 * The hash table uses open addressing with linear probing. Removal shifts cells back, so there are
 * no tombstones.
 */
#include "base/map.h"

#include <assert.h>
#include <stdlib.h>

struct map_cell {
    const char *key;
    void *value;
    uint32_t size;
    uint32_t hash;
};

void map_release(struct map *map)
{
    free(map->cells);
    *map = (struct map){0};
}

static struct map_cell *map_probe(const struct map *map, struct text key, uint32_t hash)
{
    for (size_t i = hash;; i++) {
        struct map_cell *const cell = &map->cells[i & (map->capacity - 1)];
        if (!cell->value ||
            (cell->hash == hash && text_equal((struct text){cell->key, cell->size}, key)))
            return cell;
    }
}

void *map_get(const struct map *map, struct text key)
{
    return map->count > 0 ? map_probe(map, key, (uint32_t)text_hash(key))->value : NULL;
}

bool map_reserve(struct map *map, size_t more)
{
    if (more > SIZE_MAX / 4 - map->count)
        return false;
    size_t capacity = map->capacity > 0 ? map->capacity : 8;
    while (map->count + more > capacity / 4 * 3)
        capacity *= 2;
    if (capacity == map->capacity)
        return true;
    const struct map grown = {calloc(capacity, sizeof(struct map_cell)), capacity, map->count};
    if (!grown.cells)
        return false;
    for (size_t i = 0; i < map->capacity; i++) {
        const struct map_cell cell = map->cells[i];
        if (cell.value)
            *map_probe(&grown, (struct text){cell.key, cell.size}, cell.hash) = cell;
    }
    free(map->cells);
    *map = grown;
    return true;
}

bool map_put(struct map *map, struct text key, void *value)
{
    assert(value);
    if (key.size > UINT32_MAX || !map_reserve(map, 1))
        return false;
    const uint32_t hash = (uint32_t)text_hash(key);
    struct map_cell *const cell = map_probe(map, key, hash);
    if (!cell->value)
        map->count++;
    *cell = (struct map_cell){key.data, value, (uint32_t)key.size, hash};
    return true;
}

void *map_remove(struct map *map, struct text key)
{
    if (map->count == 0)
        return NULL;
    struct map_cell *const found = map_probe(map, key, (uint32_t)text_hash(key));
    void *const value = found->value;
    if (!value)
        return NULL;
    const size_t mask = map->capacity - 1;
    size_t hole = (size_t)(found - map->cells);
    for (size_t i = (hole + 1) & mask; map->cells[i].value; i = (i + 1) & mask) {
        if (((i - map->cells[i].hash) & mask) >= ((i - hole) & mask)) {
            map->cells[hole] = map->cells[i];
            hole = i;
        }
    }
    map->cells[hole] = (struct map_cell){0};
    map->count--;
    return value;
}

void *map_next(const struct map *map, size_t *cursor)
{
    while (*cursor < map->capacity) {
        void *const value = map->cells[(*cursor)++].value;
        if (value)
            return value;
    }
    return NULL;
}
