#include "store/backend_host.h"

#include "state/appends.h"
#include "state/file_meta.h"
#include "state/journal.h"
#include "store/commit/snapshot_writer.h"
#include "store/open/replay.h"
#include "store/reconcile.h"
#include "store/reconcile/append.h"
#include "store/reconcile/updates.h"
#include "store/store_struct.h"

#include <malloc.h>

/* If state.db cannot be read the answer is no, and entries with one id are named by their order. */
static bool had_name(void *context, const char *directory, const char *name, uint64_t digest)
{
    const bool found = file_meta_had_name(queue_begin(context, STATE_DB_READ),
                                          (struct entry_key){directory, name}, digest);
    return queue_end(context, &(struct error){0}) == 0 && found;
}

/* An owner that has not seen a commit writes back what it replaced, which needs its old name. */
static void former_names_add(struct aliases *aliases, const struct slot *slot)
{
    for (const struct replaced_version *old = slot_activity(slot)->replaced; old;
         old = old->older) {
        const struct slot *const holder = entry_table_find(slot->table, old->natural);
        if (old->natural[0] && !(holder && (holder->stored || holder->state == SLOT_LIVE)))
            aliases_add_former(aliases, slot->table->directory.string, old->natural, slot->name,
                               old->digest);
    }
}

int store_name_image(struct store *store, struct image *image, struct error *error)
{
    CLEANUP(aliases_release)
    struct aliases aliases = {.had_name = had_name, .context = &store->queue};
    struct state_db *const db = queue_begin(&store->queue, STATE_DB_READ);
    size_t cursor = 0;
    for (const struct entry_table *table; (table = map_next(&store->index.tables, &cursor));)
        for (size_t i = 0; table->has_former_names && i < table->count; i++)
            if (table->slots[i])
                former_names_add(&aliases, table->slots[i]);
    /* Where equal entries may repeat, a stored one must not pass for its twin in the queue. */
    const uint64_t applied = image->format->is_generic ? store->commits.applied : INT64_MAX;
    file_meta_add_aliases(db, applied, &aliases);
    appends_reserve_late(db, applied, &aliases);
    return queue_end(&store->queue, error) < 0 ? error->code : image_name(image, &aliases, error);
}

static struct image *host_stored(void *context)
{
    assert(lock_is_held(RANK_COMMIT));
    return ((struct store *)context)->index.base;
}

static int host_name(void *context, struct image *image, struct error *error)
{
    return store_name_image(context, image, error);
}

static int host_take_in(void *context, const struct outside_change *change, struct error *error)
{
    struct store *const store = context;
    const struct changeset *const changeset = change->changeset;
    if (!changeset->before)
        return replay_overwritten(store, changeset->after, error);
    if (reconcile_outside(store, change, error) < 0)
        return error->code;
    if (!change->is_overwritten)
        append_mark_anew(store);
    struct error failure = {0};
    if (store->info.is_writable && !change->is_overwritten &&
        !image_same(changeset->before, changeset->after) &&
        snapshot_write_if_due(store, changeset->before, &failure) < 0)
        log_error(&store->options.logger, &failure);
    return 0;
}

static int host_take_appended(void *context, const struct appended_lines *lines,
                              struct error *error)
{
    /* Lines extend the base, and only a whole change mends a merge that has stopped halfway. */
    struct store *const store = context;
    return index_is_half_merged(&store->index) && !lines->is_late
               ? 1
               : append_take(store, lines, error);
}

static int host_take_updates(void *context, struct image *image, const struct entry_update *updates,
                             size_t count, struct error *error)
{
    return updates_take(context, image, updates, count, error);
}

static void host_take_unloaded(void *context, struct image *image)
{
    struct store *const store = context;
    /* Some slots then have other versions than the base. */
    if (index_is_half_merged(&store->index))
        return;
    struct lock *queue_locked = lock_take(&store->queue.lock);
    struct lock *index_locked = lock_take(&store->index.lock);
    index_restate_base(&store->index, image);
    lock_release(&index_locked);
    lock_release(&queue_locked);
    if (store->listener.unloaded)
        store->listener.unloaded(store->listener.context);
    malloc_trim(0);
}

static int host_keep_unmerged(void *context, struct text bytes, struct error *error)
{
    return snapshot_write_unmerged(context, bytes, error);
}

static int host_set_intent(void *context, const struct intent *intent, struct error *error)
{
    struct store *const store = context;
    const struct commits *const commits = &store->commits;
    struct state_db *const db = queue_begin(&store->queue, STATE_DB_DURABLE);
    journal_set_intent(db, intent, commits->through);
    if (append_has_marks(store->index.base))
        appends_set_marks(db, &commits->mark, intent ? &commits->next_mark : NULL);
    return queue_end(&store->queue, error);
}

static int host_amend_intent(void *context, const struct intent *intent, struct error *error)
{
    struct store *const store = context;
    journal_amend_intent(queue_begin(&store->queue, STATE_DB_LAZY), intent);
    return queue_end(&store->queue, error);
}

struct backend_host backend_host_of(struct store *store)
{
    return (struct backend_host){.context = store,
                                 .logger = &store->options.logger,
                                 .stored = host_stored,
                                 .name = host_name,
                                 .take_in = host_take_in,
                                 .take_appended = host_take_appended,
                                 .take_updates = host_take_updates,
                                 .take_unloaded = host_take_unloaded,
                                 .keep_unmerged = host_keep_unmerged,
                                 .set_intent = host_set_intent,
                                 .amend_intent = host_amend_intent};
}
