#include "store/limits.h"

#include "store/store_struct.h"

#include <sys/statvfs.h>
#include <unistd.h>

/* A save writes its text, perhaps its verbatim text and the old version, and a few pages more. */
#define PAGES_PER_SAVE ((uint64_t)64 << 10)

int store_check_writable(const struct store *store, struct error *error)
{
    return store->info.is_writable
               ? 0
               : error_set(error, -EROFS, "the store is open read-only; mount it writable");
}

int limits_check_queue(struct store *store, int64_t growth, struct error *error)
{
    assert(lock_is_held(RANK_QUEUE));
    const struct store_status status = progress_read(&store->progress).status;
    const struct queue_size *const size = &store->queue.size;
    if (growth > 0 && !store->info.unloads &&
        (int64_t)status.file_size + size->growth + growth > (int64_t)IMAGE_SIZE_MAX)
        return image_too_large(error);
    if (status.fault.code == 0 ||
        (size->changes < QUEUE_CHANGES_MAX && size->bytes < QUEUE_BYTES_MAX))
        return 0;
    return error_set(error, -ENOSPC,
                     "the queue is full, since the store file cannot be written; see 'entryfs "
                     "status' for why");
}

int store_check_room(struct store *store, size_t size, struct error *error)
{
    CLEANUP(lock_release) struct lock *locked = lock_take(&store->queue.lock);
    /* The save itself checks the rest of the state. */
    if (!state_db_is_in_place(store->queue.db)) {
        lock_release(&locked);
        if (store_keep_state(store, error) < 0)
            return error->code;
        locked = lock_take(&store->queue.lock);
    }
    struct statvfs volume;
    if (fstatvfs(store->keeper.claim.lock.fd, &volume) == 0 && volume.f_blocks > 0 &&
        (geteuid() == 0 ? volume.f_bfree : volume.f_bavail) * volume.f_frsize <
            3 * (uint64_t)size + PAGES_PER_SAVE)
        return error_system(error, -ENOSPC, "queue the save", store->info.state_path);
    return limits_check_queue(store, 0, error);
}
