#include "state/history/pending.h"

#include <stdlib.h>

enum {
    PENDING_MAX = 4096
};

static struct pending_entry *entry_claim(struct pending *pending, struct entry_key key)
{
    char names[2 * sizeof(struct name)];
    const size_t split = strlen(key.directory) + 1, size = split + strlen(key.name) + 1;
    if (size > sizeof names)
        return NULL;
    memcpy(names, key.directory, split);
    memcpy(names + split, key.name, size - split);
    struct pending_entry *entry = map_get(&pending->entries, (struct text){names, size});
    if (entry || pending->entries.count == PENDING_MAX || !map_reserve(&pending->entries, 1))
        return entry;
    entry = malloc(sizeof *entry + size);
    if (!entry)
        return NULL;
    *entry = (struct pending_entry){{entry->names, entry->names + split}, INT64_MAX, false};
    memcpy(entry->names, names, size);
    map_put(&pending->entries, (struct text){entry->names, size}, entry);
    return entry;
}

void pending_add(struct pending *pending, struct entry_key key, int64_t first, bool is_saved)
{
    struct pending_entry *const entry = entry_claim(pending, key);
    if (!entry) {
        pending->includes_all = true;
        return;
    }
    entry->first = first < entry->first ? first : entry->first;
    entry->is_saved |= is_saved;
}

bool pending_is_empty(const struct pending *pending)
{
    return pending->entries.count == 0 && !pending->includes_all;
}

void pending_release(struct pending *pending)
{
    size_t cursor = 0;
    for (struct pending_entry *entry; (entry = map_next(&pending->entries, &cursor));)
        free(entry);
    map_release(&pending->entries);
    *pending = (struct pending){0};
}
