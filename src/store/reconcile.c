/*
 * This plans first (plan.c), then writes state.db, then changes memory by steps that cannot fail.
 * So an entry is never replaced in the mount before its old version is safe. The journal is written
 * anew, as the difference between the outcome and what the store file holds.
 */
#include "store/reconcile.h"

#include "base/clock.h"
#include "state/journal.h"
#include "state/versions.h"
#include "store/imports/bases.h"
#include "store/reconcile/plan.h"
#include "store/shared_steps.h"
#include "store/store_struct.h"

/* Keeps the version that lost, and the one that its writer started from. */
static void conflict_record(const struct plan *plan, struct entry_key key, struct entry *loser,
                            enum version_state state, enum conflict conflict, struct entry *base)
{
    struct state_db *const db = plan->store->queue.db;
    const int64_t version = versions_retire(db, key, loser, state, conflict);
    CLEANUP(entry_drop) struct entry *pinned = versions_pin(db, base);
    if (pinned)
        bases_keep_for_conflict(db, key, version, entry_text(pinned));
    record_conflict(plan->store, key);
}

/* The owner's write takes back a change of ours. */
static bool is_undone(const struct merge *merge)
{
    return merge->replaces && merge->contest && merge->contest->change.undoes_save &&
           !merge->contest->is_conflict;
}

static void contest_record(const struct plan *plan, const struct merge *merge)
{
    struct state_db *const db = plan->store->queue.db;
    const struct contest *const contest = merge->contest;
    const struct owner_change *const change = &contest->change;
    const struct slot *const slot = merge->slot;
    const struct entry_key key = slot_key(slot);
    if (contest->is_conflict && change->theirs) {
        conflict_record(plan, key, change->theirs, VERSION_HISTORY, LOST_THEIR_EDIT, change->base);
    } else if (contest->is_conflict) {
        conflict_record(plan, key, change->before ? change->before : slot_committed_entry(slot),
                        VERSION_HISTORY, LOST_THEIR_DELETE, NULL);
    } else if (is_undone(merge) && slot->state == SLOT_LIVE) {
        CLEANUP(entry_drop) struct entry *base = bases_load(db, key, contest->recorded.written);
        conflict_record(plan, key, slot->file.entry, merge->next ? VERSION_HISTORY : VERSION_TRASH,
                        LOST_SAVE, base);
    } else if (is_undone(merge)) {
        conflict_record(plan, key, change->theirs, VERSION_HISTORY, LOST_DELETE, NULL);
    }
    /* A deferred delete overrides their change. If a save follows and merges, it clears this. */
    if (slot->state == SLOT_DELETING && contest->outcome && contest->outcome != slot->deleting) {
        versions_untrash(db, key, NULL, NO_CONFLICT);
        versions_retire(db, key, contest->outcome, VERSION_TRASH, LOST_THEIR_EDIT);
    }
    if (plan->change->is_overwritten)
        bases_note_overwritten(db, key, entry_digest(change->theirs), entry_digest(merge->stored));
    /* Their version is the base of their next write. */
    if (merge->next != change->theirs)
        bases_keep_text(db, key, change->theirs);
}

static struct actor *plan_actor(const struct plan *plan)
{
    return plan->is_rewrite ? &plan->store->queue.recorder.rewriter
                            : recorder_owner(plan->store, plan->now);
}

static void merge_record(const struct plan *plan, struct merge *merge)
{
    struct store *const store = plan->store;
    struct state_db *const db = store->queue.db;
    const struct slot *const slot = merge->slot;
    const struct entry_key key = slot_key(slot);
    const enum replacer rewriter = plan->keeps_versions ? REPLACER_REWRITE : REPLACER_ERASING;
    if (merge->replaces)
        import_bases_follow(store, slot, merge->next,
                            plan->is_rewrite ? rewriter : REPLACER_OUTSIDE);
    if (merge->contest)
        contest_record(plan, merge);
    if (merge->replaces) {
        if (slot->file.is_unmerged)
            record_dropped_unmerged(store, key, blob_text(slot->file.verbatim));
        if (slot->state == SLOT_LIVE && plan->keeps_versions && !is_undone(merge))
            versions_retire(db, key, slot->file.entry,
                            merge->next ? VERSION_HISTORY : VERSION_TRASH, NO_CONFLICT);
        else if (slot->state == SLOT_LIVE)
            versions_drop_current(db, key);
        else if (slot_is_trashed(slot) && merge->next)
            versions_untrash(db, key, merge->next, NO_CONFLICT);
        record_file(store, slot, &merge->file);
        recorder_add(store, plan_actor(plan), plan->now,
                     event_of_write(key, slot->file.entry, merge->next));
    }
    if (merge->next == merge->stored)
        return;
    if (merge->next)
        versions_add_current(db, key, merge->next);
    merge->sequence =
        queue_append(&store->queue, slot, merge->stored, merge->next, slot->additions);
}

static int plan_record(struct plan *plan, struct error *error)
{
    struct store *const store = plan->store;
    struct state_db *const db = store->queue.db;
    const struct outside_change *const change = plan->change;
    state_db_begin(db, STATE_DB_READ);
    plan_make(plan);
    struct lock *locked = lock_take(&store->index.lock);
    if (!index_reserve_dirty(&store->index, plan->queued))
        state_db_fail_no_memory(db);
    lock_release(&locked);
    if (state_db_end(db, error) < 0)
        return error->code;

    const bool has_news = plan->contest_count + plan->replaced + plan->queued > 0;
    state_db_begin(db, has_news ? STATE_DB_DURABLE : STATE_DB_LAZY);
    /* A power cut can still take back a commit that was not synced, so its changes stay. */
    if (!store->commits.is_unsynced)
        journal_clear(db);
    if (!plan->is_rewrite && !change->is_overwritten &&
        (change->changeset->count > 0 || changeset_alters_envelope(change->changeset)))
        bases_clear(db);
    if (plan_changes_envelope(plan))
        recorder_add(store, plan_actor(plan), plan->now,
                     (struct event){.note.kind = EVENT_ENVELOPE});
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
    slot->changed_outside =
        !plan->is_rewrite && (slot->changed_outside || !merge->contest || !merge->contest->merged);
    if (plan->is_rewrite || !is_ours_rebuilt(merge))
        slot->is_unseen = !plan->is_rewrite;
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
    merge->is_noticeable = merge->replaces || slot->file.entry != merge->next;
    if (merge->replaces) {
        replacement_apply(plan, merge);
    } else if (merge->is_noticeable) {
        /* The same tokens in other bytes, which the file may show. */
        entry_assign(&slot->file.entry, merge->next);
        slot->file.serial = ++store->index.serial;
    }
    slot->stored = merge->stored;
    /* With nothing left in the store file to delete, there is nothing to defer. */
    if (slot->state == SLOT_DELETING && (merge->contest || !merge->stored))
        slot_defer_for(slot, merge->stored ? merge->contest->outcome : NULL);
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
    store->commits.owner_never_reads = plan->owner_never_reads;
    if (!plan_brings_envelope(plan))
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
    const bool fits = plan->stored && index_arrange(index, plan->change->changeset->after);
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
                        .now = clock_now(),
                        .owner_never_reads = store->commits.owner_never_reads};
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
    const struct outside_change change = {rewritten, .written = clock_now()};
    const int result = rewritten->after ? reconcile(store, &change, true, error) : 0;
    if (result == 0)
        changeset_release(rewritten);
    return result;
}
