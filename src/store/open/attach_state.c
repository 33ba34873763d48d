#include "store/open/attach_state.h"

#include "base/file.h"
#include "base/io.h"
#include "state/paths.h"
#include "store/store_struct.h"

#include <stdlib.h>

/* Takes `notice`. */
static void notice_set(struct store *store, char *notice)
{
    free((char *)store->info.notice);
    store->info.notice = notice;
    if (notice)
        store_log(store, LOG_WARNING, "%s", notice);
}

int state_create(const struct store *store, struct error *error)
{
    const int result = io_mkdir(store->info.state_path, 0700);
    if (result == 0)
        state_hand_over(store->info.state_path, &store->commits.backend->status);
    else if (result != -EEXIST)
        return error_system(error, result, "create it", store->info.state_path);
    return result == 0;
}

int state_replace(struct store *store, struct error *error)
{
    CLEANUP(pointer_free) char *path = state_file_path(store->info.state_path, STATE_FILE_DATABASE);
    CLEANUP(pointer_free) char *moved = NULL;
    state_db_close(&store->queue.db);
    if (!path)
        return error_no_memory(error);
    if (!store->info.is_writable) {
        notice_set(store, path_printf("%s cannot be read, so the queue, the trash and the history "
                                      "are left out; a writable mount sets a damaged one aside",
                                      path));
        return state_db_open("", false, &store->queue.db, error);
    }
    if (state_db_set_aside(path, &moved, error) < 0 ||
        state_prepare(store->info.state_path, &store->commits.backend->status, error) < 0)
        return error->code;
    notice_set(store,
               path_printf("state.db was damaged and is set aside as %s; the store is whole, "
                           "but the trash, the history and any queued saves are in that file",
                           moved));
    return state_db_open(path, true, &store->queue.db, error);
}

int state_attach(struct store *store, bool existed, bool *is_new, struct error *error)
{
    const struct store_info *const info = &store->info;
    CLEANUP(pointer_free) char *path = state_file_path(info->state_path, STATE_FILE_DATABASE);
    if (!path)
        return error_no_memory(error);
    if (info->is_writable) {
        store->state_lock = state_lock(info->state_path, error);
        if (store->state_lock < 0)
            return store->state_lock;
        struct stat status;
        const int found = io_stat(path, &status);
        *is_new = found == -ENOENT || (found == 0 && status.st_size == 0);
        CLEANUP(pointer_free) char *moved = NULL;
        if (found == -ENOENT && existed) {
            notice_set(store, path_printf("%s was missing; the store is whole, but the trash and "
                                          "the history start afresh",
                                          path));
            /* Its log may still be there, and does not belong to a new one. */
            if (state_db_set_aside(path, &moved, error) < 0)
                return error->code;
        }
        if (state_prepare(info->state_path, &store->commits.backend->status, error) < 0)
            return error->code;
    }
    const int result = state_db_open(path, info->is_writable, &store->queue.db, error);
    const bool can_do_without = result == ERROR_STATE_DAMAGED ||
                                (result < 0 && result != ERROR_TOO_NEW && !info->is_writable);
    *is_new |= can_do_without;
    return can_do_without ? state_replace(store, error) : result;
}
