/*
 * Changing files. Each change is one ledger transaction, and reaches memory only once that has
 * succeeded, by steps that cannot fail.
 */
#include "store/internal.h"

#include "base/clock.h"
#include "store/commit/policy.h"
#include "store/mutation.h"
#include "json/value.h"

#include <syslog.h>

/* An entry that is renamed this soon after it was made was a temporary file. */
#define PASSING_TIME (60 * SECOND)

uint64_t queue_insert(struct store *store, const struct slot *slot, struct entry *before,
                      struct entry *after, int32_t additions)
{
    struct name names[2];
    const uint64_t sequence = ++store->sequence;
    state_db_run(store->ledger,
                 "INSERT INTO queue (sequence, collection, name, base_digest, base_natural, digest,"
                 " natural_name, additions) VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
                 PARAMETERS(parameter_hash(sequence), KEY_PARAMETERS(slot_key(slot)),
                            parameter_hash(entry_digest(before)),
                            parameter_string(records_natural(slot, before, &names[0])),
                            parameter_hash(entry_digest(after)),
                            parameter_string(records_natural(slot, after, &names[1])),
                            parameter_number(additions)));
    return sequence;
}

void queue_mark(struct store *store, struct slot *slot, uint64_t sequence)
{
    if (slot->sequence == 0)
        store->dirty[store->dirty_count++] = slot;
    slot->sequence = sequence;
    if (!slot->lingering && sequence > store->progress.due)
        store->progress.due = sequence;
}

/* One slot's part in a change. */
struct step {
    struct slot *slot;
    struct file file; /* what it is to hold; all zero for nothing */
    bool to_trash;
    bool lingers;
    bool is_overtaken; /* a rename's source, changed from outside since the rename read it */
    int32_t additions;
    uint64_t sequence;
};

static void step_release(struct step *step)
{
    file_release(&step->file);
}

static bool step_changes_entry(const struct step *step)
{
    return step->slot && step->file.entry != step->slot->file.entry;
}

static bool slot_is_unseen(struct store *store, const struct slot *slot)
{
    CLEANUP(unlock) pthread_mutex_t *locked = lock(&store->read_lock);
    return slot->is_unseen;
}

static void step_record_entry(struct store *store, struct step *step)
{
    const struct slot *const slot = step->slot;
    const struct entry_key key = slot_key(slot);
    struct entry *const before = slot->file.entry, *const after = step->file.entry;
    const bool is_conflict = after && (before || slot->lingering) && slot_is_unseen(store, slot);
    if (before && (after || step->to_trash))
        versions_retire(store, key, before, !after, is_conflict || step->is_overtaken);
    else if (before)
        versions_drop_current(store, key);
    else if (slot->is_trashed)
        versions_return(store, key, after, is_conflict);
    if (after)
        versions_add_current(store, key, after);
    if (step->to_trash)
        records_put_position(store, key, slot->index);
    if (is_conflict)
        store_log(store, LOG_WARNING, "%s/%s: conflict; the other version is in .history",
                  key.directory, key.name);
    step->sequence = queue_insert(store, slot, before, after, step->additions);
}

static void step_record(struct store *store, struct step *step)
{
    const struct slot *const slot = step->slot;
    records_put(store, slot, &step->file);
    if (step_changes_entry(step))
        step_record_entry(store, step);
    const struct text held = slot->file.is_unmerged ? blob_text(slot->file.verbatim) : TEXT_NONE;
    if (held.data && !text_equal(held, blob_text(step->file.verbatim)))
        versions_retire_held(store, slot_key(slot), held);
}

static void step_apply(struct store *store, struct step *step)
{
    struct slot *const slot = step->slot;
    if (step->sequence > 0) {
        const struct entry *const after = step->file.entry;
        store->queued_changes++;
        store->queued_bytes += entry_text(after).size;
        store->queued_growth +=
            (int64_t)entry_text(after).size - (int64_t)entry_text(slot->file.entry).size;
        entry_assign(&slot->lingering, step->lingers ? slot->file.entry : NULL);
        if (step->lingers || step->additions > 0)
            slot->since = clock_monotonic();
        else if (!slot->file.entry)
            slot->since = 0;
        slot->is_trashed = step->to_trash;
        slot->is_unseen = slot->is_unseen && step->lingers;
        slot->is_theirs = false;
        slot->additions += step->additions;
        queue_mark(store, slot, step->sequence);
    }
    const bool reads_the_same =
        slot->file.serial && step->sequence == 0 &&
        text_equal(blob_text(slot->file.verbatim), blob_text(step->file.verbatim));
    if (!reads_the_same)
        store->serial++;
    if (step->file.serial)
        step->file.serial = reads_the_same ? slot->file.serial : store->serial;
    const struct file old = slot->file;
    slot->file = step->file;
    slot->is_recorded = true;
    step->file = old;
}

static int queue_admit(struct store *store, const struct step *step, struct error *error)
{
    if (!store->info.is_writable)
        return error_set(error, -EROFS, "the store is open read-only; mount it writable");
    CLEANUP(unlock) pthread_mutex_t *locked = lock(&store->read_lock);
    if (!ARRAY_RESERVE(store->dirty, store->dirty_capacity, store->dirty_count + 2))
        return error_no_memory(error);
    if (!step_changes_entry(step))
        return 0;
    const struct store_status *const status = &store->progress.status;
    const int64_t growth = (int64_t)entry_text(step->file.entry).size -
                           (int64_t)entry_text(step->slot->file.entry).size;
    if (growth > 0 &&
        (int64_t)status->file_size + store->queued_growth + growth > (int64_t)IMAGE_SIZE_MAX)
        return image_too_large(error);
    return queue_check_room(store, error);
}

static bool backlog_is_large(const struct store *store)
{
    return backlog_is_past_limit(store->queued_changes, store->queued_bytes);
}

/* `source`, which may have no slot, gives up its file in the same transaction. */
static int steps_run(struct store *store, struct step *step, struct step *source,
                     enum state_db_mode mode, uint64_t *ticket, struct error *error)
{
    int result = queue_admit(store, step, error);
    if (result < 0)
        return result;
    struct slot *const slot = step->slot;
    const bool is_new = !slot->file.entry && !slot->is_trashed;
    const bool takes_position = source->slot && is_new && source->slot->table == slot->table;
    state_db_begin(store->ledger, mode);
    step_record(store, step);
    if (source->slot)
        step_record(store, source);
    if (takes_position) {
        records_put_position(store, slot_key(slot), source->slot->index);
        records_put_position(store, slot_key(source->slot), slot->index);
    }
    result = state_db_end(store->ledger, error);
    if (result < 0)
        return result;

    CLEANUP(unlock) pthread_mutex_t *locked = lock(&store->read_lock);
    const bool was_due = store->progress.due > store->progress.committed;
    const bool was_large = backlog_is_large(store);
    if (is_new && !slot->file.serial && !slot->stored)
        entry_table_move_to_end(slot);
    step_apply(store, step);
    if (takes_position) {
        entry_table_swap(slot, source->slot);
        slot->since = source->slot->since;
    }
    if (source->slot)
        step_apply(store, source);
    const uint64_t last = source->sequence > step->sequence ? source->sequence : step->sequence;
    *ticket = step->lingers ? 0 : last;
    /* With a commit due already, the committer has its alarm set, unless this moves that. */
    if (last > 0 && (!was_due || step->lingers || backlog_is_large(store) != was_large))
        store_wake(store);
    return 0;
}

/* The entry that a save makes: the present one if no token changes. */
static int entry_for_save(struct store *store, const struct slot *slot, const struct slot *source,
                          struct text value, struct entry **entry, struct error *error)
{
    struct entry *old = slot->file.entry ? slot->file.entry : slot->lingering;
    if (old && json_equal(entry_text(old), value)) {
        *entry = entry_ref(old);
        return 0;
    }
    CLEANUP(entry_drop) struct entry *trashed = NULL;
    if (!old && slot->is_trashed) {
        state_db_begin(store->ledger, STATE_DB_READ);
        old = trashed = versions_load(store, slot_key(slot), "trash");
        if (state_db_end(store->ledger, error) < 0)
            return error->code;
    }
    if (!old && source && source->table == slot->table)
        old = source->file.entry;
    const int result = entry_splice(entry_text(old), value, &slot->table->layout, entry, error);
    if (result < 0)
        return result;
    const struct name natural = identity_name(&slot->table->identity, value);
    entry_set_gap(*entry, entry_gap(old));
    return entry_set_name(*entry, slot->name, natural.string) ? 0 : error_no_memory(error);
}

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
                         struct error *error)
{
    CLEANUP(unlock) pthread_mutex_t *locked = lock(&store->read_lock);
    struct entry_table *const table = map_get(&store->tables, text_of(key.directory));
    if (!table || !table->is_present)
        return file_missing(key, error);
    *slot = entry_table_claim(table, key.name);
    return *slot ? 0 : error_no_memory(error);
}

/* A collection that had no entries learns from its first one where ids go. */
static void identity_learn(struct store *store, struct entry_table *table, struct text value)
{
    CLEANUP(unlock) pthread_mutex_t *locked = lock(&store->read_lock);
    if (!table->identity.usual_key)
        identity_id(&table->identity, value, &table->identity.usual_key);
}

int store_save(struct store *store, const struct save *save, uint64_t *ticket, struct error *error)
{
    CLEANUP(unlock) pthread_mutex_t *locked = lock(&store->write_lock);
    CLEANUP(step_release) struct step step = {0};
    CLEANUP(step_release) struct step source = {0};
    int result = slot_for_save(store, save->key, &step.slot, error);
    if (result < 0)
        return result;
    const struct slot *const slot = step.slot;
    source.slot = save->from.name ? store_slot(store, save->from) : NULL;
    if (source.slot == slot)
        source.slot = NULL;

    step.file = (struct file){
        .is_unmerged = save->is_unmerged, .serial = 1, .attributes = save->attributes};
    if (save->value.data)
        result = entry_for_save(store, slot, source.slot, save->value, &step.file.entry, error);
    else
        step.file.entry = entry_ref(slot->file.entry);
    if (result == 0)
        result = verbatim_keep(&step.file, save->verbatim, error);
    if (result < 0)
        return result;

    const bool is_addition = step.file.entry && !slot->file.entry && !slot->is_trashed;
    const bool is_move = source.slot && source.slot->file.entry;
    source.is_overtaken =
        is_move && save->from_serial != 0 && save->from_serial != source.slot->file.serial;
    source.to_trash = source.is_overtaken;
    step.additions = is_addition && !is_move;
    if (is_move && !is_addition && source.slot->since > 0 &&
        clock_monotonic() - source.slot->since < PASSING_TIME)
        source.additions = -1;
    const bool has_text = step.file.entry || step.file.verbatim;
    result = steps_run(store, &step, &source, has_text ? STATE_DB_DURABLE : STATE_DB_LAZY, ticket,
                       error);
    if (result == 0)
        identity_learn(store, slot->table, save->value);
    return result;
}

int store_remove(struct store *store, struct entry_key key, bool linger, uint64_t *ticket,
                 struct error *error)
{
    CLEANUP(unlock) pthread_mutex_t *locked = lock(&store->write_lock);
    CLEANUP(step_release) struct step step = {.slot = store_slot(store, key)};
    if (!step.slot || step.slot->file.serial == 0)
        return file_missing(key, error);
    step.to_trash = step.slot->file.entry != NULL;
    step.lingers = linger && step.to_trash;
    return steps_run(store, &step, &(struct step){0}, STATE_DB_DURABLE, ticket, error);
}

int store_set_attributes(struct store *store, struct entry_key key,
                         const struct attributes *attributes, struct error *error)
{
    CLEANUP(unlock) pthread_mutex_t *locked = lock(&store->write_lock);
    CLEANUP(step_release) struct step step = {.slot = store_slot(store, key)};
    if (!step.slot || step.slot->file.serial == 0)
        return file_missing(key, error);
    step.file = file_copy(&step.slot->file);
    step.file.attributes = *attributes;
    uint64_t ticket = 0;
    return steps_run(store, &step, &(struct step){0}, STATE_DB_LAZY, &ticket, error);
}
