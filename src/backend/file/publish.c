/*
 * Replacing the store file. The order of the steps is what the promises rest on:
 *
 * 1. The new file is whole and on the disk before its name can be the store's.
 * 2. The intent is on the disk before the rename, and is cleared before a file that was not renamed
 *    is removed. So after a crash the two names and inodes tell whether the rename happened.
 * 3. The owner's lock is held for the last look and the rename, and no longer.
 * 4. The rename exchanges the files, so that a version that slipped in after the last look is still
 *    there to merge. Only replaced_file_check removes it.
 * 5. The queue is not shortened before the directory is on the disk. That is the host's part.
 *
 * Lines that are appended to a JSON Lines file meanwhile are carried over (carry.h):
 *
 * 6. The last look takes a lease, which lasts until after the rename. So nobody has the file open
 *    for writing then, and the last copy ends with a whole write.
 * 7. How much was carried over is added to the intent before the rename. Equal lines may follow in
 *    either file, so after a crash nothing else could tell.
 * 8. Nothing is synced under the lease, or a steady appender would be waiting for it every time. So
 *    the last lines are an exception to 1: they are synced after the rename, and until then the old
 *    file has them. After a power cut, recovery compares the two files.
 * 9. If the old file has changed at all, replaced_file_check compares it whole. So a rewrite that
 *    was taken for an append is merged after all.
 *
 * Commits alternate between two temporary names. The file that the intent names is thus never one
 * that a later commit had begun to write.
 */
#include "backend/file/publish.h"

#include "backend/file/appended.h"
#include "backend/file/carry.h"
#include "backend/file/serialize.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/io.h"
#include "model/lines_mark.h"

#include <fcntl.h>
#include <stdio.h>

int publish_clear_temporary(struct file_backend *self, struct error *error)
{
    const struct backend_host *const host = &self->common.host;
    if (self->has_intent && host->set_intent(host->context, NULL, error) < 0)
        return error->code;
    self->has_intent = false;
    const char *const path = self->temporary_paths[self->temporary];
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

static void next_file_release(struct next_file *next)
{
    fd_close(&next->reader);
    fd_close(&next->writer);
}

static int next_file_sync(const struct file_backend *self, struct next_file *next,
                          struct error *error)
{
    /* By then the writer may be closed. Any descriptor will do. */
    const int result =
        next->is_synced ? 0 : io_sync(next->writer < 0 ? next->reader : next->writer);
    next->is_synced = result == 0;
    return result < 0 ? error_system(error, result, "write its new version", self->common.path) : 0;
}

/* The reader is the descriptor to keep, since one for writing would look like the owner's. */
static int temporary_write(const struct file_backend *self, const struct image *image,
                           struct next_file *next, struct error *error)
{
    const char *const path = self->temporary_paths[self->temporary];
    const int fd = next->writer = io_open(path, O_WRONLY | O_CREAT | O_EXCL, 0600);
    next->reader = fd < 0 ? fd : io_open(path, O_RDONLY | O_NOFOLLOW, 0);
    int result = next->reader < 0 ? next->reader : image_write(image, fd);
    if (result < 0)
        return error_system(error, result, "write its new version", self->common.path);
    result = file_copy_access(self->file.fd, fd);
    if (result < 0)
        return error_system(error, result, "keep its owner and permissions", self->common.path);
    time_set_apart(fd);
    if (next_file_sync(self, next, error) < 0)
        return error->code;
    struct stat status;
    result = io_fstat(fd, &status);
    if (result < 0)
        return error_system(error, result, "write its new version", self->common.path);
    next->fingerprint = fingerprint_of(&status);
    if (next->fingerprint.size <= IMAGE_SIZE_MAX)
        return 0;
    image_too_large(error);
    return error_in_file(error, self->common.path);
}

/* All but the last few lines are carried over and synced here, while no appender has to wait. */
static int temporary_prepare(struct file_backend *self, const struct image *image, bool carries,
                             struct next_file *next, struct error *error)
{
    if (carries &&
        (carry_check_writers(&self->common, error) < 0 || appended_verify(self, error) < 0))
        return error->code;
    if (publish_clear_temporary(self, error) < 0 || temporary_write(self, image, next, error) < 0)
        return error->code;
    if (!carries)
        fd_close(&next->writer);
    else if (carry_copy(self, next, error) < 0 || next_file_sync(self, next, error) < 0)
        return error->code;
    watch_prepare(&self->file.watch, self->temporary_paths[self->temporary]);
    return 0;
}

static int intent_record(struct file_backend *self, const struct changeset *changeset, bool carries,
                         struct fingerprint new, struct error *error)
{
    const struct fingerprint old = self->file.fingerprint;
    self->intent = (struct intent){{
        [INTENT_TEMPORARY] = self->temporary,
        [INTENT_NEW_INODE] = new.inode,
        [INTENT_OLD_INODE] = old.inode,
        [INTENT_OLD_SIZE] = carries ? self->file.lines.size : old.size,
        [INTENT_OLD_MODIFIED] = (uint64_t)old.modified,
    }};
    if (carries) {
        uint64_t *const words = self->intent.words;
        words[INTENT_HAS_LINES] = true;
        words[INTENT_OLD_HASH] = lines_mark_of(changeset->before).hash;
        words[INTENT_NEW_SIZE] = new.size;
        words[INTENT_NEW_LINES] = image_count_entries(changeset->after);
        words[INTENT_CARRIED] = CARRIED_UNKNOWN;
    }
    /* Even a failed transaction may turn out to have reached the disk. */
    self->has_intent = true;
    return self->common.host.set_intent(self->common.host.context, &self->intent, error);
}

static int last_look(struct file_backend *self, struct error *error)
{
    const char *const path = self->common.path;
    /* In this order, a writer that came and went before the first look shows in the second. */
    if (writers_of(self->file.fd) == WRITERS_SOME)
        return error_being_written(path, error);
    const int result = store_file_has_changed(&self->file, path, error);
    return result > 0 ? error_keeps_changing(path, error) : result;
}

static int files_exchange(struct file_backend *self, struct image *old, struct error *error)
{
    struct backend *const backend = &self->common;
    const char *const temporary = self->temporary_paths[self->temporary];
    int result = io_rename(temporary, backend->path, RENAME_EXCHANGE);
    const bool is_exchanged = result == 0;
    if (result == -EINVAL || result == -ENOSYS || result == -EOPNOTSUPP)
        result = io_rename(temporary, backend->path, 0);
    if (result < 0)
        return error_system(error, result, "replace it", backend->path);

    self->replaced = (struct replaced_file){is_exchanged ? -1 : self->file.fd,
                                            self->file.fingerprint,
                                            image_ref(old),
                                            clock_now(),
                                            self->intent,
                                            .is_fresh = true};
    /* A write that its fingerprint does not show was seen, so the old file needs comparing. */
    if (self->file.state != STORE_FILE_CURRENT)
        self->replaced.expected = (struct fingerprint){0};
    backend->busy_path = is_exchanged ? temporary : NULL;
    backend->expires = clock_monotonic() + RACE_WINDOW;
    if (!is_exchanged)
        self->file.fd = -1;
    self->has_intent = false;
    self->temporary ^= 1;
    return 0;
}

int publish(struct backend *backend, const struct changeset *changeset, bool *is_applied,
            struct error *error)
{
    struct file_backend *const self = file_backend_of(backend);
    const bool carries = self->file.lines.is_followed;
    CLEANUP(next_file_release) struct next_file next = {.reader = -1, .writer = -1};
    int result = temporary_prepare(self, changeset->after, carries, &next, error);
    if (result == 0)
        result = intent_record(self, changeset, carries, next.fingerprint, error);
    if (result == 0 && !replaced_file_is_quiet(&self->replaced))
        result = error_keeps_changing(backend->path, error);
    if (result == 0) {
        replaced_file_release(backend);
        result = backend->class->lock(backend, error);
    }
    if (result == 0)
        result = carries ? carry_finish(self, &next, error) : last_look(self, error);
    fd_close(&next.writer);
    const int old = self->file.fd;
    if (result == 0)
        result = files_exchange(self, changeset->before, error);
    if (carries)
        lease_release(old);
    backend->class->unlock(backend);
    if (result < 0) {
        (void)publish_clear_temporary(self, &(struct error){0});
        return result;
    }

    *is_applied = true;
    backend->replaced_readers = watch_advance(&self->file.watch);
    result = next_file_sync(self, &next, error);
    store_file_adopt(&self->file, &next.reader, next.fingerprint, changeset->after,
                     next.fingerprint.size);
    backend->size = next.fingerprint.size;
    backend->pending_size = 0;
    backend->unread_since = 0;
    backend->recheck = clock_monotonic();
    if (result < 0)
        return result;
    result = file_sync_parent(backend->path);
    return result < 0 ? error_system(error, result, "sync its directory", backend->path) : 0;
}
