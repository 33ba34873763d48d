/*
 * A hash table from byte strings to non-null pointers. Start from {0}.
 *
 * It owns neither. A key's bytes must stay as they are while it is in the map, so they normally
 * live inside the value.
 */
#pragma once

#include "base/text.h"

struct map {
    struct map_cell *cells;
    size_t capacity;
    size_t count;
};

/* The bytes of a variable, as a key. */
#define MAP_KEY(variable) ((struct text){(const char *)&(variable), sizeof(variable)})

void map_release(struct map *map);
void *map_get(const struct map *map, struct text key);
/* After this succeeds, the next `more` calls of map_put cannot fail. */
bool map_reserve(struct map *map, size_t more);
/* Replaces an equal key and its value. False without memory. */
bool map_put(struct map *map, struct text key, void *value);
/* Returns the value that the key had, or null. */
void *map_remove(struct map *map, struct text key);
/* Yields each value, then null. Start `*cursor` at 0, and do not change the map meanwhile. */
void *map_next(const struct map *map, size_t *cursor);
