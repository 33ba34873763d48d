#include "backend/sqlite/follow.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/io.h"

#include <stdalign.h>
#include <sys/inotify.h>
#include <unistd.h>

#define LOOK_FIRST (4 * MILLISECOND)
#define LOOK_MAX SECOND

enum {
    /* A database up to this size is verified whole at each change. */
    SLICE_BYTES = 32 << 20,
    /* After listing or verifying, the committer rests this many times as long. */
    REST_FACTOR = 4,
};

static uint64_t log_size(const struct backend *backend)
{
    CLEANUP(pointer_free) char *path = path_printf("%s-wal", backend->path);
    struct stat status;
    return path && io_stat(path, &status) == 0 ? (uint64_t)status.st_size : 0;
}

void follow_note_own_write(struct sqlite_backend *self)
{
    struct stat status;
    /* If another file has taken its place, the next refresh must still find that out. */
    if (io_stat(self->common.path, &status) < 0 ||
        status.st_ino != self->follower.fingerprint.inode)
        return;
    self->follower.fingerprint = fingerprint_of(&status);
    self->common.size = (uint64_t)status.st_size + log_size(&self->common);
}

void follow_distrust(struct sqlite_backend *self)
{
    self->index.must_list = true;
}

int follow_begin(struct sqlite_backend *self, struct error *error)
{
    self->follower.change_counter = 0;
    return database_ask(&self->index.database, "PRAGMA data_version", &self->follower.data_version,
                        error);
}

static bool directory_watch(const struct sqlite_backend *self)
{
    CLEANUP(pointer_free) char *parent = path_parent(self->common.path);
    return parent && self->follower.watch >= 0 &&
           inotify_add_watch(self->follower.watch, parent,
                             IN_MODIFY | IN_CREATE | IN_DELETE | IN_MOVE | IN_EXCL_UNLINK) >= 0;
}

int follow_watch(struct backend *backend)
{
    struct sqlite_backend *const self = sqlite_backend_of(backend);
    self->follower.watch = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
    if (!directory_watch(self))
        fd_close(&self->follower.watch);
    return self->follower.watch;
}

static void looks_begin(struct follower *follower)
{
    follower->look_interval = LOOK_FIRST;
    follower->next_look = clock_monotonic() + LOOK_FIRST;
}

void follow_drain(struct backend *backend)
{
    struct follower *const follower = &sqlite_backend_of(backend)->follower;
    const struct text name = text_of(path_name(backend->path));
    alignas(struct inotify_event) char events[8192];
    for (ssize_t size;
         follower->watch >= 0 && (size = read(follower->watch, events, sizeof events)) > 0;) {
        for (const char *at = events; at < events + size;) {
            const struct inotify_event *const event = (const void *)at;
            if (event->len == 0 || text_starts_with(text_of(event->name), name))
                looks_begin(follower);
            at += sizeof *event + event->len;
        }
    }
    follower->is_background = true;
}

/* Once the file was replaced or overwritten, the connection's cached pages are wrong. */
static int reconnect(struct sqlite_backend *self, const struct stat *status, struct error *error)
{
    struct database *const database = &self->index.database;
    follow_distrust(self);
    directory_watch(self);
    if (database_open(database, self->common.path, DATABASE_SHARED, error) < 0 ||
        tables_detect(database, self->format, error) < 0 || follow_begin(self, error) < 0) {
        database_close(database);
        return error->code;
    }
    database_set_patience(database, DATABASE_BRIEF_PATIENCE);
    self->follower.fingerprint = fingerprint_of(status);
    return 0;
}

/* Returns 1 if another connection has committed since the last call. */
static int commits_detect(struct sqlite_backend *self, struct error *error)
{
    struct follower *const follower = &self->follower;
    /* Without a log, even a look could make the owner wait. The header needs no lock. */
    const struct database_header header = database_header(&self->index.database);
    if (!header.has_log && header.change_counter != 0 &&
        header.change_counter == follower->change_counter)
        return 0;
    int64_t version = 0;
    if (database_ask(&self->index.database, "PRAGMA data_version", &version, error) < 0)
        return error->code;
    const bool has_changed = version != follower->data_version;
    follower->change_counter = header.change_counter;
    follower->data_version = version;
    return has_changed;
}

/* Sets `must_list` if anything may have changed. */
static int changes_detect(struct sqlite_backend *self, struct error *error)
{
    struct follower *const follower = &self->follower;
    struct stat status;
    int result = io_stat(self->common.path, &status);
    if (result == -ENOENT) {
        database_close(&self->index.database);
        error_describe(error, -ENOENT, "the database is gone, so saves stay queued; put it back");
        return error_in_file(error, self->common.path);
    }
    if (result < 0)
        return error_system(error, result, "read it", self->common.path);
    if (!self->index.database.connection || status.st_ino != follower->fingerprint.inode)
        return reconnect(self, &status, error);
    result = commits_detect(self, error);
    if (result == ERROR_BUSY)
        return result;
    if (result < 0 ||
        (result == 0 && !fingerprint_equal(fingerprint_of(&status), follower->fingerprint)))
        return reconnect(self, &status, error);
    if (result > 0) {
        follow_distrust(self);
        follow_note_own_write(self);
    }
    return 0;
}

static int rows_update(struct sqlite_backend *self, struct error *error)
{
    struct key_index *const index = &self->index;
    struct follower *const follower = &self->follower;
    if (index->must_list) {
        if (self->common.unread_since == 0)
            self->common.unread_since = clock_now();
        if (key_index_list(index, error) < 0)
            return error->code;
        follower->unverified = index->count;
    }
    if (key_index_read_stale(index, error) < 0)
        return error->code;
    const int64_t began = clock_monotonic();
    const bool is_hurried = follower->is_hurried;
    follower->is_hurried = false;
    if (follower->unverified == 0 || (began < follower->next_slice && !is_hurried))
        return 0;
    if (key_index_verify(index, &follower->unverified, is_hurried ? SIZE_MAX : SLICE_BYTES, error) <
        0)
        return error->code;
    const int64_t now = clock_monotonic();
    follower->next_slice = follower->unverified > 0 ? now + REST_FACTOR * (now - began) : 0;
    return 0;
}

static int news_report(struct sqlite_backend *self, struct error *error)
{
    const struct backend_host *const host = &self->common.host;
    struct image *const stored = host->stored(host->context);
    CLEANUP(image_drop) struct image *image = key_index_image(&self->index, stored);
    CLEANUP(changeset_release) struct changeset changeset = {0};
    if (!image)
        return error_no_memory(error);
    const int64_t noticed = self->common.unread_since;
    const struct outside_change change = {
        .changeset = &changeset, .written = noticed ? noticed : clock_now(), .is_by_entry = true};
    if (changeset_between(&changeset, stored, image, error) < 0 ||
        host->take_in(host->context, &change, error) < 0)
        return error->code;
    self->index.has_news = false;
    text_cache_note(&self->index.cache, &changeset);
    return 0;
}

/* Without memory, the texts stay until the next time. */
static void texts_unload(struct sqlite_backend *self)
{
    const struct backend_host *const host = &self->common.host;
    struct key_index *const index = &self->index;
    index->cache.store_size = self->common.size;
    CLEANUP(image_drop) struct image *image = key_index_unload(index, host->stored(host->context));
    if (image)
        host->take_unloaded(host->context, image);
}

/*
 * The last connection to close folds the log into the database. Ours stays open, so it does that
 * once all is quiet. Then the file alone is whole, for whoever copies or replaces it.
 */
static bool log_settle(struct sqlite_backend *self)
{
    const struct database *const database = &self->index.database;
    if (!self->is_writer || log_size(&self->common) == 0)
        return true;
    database_set_patience(database, 0);
    const int result = database_empty_log(database, &(struct error){0});
    database_set_patience(database, DATABASE_BRIEF_PATIENCE);
    follow_note_own_write(self);
    return result != ERROR_BUSY;
}

static void looks_continue(struct sqlite_backend *self)
{
    struct follower *const follower = &self->follower;
    const int64_t now = clock_monotonic();
    if (now < follower->next_look)
        return;
    const bool is_last = follower->look_interval >= LOOK_MAX;
    follower->look_interval *= is_last ? 1 : 2;
    follower->next_look = is_last && log_settle(self) ? TIME_NEVER : now + follower->look_interval;
    /* A writer may have been busy until just now. */
    if (is_last && commits_detect(self, &(struct error){0}) != 0) {
        follow_distrust(self);
        looks_begin(follower);
    }
}

void follow_hurry(struct backend *backend)
{
    struct follower *const follower = &sqlite_backend_of(backend)->follower;
    follower->is_hurried = true;
    follower->is_background = false;
}

int follow_refresh(struct backend *backend, struct error *error)
{
    struct sqlite_backend *const self = sqlite_backend_of(backend);
    struct follower *const follower = &self->follower;
    const int64_t began = clock_monotonic();
    const bool is_background = follower->is_background;
    const bool rests = is_background && began < follower->next_listing;
    follower->is_background = false;
    backend->recheck = TIME_NEVER;
    if ((!rests || !self->index.database.connection) && changes_detect(self, error) < 0)
        return error->code;
    const bool lists = self->index.must_list;
    if (rows_update(self, error) < 0 || (self->index.has_news && news_report(self, error) < 0))
        return error->code;
    backend->unread_since = 0;
    if (lists) {
        const int64_t now = clock_monotonic(), rest = REST_FACTOR * (now - began);
        follower->next_listing = now + (rest < LOOK_MAX ? rest : LOOK_MAX);
    }
    if (is_background)
        texts_unload(self);
    if (!rests)
        looks_continue(self);
    backend->recheck = rests ? follower->next_listing : follower->next_look;
    if (follower->unverified > 0 && follower->next_slice < backend->recheck)
        backend->recheck = follower->next_slice;
    return 0;
}
