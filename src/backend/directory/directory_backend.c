#include "backend/directory/directory_backend.h"

#include "backend/directory/catalog_file.h"
#include "backend/directory/detect.h"
#include "backend/directory/edit.h"
#include "backend/directory/keep.h"
#include "backend/directory/late.h"
#include "backend/directory/publish.h"
#include "backend/directory/purge.h"
#include "backend/directory/snapshot.h"
#include "backend/directory/survey.h"
#include "backend/directory/tree.h"
#include "backend/directory/unseen.h"
#include "base/atomic_file.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/io.h"
#include "format/rule.h"
#include "state/paths.h"
#include "json/edit.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define INDEX_NAME "index.jsonl"
/* With that of a file in it (tree_path_is_plain), a path then fits a struct full_path. */
#define ROOT_SIZE_MAX (PATH_MAX / 2 - 2 * NAME_MAX)
#define LATE_INTERVAL (50 * MILLISECOND)
#define POLL_INTERVAL SECOND

struct full_path state_path_to(const struct directory_backend *self, const char *format, ...)
{
    struct full_path path;
    const size_t size = (size_t)snprintf(path.string, sizeof path.string, "%s/", self->state_path);
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(path.string + size, sizeof path.string - size, format, arguments);
    va_end(arguments);
    return path;
}

struct full_path place_path(const struct directory_backend *self, unsigned place, const char *path)
{
    const char *const slash = path[0] ? "/" : "";
    if (place == PLACE_KEPT)
        return state_path_to(self, "kept%s%s", slash, path);
    if (place != PLACE_STORE)
        return state_path_to(self, "archive/%u%s%s", place, slash, path);
    struct full_path full;
    (void)snprintf(full.string, sizeof full.string, "%s%s%s", self->common.path, slash, path);
    return full;
}

void path_expect(struct directory_backend *self, const char *path)
{
    tree_watch_note(&self->watch, path);
}

/* ---- Notices ---- */

static void notice_keep(struct directory_backend *self, struct text notice)
{
    size_t old = 0;
    while (old < NOTICES_MAX - 1 && !text_equal(text_of(self->notices[old]), notice))
        old++;
    char *const copy = text_copy(notice);
    if (!copy)
        return;
    free(self->notices[old]);
    memmove((void *)(self->notices + 1), (void *)self->notices, old * sizeof *self->notices);
    self->notices[0] = copy;
}

void notice_add(void *backend, struct text notice)
{
    struct directory_backend *const self = backend;
    log_printf(self->common.host.logger, LOG_NOTICE, "%.*s", (int)notice.size, notice.data);
    notice_keep(self, notice);
    self->catalog.is_unsaved = true;
}

static void directory_report(struct backend *backend, bool only_risks,
                             const struct text_sink *notices)
{
    const struct directory_backend *const self = directory_backend_of(backend);
    CLEANUP(buffer_release) struct buffer failure = {0};
    if (self->keep_failure < 0)
        buffer_printf(&failure,
                      "what the owner deletes may be lost, since a hard link in %s failed: %s; %s",
                      self->state_path, strerror(-self->keep_failure),
                      self->keep_failure == -EXDEV ? "it must be on the store's filesystem"
                                                   : "mend that, then run 'entryfs sync'");
    if (failure.size > 0)
        notices->add(notices->context, buffer_text(&failure));
    if (self->skipped.size > 0)
        notices->add(notices->context, buffer_text(&self->skipped));
    if (only_risks)
        return;
    for (size_t i = 0; i < NOTICES_MAX && self->notices[i]; i++)
        notices->add(notices->context, text_of(self->notices[i]));
    if (self->format->report_store)
        self->format->report_store(backend->path, notices);
}

/* ---- The index ---- */

void index_save(struct directory_backend *self)
{
    struct catalog *const catalog = &self->catalog;
    if (!self->may_write || !catalog->is_unsaved)
        return;
    CLEANUP(buffer_release) struct buffer text = {0};
    catalog_file_add_header(&text, catalog->format);
    for (size_t i = NOTICES_MAX; i-- > 0;) {
        if (!self->notices[i])
            continue;
        json_quote(&text, text_of(self->notices[i]));
        buffer_add_byte(&text, '\n');
    }
    for (size_t i = 0; i < catalog->count; i++) {
        const struct member *const member = catalog->members[i];
        if (member->source && !member->is_struck && !member->is_ours &&
            !source_is_stale(member->source))
            catalog_file_add_member(&text, member,
                                    buffer_text(&member->profile.fold.summary.title));
    }
    const struct full_path temporary = state_path_to(self, INDEX_NAME ".tmp");
    CLEANUP(atomic_file_release) struct atomic_file file = ATOMIC_FILE_NONE;
    if (text.failed || atomic_file_begin(&file, temporary.string) < 0)
        return;
    state_hand_over(temporary.string, &self->common.status);
    /* It needs no sync: each line has a hash, and a file that none describes is read again. */
    catalog->is_unsaved =
        file_write(file.fd, buffer_text(&text)) < 0 ||
        atomic_file_rename(&file, state_path_to(self, INDEX_NAME).string, true) < 0;
}

/* Returns a negative errno. */
static int index_load(struct directory_backend *self, struct text lines)
{
    for (struct text value; catalog_file_take_line(&lines, &value);) {
        CLEANUP(buffer_release) struct buffer notice = {0};
        json_decode(&notice, value);
        if (notice.size > 0)
            notice_keep(self, buffer_text(&notice));
        else if (catalog_file_read_member(&self->catalog, value, &(struct member *){NULL}) ==
                 -ENOMEM)
            return -ENOMEM;
    }
    self->catalog.is_unsaved = false;
    return 0;
}

/* ---- Telling the host ---- */

static void published_set(struct directory_backend *self, struct image *image)
{
    pthread_mutex_lock(&self->mutex);
    CLEANUP(image_drop) struct image *old = self->published;
    self->published = image_ref(image);
    pthread_mutex_unlock(&self->mutex);
    self->catalog.has_news = false;
    self->common.size = 0;
    for (size_t i = 0; i < self->catalog.count; i++) {
        struct member *const member = self->catalog.members[i];
        member->news = UPDATE_RESTATED;
        member->is_own_work = false;
        self->common.size += member->place == PLACE_STORE ? member->profile.fold.size : 0;
    }
}

struct updates {
    struct entry_update *items;
    size_t count;
    size_t capacity;
};

static void updates_release(struct updates *updates)
{
    free(updates->items);
}

/* False without memory. */
static bool updates_gather(struct updates *updates, const struct catalog *catalog,
                           const struct collection *stored)
{
    const char *const directory = stored->directory.string;
    CLEANUP(map_release) struct map unmatched = {0};
    bool fits = collection_index(stored, &unmatched);
    for (size_t i = 0; fits && i < catalog->count; i++) {
        const struct member *const member = catalog->members[i];
        if (member->entry && strcmp(member_directory(member), directory) == 0 &&
            map_remove(&unmatched, text_of(entry_name(member->entry))) != member->entry)
            fits = ARRAY_APPEND(updates->items, updates->count, updates->capacity,
                                (struct entry_update){{directory, entry_name(member->entry)},
                                                      member->entry,
                                                      member->news,
                                                      member->is_own_work});
    }
    size_t cursor = 0;
    for (const struct entry *gone; fits && (gone = map_next(&unmatched, &cursor));)
        fits = ARRAY_APPEND(
            updates->items, updates->count, updates->capacity,
            (struct entry_update){{directory, entry_name(gone)}, NULL, UPDATE_RESTATED, false});
    return fits;
}

static int news_tell(struct directory_backend *self, struct error *error)
{
    const struct backend_host *const host = &self->common.host;
    CLEANUP(image_drop) struct image *stored = image_ref(host->stored(host->context));
    if (!self->catalog.has_news && stored == self->published)
        return 0;
    CLEANUP(image_drop) struct image *image = catalog_image(&self->catalog);
    CLEANUP(updates_release) struct updates updates = {0};
    bool fits = image != NULL;
    for (size_t c = 0; fits && c < stored->count; c++)
        fits = updates_gather(&updates, &self->catalog, &stored->collections[c]);
    if (!fits)
        return error_no_memory(error);
    if (host->take_updates(host->context, image, updates.items, updates.count, error) < 0)
        return error->code;
    published_set(self, image);
    return 0;
}

/* ---- The backend's functions ---- */

static bool directory_claims(const char *path, const struct stat *status)
{
    (void)path;
    return S_ISDIR(status->st_mode);
}

static int directory_create(const struct backend *common, const struct format *format,
                            struct error *error)
{
    (void)common, (void)format;
    return error_set(error, -ENOENT, "there is no such directory; check the path, or make it");
}

static void directory_close(struct backend *backend)
{
    struct directory_backend *const self = directory_backend_of(backend);
    (void)late_settle(self, true, &(struct error){0});
    late_release(self);
    if (self->may_write)
        (void)snapshot_links_prune(self);
    index_save(self);
    image_drop(&self->published);
    catalog_release(&self->catalog);
    tree_watch_release(&self->watch);
    buffer_release(&self->others);
    buffer_release(&self->leftovers);
    buffer_release(&self->skipped);
    for (size_t i = 0; i < NOTICES_MAX; i++)
        free(self->notices[i]);
    free(self->unsynced);
    free(self->state_path);
    free(self);
}

static struct backend *directory_open(const struct backend *common)
{
    CLEANUP(pointer_free) char *state_path = state_path_of(common->path);
    struct directory_backend *const self = state_path ? malloc(sizeof *self) : NULL;
    if (!self)
        return NULL;
    *self = (struct directory_backend){.common = *common,
                                       .state_path = TAKE(state_path),
                                       .watch = TREE_WATCH_NONE,
                                       .mutex = PTHREAD_MUTEX_INITIALIZER};
    if (faccessat(AT_FDCWD, common->path, W_OK, AT_EACCESS) < 0 || !(common->status.st_mode & 0222))
        self->common.obstacle = "it is read-only; make it writable, or copy it";
    else if (geteuid() != 0 && common->status.st_uid != geteuid())
        self->common.obstacle = "it is another user's; run entryfs as that user";
    /* Entries take their mode from the store's, and are no directories. */
    self->common.status.st_mode &= ~(mode_t)07111;
    return &self->common;
}

static int format_find_for(const struct backend *backend, const struct load_options *options,
                           const struct format *indexed, const struct format **format,
                           struct error *error)
{
    if (strlen(backend->path) > ROOT_SIZE_MAX)
        return error_set(error, -ENAMETOOLONG, "its path is too long; move it further up");
    if (options->forced && !options->forced->directory)
        return error_set(error, -EISDIR,
                         "this is a directory, but the format %s is for a file; leave out -o "
                         "format=, or name another",
                         options->forced->name);
    if ((backend->status.st_mode & 0666) != 0)
        *format = directory_detect(backend->path, options->forced,
                                   options->remembered ? options->remembered : indexed);
    /* The owner may have deleted every file. */
    if (!*format && (backend->status.st_mode & 0666) != 0)
        *format = directory_detect(place_path(directory_backend_of(backend), PLACE_KEPT, "").string,
                                   NULL, NULL);
    return *format ? 0
                   : error_set(error, -EISDIR,
                               "this directory is no store that entryfs knows; name a store file "
                               "or a mountpoint, or add -o format=%s",
                               format_generic(SHAPE_DIRECTORY)->name);
}

static int directory_load(struct backend *backend, const struct load_options *options,
                          enum store_past past, struct image **image, struct error *error)
{
    (void)past;
    struct directory_backend *const self = directory_backend_of(backend);
    CLEANUP(buffer_release) struct buffer index = {0};
    if (file_read_path(state_path_to(self, INDEX_NAME).string, SIZE_MAX / 2, &index) == -ENOMEM)
        return error_no_memory(error);
    struct text lines = buffer_text(&index);
    bool is_current = false;
    const struct format *const indexed = catalog_file_take_header(&lines, &is_current);
    catalog_release(&self->catalog);
    if (format_find_for(backend, options, indexed, &self->catalog.format, error) < 0)
        return error->code;
    self->format = self->catalog.format->directory;
    self->titles_file = (struct fingerprint){0};
    self->catalog.is_unsaved = true;
    backend->options = *options;
    backend->options.remembered = self->catalog.format;
    if (is_current && indexed == self->catalog.format && index_load(self, lines) < 0)
        return error_no_memory(error);
    if (survey_run(self, error) < 0)
        return error->code;
    if (!(*image = catalog_image(&self->catalog)))
        return error_no_memory(error);
    published_set(self, *image);
    return 0;
}

static int directory_recover(struct backend *backend, const struct intent *intent,
                             bool state_is_lost, struct error *error)
{
    (void)state_is_lost;
    struct directory_backend *const self = directory_backend_of(backend);
    self->may_write = true;
    const struct text leftovers = buffer_text(&self->leftovers);
    for (const char *path = leftovers.data; path < text_end(leftovers); path += strlen(path) + 1)
        (void)io_unlink(path);
    buffer_release(&self->leftovers);
    if (late_resume(self, error) < 0)
        return error->code;
    keep_run(self);
    (void)snapshot_links_prune(self);
    index_save(self);
    return intent ? backend->host.set_intent(backend->host.context, NULL, error) : 0;
}

static int directory_watch(struct backend *backend)
{
    struct tree_watch *const watch = &directory_backend_of(backend)->watch;
    tree_watch_start(watch);
    return watch->fd;
}

static void directory_drain(struct backend *backend)
{
    tree_watch_drain(&directory_backend_of(backend)->watch);
}

static int directory_refresh(struct backend *backend, struct error *error)
{
    struct directory_backend *const self = directory_backend_of(backend);
    int result = publish_finish(self, error);
    if (result == 0)
        result = late_settle(self, false, error);
    if (result == 0 && (result = survey_run(self, error)) == 0) {
        keep_run(self);
        result = news_tell(self, error);
    }
    backend->recheck = self->replaced         ? clock_monotonic() + LATE_INTERVAL
                       : self->watch.has_gaps ? clock_monotonic() + POLL_INTERVAL
                                              : TIME_NEVER;
    return result;
}

/* Each file has its own lock, which `commit` takes. */
static int directory_lock(struct backend *backend, struct error *error)
{
    (void)backend, (void)error;
    return 0;
}

static void nothing_to_do(struct backend *backend)
{
    (void)backend;
}

static struct entry *entry_find(const struct image *image, const char *directory, const char *name)
{
    const struct collection *const collection = image_collection(image, directory);
    for (size_t i = 0; collection && i < collection->count; i++)
        if (strcmp(entry_name(collection->items[i].entry), name) == 0)
            return collection->items[i].entry;
    return NULL;
}

/* Whether `value` is the archived conversation, and `live` a different one of the same name. */
static bool is_revival_over(struct text value, const struct stand_in *archived,
                            const struct stand_in *live)
{
    const struct text created = json_get(value, "created");
    return archived && live &&
           json_equal(created, json_get(buffer_text(&archived->head), "created")) &&
           !json_equal(created, json_get(buffer_text(&live->head), "created"));
}

static int directory_admit(const struct backend *backend, const struct admission *admission,
                           struct buffer *document, struct error *error)
{
    struct directory_backend *const self = directory_backend_of(backend);
    const struct entry_key key = admission->key;
    pthread_mutex_lock(&self->mutex);
    CLEANUP(image_drop) struct image *image = image_ref(self->published);
    pthread_mutex_unlock(&self->mutex);
    const struct entry *const old = entry_find(image, key.directory, key.name);
    const struct entry *const namesake = entry_find(image, ARCHIVE_DIRECTORY, key.name);
    const struct entry *const archived = old ? NULL : namesake;
    if (is_revival_over(json_document(document), stand_in_of(namesake), stand_in_of(old)))
        return error_set(error, ERROR_INVALID,
                         "another conversation has been begun under this id, and the archived one "
                         "would replace it; remove that one first, or use a new id");
    if (stand_in_of(old))
        unseen_add(document, admission->previous, stand_in_of(old), image->format->directory);
    if (document->failed)
        return error_no_memory(error);
    const struct edit_args args = {image->format,
                                   backend->path,
                                   key.directory,
                                   json_document(document),
                                   stand_in_of(old ? old : archived),
                                   archived != NULL};
    CLEANUP(edit_release) struct edit edit = {0};
    return edit_make(&edit, &args, error);
}

static int directory_admit_removal(const struct entry *entry, struct error *error)
{
    const struct stand_in *const stand_in = stand_in_of(entry);
    if (!stand_in || !stand_in->is_too_large)
        return 0;
    (void)edit_refuse_too_large(error);
    return error->code = ERROR_TOO_LARGE;
}

static int directory_inspect(struct backend *backend, const struct reporter *reporter,
                             struct error *error)
{
    (void)error;
    const struct catalog *const catalog = &directory_backend_of(backend)->catalog;
    for (size_t i = 0; i < catalog->count; i++) {
        const struct member *const member = catalog->members[i];
        const uint64_t broken = member->profile.fold.broken;
        if (profile_is_too_large(&member->profile))
            reporter_printf(
                reporter, NULL, true,
                "%s is past the limit of 256 MiB for an entry; it is only searched and kept",
                member->path);
        else if (broken > 0)
            reporter_printf(reporter, NULL, true,
                            "%s has %" PRIu64
                            " line%s that cannot be parsed; such a line shows as a string",
                            member->path, broken, broken == 1 ? "" : "s");
    }
    return 0;
}

static int directory_reclaim(struct backend *backend, struct error *error)
{
    struct directory_backend *const self = directory_backend_of(backend);
    if (late_settle(self, true, error) < 0)
        return error->code;
    int result = snapshot_links_prune(self);
    if (result == 0)
        result = tree_prune(self->state_path, "kept");
    for (size_t i = 0; i < NOTICES_MAX; i++)
        free(TAKE(self->notices[i]));
    self->catalog.is_unsaved = true;
    index_save(self);
    return result < 0 ? error_system(error, result, "tidy it", self->state_path) : 0;
}

const struct backend_class DIRECTORY_BACKEND = {
    .unloads = true,
    .is_piecewise = true,
    .snapshot_suffix = ".jsonl",
    .claims = directory_claims,
    .create = directory_create,
    .open = directory_open,
    .close = directory_close,
    .load = directory_load,
    .was_committed = directory_was_committed,
    .recover = directory_recover,
    .watch = directory_watch,
    .drain = directory_drain,
    .refresh = directory_refresh,
    .lock = directory_lock,
    .unlock = nothing_to_do,
    .commit = directory_commit,
    .confirm = directory_refresh,
    .expire = nothing_to_do,
    .snapshot = directory_snapshot,
    .load_snapshot = directory_load_snapshot,
    .admit = directory_admit,
    .admit_removal = directory_admit_removal,
    .inspect = directory_inspect,
    .list_companions = directory_list_companions,
    .reclaim = directory_reclaim,
    .purge = directory_purge,
    .report = directory_report,
};
