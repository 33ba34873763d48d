/*
 * Journalling a save, a rename or a delete. Each is one transaction on state.db, and reaches the
 * index only once that has succeeded, by steps that cannot fail.
 */
#include "store/mutation.h"

#include "base/clock.h"
#include "model/resolve.h"
#include "state/bases.h"
#include "state/file_meta.h"
#include "state/versions.h"
#include "store/commit/policy.h"
#include "store/imports/bases.h"
#include "store/limits.h"
#include "store/shared_steps.h"
#include "store/store_struct.h"
#include "store/upkeep.h"
#include "json/edit.h"
#include "json/splice.h"
#include "json/value.h"

#include <stdlib.h>
#include <sys/param.h>

/* An entry that is renamed this soon after it was made was a temporary file. */
#define TEMPORARY_FILE_AGE (60 * SECOND)

/* One slot's part in a change. */
struct step {
    struct slot *slot;
    struct file file;           /* what it is to hold; all zero for nothing */
    enum slot_state if_removed; /* its state if that takes its entry away */
    bool is_conflict;           /* the version that it replaces is one that its writer never saw */
    bool overrides_delete;      /* the conflict is that the owner has deleted the entry */
    struct text base;           /* what its writer started from, if a merge has used that */
    bool is_base_secret;
    int32_t additions;
    uint64_t sequence;
    struct event_note event;
    bool is_kept; /* its entry is renamed away, and goes to the history */
};

static void step_release(struct step *step)
{
    file_release(&step->file);
}

static bool step_changes_entry(const struct step *step)
{
    return step->slot && step->file.entry != step->slot->file.entry;
}

/* `has_seen` says whether the writer started from the slot's present version. */
static bool step_conflicts(const struct step *step, bool has_seen)
{
    const struct side ours = side_of(step->file.entry, AUTHOR_USER);
    const struct side theirs = side_of(slot_committed_entry(step->slot), AUTHOR_OWNER);
    return resolve(has_seen || theirs.digest == 0 ? &theirs : NULL, &ours, &theirs,
                   step->slot->table->identity.type, NULL) == CONFLICT_OURS_WINS;
}

static void step_record_entry(struct store *store, struct step *step)
{
    struct state_db *const db = store->queue.db;
    const struct slot *const slot = step->slot;
    const struct entry_key key = slot_key(slot);
    struct entry *const before = slot->file.entry, *const after = step->file.entry;
    const bool to_trash = !after && step->if_removed != SLOT_VACANT;
    const enum conflict conflict = step->is_conflict ? LOST_THEIR_EDIT : NO_CONFLICT;
    int64_t other = 0; /* the version that is kept if this is a conflict */
    import_bases_follow(store, slot, after, REPLACER_SAVE);
    if (before && (after || to_trash)) {
        other = versions_retire(db, key, before, after ? VERSION_HISTORY : VERSION_TRASH, conflict);
    } else if (before && step->is_kept) {
        versions_retire(db, key, before, VERSION_HISTORY, NO_CONFLICT);
    } else if (before) {
        versions_drop_current(db, key);
    } else if (slot_is_trashed(slot)) {
        /* What the owner changed during a deferred delete was a conflict only until this merge. */
        if (step->base.data && slot->state == SLOT_DELETING)
            versions_clear_conflict(db, key, entry_digest(slot_committed_entry(slot)));
        other = versions_find(db, key, VERSION_TRASH);
        if (step->overrides_delete)
            versions_untrash(db, key, NULL, LOST_THEIR_DELETE);
        else
            versions_untrash(db, key, after, conflict);
    }
    if (step->is_conflict && step->base.data && !step->is_base_secret)
        bases_keep_for_conflict(db, key, other, step->base);
    if (after)
        versions_add_current(db, key, after);
    if (to_trash)
        positions_put(db, key, slot->position);
    if (after && step->is_conflict)
        record_conflict(store, key);
    step->sequence =
        queue_append_noted(&store->queue, slot, before, after, step->additions, step->event);
}

static void step_record(struct store *store, struct step *step)
{
    const struct slot *const slot = step->slot;
    record_file(store, slot, &step->file);
    if (step_changes_entry(step))
        step_record_entry(store, step);
    const struct text unmerged = blob_text(slot->file.is_unmerged ? slot->file.verbatim : NULL);
    if (unmerged.data && !text_equal(unmerged, blob_text(step->file.verbatim)))
        versions_retire_unmerged(store->queue.db, slot_key(slot), unmerged);
}

static void step_apply(struct store *store, struct step *step)
{
    struct slot *const slot = step->slot;
    if (step->sequence > 0) {
        struct queue_size *const size = &store->queue.size;
        size->changes++;
        size->bytes += entry_size(step->file.entry);
        size->growth +=
            (int64_t)entry_size(step->file.entry) - (int64_t)entry_size(slot->file.entry);
        index_mark_dirty(&store->index, slot, step->sequence);
        if (step->additions > 0 || slot->state != SLOT_LIVE)
            slot_set_since(slot, step->additions > 0 ? clock_monotonic() : 0);
        slot->is_unseen = slot->is_unseen && step->if_removed == SLOT_DELETING;
        slot->changed_outside = false;
        slot->additions += step->additions;
    }
    const bool reads_the_same =
        slot->file.serial && step->sequence == 0 &&
        text_equal(blob_text(slot->file.verbatim), blob_text(step->file.verbatim));
    if (!reads_the_same)
        store->index.serial++;
    if (step->file.serial)
        step->file.serial = reads_the_same ? slot->file.serial : store->index.serial;
    slot_swap_file(slot, &step->file, step->if_removed);
    slot->has_meta = true;
}

/* `slots` is how many the whole change has at most. */
static int step_admit(struct store *store, const struct step *step, size_t slots,
                      struct error *error)
{
    if (store_check_writable(store, error) < 0)
        return error->code;
    CLEANUP(lock_release) struct lock *locked = lock_take(&store->index.lock);
    if (!index_reserve_dirty(&store->index, slots) ||
        !entry_table_reserve(step->slot->table, slots))
        return error_no_memory(error);
    const int64_t growth =
        (int64_t)entry_size(step->file.entry) - (int64_t)entry_size(step->slot->file.entry);
    return step_changes_entry(step) ? limits_check_queue(store, growth, error) : 0;
}

static bool backlog_is_large(const struct queue *queue)
{
    return backlog_is_past_limit(queue->size.changes, queue->size.bytes);
}

/* One file's change. `source`, which may have no slot, gives up its file in the same step. */
struct move {
    struct step step;
    struct step source;
};

static bool move_takes_position(const struct move *move)
{
    const struct slot *const slot = move->step.slot, *const source = move->source.slot;
    return source && slot->state == SLOT_VACANT && source->table == slot->table;
}

static void move_note(struct store *store, struct move *move, struct actor *actor, int64_t time)
{
    struct step *const step = &move->step, *const source = &move->source;
    const bool arrives = step_changes_entry(step);
    if (arrives)
        step->event = recorder_note(store, actor, EVENT_WRITE, time);
    if (!step_changes_entry(source))
        return;
    source->event = recorder_note(store, actor, arrives ? EVENT_MOVE : EVENT_WRITE, time);
    /* To undo a rename that has changed the entry, as by giving it a new id, takes the old text. */
    source->is_kept = source->additions == 0 &&
                      entry_digest(source->slot->file.entry) != entry_digest(step->file.entry);
}

static void move_record(struct store *store, struct move *move)
{
    const struct slot *const slot = move->step.slot, *const source = move->source.slot;
    step_record(store, &move->step);
    if (source)
        step_record(store, &move->source);
    if (move_takes_position(move)) {
        positions_put(store->queue.db, slot_key(slot), source->position);
        positions_put(store->queue.db, slot_key(source), slot->position);
    }
}

static void move_apply(struct store *store, struct move *move)
{
    struct slot *const slot = move->step.slot, *const source = move->source.slot;
    const bool takes_position = move_takes_position(move);
    if (slot->state == SLOT_VACANT && !slot->file.serial && !slot->stored)
        entry_table_move_to_end(slot);
    step_apply(store, &move->step);
    if (takes_position) {
        entry_table_swap(slot, source);
        slot_set_since(slot, slot_activity(source)->since);
    }
    if (source)
        step_apply(store, &move->source);
}

static int moves_run(struct store *store, struct move *moves, size_t count, enum state_db_mode mode,
                     struct actor *actor, uint64_t *sequence, struct error *error)
{
    for (size_t i = 0; i < count; i++)
        if (step_admit(store, &moves[i].step, 2 * count, error) < 0)
            return error->code;
    state_db_begin(store->queue.db, mode);
    struct actor unknown = {.source = SOURCE_PROGRAM};
    const int64_t now = clock_now();
    for (size_t i = 0; i < count; i++) {
        move_note(store, &moves[i], actor ? actor : &unknown, now);
        move_record(store, &moves[i]);
    }
    if (state_db_end(store->queue.db, error) < 0)
        return error->code;

    CLEANUP(lock_release) struct lock *locked = lock_take(&store->index.lock);
    const bool was_large = backlog_is_large(&store->queue);
    uint64_t last = 0;
    for (size_t i = 0; i < count; i++) {
        move_apply(store, &moves[i]);
        last = MAX(last, MAX(moves[i].step.sequence, moves[i].source.sequence));
    }
    const bool is_deferred = moves->step.if_removed == SLOT_DELETING;
    *sequence = is_deferred ? 0 : last;
    const bool was_due =
        last > 0 && !is_deferred && progress_mark_due(&store->progress, last, false);
    /* With a commit due already, the committer has its alarm set, unless this change moves that. */
    if (last > 0 && (!was_due || backlog_is_large(&store->queue) != was_large))
        progress_wake(&store->progress);
    return 0;
}

static void move_release(struct move *move)
{
    step_release(&move->step);
    step_release(&move->source);
}

/* Leaves `*entry` alone unless the slot is TRASHED. */
static int trashed_load(struct store *store, const struct slot *slot, struct entry **entry,
                        struct error *error)
{
    if (slot->state != SLOT_TRASHED)
        return 0;
    state_db_begin(store->queue.db, STATE_DB_READ);
    *entry = versions_load(store->queue.db, slot_key(slot), VERSION_TRASH);
    return state_db_end(store->queue.db, error);
}

/* The entry that a save makes: the present one if no token changes. */
static int entry_for_save(struct store *store, const struct slot *slot, const struct slot *source,
                          struct text value, struct entry **entry, struct error *error)
{
    /* The version whose bytes the new one keeps, where it can. */
    CLEANUP(entry_drop) struct entry *old = entry_ref(slot_committed_entry(slot));
    if (entry_pin(&old, error) < 0)
        return error->code;
    /* What enters the journal needs the digest of its text, which a described entry lacks. */
    const bool needs_own =
        slot->state == SLOT_DELETING && store->commits.backend->class->is_piecewise;
    if (old && !needs_own && json_equal(entry_text(old), value)) {
        *entry = entry_ref(slot_committed_entry(slot));
        return 0;
    }
    if (trashed_load(store, slot, &old, error) < 0)
        return error->code;
    if (!old && source && source->table == slot->table)
        old = entry_ref(source->file.entry);
    if (entry_pin(&old, error) < 0 || slot_entry_make(slot, old, value, entry, error) < 0)
        return error->code;
    struct backend *const backend = store->commits.backend;
    if (backend->class->stow)
        backend->class->stow(backend, entry);
    return 0;
}

/* What a save comes to, once it is merged with what its entry has become. */
struct merged_save {
    struct save save;
    struct buffer text; /* of the file, if that is not the saved text */
    bool is_conflict;
};

static void merged_save_release(struct merged_save *merged)
{
    buffer_release(&merged->text);
}

/* The file reads as `value`, in the layout and the bytes of the saved text wherever they agree. */
static void merged_save_set(struct merged_save *merged, struct text value)
{
    struct save *const save = &merged->save;
    const struct text file = save->verbatim.size > 0 ? save->verbatim : save->value;
    const struct text root = json_root(file);
    const struct json_layout layout = json_layout_detect(root, &JSON_LAYOUT_INDENTED);
    buffer_add(&merged->text, text_between(file.data, root.data));
    json_splice(&merged->text, root, value, &layout, 0);
    buffer_add(&merged->text, text_between(text_end(root), text_end(file)));
    save->value = json_document(&merged->text);
    if (save->verbatim.size > 0)
        save->verbatim = buffer_text(&merged->text);
}

/* Leaves `base` missing if there is no version to merge with. */
static int save_merge(struct store *store, const struct slot *slot, struct merged_save *merged,
                      struct error *error)
{
    struct save *const save = &merged->save;
    /* Programs that save by removing the file first find its last version in the trash. */
    CLEANUP(entry_drop) struct entry *present = entry_ref(slot_committed_entry(slot));
    if (entry_pin(&present, error) < 0 || trashed_load(store, slot, &present, error) < 0)
        return error->code;
    if (!present)
        save->base = TEXT_NONE;
    if (!present || json_equal(save->base, entry_text(present)))
        return 0;
    const struct side base = {json_digest(save->base), save->base, AUTHOR_USER};
    const struct side ours = {json_digest(save->value), save->value, AUTHOR_SAVING};
    const struct side theirs = side_of(present, AUTHOR_OWNER);
    CLEANUP(buffer_release) struct buffer joined = {0};
    const enum resolution resolution =
        resolve(&base, &ours, &theirs, slot->table->identity.type, &joined);
    merged->is_conflict = resolution == CONFLICT_OURS_WINS || resolution == CONFLICT_MERGED;
    if (joined.failed)
        return error_no_memory(error);
    if (resolution == RESOLVED_THEIRS)
        merged_save_set(merged, theirs.text);
    else if (resolution == RESOLVED_MERGED || resolution == CONFLICT_MERGED)
        merged_save_set(merged, buffer_text(&joined));
    return merged->text.failed ? error_no_memory(error) : 0;
}

/* Keeps the saved text, unless the file reads as that anyway. */
static int verbatim_keep(struct file *file, struct text verbatim, struct error *error)
{
    if (verbatim.size == 0)
        return 0;
    CLEANUP(buffer_release) struct buffer view = {0};
    if (file_size(file) == verbatim.size)
        file_render(file, &view);
    if (text_equal(buffer_text(&view), verbatim))
        return 0;
    file->verbatim = blob_new(verbatim);
    return file->verbatim ? 0 : error_no_memory(error);
}

static int file_missing(struct entry_key key, struct error *error)
{
    return error_set(error, -ENOENT, "%s/%s is not in the store; list the collection again",
                     key.directory, key.name);
}

static int slot_for_save(struct store *store, struct entry_key key, struct slot **slot,
                         bool *is_unseen, struct error *error)
{
    CLEANUP(lock_release) struct lock *locked = lock_take(&store->index.lock);
    struct entry_table *const table = index_table(&store->index, key.directory);
    if (!table || !table->is_present)
        return file_missing(key, error);
    *slot = entry_table_claim(table, key.name);
    *is_unseen = *slot && (*slot)->is_unseen;
    return *slot ? 0 : error_no_memory(error);
}

/* A collection that had no entries learns from its first one where ids go. */
static void identity_learn(struct store *store, struct entry_table *table, struct text value)
{
    CLEANUP(lock_release) struct lock *locked = lock_take(&store->index.lock);
    if (!table->identity.usual_key)
        identity_id(&table->identity, value, &table->identity.usual_key);
}

bool store_merges(const struct store *store)
{
    return !store->options.never_merges;
}

static int removal_prepare(struct store *store, struct entry_key key, bool is_deferred,
                           struct step *step, struct error *error)
{
    step->slot = index_slot(&store->index, key);
    if (!step->slot || step->slot->file.serial == 0)
        return file_missing(key, error);
    if (step->slot->state != SLOT_LIVE)
        return 0;
    step->if_removed = is_deferred ? SLOT_DELETING : SLOT_TRASHED;
    return store_admit_removal(store, step->slot->file.entry, error);
}

static int save_prepare(struct store *store, const struct save *save, struct move *move,
                        struct error *error)
{
    struct step *const step = &move->step, *const source = &move->source;
    if (save->removes)
        return removal_prepare(store, save->key, false, step, error);
    bool is_unseen = false;
    int result = slot_for_save(store, save->key, &step->slot, &is_unseen, error);
    if (result < 0)
        return result;
    const struct slot *const slot = step->slot;
    source->slot = save->from.name ? index_slot(&store->index, save->from) : NULL;
    if (source->slot == slot)
        source->slot = NULL;

    CLEANUP(merged_save_release) struct merged_save merged = {.save = *save};
    if (!store_merges(store) || save->is_unmerged || !save->value.data)
        merged.save.base = TEXT_NONE;
    if (merged.save.base.data && save_merge(store, slot, &merged, error) < 0)
        return error->code;
    save = &merged.save;
    step->base = save->base;
    step->is_base_secret = save->is_base_secret;
    step->file = (struct file){
        .is_unmerged = save->is_unmerged, .serial = 1, .attributes = save->attributes};
    if (save->value.data)
        result = entry_for_save(store, slot, source->slot, save->value, &step->file.entry, error);
    else
        step->file.entry = entry_ref(slot->file.entry);
    if (result == 0)
        result = verbatim_keep(&step->file, save->verbatim, error);
    if (result < 0)
        return result;
    step->overrides_delete =
        save->base.data && slot->state == SLOT_TRASHED && slot->changed_outside;
    step->is_conflict =
        step_changes_entry(step) && (save->base.data ? merged.is_conflict || step->overrides_delete
                                                     : step_conflicts(step, !is_unseen));

    const bool is_addition = step->file.entry && slot->state == SLOT_VACANT;
    const bool is_move = source->slot && source->slot->state == SLOT_LIVE;
    source->is_conflict =
        is_move && step_conflicts(source, save->from_serial == 0 ||
                                              save->from_serial == source->slot->file.serial);
    source->if_removed = source->is_conflict ? SLOT_TRASHED : SLOT_VACANT;
    step->additions = is_addition && !is_move;
    if (is_move && !is_addition && slot_activity(source->slot)->since > 0 &&
        clock_monotonic() - slot_activity(source->slot)->since < TEMPORARY_FILE_AGE)
        source->additions = -1;
    return 0;
}

int store_save_all(struct store *store, const struct save *saves, size_t count, uint64_t *sequence,
                   struct error *error)
{
    CLEANUP(lock_release) struct lock *locked = lock_take(&store->queue.lock);
    CLEANUP(pointer_free) struct move *moves = calloc(count, sizeof *moves);
    if (!moves)
        return error_no_memory(error);
    enum state_db_mode mode = STATE_DB_LAZY;
    int result = 0;
    for (size_t i = 0; i < count && result == 0; i++) {
        result = save_prepare(store, &saves[i], &moves[i], error);
        if (saves[i].removes || moves[i].step.file.entry || moves[i].step.file.verbatim)
            mode = STATE_DB_DURABLE;
    }
    if (result == 0)
        result = moves_run(store, moves, count, mode, saves->actor, sequence, error);
    for (size_t i = 0; i < count; i++) {
        if (result == 0)
            identity_learn(store, moves[i].step.slot->table, saves[i].value);
        move_release(&moves[i]);
    }
    return result;
}

int store_save(struct store *store, const struct save *save, uint64_t *sequence,
               struct error *error)
{
    return store_save_all(store, save, 1, sequence, error);
}

int store_remove(struct store *store, struct entry_key key, bool is_deferred, struct actor *actor,
                 uint64_t *sequence, struct error *error)
{
    CLEANUP(lock_release) struct lock *locked = lock_take(&store->queue.lock);
    CLEANUP(move_release) struct move move = {0};
    const int result = removal_prepare(store, key, is_deferred, &move.step, error);
    return result < 0 ? result
                      : moves_run(store, &move, 1, STATE_DB_DURABLE, actor, sequence, error);
}

int store_set_attributes(struct store *store, struct entry_key key,
                         const struct attributes *attributes, struct error *error)
{
    CLEANUP(lock_release) struct lock *locked = lock_take(&store->queue.lock);
    CLEANUP(move_release) struct move move = {.step.slot = index_slot(&store->index, key)};
    if (!move.step.slot || move.step.slot->file.serial == 0)
        return file_missing(key, error);
    move.step.file = file_copy(&move.step.slot->file);
    move.step.file.attributes = *attributes;
    return moves_run(store, &move, 1, STATE_DB_LAZY, NULL, &(uint64_t){0}, error);
}
