#include "store/open/attach_state.h"

#include "base/file.h"
#include "base/io.h"
#include "state/paths.h"
#include "store/open/left_state.h"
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

void state_note_start(struct store *store)
{
    store->info.starts_afresh = true;
    CLEANUP(pointer_free) char *left = left_state_find(store->info.path, store->index.base);
    if (left)
        notice_set(store, path_printf("the store seems to have been moved without its state, so "
                                      "its trash, history, snapshots and queued saves are still in "
                                      "%s; unmount, and move that in place of %s",
                                      left, store->info.state_path));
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
    if (state_db_set_aside(path, "damaged", &moved, error) < 0 ||
        state_prepare(store->info.state_path, &store->commits.backend->status, error) < 0)
        return error->code;
    notice_set(store,
               path_printf("state.db was damaged and is set aside as %s; the store is whole, "
                           "but the trash, the history and any queued saves are in that file",
                           moved));
    return state_db_open(path, true, &store->queue.db, error);
}

int state_attach_in_memory(struct store *store, bool *is_new, struct error *error)
{
    const char *const state_path = store->info.state_path;
    CLEANUP(pointer_free) char *path = state_file_path(state_path, STATE_FILE_DATABASE);
    if (!path)
        return error_no_memory(error);
    if (claim_take_state(&store->keeper.claim, state_path, error) == ERROR_BUSY ||
        state_db_open(path, false, &store->queue.db, error) < 0)
        return error->code;
    *is_new = store->keeper.was_lost = state_db_is_in_memory(store->queue.db);
    notice_set(store, strdup("the disk is full, so saves fail until there is room"));
    return state_db_move_to_memory(store->queue.db, error);
}

int state_attach(struct store *store, bool existed, bool *is_new, struct error *error)
{
    const struct store_info *const info = &store->info;
    CLEANUP(pointer_free) char *path = state_file_path(info->state_path, STATE_FILE_DATABASE);
    if (!path)
        return error_no_memory(error);
    if (info->is_writable) {
        if (claim_take_state(&store->keeper.claim, info->state_path, error) < 0)
            return error->code;
        struct stat status;
        const int found = io_stat(path, &status);
        *is_new = found == -ENOENT || (found == 0 && status.st_size == 0);
        CLEANUP(pointer_free) char *moved = NULL;
        if (found == -ENOENT && existed) {
            notice_set(store, path_printf("%s was missing; the store is whole, but the trash and "
                                          "the history start afresh",
                                          path));
            /* Its log may still be there, and does not belong to a new one. */
            if (state_db_set_aside(path, "damaged", &moved, error) < 0)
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
