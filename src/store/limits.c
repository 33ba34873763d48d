#include "store/limits.h"

#include "store/internal.h"

#include <sys/statvfs.h>
#include <unistd.h>

/* A save writes its text, perhaps its exact text and the old version, and a few pages more. */
#define PAGES_PER_SAVE ((uint64_t)64 << 10)

int queue_check_room(const struct store *store, struct error *error)
{
    if (store->progress.status.fault.code == 0 ||
        (store->queued_changes < QUEUE_CHANGES_MAX && store->queued_bytes < QUEUE_BYTES_MAX))
        return 0;
    return error_set(error, -ENOSPC,
                     "the queue is full, since the store file cannot be written; see 'entryfs "
                     "status' for why");
}

int store_check_room(struct store *store, size_t size, struct error *error)
{
    struct statvfs volume;
    if (fstatvfs(store->state_lock, &volume) == 0 && volume.f_blocks > 0 &&
        (geteuid() == 0 ? volume.f_bfree : volume.f_bavail) * volume.f_frsize <
            3 * (uint64_t)size + PAGES_PER_SAVE)
        return error_system(error, -ENOSPC, "queue the save", store->info.state_path);
    CLEANUP(unlock) pthread_mutex_t *locked = lock(&store->write_lock);
    CLEANUP(unlock) pthread_mutex_t *also = lock(&store->read_lock);
    return queue_check_room(store, error);
}
