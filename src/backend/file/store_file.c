#include "backend/file/store_file.h"

#include "backend/file/writers.h"
#include "base/io.h"

void store_file_release(struct store_file *file)
{
    fd_close(&file->fd);
    watch_release(&file->watch);
}

void store_file_adopt(struct store_file *file, int *fd, struct fingerprint fingerprint,
                      const struct image *image, uint64_t size)
{
    fd_close(&file->fd);
    file->fd = *fd;
    *fd = -1;
    file->fingerprint = fingerprint;
    file->state = STORE_FILE_CURRENT;
    file->lines = (struct followed_lines){image->shape == SHAPE_LINES, size, TIME_NEVER};
}

void store_file_trust(struct store_file *file)
{
    file->state = STORE_FILE_CURRENT;
}

void store_file_note_rewrite(struct store_file *file)
{
    file->lines.is_followed = false;
    store_file_distrust(file);
}

void store_file_distrust(struct store_file *file)
{
    file->state = STORE_FILE_STALE;
}

void store_file_reject(struct store_file *file, struct fingerprint fingerprint,
                       const struct error *reason)
{
    file->fingerprint = fingerprint;
    file->reason = *reason;
    file->state = STORE_FILE_BROKEN;
    file->lines.is_followed = false;
}

void store_file_drain(struct store_file *file)
{
    watch_drain(&file->watch);
    if (file->watch.file.was_written)
        store_file_distrust(file);
    file->watch.file.was_written = false;
}

void store_file_drain_own(struct store_file *file)
{
    file->watch.ignores_reads = true;
    store_file_drain(file);
    file->watch.ignores_reads = false;
}

int store_file_has_changed(struct store_file *file, const char *path, struct error *error)
{
    store_file_drain(file);
    struct stat status;
    const int result = io_stat(path, &status);
    if (result == -ENOENT) {
        error_describe(error, -ENOENT,
                       "the store has vanished; put it back, or run 'entryfs recover'. To move a "
                       "store, unmount it and move its .entryfs directory along");
        return error_in_file(error, path);
    }
    if (result < 0)
        return error_system(error, result, "read it", path);
    if (file->state == STORE_FILE_STALE ||
        !fingerprint_equal(fingerprint_of(&status), file->fingerprint))
        return 1;
    if (file->state == STORE_FILE_CURRENT)
        return 0;
    *error = file->reason;
    return error->code;
}

int error_being_written(const char *path, struct error *error)
{
    error_describe(error, ERROR_BUSY,
                   "another program has it open for writing; saves stay queued until it is done");
    error_in_file(error, path);
    return ERROR_BUSY;
}

int error_held_open(const char *path, int fd, struct error *error)
{
    const struct writer_list writers = writers_find_by_fd(fd);
    if (writers.count == 0)
        return error_being_written(path, error);
    error_describe(error, ERROR_BUSY,
                   "%s (process %d) has it open for writing; saves stay queued until it is done",
                   writers.items->command, writers.items->pid);
    error_in_file(error, path);
    return ERROR_BUSY;
}

int error_keeps_changing(const char *path, struct error *error)
{
    error_describe(error, ERROR_OVERTAKEN,
                   "another program keeps changing it; saves stay queued meanwhile");
    return error_in_file(error, path);
}
