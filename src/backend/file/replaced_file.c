#include "backend/file/replaced_file.h"

#include "backend/file/file_backend.h"
#include "backend/file/late_lines.h"
#include "backend/file/load.h"
#include "backend/file/publish.h"
#include "backend/file/read_store.h"
#include "base/file.h"
#include "base/io.h"

#include <fcntl.h>
#include <unistd.h>

void replaced_file_release(struct backend *backend)
{
    struct replaced_file *const replaced = &file_backend_of(backend)->replaced;
    fd_close(&replaced->fd);
    image_drop(&replaced->image);
    backend->busy_path = NULL;
    backend->expires = TIME_NEVER;
}

int replaced_file_keep(const struct backend *backend, int fd, struct error *error)
{
    CLEANUP(buffer_release) struct buffer bytes = {0};
    const int result = lseek(fd, 0, SEEK_SET) < 0 ? -errno : file_read(fd, IMAGE_SIZE_MAX, &bytes);
    if (result < 0)
        return error_system(error, result, "read the replaced file", backend->path);
    if (bytes.size == 0)
        return 0;
    return backend->host.keep_unmerged(backend->host.context, buffer_text(&bytes), error);
}

static int change_report(struct backend *backend, struct error *error)
{
    struct replaced_file *const replaced = &file_backend_of(backend)->replaced;
    CLEANUP(image_drop) struct image *theirs = NULL;
    CLEANUP(changeset_release) struct changeset changeset = {0};
    struct stat status;
    int result = read_store_fd(backend, replaced->fd, &status, &theirs, error);
    if (load_error_is_in_content(result)) {
        result = replaced_file_keep(backend, replaced->fd, error);
    } else if (result == 0) {
        const struct outside_change change = {&changeset, replaced->replaced,
                                              backend->replaced_readers, .is_overwritten = true};
        if (changeset_between(&changeset, replaced->image, theirs, error) < 0 ||
            backend->host.take_in(backend->host.context, &change, error) < 0)
            return error->code;
        image_drop(&replaced->image);
        replaced->image = TAKE(theirs);
    }
    if (result == 0)
        replaced->expected = fingerprint_of(&status);
    return result;
}

/* For a file that may have been rewritten. */
static int whole_check(struct backend *backend, struct error *error)
{
    struct replaced_file *const replaced = &file_backend_of(backend)->replaced;
    /* From now on `image` follows the file, and the intent's sizes say nothing of it. */
    replaced->intent.words[INTENT_HAS_LINES] = false;
    if (writers_of(replaced->fd) == WRITERS_SOME)
        return error_being_written(backend->path, error);
    struct stat status;
    const int result = io_fstat(replaced->fd, &status);
    if (result < 0)
        return error_system(error, result, "read the replaced file", backend->path);
    return fingerprint_equal(fingerprint_of(&status), replaced->expected)
               ? 0
               : change_report(backend, error);
}

int replaced_file_check(struct backend *backend, struct error *error)
{
    struct replaced_file *const replaced = &file_backend_of(backend)->replaced;
    const char *const path = backend->busy_path;
    if (replaced->fd < 0 && path) {
        replaced->fd = io_open(path, O_RDONLY | O_NONBLOCK, 0);
        if (replaced->fd < 0 && replaced->fd != -ENOENT)
            return error_system(error, replaced->fd, "open it", path);
    }
    if (replaced->fd < 0) {
        replaced_file_release(backend);
        return 0;
    }
    int result = replaced->intent.words[INTENT_HAS_LINES]
                     ? late_lines_take(file_backend_of(backend), error)
                     : 1;
    if (result < 0 || (result > 0 && whole_check(backend, error) < 0))
        return error->code;
    result = path ? io_unlink(path) : 0;
    if (result < 0 && result != -ENOENT)
        return error_system(error, result, "remove it", path);
    backend->busy_path = NULL;
    return 0;
}

int replaced_file_confirm(struct backend *backend, struct error *error)
{
    const struct file_backend *const self = file_backend_of(backend);
    if (self->replaced.is_fresh && self->replaced.intent.words[INTENT_HAS_LINES])
        late_lines_await(self);
    file_backend_of(backend)->replaced.is_fresh = false;
    return replaced_file_check(backend, error);
}

bool replaced_file_is_quiet(const struct replaced_file *replaced)
{
    struct stat status;
    return replaced->fd < 0 ||
           (writers_of(replaced->fd) != WRITERS_SOME && io_fstat(replaced->fd, &status) == 0 &&
            fingerprint_equal(fingerprint_of(&status), replaced->expected));
}
