/*
 * A hash table of structures by their names, for where there are very many: a cell takes 9 bytes,
 * and one of base/map.h 24. Start from {0}.
 *
 * A value's name is a string that stays as it is while the value is in the map. Unless `name_of` is
 * set, the value's first member points to it. The map owns no value.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct name_map {
    void **cells; /* followed by a byte for each, its tag */
    uint32_t capacity;
    uint32_t count;
    const char *(*name_of)(const void *value);
};

/* Leaves it empty, with the same `name_of`. */
void name_map_release(struct name_map *map);
void *name_map_get(const struct name_map *map, const char *name);
/* After this succeeds, the next `more` calls of name_map_put cannot fail. */
bool name_map_reserve(struct name_map *map, size_t more);
/* Replaces a value of the same name. False without memory. */
bool name_map_put(struct name_map *map, void *value);
/* Returns the value that had the name, or null. */
void *name_map_remove(struct name_map *map, const char *name);
/* Yields each value, then null. Start `*cursor` at 0, and do not change the map meanwhile. */
void *name_map_next(const struct name_map *map, size_t *cursor);
