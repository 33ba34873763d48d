#include "fs/views/link_cache.h"

#include <stdlib.h>

enum {
    STEPS_MAX = 1 << 16 /* in each of the two maps */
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

static void steps_release(struct map *steps)
{
    size_t cursor = 0;
    for (void *step; (step = map_next(steps, &cursor));)
        free(step);
    map_release(steps);
}

/* A step is its key, then the target's two names, each ending in NUL. */
bool trail_note(struct trail *trail, ino_t directory, const char *name,
                const struct view_target *target)
{
    if (trail->recent.count == STEPS_MAX) {
        steps_release(&trail->older);
        trail->older = trail->recent;
        trail->recent = (struct map){0};
    }
    struct key packed;
    const struct text key = key_pack(&packed, directory, name);
    const size_t size = key.size + strlen(target->directory.string) + strlen(target->name.string);
    char *const step = map_reserve(&trail->recent, 1) ? malloc(size + 2) : NULL;
    if (!step)
        return false;
    stpcpy(stpcpy(mempcpy(step, key.data, key.size), target->directory.string) + 1,
           target->name.string);
    free(map_remove(&trail->recent, key));
    return map_put(&trail->recent, (struct text){step, key.size}, step);
}

bool trail_find(const struct trail *trail, ino_t directory, const char *name,
                struct view_target *target)
{
    struct key packed;
    const struct text key = key_pack(&packed, directory, name);
    const char *step = map_get(&trail->recent, key);
    step = step ? step : map_get(&trail->older, key);
    if (!step)
        return false;
    const char *const collection = step + key.size;
    *target = (struct view_target){name_copy(collection), name_copy(strchr(collection, 0) + 1)};
    return true;
}

void trail_release(struct trail *trail)
{
    steps_release(&trail->recent);
    steps_release(&trail->older);
}
