#include "save/recent_unlinks.h"

#include "base/clock.h"

#include <stdio.h>
#include <stdlib.h>

#define REMOVAL_LIFE (60 * SECOND)
/* Past this, the oldest are forgotten early. The newest is always kept. */
#define REMOVALS_BYTES_MAX ((size_t)16 << 20)

struct removal {
    struct removal *newer;
    pid_t process;
    int64_t time;
    struct file file;
    char lookup[];
};

struct lookup_key {
    char string[2 * sizeof(struct name)];
};

static struct lookup_key lookup_key_of(struct entry_key key)
{
    struct lookup_key lookup;
    (void)snprintf(lookup.string, sizeof lookup.string, "%s/%s", key.directory, key.name);
    return lookup;
}

static size_t removal_size(const struct removal *removal)
{
    return sizeof(struct lookup_key) + entry_text(removal->file.entry).size +
           blob_text(removal->file.verbatim).size;
}

static void oldest_forget(struct removals *removals)
{
    struct removal *const removal = removals->oldest;
    if (map_get(&removals->by_place, text_of(removal->lookup)) == removal)
        map_remove(&removals->by_place, text_of(removal->lookup));
    removals->oldest = removal->newer;
    removals->bytes -= removal_size(removal);
    file_release(&removal->file);
    free(removal);
}

void removals_add(struct removals *removals, struct entry_key key, pid_t process,
                  const struct file *file)
{
    const int64_t now = clock_monotonic();
    while (removals->oldest &&
           (removals->bytes > REMOVALS_BYTES_MAX || now - removals->oldest->time > REMOVAL_LIFE))
        oldest_forget(removals);
    const struct lookup_key lookup = lookup_key_of(key);
    const size_t size = strlen(lookup.string) + 1;
    struct removal *const removal =
        map_reserve(&removals->by_place, 1) ? malloc(sizeof *removal + size) : NULL;
    if (!removal)
        return;
    *removal = (struct removal){NULL, process, now, file_copy(file)};
    memcpy(removal->lookup, lookup.string, size);
    map_put(&removals->by_place, text_of(removal->lookup), removal);
    *(removals->oldest ? &removals->newest->newer : &removals->oldest) = removal;
    removals->newest = removal;
    removals->bytes += removal_size(removal);
}

static const struct removal *removal_at(const struct removals *removals, struct entry_key key)
{
    if (!removals->oldest)
        return NULL;
    const struct lookup_key lookup = lookup_key_of(key);
    const struct removal *const removal = map_get(&removals->by_place, text_of(lookup.string));
    return removal && clock_monotonic() - removal->time <= REMOVAL_LIFE ? removal : NULL;
}

const struct file *removals_find(const struct removals *removals, struct entry_key key,
                                 pid_t process)
{
    const struct removal *const removal = removal_at(removals, key);
    return removal && removal->process == process ? &removal->file : NULL;
}

const struct file *removals_find_any(const struct removals *removals, struct entry_key key)
{
    const struct removal *const removal = removal_at(removals, key);
    return removal ? &removal->file : NULL;
}

void removals_release(struct removals *removals)
{
    while (removals->oldest)
        oldest_forget(removals);
    map_release(&removals->by_place);
}
