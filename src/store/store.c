/* What an open store says about itself. */
#include "store/store.h"

#include "store/store_struct.h"

const struct store_info *store_info(const struct store *store)
{
    return &store->info;
}

struct attributes store_default_attributes(const struct store *store, int64_t time)
{
    const struct store_info *const info = &store->info;
    return (struct attributes){info->mode & 0666, info->user, info->group, time, time};
}

void store_status(struct store *store, struct store_status *status)
{
    CLEANUP(lock_release) struct lock *locked = lock_take(&store->index.lock);
    *status = progress_read(&store->progress).status;
    status->queued = store->index.dirty_count;
}
