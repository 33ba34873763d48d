#include "backend/file/file_backend.h"

#include "backend/cache/limits.h"
#include "backend/file/carry.h"
#include "backend/file/leftovers.h"
#include "backend/file/load.h"
#include "backend/file/publish.h"
#include "backend/file/read_store.h"
#include "backend/file/serialize.h"
#include "backend/file/writability.h"
#include "base/file.h"
#include "state/paths.h"

#include <stdlib.h>

static bool file_claims(const char *path, const struct stat *status)
{
    (void)path;
    return S_ISREG(status->st_mode);
}

static char *temporary_path(const struct backend *backend, unsigned which)
{
    return path_printf("%s" STATE_SUFFIX "-tmp%u", backend->path, which);
}

static int file_create(const struct backend *common, const struct format *format,
                       struct error *error)
{
    const enum store_suffix suffix = store_suffix_of(common->given_path);
    if (suffix == SUFFIX_LINES && !format_allows_lines(format))
        return error_set(error, -ENOENT,
                         "there is no such file; check the path, or for a new store add -o "
                         "format=%s",
                         format_names(format_allows_lines, " or -o format=").string);
    if (suffix == SUFFIX_UNKNOWN)
        return error_set(
            error, -ENOENT,
            "there is no such file; check the path, or end it in .json for a new store");

    CLEANUP(image_drop) struct image *image = NULL;
    CLEANUP(pointer_free) char *parent = path_parent(common->path);
    CLEANUP(pointer_free) char *temporary = temporary_path(common, 0);
    if (image_create(format, &image, error) < 0)
        return error->code;
    int result = parent && temporary ? file_make_directories(parent, 0700) : -ENOMEM;
    if (result >= 0)
        result = image_save_new(image, common->path, temporary, NULL);
    return result < 0 && result != -EEXIST ? error_system(error, result, "create it", NULL)
                                           : result == 0;
}

static void file_close(struct backend *backend)
{
    struct file_backend *const self = file_backend_of(backend);
    replaced_file_release(backend);
    store_file_release(&self->file);
    owner_lock_close(&self->owner_lock);
    text_cache_release(&self->cache);
    text_cache_release(&self->saves);
    free(self->temporary_paths[0]);
    free(self->temporary_paths[1]);
    free(self);
}

static struct backend *file_open(const struct backend *common)
{
    struct file_backend *const self = malloc(sizeof *self);
    if (!self)
        return NULL;
    *self = (struct file_backend){
        .common = *common,
        .file = STORE_FILE_NONE,
        .replaced.fd = -1,
        .owner_lock = OWNER_LOCK_NONE,
        .cache = {.neighbour = common->path, .use = CACHE_MAPS},
        .saves = {.neighbour = common->path, .use = CACHE_MAPS},
        .temporary_paths = {temporary_path(common, 0), temporary_path(common, 1)}};
    self->common.obstacle = store_obstacle(common->path, &common->status);
    if (self->temporary_paths[0] && self->temporary_paths[1])
        return &self->common;
    file_close(&self->common);
    return NULL;
}

static int file_watch(struct backend *backend)
{
    struct watch *const watch = &file_backend_of(backend)->file.watch;
    watch_init(watch, backend->path);
    return watch->fd;
}

static void file_drain(struct backend *backend)
{
    store_file_drain(&file_backend_of(backend)->file);
    watch_renew(&file_backend_of(backend)->file.watch, backend->path);
}

/* A store that has shrunk may still have entries in the cache, so it goes on using it. */
static void size_note(struct backend *backend)
{
    struct file_backend *const self = file_backend_of(backend);
    if (backend->options.may_cache &&
        (self->cached_size > 0 || backend->size >= cache_limits().store_min))
        self->cached_size = backend->size > 0 ? backend->size : 1;
}

static void file_stow(struct backend *backend, struct entry **entry)
{
    struct file_backend *const self = file_backend_of(backend);
    self->saves.store_size = self->cached_size;
    if (self->saves.store_size > 0)
        text_cache_take_one(&self->saves, entry, NULL);
}

static void cache_tidy(struct backend *backend)
{
    struct file_backend *const self = file_backend_of(backend);
    const struct backend_host *const host = &backend->host;
    size_note(backend);
    self->cache.store_size = self->cached_size;
    if (self->cache.store_size == 0)
        return;
    CLEANUP(image_drop)
    struct image *image = text_cache_tidy(&self->cache, host->stored(host->context));
    if (image)
        host->take_unloaded(host->context, image);
}

static int file_load(struct backend *backend, const struct load_options *options,
                     enum store_past past, struct image **image, struct error *error)
{
    const int result = read_store_first(backend, options, past, image, error);
    size_note(backend);
    return result;
}

static int file_refresh(struct backend *backend, struct error *error)
{
    const int result = read_store_if_changed(backend, error);
    if (result == 0)
        cache_tidy(backend);
    return result;
}

static bool image_is_intact(const struct image *image)
{
    for (size_t c = 0; c < image->count; c++)
        for (size_t i = 0; i < image->collections[c].count; i++)
            if (!entry_is_intact(image->collections[c].items[i].entry))
                return false;
    return true;
}

static int file_commit(struct backend *backend, const struct changeset *changeset, bool *is_applied,
                       struct error *error)
{
    text_cache_note(&file_backend_of(backend)->cache, changeset);
    const int result = publish(backend, changeset, is_applied, error);
    if (result != -EIO || image_is_intact(changeset->after))
        return result;
    error_describe(error, -EIO,
                   "the disk has damaged entryfs's temporary copy of the entries; check the disk, "
                   "then mount the store again, and the queued saves follow");
    return error_in_file(error, backend->path);
}

static int file_lock(struct backend *backend, struct error *error)
{
    return owner_lock_take(&file_backend_of(backend)->owner_lock, backend->options.remembered,
                           backend->path, backend->given_path, error);
}

static void file_unlock(struct backend *backend)
{
    owner_lock_release(&file_backend_of(backend)->owner_lock);
}

static int file_snapshot(const struct backend *backend, const struct image *image, const char *path,
                         const char *temporary)
{
    return image_save_new(image, path, temporary, &backend->status);
}

static int file_load_snapshot(const struct backend *backend, const char *path, struct image **image,
                              struct error *error)
{
    struct load_options options = backend->options;
    options.file_name = path;
    return image_load_path(&options, image, error);
}

const struct backend_class FILE_BACKEND = {
    .claims = file_claims,
    .create = file_create,
    .open = file_open,
    .close = file_close,
    .load = file_load,
    .was_committed = leftovers_commit_took_effect,
    .recover = leftovers_clear,
    .watch = file_watch,
    .drain = file_drain,
    .refresh = file_refresh,
    .check_writers = carry_check_writers,
    .lock = file_lock,
    .unlock = file_unlock,
    .commit = file_commit,
    .confirm = replaced_file_confirm,
    .expire = replaced_file_release,
    .snapshot = file_snapshot,
    .load_snapshot = file_load_snapshot,
    .stow = file_stow,
};
