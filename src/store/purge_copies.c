#include "backend/file/serialize.h"
#include "base/file.h"
#include "base/io.h"
#include "model/redact.h"
#include "state/paths.h"
#include "store/internal.h"
#include "store/purge.h"

#include <fcntl.h>
#include <glob.h>
#include <stdlib.h>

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
    CLEANUP(fd_close) int fd = io_open(temporary, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW, 0600);
    int result = fd < 0 ? fd : file_write(fd, buffer_text(&copy->bytes));
    if (result == 0) {
        state_hand_over(temporary, &copy->status);
        (void)futimens(fd, (struct timespec[]){copy->status.st_atim, copy->status.st_mtim});
        result = io_sync(fd);
    }
    if (result == 0)
        result = io_rename(temporary, copy->path, 0);
    if (result < 0)
        (void)io_unlink(temporary);
    return result < 0 ? result : file_sync_parent(copy->path);
}

/* A copy that loads changes just as the store did, so that the two still compare as equal. */
static void copy_redact(const struct store *store, struct secret *secret, struct copy *copy)
{
    const struct load_options options = outside_options(store, copy->path);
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

static int copy_scrub(const struct store *store, const struct purge_job *scrub, const char *path,
                      struct error *error)
{
    const bool is_ledger = text_starts_with(text_of(path_name(path)), TEXT("state.db.damaged-"));
    CLEANUP(copy_release) struct copy copy = {.path = path};
    int result = copy_read(&copy);
    if (result < 0)
        return error_system(error, result, "read it", path);
    const bool holds = secret_occurs(scrub->secret, buffer_text(&copy.bytes));
    if (holds && !scrub->is_dry) {
        if (is_ledger)
            secret_blank(scrub->secret, &copy.bytes);
        else
            copy_redact(store, scrub->secret, &copy);
        result = scrub->secret->failed ? -ENOMEM : copy_write(store, &copy);
    }
    if (result < 0 || scrub->secret->failed)
        return error_system(error, result < 0 ? result : -ENOMEM, "clean it", path);
    if (holds)
        scrub->found(scrub->context, TRACE_FILE, path);
    /* A secret that runs from one page of a database into another is not found. */
    if (is_ledger && copy.bytes.size > 0)
        scrub->found(scrub->context, TRACE_OLD_STATE, path);
    return 0;
}

/* The open database is not even read: closing any descriptor of it would drop SQLite's lock. */
static bool is_in_use(const struct store *store, const char *path)
{
    const char *const name = path_name(path);
    const bool is_ledger =
        strcmp(name, "state.db") == 0 || text_starts_with(text_of(name), TEXT("state.db-"));
    return (is_ledger && strlen(path) == strlen(store->info.state_path) + 1 + strlen(name)) ||
           (store->outgoing.path && strcmp(path, store->outgoing.path) == 0);
}

static int pattern_scrub(const struct store *store, const struct purge_job *scrub,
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
            copy_scrub(store, scrub, found.gl_pathv[i], error) < 0)
            return error->code;
    return 0;
}

int purge_copies(struct store *store, const struct purge_job *scrub, struct error *error)
{
    static const char *const suffixes[] = {".entryfs/backups/*", ".entryfs/*", ".entryfs-*"};
    CLEANUP(unlock) pthread_mutex_t *locked = lock(&store->commit_lock);
    CLEANUP(pointer_free)
    char *leftover = path_printf("%s/" TEMPORARY_NAME, store->info.state_path);
    if (leftover && !scrub->is_dry)
        (void)io_unlink(leftover);
    for (size_t i = 0; i < COUNT_OF(suffixes); i++)
        if (pattern_scrub(store, scrub, suffixes[i], error) < 0)
            return error->code;
    return 0;
}
