#include "backend/file/appended.h"

#include "backend/file/lines.h"
#include "base/clock.h"
#include "base/io.h"

/* The pause before the old bytes are compared: a second for every 4 MB. */
#define PAUSE_PER_BYTE 250

/* Returns 1 if the file still begins as the host has it, as far as was looked. */
static int old_bytes_check(struct file_backend *self, bool is_thorough, struct error *error)
{
    struct backend *const backend = &self->common;
    struct store_file *const file = &self->file;
    const struct image *const stored = backend->host.stored(backend->host.context);
    const int result = is_thorough ? lines_begin_file(stored, file->fd)
                                   : lines_end_at(stored, file->fd, file->lines.size);
    if (result < 0)
        return error_system(error, result, "read it", backend->path);
    if (result == 0 && is_thorough && file->lines.verify_at != TIME_NEVER)
        log_printf(backend->host.logger, LOG_NOTICE,
                   "the store file was rewritten in place, not just appended to; reading it whole");
    if (is_thorough)
        file->lines.verify_at = TIME_NEVER;
    else if (file->lines.verify_at == TIME_NEVER)
        file->lines.verify_at = clock_monotonic() + (int64_t)file->lines.size * PAUSE_PER_BYTE;
    return result;
}

/* Returns 1 if what follows the old bytes is no append. */
static int new_bytes_take(struct file_backend *self, uint64_t end, struct error *error)
{
    struct backend *const backend = &self->common;
    const struct backend_host *const host = &backend->host;
    struct followed_lines *const followed = &self->file.lines;
    CLEANUP(buffer_release) struct buffer text = {0};
    CLEANUP(image_drop) struct image *lines = NULL;
    size_t size = 0;
    int result = range_read(self->file.fd, followed->size, end, &text);
    if (result < 0)
        return error_system(error, result, "read it", backend->path);
    result =
        lines_parse(buffer_text(&text), host->stored(host->context), true, &lines, &size, error);
    if (result == 0 && size > 0)
        result =
            host->take_appended(host->context, &(struct appended_lines){.lines = lines}, error);
    if (result != 0)
        return result == ERROR_INVALID ? 1 : result;
    followed->size += size;
    self->cache.churn += size;
    backend->size = end;
    backend->pending_size = text.size - size;
    self->appended = clock_monotonic();
    return 0;
}

/* Returns 1 if the file was rewritten. */
static int change_take(struct file_backend *self, struct fingerprint found, struct error *error)
{
    struct store_file *const file = &self->file;
    const bool has_grown = found.size > file->fingerprint.size;
    if (found.size < file->lines.size || found.size > IMAGE_SIZE_MAX)
        return 1;
    /* An append sets the time just before the size, so a new time alone proves nothing yet. */
    const bool is_suspect = !has_grown && found.modified != file->fingerprint.modified;
    const bool is_under_way = is_suspect && writers_of(file->fd) == WRITERS_SOME;
    const bool is_thorough = file->lines.size <= LINES_SMALL_SIZE ||
                             (is_suspect && !is_under_way) ||
                             clock_monotonic() >= file->lines.verify_at;
    int result = old_bytes_check(self, is_thorough, error);
    if (result <= 0)
        return result < 0 ? result : 1;
    /* A writer's close is reported too, perhaps after its line has been taken. */
    const bool has_new_bytes = found.size > file->lines.size || self->common.pending_size > 0;
    result = has_new_bytes ? new_bytes_take(self, found.size, error) : 0;
    if (result == 0 && (is_thorough || !is_under_way))
        file->fingerprint = found;
    return result;
}

int appended_take(struct file_backend *self, uint64_t end, struct error *error)
{
    struct backend *const backend = &self->common;
    struct store_file *const file = &self->file;
    if (!file->lines.is_followed)
        return 1;
    store_file_drain(file);
    struct stat status;
    int result = io_stat(backend->path, &status);
    if (result < 0 && result != -ENOENT)
        return error_system(error, result, "read it", backend->path);
    if (result < 0 || status.st_ino != file->fingerprint.inode)
        return 1;
    struct fingerprint found = fingerprint_of(&status);
    found.size = found.size < end ? found.size : end;
    backend->recheck = file->lines.verify_at;
    if (file->state == STORE_FILE_CURRENT && fingerprint_equal(found, file->fingerprint) &&
        clock_monotonic() < file->lines.verify_at)
        return 0;
    result = change_take(self, found, error);
    if (result == 0)
        store_file_trust(file);
    else if (result > 0)
        store_file_note_rewrite(file);
    store_file_drain_own(file);
    backend->recheck = result == 0 ? clock_monotonic() + RECHECK_PAUSE : TIME_NEVER;
    return result;
}

int appended_verify(struct file_backend *self, struct error *error)
{
    struct store_file *const file = &self->file;
    if (file->lines.verify_at == TIME_NEVER)
        return 0;
    store_file_drain(file);
    const int result = old_bytes_check(self, true, error);
    store_file_drain_own(file);
    if (result != 0)
        return result < 0 ? result : 0;
    store_file_note_rewrite(file);
    return error_keeps_changing(self->common.path, error);
}
