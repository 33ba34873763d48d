#include "backend/file/carry.h"

#include "backend/file/lines.h"
#include "backend/file/publish.h"
#include "backend/file/writers.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/io.h"

/* How long to wait for a moment without writers: before the new file is written, and after. */
#define FIRST_PATIENCE (20 * MILLISECOND)
#define LAST_PATIENCE (200 * MILLISECOND)
#define LEASE_PAUSE (MILLISECOND / 4)
/* A half-written line that has lain this long is carried over as it is. */
#define HALF_LINE_PATIENCE (500 * MILLISECOND)
/* How often to give way to a program that waits for the lease, before going ahead of it. */
#define GIVE_WAY_TRIES 8

/* Returns 1 with the lease, or 0 if there are no leases and no writer is to be found. */
static int lease_await(const struct file_backend *self, int64_t deadline, struct error *error)
{
    const int fd = self->file.fd;
    for (;;) {
        const enum writers writers = lease_take(fd);
        if (writers == WRITERS_NONE ||
            (writers == WRITERS_UNKNOWN && writers_find_by_fd(fd).count == 0))
            return writers == WRITERS_NONE;
        if (clock_monotonic() >= deadline)
            return error_held_open(self->common.path, fd, error);
        clock_sleep(LEASE_PAUSE);
    }
}

int carry_check_writers(struct backend *backend, struct error *error)
{
    const struct file_backend *const self = file_backend_of(backend);
    if (!self->file.lines.is_followed)
        return 0;
    const int result = lease_await(self, clock_monotonic() + FIRST_PATIENCE, error);
    lease_release(self->file.fd);
    return result < 0 ? result : 0;
}

int carry_copy(struct file_backend *self, struct next_file *next, struct error *error)
{
    const char *const path = self->common.path;
    struct store_file *const file = &self->file;
    const uint64_t begin = file->lines.size + next->carried;
    struct stat status;
    store_file_drain(file);
    int result = io_stat(path, &status);
    if (result < 0 && result != -ENOENT)
        return error_system(error, result, "read it", path);
    if (result < 0 || status.st_ino != file->fingerprint.inode)
        return error_keeps_changing(path, error);
    next->old = fingerprint_of(&status);
    if (file->state == STORE_FILE_CURRENT && fingerprint_equal(next->old, file->fingerprint) &&
        next->old.size == begin)
        return 0;

    const struct backend_host *const host = &self->common.host;
    CLEANUP(buffer_release) struct buffer text = {0};
    const int is_append = next->old.size < begin ? 0
                                                 : lines_end_at(host->stored(host->context),
                                                                file->fd, file->lines.size);
    result = is_append > 0 ? range_read(file->fd, begin, next->old.size, &text) : is_append;
    store_file_drain_own(file);
    if (result < 0)
        return error_system(error, result, "read it", path);
    if (is_append == 0 || begin + text.size != next->old.size) {
        store_file_note_rewrite(file);
        return error_keeps_changing(path, error);
    }
    if (text.size == 0)
        return 0;
    result = file_write(next->writer, buffer_text(&text));
    if (result < 0)
        return error_system(error, result, "write its new version", path);
    next->carried += text.size;
    next->ends_midline = !text_ends_with(buffer_text(&text), TEXT("\n"));
    next->is_synced = false;
    if (next->old.size > file->fingerprint.size)
        self->appended = clock_monotonic();
    return 0;
}

/* The rest of such a line could land in the old file, and the next line right after its start. */
static bool is_in_midline(const struct next_file *next)
{
    const int64_t age = clock_now() - next->old.modified;
    return next->ends_midline && age >= 0 && age < HALF_LINE_PATIENCE;
}

int carry_finish(struct file_backend *self, struct next_file *next, struct error *error)
{
    const struct backend_host *const host = &self->common.host;
    const int64_t deadline = clock_monotonic() + LAST_PATIENCE;
    uint64_t *const words = self->intent.words;
    for (int tries = 1;; tries++) {
        const int has_lease = lease_await(self, deadline, error);
        if (has_lease < 0 || carry_copy(self, next, error) < 0)
            return error->code;
        if (!is_in_midline(next)) {
            words[INTENT_CARRIED] = next->carried;
            if (host->amend_intent(host->context, &self->intent, error) < 0)
                return error->code;
            if (tries >= GIVE_WAY_TRIES || !has_lease || !lease_is_wanted(self->file.fd))
                return 0;
        } else if (clock_monotonic() >= deadline) {
            return error_being_written(self->common.path, error);
        }
        lease_release(self->file.fd);
        clock_sleep(LEASE_PAUSE);
    }
}
