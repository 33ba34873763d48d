/*
 * Replacing the store file. The order of the steps is what the promises rest on:
 *
 * 1. The new file is whole and on the disk before its name can be the store's.
 * 2. The intent is on the disk before the rename, and is cleared before a file that was not renamed
 *    is removed. So after a crash the two names and inodes tell whether the rename happened.
 * 3. The owner's lock is held for the last look and the rename, and no longer.
 * 4. The rename exchanges the files, so that a version that slipped in after the last look is still
 *    there to merge. Only outgoing_check removes it.
 * 5. The queue is not shortened before the directory is on the disk. That is the caller's part.
 *
 * Commits alternate between two temporary names. The file that the intent names is thus never one
 * that a later commit had begun to write.
 */
#include "store/internal.h"

#include "backend/file/serialize.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/io.h"

#include <fcntl.h>
#include <stdio.h>

int temporary_clear(struct store *store, struct error *error)
{
    if (store->has_intent) {
        CLEANUP(unlock) pthread_mutex_t *locked = lock(&store->write_lock);
        state_db_begin(store->ledger, STATE_DB_DURABLE);
        state_db_run(store->ledger, "DELETE FROM intent", NULL);
        if (state_db_end(store->ledger, error) < 0)
            return error->code;
        store->has_intent = false;
    }
    const char *const path = store->temporary_paths[store->temporary];
    const int result = io_unlink(path);
    return result < 0 && result != -ENOENT ? error_system(error, result, "remove it", path) : 0;
}

/*
 * File times advance by clock ticks. Set just before its tick, the file's time is one that no later
 * write can give it, so that even a write of the same size changes the fingerprint.
 */
static void time_set_apart(int fd)
{
    struct stat status;
    if (fstat(fd, &status) < 0)
        return;
    const int64_t earlier = time_from_timespec(status.st_mtim) - 1;
    (void)futimens(fd, (struct timespec[]){{.tv_nsec = UTIME_OMIT}, time_to_timespec(earlier)});
}

/* Yields a read-only descriptor, since one for writing would look like the owner's. */
static int temporary_write(const struct store *store, const struct image *image, int *reader,
                           struct fingerprint *fingerprint, struct error *error)
{
    const char *const path = store->temporary_paths[store->temporary];
    CLEANUP(fd_close) int fd = io_open(path, O_WRONLY | O_CREAT | O_EXCL, 0600);
    *reader = fd < 0 ? fd : io_open(path, O_RDONLY | O_NOFOLLOW, 0);
    int result = *reader < 0 ? *reader : image_write(image, fd);
    if (result < 0)
        return error_system(error, result, "write its new version", store->info.path);
    result = file_copy_access(store->fd, fd);
    if (result < 0)
        return error_system(error, result, "keep its owner and permissions", store->info.path);
    time_set_apart(fd);
    struct stat status;
    result = io_sync(fd);
    if (result == 0)
        result = io_fstat(fd, &status);
    if (result < 0)
        return error_system(error, result, "write its new version", store->info.path);
    *fingerprint = fingerprint_of(&status);
    if (fingerprint->size <= IMAGE_SIZE_MAX)
        return 0;
    image_too_large(error);
    return error_in_file(error, store->info.path);
}

static int intent_record(struct store *store, uint64_t through, struct fingerprint new,
                         struct error *error)
{
    CLEANUP(unlock) pthread_mutex_t *locked = lock(&store->write_lock);
    /* Even a failed transaction may turn out to have reached the disk. */
    store->has_intent = true;
    state_db_begin(store->ledger, STATE_DB_DURABLE);
    state_db_run(store->ledger,
                 "INSERT OR REPLACE INTO intent (id, through, temporary, new_inode, old_inode,"
                 " old_size, old_modified) VALUES (1, ?, ?, ?, ?, ?, ?)",
                 PARAMETERS(parameter_hash(through), parameter_number(store->temporary),
                            parameter_hash(new.inode), parameter_hash(store->fingerprint.inode),
                            parameter_hash(store->fingerprint.size),
                            parameter_number(store->fingerprint.modified)));
    return state_db_end(store->ledger, error);
}

static int files_exchange(struct store *store, struct error *error)
{
    const char *const temporary = store->temporary_paths[store->temporary];
    int result = io_rename(temporary, store->info.path, RENAME_EXCHANGE);
    const bool is_exchanged = result == 0;
    if (result == -EINVAL || result == -ENOSYS || result == -EOPNOTSUPP)
        result = io_rename(temporary, store->info.path, 0);
    if (result < 0)
        return error_system(error, result, "replace it", store->info.path);

    store->outgoing = (struct outgoing){.fd = is_exchanged ? -1 : store->fd,
                                        .expected = store->fingerprint,
                                        .image = image_ref(store->base),
                                        .path = is_exchanged ? temporary : NULL,
                                        .replaced = clock_now(),
                                        .expires = clock_monotonic() + RACE_WINDOW};
    if (!is_exchanged)
        store->fd = -1;
    store->has_intent = false;
    store->temporary ^= 1;
    return 0;
}

int store_publish(struct store *store, struct publication *publication, struct error *error)
{
    CLEANUP(fd_close) int fd = -1;
    struct fingerprint fingerprint = {0};
    int result = temporary_clear(store, error);
    if (result == 0)
        result = temporary_write(store, publication->image, &fd, &fingerprint, error);
    if (result == 0)
        result = intent_record(store, publication->through, fingerprint, error);
    if (result == 0)
        result = outgoing_is_quiet(store, error);
    if (result == 0) {
        outgoing_release(&store->outgoing);
        result =
            owner_lock_take(publication->lock, store->info.path, store->info.given_path, error);
    }
    if (result == 0)
        result = outside_check(store, error);
    if (result == 0)
        result = files_exchange(store, error);
    owner_lock_release(publication->lock);
    if (result < 0) {
        (void)temporary_clear(store, &(struct error){0});
        return result;
    }

    publication->is_renamed = true;
    watch_follow(&store->watch, store->info.path);
    store_adopt_file(store, &fd, fingerprint);
    pthread_mutex_lock(&store->read_lock);
    store->progress.status.commits++;
    store->progress.status.bytes_written += fingerprint.size;
    pthread_mutex_unlock(&store->read_lock);

    /* After a failed fsync the kernel may call a second one a success: the commit is done anew. */
    result = file_sync_parent(store->info.path);
    store->must_write = result < 0;
    return result < 0 ? error_system(error, result, "sync its directory", store->info.path) : 0;
}
