#include "store/reconcile/survey.h"

#include "store/store_struct.h"
#include "json/value.h"

#include <stdlib.h>

static void image_names_release(struct image_names *names)
{
    for (size_t c = 0; names->maps && c < names->image->count; c++)
        map_release(&names->maps[c]);
    free(names->maps);
}

/* False without memory. */
static bool image_names_fill(struct image_names *names, const struct image *image)
{
    *names = (struct image_names){image, calloc(image->count + 1, sizeof *names->maps)};
    bool fits = names->maps != NULL;
    for (size_t c = 0; fits && c < image->count; c++)
        fits = collection_index(&image->collections[c], &names->maps[c]);
    return fits;
}

static struct entry *image_names_find(const struct image_names *names, struct entry_key key)
{
    const struct collection *const collection = image_collection(names->image, key.directory);
    return collection
               ? map_get(&names->maps[collection - names->image->collections], text_of(key.name))
               : NULL;
}

void survey_release(struct survey *survey)
{
    image_names_release(&survey->theirs);
    image_names_release(&survey->before);
    slot_list_release(&survey->touched);
}

struct entry *survey_theirs(const struct survey *survey, const struct slot *slot)
{
    return image_names_find(&survey->theirs, slot_key(slot));
}

struct entry *survey_before(const struct survey *survey, const struct slot *slot)
{
    return survey->change->is_overwritten ? image_names_find(&survey->before, slot_key(slot))
                                          : slot->stored;
}

bool survey_may_merge(const struct survey *survey, const struct slot *slot)
{
    return !survey->store->options.never_merges || slot->changed_outside;
}

/* An envelope with the owner's counters in it changes with every write, so that is ignored. */
bool survey_brings_envelope(const struct survey *survey)
{
    const struct changeset *const changeset = survey->change->changeset;
    return !changeset->after->format->bookkeep && changeset_alters_envelope(changeset);
}

/* Gives each entry a slot, and then puts the slots in order. False without memory. */
static bool collection_arrange(struct store *store, const struct collection *collection)
{
    CLEANUP(pointer_free)
    struct listed_slot *listed = calloc(collection->count + 1, sizeof *listed);
    for (size_t done = 0; listed;) {
        CLEANUP(lock_release) struct lock *queue_locked = lock_take_in_turn(&store->queue.lock);
        CLEANUP(lock_release) struct lock *index_locked = lock_take_in_turn(&store->index.lock);
        struct entry_table *const table = index_add_table(&store->index, collection);
        if (!table)
            return false;
        const size_t end = slice_end(done, collection->count, SLICE_SLOTS);
        for (; done < end; done++)
            if (!entry_table_list(table, collection->items[done].entry, &listed[done]))
                return false;
        if (done == collection->count)
            return entry_table_arrange(table, collection, listed);
    }
    return false;
}

static bool slot_note(struct survey *survey, struct slot *slot)
{
    return !slot || slot_list_add(&survey->touched, slot);
}

/* False without memory. */
static bool slots_find(struct survey *survey)
{
    const struct changeset *const changeset = survey->change->changeset;
    struct store *const store = survey->store;
    for (size_t done = 0; done < changeset->count;) {
        CLEANUP(lock_release) struct lock *locked = lock_take_in_turn(&store->queue.lock);
        for (const size_t end = slice_end(done, changeset->count, SLICE_SLOTS); done < end; done++)
            if (!slot_note(survey,
                           index_slot(&store->index, change_key(&changeset->changes[done]))))
                return false;
    }
    return true;
}

/* The changeset starts from the base, which some slots have left if a merge has stopped halfway. */
static bool slots_find_anew(struct survey *survey)
{
    CLEANUP(lock_release) struct lock *locked = lock_take(&survey->store->queue.lock);
    for (struct slot_cursor at = {.index = &survey->store->index}; index_next_slot(&at);)
        if (at.slot->stored != survey_theirs(survey, at.slot) && !slot_note(survey, at.slot))
            return false;
    return true;
}

/* Whether a row of state.db bears on this change to its entry. If so, brings it up to date. */
static bool base_applies(const struct survey *survey, const struct slot *slot,
                         struct owner_base *base)
{
    const struct outside_change *const change = survey->change;
    if (!survey_may_merge(survey, slot) ||
        (!change->is_overwritten && base->committed != entry_digest(survey_before(survey, slot))))
        return false;
    if (!change->is_overwritten && !change->readers.are_none)
        base->read = base->committed;
    return true;
}

static bool is_changed(const struct survey *survey, const struct slot *slot)
{
    struct entry *const before = survey_before(survey, slot);
    struct entry *const theirs = survey_theirs(survey, slot);
    return before != theirs && entry_digest(before) != entry_digest(theirs);
}

/* Whether the write shows that the owner has missed a commit to this entry. */
static bool shows_no_read(const struct survey *survey, struct owner_base base)
{
    const struct slot *const slot = index_slot(&survey->store->index, base.key);
    /* Within the window, even an owner that reads before each write can miss a commit. */
    return slot && is_changed(survey, slot) && base_applies(survey, slot, &base) &&
           base.read != base.committed &&
           !slot_oldest_replaced(slot, survey->change->written - RACE_WINDOW, &(uint64_t){0});
}

/* Learns whether the owner reads the store. */
static int bases_survey(struct survey *survey, struct error *error)
{
    struct queue *const queue = &survey->store->queue;
    bool has_read = false, has_not_read = false;
    for (struct row_pager pager = {0}; row_pager_next(&pager);) {
        struct rows rows = bases_select_page(queue_begin(queue, STATE_DB_READ), &pager);
        for (struct owner_base base; bases_next(&rows, &base); survey->base_count++) {
            row_pager_note(&pager, base.key);
            struct entry *const theirs = image_names_find(&survey->theirs, base.key);
            has_read = has_read || (theirs && base.written != base.committed &&
                                    entry_digest(theirs) == base.committed);
            has_not_read = has_not_read || shows_no_read(survey, base);
        }
        rows_close(&rows);
        if (queue_end(queue, error) < 0)
            return error->code;
    }
    survey->write.never_reads = !has_read && (has_not_read || survey->write.never_reads);
    return 0;
}

static void change_examine(const struct survey *survey, struct owner_write *write,
                           struct owner_change *change, struct owner_base *recorded)
{
    if (survey->base_count > 0 && bases_find(write->db, slot_key(change->slot), recorded) &&
        base_applies(survey, change->slot, recorded))
        change->recorded = recorded;
    owner_change_examine(write, change);
}

/* Learns whether the write does more than take back changes of ours. Usually one entry shows it. */
static int changes_survey(struct survey *survey, struct error *error)
{
    struct queue *const queue = &survey->store->queue;
    struct owner_write *const write = &survey->write;
    for (size_t done = 0; done < survey->touched.count && !write->has_own_change;) {
        queue_begin(queue, STATE_DB_READ);
        for (struct slice slice = {0};
             done < survey->touched.count && !write->has_own_change && !slice_is_full(&slice);
             done++) {
            const struct slot *const slot = survey->touched.slots[done];
            struct owner_change change = {slot, survey_before(survey, slot),
                                          .theirs = survey_theirs(survey, slot)};
            slice_add(&slice, entry_size(change.before) + entry_size(change.theirs));
            if (is_changed(survey, slot))
                change_examine(survey, write, &change, &(struct owner_base){0});
            entry_drop(&change.base);
        }
        if (queue_end(queue, error) < 0)
            return error->code;
    }
    return 0;
}

/* A read-only store has no changes of its own. Those that it found queued are the writer's. */
static bool weighs_owner(const struct survey *survey)
{
    return !survey->is_rewrite && survey->store->info.is_writable;
}

int survey_make(struct survey *survey, struct error *error)
{
    assert(lock_is_held(RANK_COMMIT));
    struct store *const store = survey->store;
    const struct outside_change *const change = survey->change;
    const struct changeset *const changeset = change->changeset;
    bool fits = image_names_fill(&survey->theirs, changeset->after) &&
                (!change->is_overwritten || image_names_fill(&survey->before, changeset->before));
    for (size_t c = 0; fits && c < changeset->after->count; c++)
        fits = collection_arrange(store, &changeset->after->collections[c]);
    const bool is_resumed = index_is_half_merged(&store->index) && !change->is_overwritten;
    if (!fits || !(is_resumed ? slots_find_anew(survey) : slots_find(survey)))
        return error_no_memory(error);
    slot_list_sort(&survey->touched);

    survey->changes_envelope =
        survey_brings_envelope(survey) &&
        !json_parses_alike(image_envelope(changeset->before), image_envelope(changeset->after));
    survey->write =
        (struct owner_write){.db = store->queue.db,
                             .written = change->written,
                             .follows_read = change->readers.last >= change->written - RACE_WINDOW,
                             .has_own_change = survey->changes_envelope,
                             .never_reads = store->commits.owner_never_reads,
                             .is_by_entry = change->is_by_entry};
    if (!weighs_owner(survey))
        return 0;
    return bases_survey(survey, error) < 0 ? error->code : changes_survey(survey, error);
}

void survey_choose_base(const struct survey *survey, struct owner_change *change,
                        struct owner_base *recorded)
{
    if (weighs_owner(survey)) {
        /* A copy, so that every entry is judged by the same findings. */
        struct owner_write write = survey->write;
        change_examine(survey, &write, change, recorded);
        owner_change_conclude(&survey->write, change);
        return;
    }
    change->base = entry_ref(survey->is_rewrite ? change->before : change->slot->file.entry);
    change->base_digest = entry_digest(change->base);
    change->author = AUTHOR_OWNER;
}
