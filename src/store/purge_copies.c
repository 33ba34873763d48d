/* Purging the files that are copies of the store. */
#include "backend/cache/segment.h"
#include "backend/file/load.h"
#include "backend/file/serialize.h"
#include "base/atomic_file.h"
#include "base/file.h"
#include "base/io.h"
#include "model/redact.h"
#include "state/paths.h"
#include "store/imports/attachments.h"
#include "store/purge.h"
#include "store/snapshots.h"
#include "store/store_struct.h"

#include <glob.h>

#define TEMPORARY_NAME ".purge.tmp"

struct copy {
    const char *path;
    struct stat status;
    struct buffer bytes;
};

static void copy_release(struct copy *copy)
{
    buffer_release(&copy->bytes);
}

/* What is gone, or is no regular file, reads as empty. */
static int copy_read(struct copy *copy)
{
    if (lstat(copy->path, &copy->status) < 0)
        return errno == ENOENT ? 0 : -errno;
    return S_ISREG(copy->status.st_mode) ? file_read_path(copy->path, SIZE_MAX / 2, &copy->bytes)
                                         : 0;
}

/* The snapshots are ordered by their times, so the file keeps its own. */
static int copy_write(const struct store *store, const struct copy *copy)
{
    CLEANUP(pointer_free)
    char *temporary = path_printf("%s/" TEMPORARY_NAME, store->info.state_path);
    if (!temporary || copy->bytes.failed)
        return -ENOMEM;
    CLEANUP(atomic_file_release) struct atomic_file file = ATOMIC_FILE_NONE;
    int result = atomic_file_begin(&file, temporary);
    if (result == 0)
        result = file_write(file.fd, buffer_text(&copy->bytes));
    if (result < 0)
        return result;
    state_hand_over(temporary, &copy->status);
    (void)futimens(file.fd, (struct timespec[]){copy->status.st_atim, copy->status.st_mtim});
    return atomic_file_commit(&file, copy->path, true);
}

/* A copy that loads changes just as the store did, so that the two still compare as equal. */
static void copy_redact(const struct store *store, struct secret *secret, struct copy *copy)
{
    struct load_options options = store->commits.backend->options;
    options.file_name = copy->path;
    CLEANUP(image_drop) struct image *image = NULL;
    CLEANUP(image_drop) struct image *redacted = NULL;
    if (image_load_text(buffer_text(&copy->bytes), &options, &image, &(struct error){0}) == 0 &&
        redact_image(secret, image, &redacted, &(struct error){0}) == 0 && redacted) {
        copy->bytes.size = 0;
        image_render(redacted, &copy->bytes);
    }
    if (copy->bytes.failed || !secret_occurs(secret, buffer_text(&copy->bytes)))
        return;
    CLEANUP(buffer_release) struct buffer old = copy->bytes;
    copy->bytes = (struct buffer){0};
    secret_redact_text(secret, buffer_text(&old), &copy->bytes);
}

/* `snapshot` is null for the store itself. */
static int backend_purge(const struct store *store, const struct purge_job *purge,
                         const char *snapshot, struct error *error)
{
    struct backend *const backend = store->commits.backend;
    const int outcome =
        backend->class->purge(backend, snapshot, purge->secret, purge->is_dry, error);
    const char *const path = snapshot ? snapshot : store->info.path;
    if (outcome < 0)
        return error_in_file(error, path);
    if (outcome & PURGE_FOUND)
        purge->found(purge->context, snapshot ? TRACE_FILE : TRACE_ENVELOPE, path);
    if (outcome & PURGE_LEFT)
        purge->found(purge->context, TRACE_OTHER_DATA, path);
    return 0;
}

static bool is_snapshot(const struct store *store, const char *path)
{
    return text_starts_with(text_of(path + strlen(store->info.path)),
                            TEXT(STATE_SUFFIX "/" STATE_BACKUPS_NAME "/")) &&
           text_ends_with(text_of(path), text_of(snapshots_suffix(&store->info)));
}

static int copy_purge(const struct store *store, const struct purge_job *purge, const char *path,
                      struct error *error)
{
    if (store->commits.backend->class->purge && is_snapshot(store, path))
        return backend_purge(store, purge, path, error);
    const bool is_database =
        text_starts_with(text_of(path_name(path)), TEXT(STATE_DATABASE_NAME "."));
    CLEANUP(copy_release) struct copy copy = {.path = path};
    int result = copy_read(&copy);
    if (result < 0)
        return error_system(error, result, "read it", path);
    const bool holds = secret_occurs(purge->secret, buffer_text(&copy.bytes));
    if (holds && !purge->is_dry) {
        if (is_database)
            secret_blank(purge->secret, &copy.bytes);
        else
            copy_redact(store, purge->secret, &copy);
        result = purge->secret->failed ? -ENOMEM : copy_write(store, &copy);
    }
    if (result < 0 || purge->secret->failed)
        return error_system(error, result < 0 ? result : -ENOMEM, "clean it", path);
    if (holds)
        purge->found(purge->context, TRACE_FILE, path);
    /* A secret is not found if it is compressed, or runs from one page into another. */
    if (is_database && copy.bytes.size > 0)
        purge->found(purge->context, TRACE_OLD_STATE, path);
    return 0;
}

/* The open database is not even read: closing any descriptor of it would drop SQLite's lock. */
static bool is_in_use(const struct store *store, const char *path)
{
    const char *const name = path_name(path), *const busy = store->commits.backend->busy_path;
    const bool is_database = strcmp(name, STATE_DATABASE_NAME) == 0 ||
                             text_starts_with(text_of(name), TEXT(STATE_DATABASE_NAME "-"));
    return (is_database && strlen(path) == strlen(store->info.state_path) + 1 + strlen(name)) ||
           (busy && strcmp(path, busy) == 0);
}

static int pattern_purge(const struct store *store, const struct purge_job *purge,
                         const char *suffix, struct error *error)
{
    CLEANUP(buffer_release) struct buffer pattern = {0};
    for (const char *at = store->info.path; *at; at++)
        buffer_printf(&pattern, strchr("\\*?[", *at) ? "\\%c" : "%c", *at);
    buffer_add_string(&pattern, suffix);
    CLEANUP(globfree) glob_t found = {0};
    const char *const string = buffer_string(&pattern);
    /* NOLINTNEXTLINE(concurrency-mt-unsafe): it is safe without GLOB_TILDE. */
    const int status = pattern.failed ? GLOB_NOSPACE : glob(string, GLOB_PERIOD, NULL, &found);
    if (status != 0 && status != GLOB_NOMATCH)
        return error_no_memory(error);
    for (size_t i = 0; i < found.gl_pathc; i++)
        if (!is_in_use(store, found.gl_pathv[i]) &&
            copy_purge(store, purge, found.gl_pathv[i], error) < 0)
            return error->code;
    return 0;
}

int purge_copies(struct store *store, const struct purge_job *purge, struct error *error)
{
    static const char *const suffixes[] = {STATE_SUFFIX "/" STATE_BACKUPS_NAME "/*",
                                           STATE_SUFFIX "/*", STATE_SUFFIX "-*"};
    CLEANUP(lock_release) struct lock *locked = lock_take(&store->commits.lock);
    CLEANUP(pointer_free)
    char *leftover = path_printf("%s/" TEMPORARY_NAME, store->info.state_path);
    if (leftover && !purge->is_dry)
        (void)io_unlink(leftover);
    if (store->commits.backend->class->purge && backend_purge(store, purge, NULL, error) < 0)
        return error->code;
    for (size_t i = 0; i < COUNT_OF(suffixes); i++)
        if (pattern_purge(store, purge, suffixes[i], error) < 0)
            return error->code;
    if (!purge->is_dry && segments_withdraw(purge->secret, error) < 0)
        return error->code;
    return store_purge_attachments(store, purge, error);
}

bool store_owns_file(const struct store *store, const char *path)
{
    const struct backend *const backend = store->commits.backend;
    return backend->class->owns_file && backend->class->owns_file(backend, path);
}
