/*
 * For each name there are three versions: the one that the writer started from (`base`), the one in
 * the mount (ours), and the one that was written (`theirs`). model/resolve.h says which stands.
 *
 * This plans first, then writes state.db, then changes memory by steps that cannot fail. So an
 * entry is never replaced in the mount before its old version is safe. The journal is written
 * anew, as the difference between the outcome and what the store file holds.
 */
#include "store/reconcile.h"

#include "base/clock.h"
#include "state/journal.h"
#include "state/versions.h"
#include "store/index/lost_update.h"
#include "store/shared_steps.h"
#include "store/store_struct.h"

#include <stdlib.h>

/* The plan for one slot. */
struct merge {
    struct slot *slot;
    struct entry *base;
    struct entry *theirs;
    struct entry *stored; /* what the store file holds: `theirs`, unless a commit overwrote that */
    struct entry *next;   /* what the mount is to show */
    struct entry *merged; /* owned: theirs, with an earlier update of their own that they lost */
    struct file file;     /* for `next`, if it replaces ours */
    uint64_t sequence;    /* if `next` has to be committed */
    enum resolution resolution;
    bool is_noticeable;
};

struct plan {
    struct store *store;
    const struct outside_change *change;
    bool is_rewrite;      /* the change is our own */
    bool keeps_versions;  /* what it replaces goes to the history or the trash */
    struct image *stored; /* becomes the index's base */
    int64_t now;
    struct merge *merges; /* table by table, by position */
    size_t count;
    struct map first_of_table; /* by directory, to the merge of its first slot */
    size_t replaced;
    size_t conflicts;
    size_t queued;
};

static void plan_release(struct plan *plan)
{
    for (size_t i = 0; i < plan->count; i++) {
        file_release(&plan->merges[i].file);
        entry_drop(&plan->merges[i].merged);
    }
    free(plan->merges);
    map_release(&plan->first_of_table);
    image_drop(&plan->stored);
}

static bool same(struct entry *a, struct entry *b)
{
    return a == b || (a && b && entry_digest(a) == entry_digest(b));
}

static struct merge *merge_for(const struct plan *plan, struct entry_key key)
{
    const struct slot *const slot = index_slot(&plan->store->index, key);
    struct merge *const first = map_get(&plan->first_of_table, text_of(key.directory));
    return slot ? first + slot->position : NULL;
}

/* Finds the three versions of every slot. The index must be arranged like the new image. */
static bool plan_gather(struct plan *plan)
{
    const struct map *const tables = &plan->store->index.tables;
    size_t cursor = 0, total = 0;
    for (const struct entry_table *table; (table = map_next(tables, &cursor));)
        total += table->count;
    plan->merges = calloc(total + 1, sizeof *plan->merges);
    if (!plan->merges || !map_reserve(&plan->first_of_table, tables->count))
        return false;
    cursor = 0;
    for (const struct entry_table *table; (table = map_next(tables, &cursor));) {
        map_put(&plan->first_of_table, text_of(table->directory.string),
                plan->merges + plan->count);
        for (size_t i = 0; i < table->count; i++)
            plan->merges[plan->count++].slot = table->slots[i];
    }

    const struct changeset *const changeset = plan->change->changeset;
    for (size_t c = 0; c < changeset->after->count; c++) {
        const struct collection *const collection = &changeset->after->collections[c];
        for (size_t i = 0; i < collection->count; i++) {
            struct entry *const entry = collection->items[i].entry;
            struct merge *const merge = merge_for(
                plan, (struct entry_key){collection->directory.string, entry_name(entry)});
            merge->base = merge->theirs = entry;
        }
    }
    for (size_t i = 0; i < changeset->count; i++) {
        struct merge *const merge = merge_for(plan, change_key(&changeset->changes[i]));
        if (merge)
            merge->base = changeset->changes[i].before;
    }
    return true;
}

/* Whether theirs is just what one of our commits replaced a moment before they wrote. */
static bool is_written_back(const struct plan *plan, const struct merge *merge)
{
    return !plan->is_rewrite && slot_recalls(merge->slot, entry_digest(merge->theirs),
                                             plan->change->written - RACE_WINDOW);
}

/* Ignores the envelope if the format keeps counters in it, since every write changes those. */
static bool brings_envelope(const struct changeset *changeset)
{
    return !changeset->after->format->bookkeep && changeset_alters_envelope(changeset);
}

/* Whether the write does anything but put back what our commits replaced. */
static bool has_change_of_its_own(const struct plan *plan)
{
    for (size_t i = 0; i < plan->count; i++) {
        const struct merge *const merge = &plan->merges[i];
        if (merge->slot && !same(merge->base, merge->theirs) &&
            !same(merge->slot->file.entry, merge->theirs) && !is_written_back(plan, merge))
            return true;
    }
    return brings_envelope(plan->change->changeset);
}

static enum resolution merge_resolve(const struct plan *plan, const struct merge *merge,
                                     enum author if_written_back)
{
    /* Nearly all entries end here, without the cost of a digest. */
    if (same(merge->base, merge->theirs))
        return RESOLVED_OURS;
    const struct slot *const slot = merge->slot;
    const struct side ours =
        side_of(slot->file.entry, slot->changed_outside ? AUTHOR_OWNER : AUTHOR_USER);
    const struct side theirs =
        side_of(merge->theirs, is_written_back(plan, merge) ? if_written_back : AUTHOR_OWNER);
    /* A read-only store has no changes of its own. Those it found queued are the writer's. */
    const struct side base =
        plan->store->info.is_writable ? side_of(merge->base, AUTHOR_OWNER) : ours;
    return resolve(&base, &ours, &theirs, slot->table->identity.type, NULL);
}

static struct file replacement_file(const struct plan *plan, const struct merge *merge)
{
    const struct slot *const slot = merge->slot;
    struct attributes attributes = store_default_attributes(plan->store, plan->now);
    if (slot->file.serial) {
        attributes = slot->file.attributes;
        attributes.modified = attributes.changed = plan->now;
    } else if (!slot_is_trashed(slot)) {
        entry_updated(merge->next, slot->table->identity.type, &attributes.modified);
    }
    return (struct file){.entry = entry_ref(merge->next), .serial = 1, .attributes = attributes};
}

/* False without memory. */
static bool merge_decide(const struct plan *plan, struct merge *merge, enum author if_written_back,
                         bool has_collection)
{
    const struct slot *const slot = merge->slot;
    merge->stored = plan->change->is_overwritten ? slot->stored : merge->theirs;
    merge->resolution = merge_resolve(plan, merge, if_written_back);
    merge->next = merge->resolution == RESOLVED_THEIRS ? merge->theirs : slot->file.entry;
    if (merge->resolution == RESOLVED_THEIRS && !plan->is_rewrite &&
        !lost_update_merge(slot, merge->theirs, plan->change->written - RACE_WINDOW,
                           &merge->merged))
        return false;
    if (merge->merged)
        merge->next = merge->merged;
    if (!has_collection) {
        merge->resolution = slot->file.serial ? RESOLVED_THEIRS : RESOLVED_OURS;
        merge->next = NULL;
    }
    if (same(merge->next, merge->stored))
        merge->next = merge->stored;
    if (merge->resolution == RESOLVED_THEIRS && merge->next)
        merge->file = replacement_file(plan, merge);
    return true;
}

static bool plan_decide(struct plan *plan)
{
    const enum author author =
        has_change_of_its_own(plan) ? AUTHOR_OWNER_STALE : AUTHOR_OWNER_UNDOING;
    const struct entry_table *table = NULL;
    bool has_collection = false;
    for (size_t i = 0; i < plan->count; i++) {
        struct merge *const merge = &plan->merges[i];
        if (!merge->slot)
            continue;
        if (!table || table != merge->slot->table) {
            table = merge->slot->table;
            has_collection = image_collection(plan->stored, table->directory.string) != NULL;
        }
        if (!merge_decide(plan, merge, author, has_collection))
            return false;
        plan->replaced += merge->resolution == RESOLVED_THEIRS;
        plan->conflicts += merge->resolution == CONFLICT_OURS_WINS;
        plan->queued += merge->next != merge->stored;
    }
    return true;
}

static void merge_record(const struct plan *plan, struct merge *merge)
{
    struct store *const store = plan->store;
    struct state_db *const db = store->queue.db;
    const struct slot *const slot = merge->slot;
    const struct entry_key key = slot_key(slot);
    if (merge->resolution == CONFLICT_OURS_WINS) {
        versions_retire(db, key, merge->theirs ? merge->theirs : merge->base, VERSION_HISTORY,
                        true);
        record_conflict(store, key);
    } else if (merge->resolution == RESOLVED_THEIRS) {
        if (slot->file.is_unmerged)
            record_dropped_unmerged(store, key, blob_text(slot->file.verbatim));
        if (slot->state == SLOT_LIVE && plan->keeps_versions)
            versions_retire(db, key, slot->file.entry,
                            merge->next ? VERSION_HISTORY : VERSION_TRASH, false);
        else if (slot->state == SLOT_LIVE)
            versions_drop_current(db, key);
        else if (slot_is_trashed(slot) && merge->next)
            versions_untrash(db, key, merge->next, false);
        record_file(store, slot, &merge->file);
    }
    if (merge->next == merge->stored)
        return;
    if (merge->next)
        versions_add_current(db, key, merge->next);
    merge->sequence =
        queue_append(&store->queue, slot, merge->stored, merge->next, slot->additions);
}

static int plan_record(const struct plan *plan, struct error *error)
{
    struct state_db *const db = plan->store->queue.db;
    const bool has_news = plan->replaced + plan->conflicts + plan->queued > 0;
    state_db_begin(db, has_news ? STATE_DB_DURABLE : STATE_DB_LAZY);
    /* A power cut can still take back a commit that was not synced, so its changes stay. */
    if (!plan->store->commits.is_unsynced)
        journal_clear(db);
    for (size_t i = 0; i < plan->count; i++)
        if (plan->merges[i].slot)
            merge_record(plan, &plan->merges[i]);
    return state_db_end(db, error);
}

/* Whether theirs is only ours, in the form that the owner gives all that it writes. */
static bool is_ours_rebuilt(const struct merge *merge)
{
    const struct entry_type *const type = merge->slot->table->identity.type;
    return merge->theirs && type->is_rebuilt &&
           entry_digest(merge->theirs) ==
               entry_type_rebuilt_digest(type, entry_text(merge->slot->file.entry));
}

static void replacement_apply(const struct plan *plan, struct merge *merge)
{
    struct slot *const slot = merge->slot;
    slot->changed_outside = !plan->is_rewrite;
    if (plan->is_rewrite || !is_ours_rebuilt(merge))
        slot->is_unseen = slot->changed_outside;
    if (!merge->merged)
        lost_update_clear(slot);
    if (merge->merged || plan->change->is_overwritten)
        lost_update_note(slot, merge->merged ? slot->lost_update->base : merge->base, merge->next);
    slot->has_meta = true;
    slot->since = 0;
    merge->file.serial = merge->next ? ++plan->store->index.serial : 0;
    slot_swap_file(slot, &merge->file, plan->keeps_versions ? SLOT_TRASHED : SLOT_VACANT);
    if (plan->is_rewrite)
        slot_remember(slot, plan->now, plan->now - RACE_WINDOW);
    else
        slot_forget(slot, TIME_NEVER);
}

static void merge_apply(const struct plan *plan, struct merge *merge)
{
    struct store *const store = plan->store;
    struct slot *const slot = merge->slot;
    merge->is_noticeable = merge->resolution == RESOLVED_THEIRS || slot->file.entry != merge->next;
    if (merge->resolution == RESOLVED_THEIRS) {
        replacement_apply(plan, merge);
    } else if (merge->is_noticeable) {
        /* The same tokens in other bytes, which the file may show. */
        entry_assign(&slot->file.entry, merge->next);
        slot->file.serial = ++store->index.serial;
    }
    if (merge->resolution != RESOLVED_THEIRS && merge->next == merge->theirs)
        lost_update_clear(slot);
    slot->stored = merge->stored;
    if (slot->state == SLOT_DELETING)
        slot_defer_for(slot, merge->stored);
    if (merge->sequence == 0) {
        slot->additions = 0;
        return;
    }
    index_mark_dirty(&store->index, slot, merge->sequence);
    if (slot->state != SLOT_DELETING)
        progress_mark_due(&store->progress, merge->sequence, true);
}

static void plan_apply(const struct plan *plan)
{
    struct store *const store = plan->store;
    CLEANUP(lock_release) struct lock *locked = lock_take(&store->index.lock);
    index_mark_clean(&store->index, UINT64_MAX);
    for (size_t i = 0; i < plan->count; i++)
        if (plan->merges[i].slot)
            merge_apply(plan, &plan->merges[i]);
    index_set_base(&store->index, plan->stored);
    store->index.serial++;
    store->commits.must_tidy = true;
    if (!brings_envelope(plan->change->changeset))
        return;
    blob_drop(&store->commits.envelope);
    if (plan->change->is_overwritten) {
        /* Like a queued change, it has a sequence number, so that store_sync waits for it. */
        store->commits.envelope = blob_ref(plan->change->changeset->after->envelope);
        progress_mark_due(&store->progress, ++store->queue.sequence, true);
    }
}

static int plan_run(struct plan *plan, struct error *error)
{
    struct live_index *const index = &plan->store->index;
    CLEANUP(lock_release) struct lock *queue_locked = lock_take(&plan->store->queue.lock);
    struct lock *locked = lock_take(&index->lock);
    bool fits = plan->stored && index_arrange(index, plan->change->changeset->after);
    lock_release(&locked);
    if (!fits || !plan_gather(plan) || !plan_decide(plan))
        return error_no_memory(error);
    locked = lock_take(&index->lock);
    fits = index_reserve_dirty(index, plan->queued);
    lock_release(&locked);
    const int result = fits ? plan_record(plan, error) : error_no_memory(error);
    if (result == 0)
        plan_apply(plan);
    return result;
}

/* Collections that came or went, which may have no entry to announce them. */
static void announce_unmatched(const struct store_listener *listener, const struct image *image,
                               const struct image *other)
{
    for (size_t i = 0; i < image->count; i++) {
        const char *const directory = image->collections[i].directory.string;
        if (!image_collection(other, directory))
            listener->changed(listener->context, (struct entry_key){directory, NULL});
    }
}

static void plan_announce(const struct plan *plan, const struct image *old_base)
{
    const struct store_listener *const listener = &plan->store->listener;
    const struct entry_table *changed = NULL;
    for (size_t i = 0; i <= plan->count; i++) {
        const struct merge *const merge = &plan->merges[i];
        if (i < plan->count && !merge->is_noticeable)
            continue;
        if (changed && (i == plan->count || changed != merge->slot->table))
            listener->changed(listener->context,
                              (struct entry_key){changed->directory.string, NULL});
        if (i < plan->count) {
            changed = merge->slot->table;
            listener->changed(listener->context, slot_key(merge->slot));
        }
    }
    announce_unmatched(listener, old_base, plan->stored);
    announce_unmatched(listener, plan->stored, old_base);
}

static int reconcile(struct store *store, const struct outside_change *change, bool is_rewrite,
                     struct error *error)
{
    assert(lock_is_held(RANK_COMMIT));
    CLEANUP(image_drop) struct image *old_base = image_ref(store->index.base);
    CLEANUP(plan_release)
    struct plan plan = {.store = store,
                        .change = change,
                        .is_rewrite = is_rewrite,
                        .keeps_versions = !is_rewrite || store->commits.rewrite_keeps_versions,
                        .now = clock_now()};
    /* A collection that only the overwritten file has needs a table until it is committed again. */
    if (change->is_overwritten && changeset_alters_envelope(change->changeset))
        plan.stored = image_copy_widened(old_base, change->changeset->after);
    else
        plan.stored = image_ref(change->is_overwritten ? old_base : change->changeset->after);
    if (plan_run(&plan, error) < 0)
        return error->code;
    if (plan.replaced > 0 && !is_rewrite)
        store_log(store, LOG_INFO, "an outside write changed %zu entries", plan.replaced);
    if (store->listener.changed)
        plan_announce(&plan, old_base);
    return 0;
}

int reconcile_outside(struct store *store, const struct outside_change *change, struct error *error)
{
    return reconcile(store, change, false, error);
}

int reconcile_rewrite(struct store *store, struct error *error)
{
    struct changeset *const rewritten = &store->commits.rewritten;
    const struct outside_change change = {rewritten, clock_now(), false};
    const int result = rewritten->after ? reconcile(store, &change, true, error) : 0;
    if (result == 0)
        changeset_release(rewritten);
    return result;
}
