/* Starting a mount, and unmounting. */
#include "fs/fs.h"

#include "fs/collection.h"
#include "fs/entry/file.h"
#include "fs/estale_retry.h"
#include "fs/locks.h"
#include "fs/notify.h"
#include "fs/session.h"
#include "fs/views/node.h"

#include <malloc.h>
#include <stdlib.h>

static int parts_start(struct fs *fs)
{
    fs->views = calloc(VIEW_COUNT, sizeof *fs->views);
    fs->saves = save_manager_new(
        fs->store, (struct save_manager_listener){notify_entry_changed, fs, notify_entry_saved});
    if (!fs->views || !fs->saves)
        return -ENOMEM;
    for (size_t i = 0; i < VIEW_COUNT; i++)
        fs->views[i] = (struct view_context){.fs = fs,
                                             .store = fs->store,
                                             .variant = VIEWS[i]->variant,
                                             .mutex = PTHREAD_MUTEX_INITIALIZER};
    int result = root_open(fs);
    if (result == 0)
        result = commit_waits_start(&fs->waits, fs->store);
    if (result == 0)
        result = work_queue_start(&fs->refresher);
    return result < 0 ? result : work_queue_start(&fs->notifier);
}

int fs_mount(struct store *store, const struct fs_options *options, struct fs **fs,
             struct error *error)
{
    CLEANUP(fs_free) struct fs *made = malloc(sizeof *made);
    if (!made)
        return error_no_memory(error);
    *made = (struct fs){.store = store,
                        .info = store_info(store),
                        .options = *options,
                        .lock = LOCK_OF_RANK(RANK_FS),
                        .has_news = PTHREAD_COND_INITIALIZER,
                        .is_serving = true};
    const int result = parts_start(made);
    if (result < 0)
        return error_system(error, result, "set up the mount", made->info->state_path);
    /* Gives back what was needed only to load the store and name its entries. */
    malloc_trim(0);
    if (session_mount(made, error) < 0 ||
        store_start(store, &(struct store_listener){notify_store_changed, made, entry_nodes_unload},
                    error) < 0)
        return error->code;
    *fs = TAKE(made);
    return 0;
}

void fs_unmount(struct fs *fs)
{
    struct lock *locked = lock_take(&fs->lock);
    fs->is_serving = false;
    locks_stop(fs);
    while (fs->handles)
        handle_free(fs, fs->handles);
    lock_release(&locked);
    commit_waits_stop(&fs->waits);
    /* Closing the device fails every request that waits, which frees the notifier if it waits. */
    if (fs->is_mounted)
        fuse_session_unmount(fs->session);
    fs->is_mounted = false;
    work_queue_stop(&fs->refresher);
    work_queue_stop(&fs->notifier);
}

void fs_free(struct fs **fs)
{
    struct fs *const freed = TAKE(*fs);
    if (!freed)
        return;
    fs_unmount(freed);
    store_stop(freed->store);
    if (freed->session)
        fuse_session_destroy(freed->session);
    estale_retries_free(freed);
    views_release_caches(freed, TIME_NEVER);
    nodes_free(freed);
    save_manager_free(freed->saves);
    size_t cursor = 0;
    for (char *name; (name = map_next(&freed->removed_collections, &cursor));)
        free(name);
    map_release(&freed->removed_collections);
    map_release(&freed->side_nodes);
    buffer_release(&freed->watchers.changed);
    buffer_release(&freed->watchers.deleted);
    free(freed->locks.table.locks);
    free(freed->fd_nodes);
    free(freed->views);
    free(freed);
}

void fs_settle(struct fs *fs)
{
    assert(!lock_is_held(RANK_FS));
    work_queue_drain(&fs->notifier);
}

void fs_visit_drafts(struct fs *fs, draft_visitor *visit, void *context)
{
    struct lock *locked = lock_take(&fs->lock);
    save_manager_visit_drafts(fs->saves, visit, context);
    lock_release(&locked);
}
