/* Opening and closing a store. */
#include "store/internal.h"

#include "backend/file/access.h"
#include "backend/file/serialize.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/io.h"
#include "format/store_suffix.h"
#include "state/paths.h"

#include <stdlib.h>
#include <syslog.h>

/* How long opening waits for a writer to finish, before it takes the file as it is. */
#define WRITER_PATIENCE (2 * SECOND)

struct opening {
    struct stat status;
    bool has_state;
    bool ledger_is_new;
    const struct format *remembered;
    bool has_queue;
    bool had_entries;
};

static void shelves_free(struct store *store)
{
    size_t cursor = 0;
    for (struct entry_table *table; (table = map_next(&store->tables, &cursor));)
        entry_table_free(table);
    map_release(&store->tables);
    store->dirty_count = 0;
    store->progress.due = 0;
    image_drop(&store->base);
}

void store_close(struct store **store)
{
    struct store *const closed = TAKE(*store);
    if (!closed)
        return;
    store_stop(closed);
    for (bool has_more = closed->is_open; has_more;)
        has_more = records_census(closed);
    if (closed->must_tidy && closed->info.is_writable)
        store_tidy(closed);
    outgoing_release(&closed->outgoing);
    image_drop(&closed->rewritten);
    watch_release(&closed->watch);
    state_db_close(&closed->ledger);
    shelves_free(closed);
    blob_drop(&closed->envelope);
    fd_close(&closed->fd);
    fd_close(&closed->state_lock);
    const char *const strings[] = {closed->info.path,         closed->info.given_path,
                                   closed->info.state_path,   closed->info.id_key,
                                   closed->info.notice,       closed->temporary_paths[0],
                                   closed->temporary_paths[1]};
    for (size_t i = 0; i < COUNT_OF(strings); i++)
        free((char *)strings[i]);
    free(closed->dirty);
    pthread_cond_destroy(&closed->progressed);
    pthread_mutex_destroy(&closed->read_lock);
    pthread_mutex_destroy(&closed->write_lock);
    pthread_mutex_destroy(&closed->commit_lock);
    free(closed);
}

static struct store *store_new(const struct store_options *options)
{
    CLEANUP(store_close) struct store *store = malloc(sizeof *store);
    if (!store)
        return NULL;
    *store = (struct store){.options = *options,
                            .state_lock = -1,
                            .wake = -1,
                            .fd = -1,
                            .outgoing.fd = -1,
                            .watch = WATCH_NONE,
                            .commit_lock = PTHREAD_MUTEX_INITIALIZER,
                            .write_lock = PTHREAD_MUTEX_INITIALIZER,
                            .read_lock = PTHREAD_MUTEX_INITIALIZER};
    clock_condition_init(&store->progressed);
    struct store_info *const info = &store->info;
    info->given_path = path_absolute(options->path);
    info->path = path_resolve(options->path);
    info->id_key = options->id_key ? strdup(options->id_key) : NULL;
    if (!info->given_path || !info->path || (options->id_key && !info->id_key))
        return NULL;
    info->state_path = path_printf("%s.entryfs", info->path);
    for (unsigned i = 0; i < COUNT_OF(store->temporary_paths); i++)
        store->temporary_paths[i] = path_printf("%s.entryfs-tmp%u", info->path, i);
    return info->state_path && store->temporary_paths[0] && store->temporary_paths[1] ? TAKE(store)
                                                                                      : NULL;
}

static int file_create(struct store *store, const struct opening *opening, struct error *error)
{
    const struct store_options *const options = &store->options;
    if (opening->has_state)
        return error_set(error, -ENOENT,
                         "the store is missing, though its state is there; put it back, or run "
                         "'entryfs recover' on it");
    if (!options->create || options->access == STORE_READ)
        return error_system(error, -ENOENT, "open it", NULL);
    const struct format *format = options->format ? options->format : format_default();
    const enum store_suffix suffix = store_suffix_of(store->info.given_path);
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
    CLEANUP(pointer_free) char *parent = path_parent(store->info.path);
    if (image_create(format, &image, error) < 0)
        return error->code;
    int result = parent ? file_make_directories(parent, 0700) : -ENOMEM;
    if (result >= 0)
        result = image_save_new(image, store->info.path, store->temporary_paths[0], NULL);
    store->info.is_new = result == 0;
    return result < 0 && result != -EEXIST ? error_system(error, result, "create it", NULL) : 0;
}

static int file_find(struct store *store, struct opening *opening, struct error *error)
{
    struct store_info *const info = &store->info;
    struct stat state;
    opening->has_state = io_stat(info->state_path, &state) != -ENOENT;
    int result = io_stat(info->path, &opening->status);
    if (result == -ENOENT) {
        if (file_create(store, opening, error) < 0)
            return error->code;
        result = io_stat(info->path, &opening->status);
    }
    if (result < 0)
        return error_system(error, result, "open it", NULL);
    if (S_ISDIR(opening->status.st_mode))
        return error_set(error, -EISDIR, "this is a directory; name a store file or a mountpoint");
    if (!S_ISREG(opening->status.st_mode))
        return error_set(error, -EINVAL, "this is not a regular file; name a store file");
    if (store->options.access == STORE_READ)
        return 0;
    info->read_only_reason = store_obstacle(info->path, &opening->status);
    info->is_writable = !info->read_only_reason;
    if (!info->is_writable && store->options.access == STORE_WRITE)
        return error_set(error, -EROFS, "cannot change the store: %s", info->read_only_reason);
    return 0;
}

static void notice_set(struct store *store, char *notice)
{
    free((char *)store->info.notice);
    store->info.notice = notice;
    if (notice)
        store_log(store, LOG_WARNING, "%s", notice);
}

/* Starts a new ledger in place of a damaged one. */
static int ledger_replace(struct store *store, struct opening *opening, struct error *error)
{
    CLEANUP(pointer_free) char *path = path_printf("%s/state.db", store->info.state_path);
    CLEANUP(pointer_free) char *moved = NULL;
    state_db_close(&store->ledger);
    opening->ledger_is_new = true;
    if (!path)
        return error_no_memory(error);
    if (!store->info.is_writable) {
        notice_set(store, path_printf("%s cannot be read, so the queue, the trash and the history "
                                      "are left out; a writable mount sets a damaged one aside",
                                      path));
        return state_db_open("", false, &store->ledger, error);
    }
    if (state_db_set_aside(path, &moved, error) < 0 ||
        state_prepare(store->info.state_path, &opening->status, error) < 0)
        return error->code;
    notice_set(store,
               path_printf("state.db was damaged and is set aside as %s; the store is whole, "
                           "but the trash, the history and any queued saves are in that file",
                           moved));
    return state_db_open(path, true, &store->ledger, error);
}

static int ledger_attach(struct store *store, struct opening *opening, struct error *error)
{
    const struct store_info *const info = &store->info;
    CLEANUP(pointer_free) char *path = path_printf("%s/state.db", info->state_path);
    if (!path)
        return error_no_memory(error);
    if (info->is_writable) {
        store->state_lock = state_lock(info->state_path, error);
        if (store->state_lock < 0)
            return store->state_lock;
        struct stat status;
        const int found = io_stat(path, &status);
        opening->ledger_is_new = found == -ENOENT || (found == 0 && status.st_size == 0);
        CLEANUP(pointer_free) char *moved = NULL;
        if (found == -ENOENT && opening->has_state) {
            notice_set(store, path_printf("%s was missing; the store is whole, but the trash and "
                                          "the history start afresh",
                                          path));
            if (state_db_set_aside(path, &moved, error) < 0)
                return error->code;
        }
        if (state_prepare(info->state_path, &opening->status, error) < 0)
            return error->code;
    }
    const int result = state_db_open(path, info->is_writable, &store->ledger, error);
    const bool can_do_without = result == ERROR_STATE_DAMAGED ||
                                (result < 0 && result != ERROR_TOO_NEW && !info->is_writable);
    return can_do_without ? ledger_replace(store, opening, error) : result;
}

static int settings_load(struct store *store, struct opening *opening, struct error *error)
{
    state_db_begin(store->ledger, STATE_DB_READ);
    struct rows rows = state_db_query(store->ledger, "SELECT key, value FROM settings", NULL);
    while (rows_next(&rows)) {
        if (strcmp(rows_string(&rows, 0), "format") == 0)
            opening->remembered = format_find(rows_string(&rows, 1));
        else if (strcmp(rows_string(&rows, 0), "id") == 0 && rows_has(&rows, 1) &&
                 !store->info.id_key)
            store->info.id_key = strdup(rows_string(&rows, 1));
    }
    rows_close(&rows);
    opening->had_entries =
        state_db_number(store->ledger, "SELECT 1 FROM files WHERE digest != 0", NULL) != 0;
    opening->has_queue = state_db_number(store->ledger, "SELECT 1 FROM queue", NULL) != 0;
    return state_db_end(store->ledger, error);
}

static int settings_save(struct store *store, struct error *error)
{
    state_db_begin(store->ledger, STATE_DB_LAZY);
    state_db_run(store->ledger,
                 "INSERT INTO settings VALUES ('format', ?), ('id', ?) ON CONFLICT (key)"
                 " DO UPDATE SET value = excluded.value WHERE value IS NOT excluded.value",
                 PARAMETERS(parameter_string(store->info.format->name),
                            parameter_string(store->info.id_key)));
    return state_db_end(store->ledger, error);
}

/* An owner that crashes or starts over leaves these. Taken as they are, they delete every entry. */
static int reset_refuse(const struct reading *reading, const struct load_options *options,
                        struct error *error)
{
    const struct format *const found = reading->image->format;
    if (reading->status.st_size == 0 && reading->image->shape != SHAPE_LINES)
        return error_set(error, ERROR_INVALID,
                         "the file is empty, though it had entries; run 'entryfs recover' on the "
                         "store, or move its .entryfs directory away to start afresh");
    if (!options->forced && format_is_foreign(found, options->remembered))
        return error_set(
            error, ERROR_INVALID,
            "the file had the format %s, and now reads as %s; run 'entryfs recover' "
            "on the store, or if it is as it should be, name its format with -o format=",
            options->remembered->name, found->name);
    return 0;
}

static int file_load(struct store *store, const struct opening *opening, struct error *error)
{
    struct store_info *const info = &store->info;
    struct load_options options = {store->options.format, opening->remembered, info->id_key,
                                   info->path};
    /* Queued changes are for the collections of the format that they were made in. */
    if (!options.forced && opening->has_queue && opening->remembered &&
        opening->remembered->is_generic)
        options.forced = opening->remembered;
    const int64_t deadline = clock_monotonic() + WRITER_PATIENCE;
    for (bool is_late = false;; is_late = clock_monotonic() > deadline) {
        CLEANUP(reading_release) struct reading reading = {.fd = -1};
        const int result = outside_read(store, &options, is_late, &reading, error);
        if (result == ERROR_BUSY && !is_late) {
            clock_sleep(5 * MILLISECOND);
            continue;
        }
        if (result == ERROR_INVALID && (opening->has_state || error->line > 1 || error->column > 1))
            return error_append(error, ", or run 'entryfs recover' on the store");
        if (result < 0)
            return result;
        if (opening->had_entries && reset_refuse(&reading, &options, error) < 0)
            return error->code;
        store->base = TAKE(reading.image);
        store_adopt_file(store, &reading.fd, fingerprint_of(&reading.status));
        store->must_read = is_late;
        info->format = store->base->format;
        info->mode = reading.status.st_mode & 07777;
        info->user = reading.status.st_uid;
        info->group = reading.status.st_gid;
        info->modified = store->fingerprint.modified;
        return 0;
    }
}

static int state_restore(struct store *store, struct opening *opening, struct error *error)
{
    int result = settings_load(store, opening, error);
    if (result == 0 && !store->base)
        result = file_load(store, opening, error);
    if (result == 0)
        result = records_name_image(store, store->base, error);
    if (result == 0)
        result = store_replay(store, opening->ledger_is_new && opening->has_state, error);
    return result < 0 ? result : settings_save(store, error);
}

/* A file that is no store gets no state beside it, so a first opening reads the file first. */
static int state_create(struct store *store, struct opening *opening, struct error *error)
{
    if (file_load(store, opening, error) < 0)
        return error->code;
    const int result = io_mkdir(store->info.state_path, 0700);
    if (result == 0)
        state_hand_over(store->info.state_path, &opening->status);
    else if (result == -EEXIST)
        image_drop(&store->base);
    else
        return error_system(error, result, "create it", store->info.state_path);
    return 0;
}

static int open_as(const struct store_options *options, struct store **store, struct error *error)
{
    CLEANUP(store_close) struct store *made = store_new(options);
    if (!made)
        return error_no_memory(error);
    struct opening opening = {0};
    int result = file_find(made, &opening, error);
    if (result == 0 && !opening.has_state && made->info.is_writable)
        result = state_create(made, &opening, error);
    if (result == 0)
        result = ledger_attach(made, &opening, error);
    if (result < 0)
        return error_in_file(error, options->path);
    result = state_restore(made, &opening, error);
    if (result == ERROR_STATE_DAMAGED) {
        shelves_free(made);
        result = ledger_replace(made, &opening, error);
        if (result == 0)
            result = state_restore(made, &opening, error);
    }
    if (result < 0)
        return error_in_file(error, options->path);
    made->is_open = true;
    *store = TAKE(made);
    return 0;
}

int store_open(const struct store_options *options, struct store **store, struct error *error)
{
    const int result = open_as(options, store, error);
    if (options->access != STORE_WRITE_IF_ALLOWED || (result != -ENOSPC && result != -EDQUOT))
        return result;
    struct store_options reading = *options;
    reading.access = STORE_READ;
    if (open_as(&reading, store, &(struct error){0}) < 0)
        return result;
    (*store)->info.read_only_reason = "its disk is full; make room, then mount it again";
    return 0;
}
