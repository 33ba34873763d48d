#include "save/recent_unlinks.h"

#include "base/clock.h"

#include <stdio.h>
#include <stdlib.h>

#define UNLINK_LIFE (60 * SECOND)
/* Past this, the oldest are forgotten early. The newest is always kept. */
#define UNLINKS_BYTES_MAX ((size_t)16 << 20)

struct recent_unlink {
    struct recent_unlink *newer;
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

static size_t record_size(const struct recent_unlink *record)
{
    return sizeof(struct lookup_key) + entry_size(record->file.entry) +
           blob_text(record->file.verbatim).size;
}

static void oldest_forget(struct recent_unlinks *unlinks)
{
    struct recent_unlink *const record = unlinks->oldest;
    if (map_get(&unlinks->by_key, text_of(record->lookup)) == record)
        map_remove(&unlinks->by_key, text_of(record->lookup));
    unlinks->oldest = record->newer;
    unlinks->bytes -= record_size(record);
    file_release(&record->file);
    free(record);
}

void recent_unlinks_add(struct recent_unlinks *unlinks, struct entry_key key, pid_t process,
                        const struct file *file)
{
    const int64_t now = clock_monotonic();
    while (unlinks->oldest &&
           (unlinks->bytes > UNLINKS_BYTES_MAX || now - unlinks->oldest->time > UNLINK_LIFE))
        oldest_forget(unlinks);
    const struct lookup_key lookup = lookup_key_of(key);
    const size_t size = strlen(lookup.string) + 1;
    struct recent_unlink *const record =
        map_reserve(&unlinks->by_key, 1) ? malloc(sizeof *record + size) : NULL;
    if (!record)
        return;
    *record = (struct recent_unlink){NULL, process, now, file_copy(file)};
    /* The backend is about to drop the entry, and its text with it. */
    if (entry_pin(&record->file.entry, &(struct error){0}) < 0) {
        file_release(&record->file);
        free(record);
        return;
    }
    memcpy(record->lookup, lookup.string, size);
    map_put(&unlinks->by_key, text_of(record->lookup), record);
    *(unlinks->oldest ? &unlinks->newest->newer : &unlinks->oldest) = record;
    unlinks->newest = record;
    unlinks->bytes += record_size(record);
}

const struct file *recent_unlinks_find(const struct recent_unlinks *unlinks, struct entry_key key,
                                       pid_t process)
{
    if (!unlinks->oldest)
        return NULL;
    const struct lookup_key lookup = lookup_key_of(key);
    const struct recent_unlink *const record = map_get(&unlinks->by_key, text_of(lookup.string));
    if (!record || clock_monotonic() - record->time > UNLINK_LIFE)
        return NULL;
    return process == ANY_PROCESS || process == record->process ? &record->file : NULL;
}

void recent_unlinks_release(struct recent_unlinks *unlinks)
{
    while (unlinks->oldest)
        oldest_forget(unlinks);
    map_release(&unlinks->by_key);
}
