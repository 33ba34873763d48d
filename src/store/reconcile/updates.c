/* This writes state.db first, and then changes memory by steps that cannot fail. */
#include "store/reconcile/updates.h"

#include "base/clock.h"
#include "model/resolve.h"
#include "state/bases.h"
#include "state/journal.h"
#include "state/rejected.h"
#include "state/versions.h"
#include "store/shared_steps.h"
#include "store/store_struct.h"
#include "json/value.h"

#include <stdlib.h>

/* What an update comes to for its slot. */
struct step {
    struct slot *slot;
    struct entry *stored;   /* borrowed from the new image */
    struct file file;       /* if it `replaces` the slot's */
    struct entry *deleting; /* what a deferred delete is to keep; owned */
    uint64_t sequence;      /* if the slot has a queued change afterwards */
    bool replaces;
    bool reads_the_same;
    bool goes_to_trash;
};

struct steps {
    struct store *store;
    struct step *items;
    size_t count;
};

static void steps_release(struct steps *steps)
{
    for (size_t i = 0; i < steps->count; i++) {
        file_release(&steps->items[i].file);
        entry_drop(&steps->items[i].deleting);
    }
    free(steps->items);
}

/* The slot is to show `next`, which may be null. */
static void step_show(struct store *store, struct step *step, struct entry *next)
{
    const struct slot *const slot = step->slot;
    step->replaces = true;
    if (step->reads_the_same) {
        step->file = slot_file(slot, store->info.modified);
        entry_assign(&step->file.entry, next);
    } else if (next) {
        const int64_t now = clock_now();
        struct attributes attributes =
            slot->file.serial ? slot->file.attributes : store_default_attributes(store, now);
        attributes.modified = attributes.changed = now;
        if (!slot->file.serial && !slot_is_trashed(slot))
            attributes_date(&attributes, next, slot->table->identity.type);
        step->file = (struct file){.entry = entry_ref(next), .serial = 1, .attributes = attributes};
    }
    if (slot->file.is_unmerged && !step->reads_the_same)
        record_dropped_unmerged(store, slot_key(slot), blob_text(slot->file.verbatim));
    record_file(store, slot, &step->file);
}

/* Whether a commit has written `ours` with just these tokens. */
static bool is_restatement(struct entry *ours, struct entry *theirs)
{
    if (entry_digest(ours) == entry_digest(theirs))
        return true;
    CLEANUP(entry_drop) struct entry *pinned = entry_is_loaded(ours) ? entry_pinned(theirs) : NULL;
    return pinned && json_equal(entry_text(ours), entry_text(pinned));
}

static void clean_record(struct store *store, struct step *step, enum update_kind kind)
{
    struct state_db *const db = store->queue.db;
    const struct slot *const slot = step->slot;
    const struct entry_key key = slot_key(slot);
    struct entry *const ours = slot->file.entry;
    step->reads_the_same =
        ours && step->stored && kind == UPDATE_RESTATED && is_restatement(ours, step->stored);
    /* What was rewritten in place cannot be read any more. */
    CLEANUP(entry_drop)
    struct entry *old =
        kind == UPDATE_REPLACED && store->info.is_writable ? entry_pinned(ours) : NULL;
    if (old)
        versions_retire(db, key, old, VERSION_HISTORY, NO_CONFLICT);
    /* A rewrite has stopped halfway: see replaced_keep, in store/rewrite.c. */
    if (kind == UPDATE_RESTATED && !entry_is_loaded(ours) && !step->reads_the_same &&
        versions_find(db, key, VERSION_CURRENT) != 0 &&
        versions_include(db, key, entry_digest(ours))) {
        step->goes_to_trash = !step->stored;
        versions_retire(db, key, ours, step->stored ? VERSION_HISTORY : VERSION_TRASH, NO_CONFLICT);
    }
    /* The backend has a committed save, and a second copy would double the space. */
    versions_drop_current(db, key);
    if (slot_is_trashed(slot) && step->stored)
        versions_untrash(db, key, step->stored, NO_CONFLICT);
    step_show(store, step, step->stored);
}

static struct side side_by_text(const struct entry *entry, enum author author)
{
    return (struct side){entry ? json_digest(entry_text(entry)) : 0, entry_text(entry), author};
}

/*
 * What a queued version and the owner's come to: a new reference, or null if the transaction fails.
 */
static struct entry *versions_join(struct store *store, const struct step *step,
                                   enum update_kind kind)
{
    struct state_db *const db = store->queue.db;
    const struct slot *const slot = step->slot;
    struct entry *const present = slot_committed_entry(slot);
    if (present == slot->stored)
        return entry_ref(step->stored);
    CLEANUP(entry_drop) struct entry *before = entry_pinned(slot->stored);
    CLEANUP(entry_drop) struct entry *saved = versions_pin(db, present);
    CLEANUP(entry_drop) struct entry *written = versions_pin(db, step->stored);
    if (!saved || !written)
        return NULL;
    const struct side base = side_by_text(before, AUTHOR_OWNER);
    const struct side ours = side_by_text(saved, AUTHOR_USER);
    const struct side theirs = side_by_text(written, AUTHOR_OWNER);
    CLEANUP(buffer_release) struct buffer text = {0};
    const bool may_merge = !store->options.never_merges || kind != UPDATE_REPLACED;
    const enum resolution resolution =
        resolve(before ? &base : NULL, &ours, &theirs, slot->table->identity.type,
                may_merge ? &text : NULL);
    if (text.failed)
        state_db_fail_no_memory(db);
    if (text.failed || resolution == RESOLVED_EQUAL || resolution == RESOLVED_THEIRS)
        return entry_ref(step->stored);
    if (resolution == CONFLICT_OURS_WINS || resolution == CONFLICT_MERGED) {
        versions_retire(db, slot_key(slot), written, VERSION_HISTORY, LOST_THEIR_EDIT);
        record_conflict(store, slot_key(slot));
    }
    /* After a crash, this is the base for whatever the owner has written meanwhile. */
    bases_keep_text(db, slot_key(slot), written);
    if (resolution != RESOLVED_MERGED && resolution != CONFLICT_MERGED)
        return entry_ref(present);
    CLEANUP(entry_drop) struct entry *merged = NULL;
    struct error error = {0};
    if (slot_entry_make(slot, written, buffer_text(&text), &merged, &error) == 0)
        return TAKE(merged);
    state_db_fail(db, &error);
    return NULL;
}

/* The delete stands, but what the owner has written goes to the trash with the rest. */
static void queued_delete_record(struct store *store, struct step *step, enum update_kind kind)
{
    struct state_db *const db = store->queue.db;
    const struct slot *const slot = step->slot;
    const struct entry_key key = slot_key(slot);
    if (!step->stored)
        return;
    const bool is_deferred = slot->state == SLOT_DELETING;
    step->deleting = is_deferred ? versions_join(store, step, kind) : entry_ref(step->stored);
    if (step->deleting && entry_digest(step->stored) != entry_digest(slot->stored)) {
        const int64_t trashed = versions_find(db, key, VERSION_TRASH);
        if (kind == UPDATE_APPENDED &&
            (is_deferred || versions_include(db, key, entry_digest(slot->stored))))
            versions_delete(db, trashed);
        else
            versions_untrash(db, key, NULL, NO_CONFLICT);
        versions_retire(db, key, step->deleting, VERSION_TRASH, NO_CONFLICT);
        step->goes_to_trash = true;
    }
    step->sequence = queue_append(&store->queue, slot, step->stored, NULL, 0);
}

static void queued_save_record(struct store *store, struct step *step, enum update_kind kind)
{
    struct state_db *const db = store->queue.db;
    const struct slot *const slot = step->slot;
    /* A save outlives the owner's delete, unless the owner deleted that very version. */
    CLEANUP(entry_drop)
    struct entry *next = step->stored                       ? versions_join(store, step, kind)
                         : slot->file.entry == slot->stored ? NULL
                                                            : entry_ref(slot->file.entry);
    if (next != slot->file.entry) {
        versions_drop_current(db, slot_key(slot));
        step_show(store, step, next);
    }
    if (next == step->stored || !next)
        return;
    versions_add_current(db, slot_key(slot), next);
    step->sequence = queue_append(&store->queue, slot, step->stored, next, 0);
}

/* The length of an entry's log, or -1 if it has none. */
static int64_t log_length(const struct slot *slot, const struct entry *entry)
{
    const char *const log = slot->table->identity.type->fields.log;
    const struct entry_index *const index = entry_locator_of(entry).index;
    if (index)
        return (int64_t)index->length;
    return log && entry && entry_is_loaded(entry)
               ? (int64_t)json_count(json_get(entry_text(entry), log))
               : -1;
}

/* Tells the change log. A version that is not kept is the next one with a shorter log. */
static void step_note(struct store *store, const struct step *step,
                      const struct entry_update *update, int64_t now)
{
    const enum update_kind kind = update->kind;
    struct entry *const before = step->slot->file.entry, *const after = step->file.entry;
    struct event event = event_of_write(slot_key(step->slot), before, after);
    event.number = log_length(step->slot, before);
    const int64_t length = log_length(step->slot, after);
    const bool is_read_back = kind == UPDATE_RESTATED && before && after && entry_is_loaded(before);
    /* A commit may add a record for a new title, or move a sub-agent along with its parent. */
    const bool is_own_work = kind == UPDATE_RESTATED && update->is_own_work && before && after &&
                             (is_read_back || length == event.number);
    if (step->reads_the_same || is_own_work || (is_read_back && length == event.number))
        event.note.kind = EVENT_RESTATE;
    else if ((is_read_back || kind == UPDATE_APPENDED) && event.number >= 0 &&
             length >= event.number)
        event.note.kind = EVENT_APPEND;
    recorder_add(store, recorder_owner(store, now), now, event);
}

static void step_record(struct store *store, struct step *step, enum update_kind kind)
{
    if (!slot_is_dirty(step->slot)) {
        clean_record(store, step, kind);
        return;
    }
    journal_drop(store->queue.db, slot_key(step->slot), slot_activity(step->slot)->sequence);
    if (step->slot->state == SLOT_LIVE)
        queued_save_record(store, step, kind);
    else
        queued_delete_record(store, step, kind);
}

static void step_apply(struct store *store, struct step *step)
{
    struct slot *const slot = step->slot;
    if (step->replaces) {
        if (step->file.entry && !step->reads_the_same)
            step->file.serial = ++store->index.serial;
        slot_swap_file(slot, &step->file, step->goes_to_trash ? SLOT_TRASHED : SLOT_VACANT);
        slot->has_meta = true;
    } else if (slot->state == SLOT_DELETING) {
        slot_defer_for(slot, step->deleting);
    } else if (step->goes_to_trash) {
        slot_set_trashed(slot, true);
    }
    slot->stored = step->stored;
    store->commits.must_tidy |= slot_is_dirty(slot) || !step->stored;
    if (step->sequence == 0) {
        index_mark_slot_clean(&store->index, slot);
        return;
    }
    index_mark_dirty(&store->index, slot, step->sequence);
    if (slot->state != SLOT_DELETING)
        progress_mark_due(&store->progress, step->sequence, true);
}

static void steps_announce(const struct steps *steps)
{
    const struct store_listener *const listener = &steps->store->listener;
    const struct entry_table *changed = NULL;
    for (size_t i = 0; listener->changed && i <= steps->count; i++) {
        const struct step *const step = i < steps->count ? &steps->items[i] : NULL;
        if (step && (!step->replaces || step->reads_the_same))
            continue;
        if (changed && (!step || changed != step->slot->table))
            listener->changed(listener->context,
                              (struct entry_key){changed->directory.string, NULL});
        if (step) {
            changed = step->slot->table;
            listener->changed(listener->context, slot_key(step->slot));
        }
    }
}

/* False without memory. Sets `*must_last` if state.db is to get the only copy of something. */
static bool steps_gather(struct steps *steps, const struct entry_update *updates, size_t count,
                         bool *must_last)
{
    struct live_index *const index = &steps->store->index;
    CLEANUP(lock_release) struct lock *locked = lock_take(&index->lock);
    steps->items = calloc(count + 1, sizeof *steps->items);
    for (size_t i = 0; steps->items && i < count; i++) {
        struct slot *const slot =
            entry_table_claim(index_table(index, updates[i].key.directory), updates[i].key.name);
        if (!slot)
            return false;
        steps->items[steps->count++] = (struct step){slot, .stored = updates[i].entry};
        *must_last |= slot_is_dirty(slot) || (slot->stored && updates[i].kind == UPDATE_REPLACED);
    }
    return steps->items != NULL;
}

int updates_take(struct store *store, struct image *image, const struct entry_update *updates,
                 size_t count, struct error *error)
{
    assert(lock_is_held(RANK_COMMIT));
    CLEANUP(steps_release) struct steps steps = {.store = store};
    CLEANUP(lock_release) struct lock *queue_locked = lock_take(&store->queue.lock);
    bool must_last = false;
    if (!steps_gather(&steps, updates, count, &must_last))
        return error_no_memory(error);
    state_db_begin(store->queue.db, must_last ? STATE_DB_DURABLE : STATE_DB_LAZY);
    const int64_t now = clock_now();
    for (size_t i = 0; i < count; i++) {
        step_record(store, &steps.items[i], updates[i].kind);
        if (steps.items[i].replaces)
            step_note(store, &steps.items[i], &updates[i], now);
    }
    if (state_db_end(store->queue.db, error) < 0)
        return error->code;

    struct lock *locked = lock_take(&store->index.lock);
    for (size_t i = 0; i < count; i++) {
        struct step *const step = &steps.items[i];
        step_apply(store, step);
        step->slot->is_unseen |= step->replaces && updates[i].kind != UPDATE_RESTATED;
    }
    index_set_base(&store->index, image);
    store->index.serial += count > 0;
    lock_release(&locked);
    lock_release(&queue_locked);
    steps_announce(&steps);
    return 0;
}

int updates_withdraw(struct store *store, struct slot *slot, uint64_t sequence,
                     const struct error *reason, struct error *error)
{
    CLEANUP(steps_release) struct steps steps = {store, calloc(1, sizeof *steps.items), 0};
    CLEANUP(lock_release) struct lock *queue_locked = lock_take(&store->queue.lock);
    if (!steps.items || slot_activity(slot)->sequence != sequence)
        return steps.items ? 0 : error_no_memory(error);
    struct step *const step = &steps.items[steps.count++];
    struct entry *const saved = slot->file.entry;
    *step = (struct step){slot, slot->stored, .goes_to_trash = saved && !slot->stored};
    struct state_db *const db = store->queue.db;
    const struct entry_key key = slot_key(slot);
    state_db_begin(db, STATE_DB_DURABLE);
    journal_drop(db, key, sequence);
    if (saved) {
        const struct name stem = rejected_add(db, key, entry_text(saved), reason);
        record_refusal(store, key, &stem);
        versions_retire(db, key, saved, slot->stored ? VERSION_HISTORY : VERSION_TRASH, LOST_SAVE);
    } else {
        versions_untrash(db, key, slot->stored, NO_CONFLICT);
    }
    step_show(store, step, slot->stored);
    struct actor entryfs = actor_of(SOURCE_COMMAND, "entryfs");
    recorder_add(store, &entryfs, clock_now(), event_of_write(key, saved, slot->stored));
    if (state_db_end(db, error) < 0)
        return error->code;
    struct lock *locked = lock_take(&store->index.lock);
    step_apply(store, step);
    store->index.serial++;
    lock_release(&locked);
    lock_release(&queue_locked);
    steps_announce(&steps);
    return 0;
}
