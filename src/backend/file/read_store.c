#include "backend/file/read_store.h"

#include "backend/file/appended.h"
#include "backend/file/lines.h"
#include "backend/file/load.h"
#include "backend/file/nested/carve.h"
#include "backend/file/serialize.h"
#include "backend/file/sieve/sieve.h"
#include "backend/file/writers.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/io.h"
#include "model/twins.h"

#include <assert.h>
#include <fcntl.h>
#include <unistd.h>

/* Without leases, a file counts as still being written until it has been quiet this long. */
#define QUIET_TIME (100 * MILLISECOND)
/* How long opening waits for a writer to finish, before it takes the file as it is. */
#define WRITER_PATIENCE (2 * SECOND)

static bool is_being_written(int fd, const struct stat *status)
{
    const enum writers writers = writers_of(fd);
    const int64_t age = clock_now() - time_from_timespec(status->st_mtim);
    return writers == WRITERS_SOME || (writers == WRITERS_UNKNOWN && age >= 0 && age < QUIET_TIME);
}

/* Whether all that has happened to the file since `before` is that lines were appended. */
static bool has_only_grown(int fd, const struct stat *before, const struct image *image)
{
    return image->shape == SHAPE_LINES && image_size(image) >= (uint64_t)before->st_size &&
           lines_begin_file(image, fd) > 0;
}

/*
 * For a file that does not load: tries it without a half-written last line. In a format whose owner
 * writes the file whole, that is damage, unless someone is appending to it.
 */
static int unfinished_load(int fd, const struct load_options *options, bool has_appender,
                           const struct stat *status, struct image **image, struct error *error)
{
    struct error other = {0};
    const int result = lines_load_finished(fd, (uint64_t)status->st_size, options, image, &other);
    if (result == 0 && (has_appender || (*image)->format->is_generic))
        return 0;
    image_drop(image);
    if (result < 0 && !load_error_is_in_content(result))
        *error = other;
    return error->code;
}

enum reading {
    READING_AGAIN,
    READING_FIRST,
    READING_DESPITE_WRITERS, /* also the first */
};

/* `fd` may be the error of opening. `*image` may be set even on failure. */
static int whole_read(int fd, const struct load_options *options, enum reading reading,
                      struct stat *status, struct image **image, struct error *error)
{
    const char *const path = options->file_name;
    int result = fd < 0 ? fd : io_fstat(fd, status);
    if (result == 0 && lseek(fd, 0, SEEK_SET) < 0)
        result = -errno;
    if (result < 0) {
        error_system(error, result, fd < 0 ? "open it" : "read it", path);
        return result;
    }
    const bool heeds_writers = reading != READING_DESPITE_WRITERS;
    const bool is_written = is_being_written(fd, status);
    const bool may_be_lines = !options->remembered || format_allows_lines(options->remembered);
    const struct writer_list writers =
        is_written && may_be_lines ? writers_find_by_fd(fd) : (struct writer_list){0};
    const bool has_appender = writers_only_append(&writers);
    if (heeds_writers && is_written && !has_appender)
        return error_being_written(path, error);
    result = image_load_fd(fd, options, image, error);
    /* A file that was rewritten while we watched, and stops in mid-line, was cut off. */
    if (result == ERROR_INVALID && (reading != READING_AGAIN || has_appender))
        result = unfinished_load(fd, options, has_appender, status, image, error);
    struct stat after;
    if (!heeds_writers || (writers_of(fd) != WRITERS_SOME && io_fstat(fd, &after) == 0 &&
                           fingerprint_equal(fingerprint_of(&after), fingerprint_of(status))))
        return result;
    const bool is_append = result == 0 && (has_appender ? (*image)->shape == SHAPE_LINES
                                                        : has_only_grown(fd, status, *image));
    return is_append ? 0 : error_being_written(path, error);
}

static void file_adopt(struct backend *backend, int *fd, const struct stat *status,
                       const struct image *image, uint64_t omitted)
{
    backend->size = (uint64_t)status->st_size;
    const uint64_t size = image->shape == SHAPE_LINES ? image_size(image) + omitted : backend->size;
    store_file_adopt(&file_backend_of(backend)->file, fd, fingerprint_of(status), image, size);
    backend->pending_size = backend->size > size ? backend->size - size : 0;
    backend->unread_since = 0;
}

static int reset_refuse(enum reset reset, const struct image *image,
                        const struct load_options *options, struct error *error)
{
    if (reset == RESET_TO_NOTHING)
        return error_set(error, ERROR_INVALID,
                         "the file is empty, though it had entries; run 'entryfs recover' on the "
                         "store, or move its .entryfs directory away to start afresh");
    return error_set(error, ERROR_INVALID,
                     "the file had the format %s, and now reads as %s; run 'entryfs recover' "
                     "on the store, or if it is as it should be, name its format with -o format=",
                     options->remembered->name, image->format->name);
}

int read_store_first(struct backend *backend, const struct load_options *options,
                     enum store_past past, struct image **image, struct error *error)
{
    const int64_t deadline = clock_monotonic() + WRITER_PATIENCE;
    for (bool is_late = false;; is_late = clock_monotonic() > deadline) {
        CLEANUP(fd_close) int fd = io_open(backend->path, O_RDONLY | O_NONBLOCK, 0);
        CLEANUP(image_drop) struct image *loaded = NULL;
        const int result =
            whole_read(fd, options, is_late ? READING_DESPITE_WRITERS : READING_FIRST,
                       &backend->status, &loaded, error);
        if (result == ERROR_BUSY && !is_late) {
            clock_sleep(5 * MILLISECOND);
            continue;
        }
        /* What fails at its very first byte, and has no state, was most likely never a store. */
        if (result == ERROR_INVALID &&
            (past != PAST_UNKNOWN || error->line > 1 || error->column > 1))
            return error_append(error, ", or run 'entryfs recover' on the store");
        if (result < 0)
            return result;
        const enum reset reset = image_reset(loaded, backend->status.st_size == 0, options);
        if (past == PAST_HAD_ENTRIES && reset != RESET_NONE)
            return reset_refuse(reset, loaded, options, error);
        file_adopt(backend, &fd, &backend->status, loaded,
                   options->omissions ? options->omissions->size : 0);
        if (is_late)
            store_file_distrust(&file_backend_of(backend)->file);

        /* An envelope names its format, and must go on doing so. Bare entries may look like any. */
        const struct format *const format = loaded->format;
        const bool must_detect =
            !options->forced && !format->is_generic && format->shapes == SHAPE_OBJECT;
        backend->options = *options;
        backend->options.forced = must_detect ? NULL : format;
        backend->options.remembered = format;
        backend->options.file_name = backend->path;
        backend->options.may_carve = false;
        /* Loading leaves keyed and nested entries on the heap, for the first tidying. */
        if (image_is_carved(loaded))
            file_backend_of(backend)->cache.churn = backend->size;
        *image = TAKE(loaded);
        return 0;
    }
}

int read_store_fd(const struct backend *backend, int fd, struct stat *status, struct image **image,
                  struct error *error)
{
    const struct image *const stored = backend->host.stored(backend->host.context);
    /* The owner may have added collections since the store was opened. */
    CLEANUP(buffer_release) struct buffer places = {0}, members = {0};
    image_add_places(stored, &places);
    image_add_members(stored, &members);
    struct load_options options = backend->options;
    options.earlier = stored;
    options.places = places.size > 0 ? buffer_string(&places) : NULL;
    options.members = members.size > 0 ? buffer_string(&members) : NULL;
    if (places.failed || members.failed)
        return error_no_memory(error);
    const int result = whole_read(fd, &options, READING_AGAIN, status, image, error);
    if (result < 0)
        return result;
    assert(*image);
    if ((*image)->format != stored->format)
        error_describe(error, ERROR_INVALID,
                       "it no longer has the format %s; put the right file back",
                       stored->format->name);
    else if (image_count_entries(stored) > 0 &&
             image_reset(*image, status->st_size == 0, &options) != RESET_NONE)
        error_describe(error, ERROR_INVALID, "the file is empty");
    else if ((*image)->shape == SHAPE_LINES && stored->shape != SHAPE_LINES)
        error_describe(error, ERROR_INVALID, "it has become JSON Lines; mount it again");
    else if (!image_match_twins(*image, stored))
        return error_no_memory(error);
    else
        return backend->host.name(backend->host.context, *image, error);
    return error_in_file(error, backend->path);
}

/* Returns 1 if the content has changed. */
static int reload(struct backend *backend, struct readers readers, struct error *error)
{
    struct store_file *const file = &file_backend_of(backend)->file;
    const struct backend_host *const host = &backend->host;
    watch_follow(&file->watch, backend->path);
    CLEANUP(fd_close) int fd = io_open(backend->path, O_RDONLY | O_NONBLOCK, 0);
    CLEANUP(image_drop) struct image *image = NULL;
    CLEANUP(changeset_release) struct changeset changeset = {0};
    struct stat status = {0};
    int result = read_store_fd(backend, fd, &status, &image, error);
    if (load_error_is_in_content(result)) {
        error_append(error, "; the mount shows the last good state until the file is mended, or "
                            "run 'entryfs recover'");
        store_file_reject(file, fingerprint_of(&status), error);
    }
    if (result == 0)
        result = changeset_between(&changeset, host->stored(host->context), image, error);
    const int64_t changed = time_from_timespec(status.st_ctim);
    const struct outside_change change = {
        &changeset, changed < backend->unread_since ? changed : backend->unread_since,
        .readers = readers};
    if (result == 0)
        result = host->take_in(host->context, &change, error);
    if (result < 0)
        return result;
    file_adopt(backend, &fd, &status, image, 0);
    text_cache_note(&file_backend_of(backend)->cache, &changeset);
    return changeset.count > 0 || changeset_alters_envelope(&changeset);
}

/* An owner that renames onto a link replaces the link, and goes on in a file of its own. */
static void link_check(struct file_backend *self)
{
    const struct backend *const backend = &self->common;
    if (strcmp(backend->given_path, backend->path) == 0)
        return;
    CLEANUP(pointer_free) char *resolved = path_resolve(backend->given_path);
    const bool is_astray = resolved && strcmp(resolved, backend->path) != 0;
    if (is_astray && !self->link_is_astray)
        log_printf(backend->host.logger, LOG_WARNING,
                   "%s no longer leads to %s, where saves still go; give both programs that path",
                   backend->given_path, backend->path);
    self->link_is_astray = is_astray;
}

int read_store_if_changed(struct backend *backend, struct error *error)
{
    struct file_backend *const self = file_backend_of(backend);
    link_check(self);
    int result = replaced_file_check(backend, error);
    if (result == 0)
        result = appended_take(self, UINT64_MAX, error);
    if (result > 0)
        result = store_file_has_changed(&self->file, backend->path, error);
    if (result <= 0)
        return result;
    if (backend->unread_since == 0)
        backend->unread_since = clock_now();
    /* Our own reading raises events too. They are dropped, once those before it are noted. */
    store_file_drain(&self->file);
    const struct readers readers = self->file.watch.file.readers;
    result = reload(backend, readers, error);
    store_file_drain(&self->file);
    self->file.watch.file.readers = result > 0 ? (struct readers){0} : readers;
    if (result >= 0)
        backend->recheck = clock_monotonic() + RECHECK_PAUSE;
    return result < 0 ? result : 0;
}
