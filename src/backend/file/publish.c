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
 * Commits alternate between two temporary names. The file that the intent names is thus never one
 * that a later commit had begun to write.
 */
#include "backend/file/publish.h"

#include "backend/file/serialize.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/io.h"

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

/* Yields a read-only descriptor, since one for writing would look like the owner's. */
static int temporary_write(const struct file_backend *self, const struct image *image, int *reader,
                           struct fingerprint *fingerprint, struct error *error)
{
    const char *const path = self->temporary_paths[self->temporary];
    CLEANUP(fd_close) int fd = io_open(path, O_WRONLY | O_CREAT | O_EXCL, 0600);
    *reader = fd < 0 ? fd : io_open(path, O_RDONLY | O_NOFOLLOW, 0);
    int result = *reader < 0 ? *reader : image_write(image, fd);
    if (result < 0)
        return error_system(error, result, "write its new version", self->common.path);
    result = file_copy_access(self->file.fd, fd);
    if (result < 0)
        return error_system(error, result, "keep its owner and permissions", self->common.path);
    time_set_apart(fd);
    struct stat status;
    result = io_sync(fd);
    if (result == 0)
        result = io_fstat(fd, &status);
    if (result < 0)
        return error_system(error, result, "write its new version", self->common.path);
    *fingerprint = fingerprint_of(&status);
    if (fingerprint->size <= IMAGE_SIZE_MAX)
        return 0;
    image_too_large(error);
    return error_in_file(error, self->common.path);
}

static int intent_record(struct file_backend *self, struct fingerprint new, struct error *error)
{
    const struct fingerprint old = self->file.fingerprint;
    const struct intent intent = {{
        [INTENT_TEMPORARY] = self->temporary,
        [INTENT_NEW_INODE] = new.inode,
        [INTENT_OLD_INODE] = old.inode,
        [INTENT_OLD_SIZE] = old.size,
        [INTENT_OLD_MODIFIED] = (uint64_t)old.modified,
    }};
    /* Even a failed transaction may turn out to have reached the disk. */
    self->has_intent = true;
    return self->common.host.set_intent(self->common.host.context, &intent, error);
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
                                            self->file.fingerprint, image_ref(old), clock_now()};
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
    CLEANUP(fd_close) int fd = -1;
    struct fingerprint fingerprint = {0};
    int result = publish_clear_temporary(self, error);
    if (result == 0)
        result = temporary_write(self, changeset->after, &fd, &fingerprint, error);
    if (result == 0) {
        watch_prepare(&self->file.watch, self->temporary_paths[self->temporary]);
        result = intent_record(self, fingerprint, error);
    }
    if (result == 0 && !replaced_file_is_quiet(&self->replaced))
        result = error_keeps_changing(backend->path, error);
    if (result == 0) {
        replaced_file_release(backend);
        result = backend->class->lock(backend, error);
    }
    if (result == 0)
        result = last_look(self, error);
    if (result == 0)
        result = files_exchange(self, changeset->before, error);
    backend->class->unlock(backend);
    if (result < 0) {
        (void)publish_clear_temporary(self, &(struct error){0});
        return result;
    }

    *is_applied = true;
    backend->replaced_readers = watch_advance(&self->file.watch);
    store_file_adopt(&self->file, &fd, fingerprint);
    backend->size = fingerprint.size;
    backend->unread_since = 0;
    result = file_sync_parent(backend->path);
    return result < 0 ? error_system(error, result, "sync its directory", backend->path) : 0;
}
