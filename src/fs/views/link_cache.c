#include "fs/views/link_cache.h"

#include <stdlib.h>

enum {
    RECORDS_MAX = 1 << 16 /* in each of the two maps */
};

/* The directory's inode, then the link's name. */
struct key {
    char bytes[sizeof(ino_t) + NAME_MAX];
};

static struct text key_pack(struct key *key, ino_t directory, const char *name)
{
    const size_t size = strnlen(name, NAME_MAX);
    memcpy(key->bytes, &directory, sizeof directory);
    memcpy(key->bytes + sizeof directory, name, size);
    return (struct text){key->bytes, sizeof directory + size};
}

static void records_release(struct map *records)
{
    size_t cursor = 0;
    for (void *record; (record = map_next(records, &cursor));)
        free(record);
    map_release(records);
}

/* A record is its key, then the target's two names, each ending in NUL. */
bool link_cache_add(struct link_cache *followed, ino_t directory, const char *name,
                    const struct view_target *target)
{
    if (followed->recent.count == RECORDS_MAX) {
        records_release(&followed->older);
        followed->older = followed->recent;
        followed->recent = (struct map){0};
    }
    struct key packed;
    const struct text key = key_pack(&packed, directory, name);
    const size_t size = key.size + strlen(target->directory.string) + strlen(target->name.string);
    char *const record = map_reserve(&followed->recent, 1) ? malloc(size + 2) : NULL;
    if (!record)
        return false;
    stpcpy(stpcpy(mempcpy(record, key.data, key.size), target->directory.string) + 1,
           target->name.string);
    free(map_remove(&followed->recent, key));
    return map_put(&followed->recent, (struct text){record, key.size}, record);
}

bool link_cache_find(const struct link_cache *followed, ino_t directory, const char *name,
                     struct view_target *target)
{
    struct key packed;
    const struct text key = key_pack(&packed, directory, name);
    const char *record = map_get(&followed->recent, key);
    record = record ? record : map_get(&followed->older, key);
    if (!record)
        return false;
    const char *const collection = record + key.size;
    *target = (struct view_target){name_copy(collection), name_copy(strchr(collection, 0) + 1)};
    return true;
}

void link_cache_release(struct link_cache *followed)
{
    records_release(&followed->recent);
    records_release(&followed->older);
}
