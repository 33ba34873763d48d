/*
 * A merge is a survey (survey.c), and then one step or several. A step plans (plan.c), then writes
 * state.db, then changes memory in ways that cannot fail. So an entry is never replaced in the
 * mount before its old version is safe.
 *
 * A large change goes in slices, and reads and saves are served between them:
 *
 * 1. A slice merges only slots that have no queued change, so it leaves the journal valid. After a
 *    crash, replay finds what it would have found had the store file changed while unmounted.
 * 2. A save to a slot that is yet to be merged is a queued change like any other. A save to
 *    one that is merged starts from the new version, which is in the store file.
 * 3. The last step takes every slot that has a queued change, and writes the journal anew, as the
 *    difference between the outcome and what the store file holds. Only that step replaces
 *    the index's base.
 * 4. Nothing is committed before that. If a step fails, each slot still knows its stored entry, and
 *    the next merge goes on from there.
 */
#include "store/reconcile.h"

#include "base/clock.h"
#include "state/journal.h"
#include "state/versions.h"
#include "store/imports/bases.h"
#include "store/reconcile/plan.h"
#include "store/shared_steps.h"
#include "store/store_struct.h"

#include <stdlib.h>

/* Each notice of a collection makes the kernel drop its listing, and wakes those who watch it. */
#define COLLECTION_NOTICE_INTERVAL (250 * MILLISECOND)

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
    if (slot->state == SLOT_DELETING && contest->outcome &&
        contest->outcome != slot_committed_entry(slot)) {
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

/* Whether the store file is now the owner's own work, so that the owner knows all of it. */
static bool plan_outdates_bases(const struct plan *plan)
{
    const struct changeset *const changeset = plan->change->changeset;
    return !plan->is_rewrite && !plan->change->is_overwritten &&
           (changeset->count > 0 || changeset_alters_envelope(changeset));
}

static int plan_record(struct plan *plan, struct slot *const *slots, size_t count, bool is_last,
                       struct error *error)
{
    struct store *const store = plan->store;
    struct state_db *const db = store->queue.db;
    state_db_begin(db, STATE_DB_READ);
    plan_make(plan, slots, count);
    struct lock *locked = lock_take(&store->index.lock);
    if (!index_reserve_dirty(&store->index, plan->queued))
        state_db_fail_no_memory(db);
    lock_release(&locked);
    if (state_db_end(db, error) < 0)
        return error->code;

    const bool has_news = plan->contest_count + plan->replaced + plan->queued > 0;
    state_db_begin(db, has_news ? STATE_DB_DURABLE : STATE_DB_LAZY);
    /* A power cut can still take back a commit that was not synced, so its changes stay. */
    if (is_last && !store->commits.is_unsynced)
        journal_clear(db);
    if (is_last && plan_outdates_bases(plan))
        bases_clear(db);
    if (is_last && plan->survey.changes_envelope)
        recorder_add(store, plan_actor(plan), plan->now,
                     (struct event){.note.kind = EVENT_ENVELOPE});
    for (size_t i = 0; i < plan->count; i++)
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
    slot_set_since(slot, 0);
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

/* Needs the index's lock. */
static void plan_apply(const struct plan *plan)
{
    for (size_t i = 0; i < plan->count; i++)
        merge_apply(plan, &plan->merges[i]);
    plan->store->index.serial++;
    plan->store->commits.must_tidy = true;
}

static void plan_apply_last(const struct plan *plan)
{
    struct store *const store = plan->store;
    CLEANUP(lock_release) struct lock *locked = lock_take(&store->index.lock);
    index_mark_clean(&store->index, UINT64_MAX);
    plan_apply(plan);
    index_set_base(&store->index, plan->stored);
    if (!plan->change->is_overwritten)
        index_end_merge(&store->index);
    store->commits.owner_never_reads = plan->survey.write.never_reads;
    if (!survey_brings_envelope(&plan->survey))
        return;
    blob_drop(&store->commits.envelope);
    if (plan->change->is_overwritten) {
        /* Like a queued change, it has a sequence number, so that store_sync waits for it. */
        store->commits.envelope = blob_ref(plan->change->changeset->after->envelope);
        progress_mark_due(&store->progress, ++store->queue.sequence, true);
    }
}

/* How far a merge has come. */
struct run {
    struct plan *plan;
    size_t done;     /* of the survey's slots */
    size_t replaced; /* entries */
    /* The listener has heard of changes to this table's files, but not yet of the table. */
    const struct entry_table *unannounced;
    int64_t announced; /* monotonic: when it last heard of a table */
};

static void table_announce(struct run *run)
{
    const struct store_listener *const listener = &run->plan->store->listener;
    const struct entry_table *const table = TAKE(run->unannounced);
    if (table && listener->changed)
        listener->changed(listener->context, (struct entry_key){table->directory.string, NULL});
    run->announced = clock_monotonic();
}

/* Tells the listener of a step that has been applied. Call it without the queue's lock. */
static void step_announce(struct run *run)
{
    struct plan *const plan = run->plan;
    const struct store_listener *const listener = &plan->store->listener;
    for (size_t i = 0; listener->changed && i < plan->count; i++) {
        const struct slot *const slot = plan->merges[i].slot;
        if (!plan->merges[i].is_noticeable)
            continue;
        if (run->unannounced != slot->table)
            table_announce(run);
        run->unannounced = slot->table;
        listener->changed(listener->context, slot_key(slot));
    }
    run->replaced += plan->replaced;
    plan_clear(plan);
}

/* Where the next slice ends. An entry keeps what this computes, which shortens the locked part. */
static size_t slice_prepare(const struct run *run)
{
    const struct survey *const survey = &run->plan->survey;
    size_t end = run->done;
    for (struct slice slice = {0}; end < survey->touched.count && !slice_is_full(&slice); end++) {
        struct entry *const before = survey_before(survey, survey->touched.slots[end]);
        struct entry *const theirs = survey_theirs(survey, survey->touched.slots[end]);
        entry_digest(before);
        entry_digest(theirs);
        if (before && run->plan->store->info.is_writable)
            entry_view_size(before);
        slice_add(&slice, entry_size(before) + entry_size(theirs));
    }
    return end;
}

static int slice_merge(struct run *run, struct error *error)
{
    struct store *const store = run->plan->store;
    const size_t end = slice_prepare(run);
    struct slot *slots[SLICE_ENTRIES];
    size_t count = 0;
    CLEANUP(lock_release) struct lock *queue_locked = lock_take_in_turn(&store->queue.lock);
    for (; run->done < end; run->done++)
        if (!slot_is_dirty(run->plan->survey.touched.slots[run->done]))
            slots[count++] = run->plan->survey.touched.slots[run->done];
    if (plan_record(run->plan, slots, count, false, error) < 0)
        return error->code;
    struct lock *index_locked = lock_take(&store->index.lock);
    plan_apply(run->plan);
    lock_release(&index_locked);
    lock_release(&queue_locked);
    step_announce(run);
    if (clock_monotonic() - run->announced >= COLLECTION_NOTICE_INTERVAL)
        table_announce(run);
    return 0;
}

/* Leaves the last step only the bases that it needs. Lazily, since it drops them all anyway. */
static int merged_bases_forget(struct store *store, struct error *error)
{
    for (struct row_pager pager = {0}; row_pager_next(&pager);) {
        struct state_db *const db = queue_begin(&store->queue, STATE_DB_LAZY);
        struct rows rows = bases_select_page(db, &pager);
        for (struct owner_base base; bases_next(&rows, &base);) {
            row_pager_note(&pager, base.key);
            const struct slot *const slot = index_slot(&store->index, base.key);
            if (slot && !slot_is_dirty(slot))
                bases_forget(db, slot_key(slot));
        }
        rows_close(&rows);
        if (queue_end(&store->queue, error) < 0)
            return error->code;
    }
    return 0;
}

static int slices_merge(struct run *run, struct error *error)
{
    const struct plan *const plan = run->plan;
    struct store *const store = plan->store;
    /* All of an overwritten change has to be queued, and the journal is written in one step. */
    if (plan->change->is_overwritten || (slice_prepare(run) == plan->survey.touched.count &&
                                         plan->survey.base_count <= ROW_PAGE_SIZE))
        return 0;
    struct lock *queue_locked = lock_take(&store->queue.lock);
    struct lock *index_locked = lock_take(&store->index.lock);
    const bool fits = index_begin_merge(&store->index, plan->stored);
    lock_release(&index_locked);
    lock_release(&queue_locked);
    if (!fits)
        return error_no_memory(error);
    while (run->done < plan->survey.touched.count)
        if (slice_merge(run, error) < 0)
            return error->code;
    return plan_outdates_bases(plan) ? merged_bases_forget(store, error) : 0;
}

static int slot_compare(const void *left, const void *right)
{
    const struct slot *const a = *(struct slot *const *)left;
    const struct slot *const b = *(struct slot *const *)right;
    if (a->table != b->table)
        return strcmp(a->table->directory.string, b->table->directory.string);
    return (a->position > b->position) - (a->position < b->position);
}

/* Each once, and in the store's order, which the journal is to keep. False without memory. */
static bool last_slots_list(const struct run *run, struct slot_list *list)
{
    const struct plan *const plan = run->plan;
    const struct live_index *const index = &plan->store->index;
    bool fits = true;
    for (size_t i = run->done; fits && i < plan->survey.touched.count; i++)
        fits = slot_list_add(list, plan->survey.touched.slots[i]);
    for (size_t i = 0; fits && i < index->dirty_count; i++)
        fits = slot_list_add(list, index->dirty[i]);
    /* A collection that has gone takes with it even the files that are no entries. */
    size_t cursor = 0;
    for (const struct entry_table *table; (table = map_next(&index->tables, &cursor));) {
        const bool is_gone = !image_collection(plan->stored, table->directory.string);
        for (size_t i = 0; fits && is_gone && i < table->count; i++)
            if (table->slots[i] && table->slots[i]->file.serial)
                fits = slot_list_add(list, table->slots[i]);
    }
    if (!fits || list->count == 0)
        return fits;
    qsort(list->slots, list->count, sizeof(void *), slot_compare);
    size_t kept = 1;
    for (size_t i = 1; i < list->count; i++)
        if (list->slots[i] != list->slots[kept - 1])
            list->slots[kept++] = list->slots[i];
    list->count = kept;
    return true;
}

static int rest_merge(struct run *run, struct error *error)
{
    CLEANUP(slot_list_release) struct slot_list list = {0};
    CLEANUP(lock_release) struct lock *locked = lock_take_in_turn(&run->plan->store->queue.lock);
    if (!last_slots_list(run, &list))
        return error_no_memory(error);
    if (plan_record(run->plan, list.slots, list.count, true, error) < 0)
        return error->code;
    plan_apply_last(run->plan);
    lock_release(&locked);
    step_announce(run);
    return 0;
}

/* Collections that came or went, which may have no entry to announce them. */
static void announce_unmatched(const struct store_listener *listener, const struct image *image,
                               const struct image *other)
{
    for (size_t i = 0; listener->changed && i < image->count; i++) {
        const char *const directory = image->collections[i].directory.string;
        if (!image_collection(other, directory))
            listener->changed(listener->context, (struct entry_key){directory, NULL});
    }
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
                        .survey = {store, change, .is_rewrite = is_rewrite}};
    /* A collection that only the overwritten file has needs a table until it is committed again. */
    if (change->is_overwritten && changeset_alters_envelope(change->changeset))
        plan.stored = image_copy_widened(old_base, change->changeset->after);
    else
        plan.stored = image_ref(change->is_overwritten ? old_base : change->changeset->after);
    struct run run = {.plan = &plan};
    int result = plan.stored ? survey_make(&plan.survey, error) : error_no_memory(error);
    if (result == 0)
        result = slices_merge(&run, error);
    if (result == 0)
        result = rest_merge(&run, error);
    table_announce(&run);
    if (result < 0)
        return result;
    if (run.replaced > 0 && !is_rewrite)
        store_log(store, LOG_INFO, "an outside write changed %zu entries", run.replaced);
    announce_unmatched(&store->listener, old_base, plan.stored);
    announce_unmatched(&store->listener, plan.stored, old_base);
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

int reconcile_back(struct store *store, struct error *error)
{
    const struct changeset nothing = {.before = store->index.base, .after = store->index.base};
    const struct outside_change change = {&nothing, .written = clock_now()};
    return index_is_half_merged(&store->index) ? reconcile(store, &change, false, error) : 0;
}
