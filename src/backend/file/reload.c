/* Noticing and reading what others write to the store file. */
#include "store/internal.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/io.h"

#include <fcntl.h>
#include <syslog.h>
#include <unistd.h>

/* Without leases, a file counts as still being written until it has been quiet this long. */
#define QUIET_TIME (100 * MILLISECOND)

void reading_release(struct reading *reading)
{
    fd_close(&reading->fd);
    image_drop(&reading->image);
}

struct load_options outside_options(const struct store *store, const char *path)
{
    /* An envelope says what it is, and must go on saying so. Entries alone may look like anything.
     */
    const struct format *const format = store->info.format;
    const bool must_detect =
        !store->options.format && !format->is_generic && format->shapes == SHAPE_OBJECT;
    return (struct load_options){must_detect ? NULL : format, format, store->info.id_key, path};
}

static int being_written(const char *path, struct error *error)
{
    error_describe(error, ERROR_BUSY,
                   "another program has it open for writing; saves stay queued until it is done");
    error_in_file(error, path);
    return ERROR_BUSY;
}

static bool is_being_written(int fd, const struct stat *status)
{
    const enum writers writers = writers_of(fd);
    const int64_t age = clock_now() - time_from_timespec(status->st_mtim);
    return writers == WRITERS_SOME || (writers == WRITERS_UNKNOWN && age >= 0 && age < QUIET_TIME);
}

static int reading_load(const struct load_options *options, bool despite_writers,
                        struct reading *reading, struct error *error)
{
    const char *const path = options->file_name;
    int result = io_fstat(reading->fd, &reading->status);
    if (result == 0 && lseek(reading->fd, 0, SEEK_SET) < 0)
        result = -errno;
    if (result < 0) {
        error_system(error, result, "read it", path);
        return result;
    }
    if (!despite_writers && is_being_written(reading->fd, &reading->status))
        return being_written(path, error);
    result = image_load_fd(reading->fd, options, &reading->image, error);
    struct stat after;
    if (!despite_writers &&
        (writers_of(reading->fd) == WRITERS_SOME || io_fstat(reading->fd, &after) < 0 ||
         !fingerprint_equal(fingerprint_of(&after), fingerprint_of(&reading->status))))
        return being_written(path, error);
    return result;
}

int outside_read(const struct store *store, const struct load_options *options,
                 bool despite_writers, struct reading *reading, struct error *error)
{
    reading->fd = io_open(store->info.path, O_RDONLY | O_NONBLOCK, 0);
    if (reading->fd >= 0)
        return reading_load(options, despite_writers, reading, error);
    error_system(error, reading->fd, "open it", store->info.path);
    return reading->fd;
}

/* Whether what was read can stand for this store. Names its entries if so. */
static int reading_accept(struct store *store, struct reading *reading, struct error *error)
{
    const struct image *const image = reading->image;
    if (image->format != store->info.format)
        error_describe(error, ERROR_INVALID,
                       "it no longer has the format %s; put the right file back",
                       store->info.format->name);
    else if (image->shape != SHAPE_LINES && reading->status.st_size == 0 &&
             image_count_entries(store->base) > 0)
        error_describe(error, ERROR_INVALID, "the file is empty");
    else if (image->shape != store->base->shape && store->base->shape != SHAPE_LINES &&
             image->shape == SHAPE_LINES)
        error_describe(error, ERROR_INVALID, "it has become JSON Lines; mount it again");
    else
        return records_name_image(store, reading->image, error);
    return error_in_file(error, store->info.path);
}

static bool is_content_fault(int code)
{
    return code == ERROR_INVALID || code == -EFBIG || code == ERROR_TOO_NEW;
}

void outgoing_release(struct outgoing *outgoing)
{
    fd_close(&outgoing->fd);
    image_drop(&outgoing->image);
    outgoing->path = NULL;
}

static int outgoing_absorb(struct store *store, struct image *theirs, struct error *error)
{
    /* A collection that they added has to have a home until their envelope is committed. */
    const bool brings_envelope =
        !text_equal(image_envelope(store->outgoing.image), image_envelope(theirs));
    CLEANUP(image_drop)
    struct image *on_disk =
        brings_envelope ? image_copy_widened(store->base, theirs) : image_ref(store->base);
    const struct absorption absorption = {store->outgoing.image, theirs, on_disk,
                                          store->outgoing.replaced, NULL};
    return on_disk ? store_absorb(store, &absorption, error) : error_no_memory(error);
}

static int outgoing_merge(struct store *store, struct error *error)
{
    struct outgoing *const outgoing = &store->outgoing;
    const struct load_options options = outside_options(store, store->info.path);
    struct reading reading = {.fd = outgoing->fd};
    int result = reading_load(&options, false, &reading, error);
    CLEANUP(image_drop) struct image *theirs = reading.image;
    if (result == 0)
        result = reading_accept(store, &reading, error);
    if (is_content_fault(result)) {
        result = snapshots_keep_stray(store, outgoing->fd, error);
    } else if (result == 0) {
        result = outgoing_absorb(store, theirs, error);
        if (result == 0) {
            image_drop(&outgoing->image);
            outgoing->image = TAKE(theirs);
        }
    }
    if (result == 0)
        outgoing->expected = fingerprint_of(&reading.status);
    return result;
}

int outgoing_check(struct store *store, struct error *error)
{
    struct outgoing *const outgoing = &store->outgoing;
    if (outgoing->fd < 0 && outgoing->path) {
        outgoing->fd = io_open(outgoing->path, O_RDONLY | O_NONBLOCK, 0);
        if (outgoing->fd < 0 && outgoing->fd != -ENOENT)
            return error_system(error, outgoing->fd, "open it", outgoing->path);
    }
    if (outgoing->fd < 0) {
        outgoing_release(outgoing);
        return 0;
    }
    if (writers_of(outgoing->fd) == WRITERS_SOME)
        return being_written(store->info.path, error);
    struct stat status;
    int result = io_fstat(outgoing->fd, &status);
    if (result < 0)
        return error_system(error, result, "read the replaced file", store->info.path);
    if (!fingerprint_equal(fingerprint_of(&status), outgoing->expected)) {
        result = outgoing_merge(store, error);
        if (result < 0)
            return result;
    }
    result = outgoing->path ? io_unlink(outgoing->path) : 0;
    if (result < 0 && result != -ENOENT)
        return error_system(error, result, "remove it", outgoing->path);
    outgoing->path = NULL;
    return 0;
}

static int keeps_changing(const struct store *store, struct error *error)
{
    error_describe(error, ERROR_OVERTAKEN,
                   "another program keeps changing it; saves stay queued meanwhile");
    return error_in_file(error, store->info.path);
}

int outgoing_is_quiet(const struct store *store, struct error *error)
{
    const struct outgoing *const outgoing = &store->outgoing;
    struct stat status;
    if (outgoing->fd < 0 ||
        (writers_of(outgoing->fd) != WRITERS_SOME && io_fstat(outgoing->fd, &status) == 0 &&
         fingerprint_equal(fingerprint_of(&status), outgoing->expected)))
        return 0;
    return keeps_changing(store, error);
}

static int file_look(struct store *store, struct stat *status, struct error *error)
{
    store->must_read |= watch_drain(&store->watch);
    const int result = io_stat(store->info.path, status);
    if (result != -ENOENT)
        return result < 0 ? error_system(error, result, "read it", store->info.path) : 0;
    error_describe(error, -ENOENT,
                   "the store has vanished; put it back, or run 'entryfs recover'. To move a "
                   "store, unmount it and move its .entryfs directory along");
    return error_in_file(error, store->info.path);
}

static bool file_has_changed(const struct store *store, const struct stat *status)
{
    return store->must_read || !fingerprint_equal(fingerprint_of(status), store->fingerprint);
}

int outside_check(struct store *store, struct error *error)
{
    /* In this order, a writer that came and went before the first look shows in the second. */
    if (writers_of(store->fd) == WRITERS_SOME)
        return being_written(store->info.path, error);
    struct stat status;
    const int result = file_look(store, &status, error);
    return result < 0 || !file_has_changed(store, &status) ? result : keeps_changing(store, error);
}

static int file_reload(struct store *store, struct error *error)
{
    const struct load_options options = outside_options(store, store->info.path);
    CLEANUP(reading_release) struct reading reading = {.fd = -1};
    watch_follow(&store->watch, store->info.path);
    int result = outside_read(store, &options, false, &reading, error);
    if (result == 0)
        result = reading_accept(store, &reading, error);
    if (is_content_fault(result)) {
        error_append(error, "; the mount shows the last good state until the file is mended, or "
                            "run 'entryfs recover'");
        store->broken = fingerprint_of(&reading.status);
        store->broken_reason = *error;
        store->must_read = false;
    }
    if (result < 0)
        return result;

    CLEANUP(image_drop) struct image *before = image_ref(store->base);
    const int64_t written = time_from_timespec(reading.status.st_ctim);
    const struct absorption absorption = {before, reading.image, reading.image,
                                          written < store->disturbed ? written : store->disturbed,
                                          NULL};
    result = store_absorb(store, &absorption, error);
    if (result < 0)
        return result;
    store_adopt_file(store, &reading.fd, fingerprint_of(&reading.status));
    struct error ignored = {0};
    if (store->info.is_writable && !image_same(before, store->base) &&
        snapshots_write_if_due(store, before, &ignored) < 0)
        store_log_error(store, &ignored);
    return 0;
}

/* An owner that renames onto a link replaces the link, and goes on in a file of its own. */
static void link_check(struct store *store)
{
    const struct store_info *const info = &store->info;
    if (strcmp(info->given_path, info->path) == 0)
        return;
    CLEANUP(pointer_free) char *resolved = path_resolve(info->given_path);
    const bool is_astray = resolved && strcmp(resolved, info->path) != 0;
    if (is_astray && !store->link_is_astray)
        store_log(store, LOG_WARNING,
                  "%s no longer leads to %s, where saves still go; give both programs that path",
                  info->given_path, info->path);
    store->link_is_astray = is_astray;
}

int outside_refresh(struct store *store, struct error *error)
{
    link_check(store);
    struct stat status;
    int result = rewrite_absorb(store, error);
    if (result == 0)
        result = outgoing_check(store, error);
    if (result == 0)
        result = file_look(store, &status, error);
    if (result < 0)
        return result;
    if (store->broken_reason.code < 0 && !store->must_read &&
        fingerprint_equal(fingerprint_of(&status), store->broken)) {
        *error = store->broken_reason;
        return error->code;
    }
    if (store->broken_reason.code == 0 && !file_has_changed(store, &status))
        return 0;
    if (store->disturbed == 0)
        store->disturbed = clock_now();
    return file_reload(store, error);
}

void store_adopt_file(struct store *store, int *fd, struct fingerprint fingerprint)
{
    fd_close(&store->fd);
    store->fd = *fd;
    *fd = -1;
    store->fingerprint = fingerprint;
    store->must_read = false;
    store->broken_reason.code = 0;
    store->disturbed = 0;
    CLEANUP(unlock) pthread_mutex_t *locked = lock(&store->read_lock);
    store->progress.status.file_size = fingerprint.size;
}
