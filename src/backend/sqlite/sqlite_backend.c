#include "backend/sqlite/sqlite_backend.h"

#include "backend/sqlite/commit.h"
#include "backend/sqlite/follow.h"
#include "backend/sqlite/purge.h"
#include "backend/sqlite/snapshot.h"
#include "base/file.h"
#include "base/io.h"
#include "format/rule.h"
#include "json/edit.h"
#include "json/splice.h"
#include "json/value.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

static bool sqlite_claims(const char *path, const struct stat *status)
{
    return S_ISREG(status->st_mode) && database_is_at(path);
}

static const char *obstacle_find(const char *path, const struct stat *status)
{
    CLEANUP(pointer_free) char *parent = path_parent(path);
    const bool is_writable = faccessat(AT_FDCWD, path, W_OK, AT_EACCESS) == 0;
    if (!is_writable && errno == EROFS)
        return "it is on a read-only filesystem; copy it to a writable one";
    if (!is_writable || !(status->st_mode & 0222))
        return "it is read-only; make it writable with chmod";
    if (parent && faccessat(AT_FDCWD, parent, W_OK, AT_EACCESS) < 0)
        return "its directory is read-only, so it can have no journal; make that writable";
    return NULL;
}

static struct backend *sqlite_new(const struct backend *common)
{
    struct sqlite_backend *const self = malloc(sizeof *self);
    if (!self)
        return NULL;
    *self = (struct sqlite_backend){.common = *common,
                                    .index = KEY_INDEX_NONE,
                                    .follower = {.watch = -1, .next_look = TIME_NEVER}};
    self->common.obstacle = obstacle_find(common->path, &common->status);
    return &self->common;
}

static void sqlite_free(struct backend *backend)
{
    struct sqlite_backend *const self = sqlite_backend_of(backend);
    key_index_release(&self->index);
    fd_close(&self->follower.watch);
    free(self);
}

static int sqlite_load(struct backend *backend, const struct load_options *options,
                       enum store_past past, struct image **image, struct error *error)
{
    struct sqlite_backend *const self = sqlite_backend_of(backend);
    struct key_index *const index = &self->index;
    if (options->id_key)
        return error_set(error, -EINVAL, "a database has ids of its own; leave out -o id=");
    const struct format *const remembered = options->remembered;
    const bool must_stay = past == PAST_HAD_ENTRIES && remembered && remembered->database;
    key_index_release(index);
    self->follower.fingerprint = fingerprint_of(&backend->status);
    if (database_open(&index->database, backend->path, DATABASE_SHARED, error) < 0 ||
        follow_begin(self, error) < 0 ||
        key_index_fill(index, options->forced || !must_stay ? options->forced : remembered, error) <
            0)
        return error->code;
    database_set_patience(&index->database, DATABASE_BRIEF_PATIENCE);
    follow_note_own_write(self);
    self->format = index->database.format;
    backend->options = (struct load_options){
        .forced = self->format, .remembered = self->format, .file_name = backend->path};
    *image = key_index_image(index, index->empty);
    return *image ? 0 : error_no_memory(error);
}

/* It records no intent, so this one is from a file that once lay at its path. */
static int sqlite_was_committed(struct backend *backend, const struct intent *intent,
                                struct error *error)
{
    (void)backend, (void)intent, (void)error;
    return 0;
}

/* SQLite has undone any interrupted transaction by now. */
static int sqlite_recover(struct backend *backend, const struct intent *intent, bool state_is_lost,
                          struct error *error)
{
    (void)state_is_lost;
    sqlite_backend_of(backend)->is_writer = true;
    return intent ? backend->host.set_intent(backend->host.context, NULL, error) : 0;
}

/* A commit takes the owner's lock itself, and can overwrite nothing unseen. */
static int nothing_to_do(struct backend *backend, struct error *error)
{
    (void)backend, (void)error;
    return 0;
}

static void nothing_to_release(struct backend *backend)
{
    (void)backend;
}

/* The connection is closed while the file is missing or is no longer this store. */
static int connection_check(const struct backend *backend, struct error *error)
{
    if (sqlite_backend_of(backend)->index.database.connection)
        return 0;
    error_describe(error, -EIO, "the database cannot be read; see 'entryfs status' for why");
    return error_in_file(error, backend->path);
}

static int sqlite_commit(struct backend *backend, const struct changeset *changeset,
                         bool *is_applied, struct error *error)
{
    struct sqlite_backend *const self = sqlite_backend_of(backend);
    if (connection_check(backend, error) < 0)
        return error->code;
    const int result = key_index_commit(&self->index, changeset, error);
    *is_applied = result == 0;
    if (result < 0 && !backend_error_is_passing(result))
        follow_distrust(self);
    follow_note_own_write(self);
    return result;
}

/* The image may have queued changes that the database lacks, or lack the owner's latest. */
static int sqlite_snapshot(const struct backend *backend, const struct image *image,
                           const char *path, const char *temporary)
{
    const struct key_index *const index = &sqlite_backend_of(backend)->index;
    CLEANUP(image_drop)
    struct image *held = key_index_image(index, image), *wanted = image_copy(image);
    CLEANUP(changeset_release) struct changeset changeset = {0};
    struct error error = {0};
    if (!held || !wanted)
        return -ENOMEM;
    if (connection_check(backend, &error) < 0 ||
        changeset_between(&changeset, held, wanted, &error) < 0)
        return error.code;
    const int result =
        database_snapshot(&index->database, &changeset, path, temporary, &backend->status, &error);
    return result == ERROR_INVALID ? -EIO : result;
}

static int sqlite_load_snapshot(const struct backend *backend, const char *path,
                                struct image **image, struct error *error)
{
    CLEANUP(key_index_release) struct key_index index = KEY_INDEX_NONE;
    const struct sqlite_backend *const self = sqlite_backend_of(backend);
    if (key_index_load(&index, path, DATABASE_FROZEN, self->format, error) < 0)
        return error->code;
    *image = key_index_image(&index, self->index.empty);
    return *image ? 0 : error_no_memory(error);
}

/* Adds what the database would give back for `entry`, once it has replaced `previous`. */
static int entry_read_back(const struct database_schema *schema, struct text entry,
                           struct text previous, struct buffer *out, struct error *error)
{
    CLEANUP(row_release) struct row old = {0}, row = {0};
    CLEANUP(row_list_release) struct row_list old_children = {0}, children = {0};
    struct entry_rows before = {0};
    if (previous.data) {
        if (schema->to_rows(&old, &old_children, previous, before, error) < 0)
            return error->code;
        before = (struct entry_rows){&old, &old_children};
    }
    if (schema->to_rows(&row, &children, entry, before, error) < 0)
        return error->code;
    bool has_failed = row_has_failed(&row);
    for (size_t i = 0; i < children.count; i++)
        has_failed |= row_has_failed(&children.items[i]);
    return has_failed ? error_no_memory(error)
                      : schema->to_entry(out, (struct entry_rows){&row, &children}, error);
}

/* A file's name can differ from another's and yet stand for the same key. */
static int twin_refuse(const struct database_schema *schema, struct text entry,
                       const struct admission *admission, struct error *error)
{
    const struct entry_key key = admission->key;
    CLEANUP(buffer_release) struct buffer own = {0}, other = {0};
    if (admission->previous.data || !admission->original.data)
        return 0;
    if (key_add_for_entry(&own, schema, entry, error) < 0 ||
        key_add_for_entry(&other, schema, admission->original, error) < 0)
        return error->code;
    return text_equal(buffer_text(&own), buffer_text(&other))
               ? error_set(error, ERROR_INVALID, "%s stands for the same row; choose another name",
                           key.name)
               : 0;
}

static int sqlite_admit(const struct backend *backend, const struct admission *admission,
                        struct buffer *document, struct error *error)
{
    const struct format *const format = sqlite_backend_of(backend)->format;
    const struct database_schema *const schema = format->database;
    const struct text given = json_document(document);
    const struct text before = admission->previous.data ? admission->previous : admission->original;
    CLEANUP(buffer_release) struct buffer read = {0}, spliced = {0};
    if (entry_read_back(schema, given, before, &read, error) < 0 ||
        twin_refuse(schema, given, admission, error) < 0 ||
        (schema->check_change && schema->check_change(buffer_text(&read), admission->previous,
                                                      admission->original, error) < 0))
        return error->code;
    if (json_equal(buffer_text(&read), given))
        return 0;
    entry_type_derive(format->types, &read, given);
    const struct json_layout layout = json_layout_detect(given, &JSON_LAYOUT_READABLE);
    if (!read.failed)
        json_splice(&spliced, given, buffer_text(&read), &layout, 0);
    buffer_replace(document, given, buffer_text(&spliced));
    return read.failed || spliced.failed || document->failed ? error_no_memory(error) : 0;
}

/* Reports why a key has no entry. */
static int record_inspect(struct key_index *index, const struct record *record,
                          const struct reporter *reporter, struct error *error)
{
    CLEANUP(stored_rows_release) struct stored_rows stored = {0};
    CLEANUP(buffer_release) struct buffer entry = {0};
    const struct database_schema *const schema = index->database.format->database;
    const struct row *row = NULL;
    struct error reason = {0};
    if (key_index_fetch(index, record, &stored, error) < 0)
        return error->code;
    if (stored_rows_decode(&stored, schema, &entry, &row, &reason) < 0)
        reporter_printf(reporter, NULL, false, "%s", reason.message);
    else if (row && entry.size > ENTRY_SIZE_MAX && entry_too_large(&reason) < 0)
        reporter_printf(reporter, NULL, false, "row %lld of %s is not shown: %s",
                        (long long)row->id, schema->entries.name, reason.message);
    return 0;
}

static int pages_inspect(const struct database *database, const struct reporter *reporter,
                         struct error *error)
{
    CLEANUP(database_close) struct database copy = DATABASE_NONE;
    struct error reason = {0};
    const int result = database_copy_for_reading(database, &copy, &reason);
    if (result == -ENOMEM)
        return error_no_memory(error);
    if (result < 0) {
        reporter_printf(reporter, NULL, result != ERROR_INVALID, "its pages were not checked: %s",
                        reason.message);
        return 0;
    }
    const struct database *const checked = copy.connection ? &copy : database;
    CLEANUP(statement_finalize) sqlite3_stmt *faults = NULL;
    int status =
        sqlite3_prepare_v2(checked->connection, "PRAGMA quick_check(10)", -1, &faults, NULL);
    while (faults && (status = sqlite3_step(faults)) == SQLITE_ROW) {
        const char *const fault = (const char *)sqlite3_column_text(faults, 0);
        if (fault && strcmp(fault, "ok") != 0)
            reporter_printf(reporter, NULL, false,
                            "the database is damaged: %.300s; put a snapshot in its place, or try "
                            "sqlite3's .recover",
                            fault);
    }
    return status == SQLITE_DONE ? 0 : database_fail(checked, "check it", error);
}

static int sqlite_inspect(struct backend *backend, const struct reporter *reporter,
                          struct error *error)
{
    struct key_index *const index = &sqlite_backend_of(backend)->index;
    if (connection_check(backend, error) < 0)
        return error->code;
    for (size_t i = 0; i < index->count; i++)
        if (!index->records[i]->entry &&
            record_inspect(index, index->records[i], reporter, error) < 0)
            return error->code;
    return pages_inspect(&index->database, reporter, error);
}

/* Clears the secret too, unless it is null. Returns a set of enum purge_outcome. */
static int store_rebuild(struct sqlite_backend *self, struct secret *secret, bool is_dry,
                         struct error *error)
{
    const struct database *const database = &self->index.database;
    if (connection_check(&self->common, error) < 0)
        return error->code;
    database_set_patience(database, DATABASE_PATIENCE);
    const int result = secret ? key_index_purge(&self->index, secret, is_dry, error)
                              : database_vacuum(database, error);
    database_set_patience(database, DATABASE_BRIEF_PATIENCE);
    /* VACUUM may renumber the rows. */
    follow_distrust(self);
    follow_note_own_write(self);
    return result;
}

static int sqlite_reclaim(struct backend *backend, struct error *error)
{
    return store_rebuild(sqlite_backend_of(backend), NULL, false, error);
}

static int sqlite_purge(struct backend *backend, const char *snapshot, struct secret *secret,
                        bool is_dry, struct error *error)
{
    struct sqlite_backend *const self = sqlite_backend_of(backend);
    return snapshot ? database_purge_snapshot(snapshot, self->format, secret, is_dry, error)
                    : store_rebuild(self, secret, is_dry, error);
}

/* By inode, since a link to one of them would drop the locks as well. */
static bool sqlite_owns_file(const struct backend *backend, const char *path)
{
    static const char *const suffixes[] = {"", "-wal", "-shm", "-journal"};
    struct stat status, own;
    if (io_stat(path, &status) < 0)
        return false;
    for (size_t i = 0; i < COUNT_OF(suffixes); i++) {
        CLEANUP(pointer_free) char *file = path_printf("%s%s", backend->path, suffixes[i]);
        if (!file || (io_stat(file, &own) == 0 && own.st_ino == status.st_ino &&
                      own.st_dev == status.st_dev))
            return true;
    }
    return false;
}

const struct backend_class SQLITE_BACKEND = {
    .unloads = true,
    .is_unordered = true,
    .snapshot_suffix = ".db",
    .claims = sqlite_claims,
    .open = sqlite_new,
    .close = sqlite_free,
    .load = sqlite_load,
    .was_committed = sqlite_was_committed,
    .recover = sqlite_recover,
    .watch = follow_watch,
    .drain = follow_drain,
    .refresh = follow_refresh,
    .lock = nothing_to_do,
    .unlock = nothing_to_release,
    .commit = sqlite_commit,
    .confirm = nothing_to_do,
    .expire = nothing_to_release,
    .snapshot = sqlite_snapshot,
    .load_snapshot = sqlite_load_snapshot,
    .admit = sqlite_admit,
    .hurry = follow_hurry,
    .inspect = sqlite_inspect,
    .reclaim = sqlite_reclaim,
    .purge = sqlite_purge,
    .owns_file = sqlite_owns_file,
};
