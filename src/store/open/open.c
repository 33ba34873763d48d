/* Opening and closing a store. */
#include "backend/file/sieve/sieve.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/io.h"
#include "state/appends.h"
#include "state/file_meta.h"
#include "state/journal.h"
#include "state/paths.h"
#include "state/settings.h"
#include "store/backend_host.h"
#include "store/backfill.h"
#include "store/commit/tidy.h"
#include "store/open/attach_state.h"
#include "store/open/layout.h"
#include "store/open/replay.h"
#include "store/packer.h"
#include "store/reconcile/append.h"
#include "store/store_struct.h"

#include <assert.h>
#include <stdlib.h>

/* What opening finds out about the store's past. */
struct opening {
    bool has_state;
    bool db_is_new;
    const struct format *remembered;
    bool is_chosen; /* that format goes before detection */
    bool has_queue;
    bool had_entries;
    bool may_sift;
};

static void chores_finish(struct store *store)
{
    CLEANUP(lock_release) struct lock *locked = lock_take(&store->commits.lock);
    while (backfill_run(store)) {
    }
    if (store->commits.must_tidy && store->info.is_writable)
        commit_tidy(store);
    packer_finish(store);
}

void store_close(struct store **store)
{
    struct store *const closed = TAKE(*store);
    if (!closed)
        return;
    store_stop(closed);
    if (closed->is_open)
        chores_finish(closed);
    changeset_release(&closed->commits.rewritten);
    blob_drop(&closed->commits.envelope);
    image_drop(&closed->commits.set_aside);
    event_list_release(&closed->queue.recorder.unwritten);
    state_db_close(&closed->queue.db);
    index_clear(&closed->index);
    backend_close(&closed->commits.backend);
    claim_release(&closed->keeper.claim);
    const struct store_info *const info = &closed->info;
    const char *const strings[] = {info->path,   info->given_path, info->state_path,
                                   info->id_key, info->notice,     info->collection,
                                   info->places, info->typed_path, info->members};
    for (size_t i = 0; i < COUNT_OF(strings); i++)
        free((char *)strings[i]);
    pthread_cond_destroy(&closed->progress.round_ended);
    free(closed);
}

static struct store *store_new(const struct store_options *options)
{
    CLEANUP(store_close) struct store *store = malloc(sizeof *store);
    if (!store)
        return NULL;
    *store = (struct store){.options = *options,
                            .keeper.claim = CLAIM_NONE,
                            .commits.lock = LOCK_OF_RANK(RANK_COMMIT),
                            .queue.lock = SLOW_LOCK_OF_RANK(RANK_QUEUE),
                            .index.lock = LOCK_OF_RANK(RANK_INDEX),
                            .progress = {.lock = LOCK_OF_RANK(RANK_PROGRESS), .wake = -1}};
    clock_condition_init(&store->progress.round_ended);
    struct store_info *const info = &store->info;
    info->given_path = path_absolute(options->path);
    info->typed_path = path_from_root(options->path);
    info->path = path_resolve(options->path);
    info->state_path = info->path ? state_path_of(info->path) : NULL;
    info->id_key = options->id_key ? strdup(options->id_key) : NULL;
    return info->given_path && info->typed_path && info->state_path &&
                   (info->id_key || !options->id_key)
               ? TAKE(store)
               : NULL;
}

static int backend_attach(struct store *store, struct opening *opening, struct error *error)
{
    const struct store_options *const options = &store->options;
    struct store_info *const info = &store->info;
    opening->has_state = io_stat(info->state_path, &(struct stat){0}) != -ENOENT;
    const bool may_create = options->create && options->access != STORE_READ && !opening->has_state;
    const struct format *const format = options->format ? options->format : format_default();
    const struct backend common = {.class = options->backend,
                                   .host = backend_host_of(store),
                                   .path = info->path,
                                   .given_path = info->given_path};
    const int result =
        backend_open(common, may_create ? format : NULL, &store->commits.backend, error);
    if (result == -ENOENT && opening->has_state)
        return error_set(error, -ENOENT,
                         "the store is missing, though its state is there; put it back, or run "
                         "'entryfs recover' on it");
    if (result < 0 || options->access == STORE_READ)
        return result;
    info->is_new = store->commits.backend->is_new;
    info->read_only_reason = store->commits.backend->obstacle;
    info->is_writable = !info->read_only_reason;
    if (!info->is_writable && options->access == STORE_WRITE)
        return error_set(error, -EROFS, "cannot change the store: %s", info->read_only_reason);
    return info->is_writable ? claim_take_directory(&store->keeper.claim, info->path, error) : 0;
}

static int entries_load(struct store *store, struct opening *opening, struct error *error)
{
    struct store_info *const info = &store->info;
    struct backend *const backend = store->commits.backend;
    struct load_options options = {.forced = store->options.format,
                                   .remembered = opening->remembered,
                                   .id_key = info->id_key,
                                   .file_name = info->path,
                                   .may_cache = info->is_writable,
                                   .omissions =
                                       opening->may_sift ? store->options.omissions : NULL};
    /* Queued changes are for the collections of the format that they were made in. */
    if (!options.forced && opening->has_queue && opening->remembered &&
        opening->remembered->is_generic)
        options.forced = opening->remembered;
    const enum store_past past = opening->had_entries ? PAST_HAD_ENTRIES
                                 : opening->has_state ? PAST_OPENED
                                                      : PAST_UNKNOWN;
    if (!options.forced && opening->is_chosen)
        options.forced = opening->remembered;
    /* This may be a second loading, after the state has proved damaged. */
    if (store->options.omissions)
        omissions_release(store->options.omissions);
    if (layout_choose(store, opening->has_queue, &options, error) < 0 ||
        backend->class->load(backend, &options, past, &store->index.base, error) < 0 ||
        layout_adopt(store, error) < 0)
        return error->code;
    backend->options.omissions = NULL;
    info->format = store->index.base->format;
    /*
     * A generic format is lost as soon as the entries look like another. Any other that would be
     * detected anyway is not forced later, so that a wrong file in its place is still refused.
     */
    if (store->options.format)
        opening->is_chosen = info->format->is_generic || store->index.base->defies_detection;
    info->unloads = backend->class->unloads;
    info->snapshot_suffix = backend->class->snapshot_suffix;
    info->mode = backend->status.st_mode & 07777;
    info->user = backend->status.st_uid;
    info->group = backend->status.st_gid;
    info->modified = time_from_timespec(backend->status.st_mtim);
    progress_set_size(&store->progress, backend->size, false);
    progress_set_pending(&store->progress, backend->pending_size);
    return 0;
}

/* Whether naming and replay need some entry, whichever that is, to be there with its text. */
static bool needs_all_entries(struct state_db *db)
{
    CLEANUP(aliases_release) struct aliases aliases = {0};
    file_meta_add_aliases(db, INT64_MAX, &aliases);
    return aliases.failed || aliases.by_natural.count > 0 || journal_last(db) > 0 ||
           appends_mark(db, MARKED_STORE, &(struct lines_mark){0}) ||
           appends_mark(db, MARKED_NEXT, &(struct lines_mark){0});
}

static int index_build(struct store *store, struct opening *opening, struct error *error)
{
    struct state_db *const db = queue_begin(&store->queue, STATE_DB_READ);
    settings_load(db, &opening->remembered, (char **)&store->info.id_key);
    if (!store->index.base)
        layout_recall(store, db);
    opening->is_chosen |= opening->remembered && settings_format_is_chosen(db);
    opening->had_entries = file_meta_has_entries(db);
    opening->has_queue = journal_last(db) > 0;
    opening->may_sift = store->options.omissions && !needs_all_entries(db);
    int result = queue_end(&store->queue, error);
    if (result == 0 && !store->index.base)
        result = entries_load(store, opening, error);
    if (result == 0)
        result = replay_check_intent(store, error);
    if (result >= 0)
        result = append_set_aside(store, result > 0, error);
    if (result == 0)
        result = layout_name_entries(store, error);
    if (result == 0)
        result = replay(store, opening->db_is_new && opening->has_state, error);
    if (result < 0)
        return result;
    settings_save(queue_begin(&store->queue, STATE_DB_LAZY), store->info.format, opening->is_chosen,
                  store->info.id_key);
    layout_remember(store, store->queue.db);
    return queue_end(&store->queue, error);
}

static int store_assemble(struct store *store, struct error *error)
{
    CLEANUP(lock_release) struct lock *locked = lock_take(&store->commits.lock);
    struct opening opening = {0};
    if (backend_attach(store, &opening, error) < 0)
        return error->code;
    if (store->keeper.defers_recovery)
        return state_attach_in_memory(store, &opening.db_is_new, error) < 0
                   ? error->code
                   : index_build(store, &opening, error);
    /* A file that is no store gets no state beside it, so a first opening reads the file first. */
    if (!opening.has_state && store->info.is_writable) {
        const int made = entries_load(store, &opening, error) < 0
                             ? error->code
                             : state_make_directory(store->info.state_path,
                                                    &store->commits.backend->status, error);
        if (made < 0)
            return made;
        if (made == 0)
            index_clear(&store->index);
        else if (!store->info.is_new)
            state_note_start(store);
    }
    if (state_attach(store, opening.has_state, &opening.db_is_new, error) < 0)
        return error->code;
    const int result = index_build(store, &opening, error);
    if (result != ERROR_STATE_DAMAGED)
        return result;
    index_clear(&store->index);
    opening.db_is_new = true;
    return state_replace(store, error) < 0 ? error->code : index_build(store, &opening, error);
}

static int open_as(const struct store_options *options, bool is_disk_full, struct store **store,
                   struct error *error)
{
    /* Replay takes what a sieve left out for deleted, which must not reach the state. */
    assert(!options->omissions || options->access == STORE_READ);
    CLEANUP(store_close) struct store *made = store_new(options);
    if (!made)
        return error_no_memory(error);
    made->keeper.defers_recovery = is_disk_full;
    if (store_assemble(made, error) < 0)
        return error_in_file(error, options->path);
    recorder_start(made);
    state_keeper_start(made);
    made->is_open = true;
    *store = TAKE(made);
    return 0;
}

int store_open(const struct store_options *options, struct store **store, struct error *error)
{
    const int result = open_as(options, false, store, error);
    if (options->access != STORE_WRITE_IF_ALLOWED || (result != -ENOSPC && result != -EDQUOT))
        return result;
    if (open_as(options, true, store, &(struct error){0}) == 0)
        return 0;
    /* A damaged state.db cannot even be replaced. */
    struct store_options reading = *options;
    reading.access = STORE_READ;
    if (open_as(&reading, false, store, &(struct error){0}) < 0)
        return result;
    (*store)->info.read_only_reason = "its disk is full; make room, then mount it again";
    return 0;
}
