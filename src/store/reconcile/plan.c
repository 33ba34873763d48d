#include "store/reconcile/plan.h"

#include "state/versions.h"
#include "store/store_struct.h"
#include "json/value.h"

#include <assert.h>
#include <stdlib.h>

void plan_release(struct plan *plan)
{
    for (size_t i = 0; i < plan->count; i++)
        file_release(&plan->merges[i].file);
    for (size_t i = 0; i < plan->contest_count; i++) {
        entry_drop(&plan->contests[i].change.base);
        entry_drop(&plan->contests[i].merged);
    }
    free(plan->merges);
    free(plan->contests);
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

/* Finds their version of every slot. False without memory. */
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
            merge->theirs = entry;
        }
    }
    plan->contests = calloc(changeset->count + 1, sizeof *plan->contests);
    for (size_t i = 0; plan->contests && i < changeset->count; i++) {
        const struct change *const change = &changeset->changes[i];
        struct merge *const merge = merge_for(plan, change_key(change));
        if (!merge || same(change->before, change->after))
            continue;
        merge->contest = &plan->contests[plan->contest_count++];
        merge->contest->change =
            (struct owner_change){merge->slot, change->before, .theirs = change->after};
    }
    return plan->contests != NULL;
}

/* An envelope with the owner's counters in it changes with every write, so that is ignored. */
bool plan_brings_envelope(const struct plan *plan)
{
    const struct changeset *const changeset = plan->change->changeset;
    return !changeset->after->format->bookkeep && changeset_alters_envelope(changeset);
}

bool plan_changes_envelope(const struct plan *plan)
{
    const struct changeset *const changeset = plan->change->changeset;
    return plan_brings_envelope(plan) &&
           !json_parses_alike(image_envelope(changeset->before), image_envelope(changeset->after));
}

/* Under `-o nomerge`, only two versions that are both the owner's are merged. */
static bool may_merge(const struct plan *plan, const struct slot *slot)
{
    return !plan->store->options.never_merges || slot->changed_outside;
}

/* Attaches what state.db knows of the owner's bases, and learns whether the owner reads. */
static void bases_attach(struct plan *plan)
{
    const struct outside_change *const change = plan->change;
    bool has_read = false, has_not_read = false;
    CLEANUP(rows_close) struct rows rows = bases_select(plan->store->queue.db);
    for (struct owner_base base; bases_next(&rows, &base);) {
        const struct merge *const merge = merge_for(plan, base.key);
        if (merge && merge->theirs && base.written != base.committed)
            has_read |= entry_digest(merge->theirs) == base.committed;
        struct contest *const contest = merge ? merge->contest : NULL;
        if (!contest || !may_merge(plan, merge->slot) ||
            (!change->is_overwritten && base.committed != entry_digest(contest->change.before)))
            continue;
        if (!change->is_overwritten && !change->readers.are_none)
            base.read = base.committed;
        contest->recorded = base;
        contest->change.recorded = &contest->recorded;
        /* Within the window, even an owner that reads before each write can miss a commit. */
        has_not_read |=
            base.read != base.committed &&
            !slot_oldest_replaced(merge->slot, change->written - RACE_WINDOW, &(uint64_t){0});
    }
    plan->owner_never_reads = !has_read && (has_not_read || plan->owner_never_reads);
}

/* Decides for each changed entry what its writer started from. */
static void bases_choose(struct plan *plan)
{
    const struct outside_change *const change = plan->change;
    if (plan->is_rewrite || !plan->store->info.is_writable) {
        for (size_t i = 0; i < plan->contest_count; i++) {
            struct owner_change *const own = &plan->contests[i].change;
            /* A read-only store has no changes of its own. Those it found queued are the writer's.
             */
            assert(own->slot);
            own->base = entry_ref(plan->is_rewrite ? own->before : own->slot->file.entry);
            own->base_digest = entry_digest(own->base);
            own->author = AUTHOR_OWNER;
        }
        return;
    }
    bases_attach(plan);
    struct owner_write write = {.db = plan->store->queue.db,
                                .written = change->written,
                                .follows_read =
                                    change->readers.last >= change->written - RACE_WINDOW,
                                .has_own_change = plan_changes_envelope(plan),
                                .never_reads = plan->owner_never_reads,
                                .is_by_entry = change->is_by_entry};
    for (size_t i = 0; i < plan->contest_count; i++)
        owner_change_examine(&write, &plan->contests[i].change);
    for (size_t i = 0; i < plan->contest_count; i++)
        owner_change_conclude(&write, &plan->contests[i].change);
}

/* False without memory. */
static bool contest_resolve(const struct plan *plan, struct contest *contest)
{
    const struct owner_change *const change = &contest->change;
    const struct slot *const slot = change->slot;
    /* A program that has moved the file aside is about to save it: merge as if it were there. */
    struct entry *const present = slot_committed_entry(slot);
    CLEANUP(entry_drop)
    struct entry *own = entry_ref(present), *other = entry_ref(change->theirs),
                 *common = entry_ref(change->base);
    /* The texts matter only if both sides have changed the entry. */
    struct error error;
    if (entry_digest(present) != change->base_digest &&
        (entry_pin(&own, &error) < 0 || entry_pin(&other, &error) < 0 ||
         entry_pin(&common, &error) < 0)) {
        state_db_fail(plan->store->queue.db, &error);
        return false;
    }
    const struct side ours = side_of(own, slot->changed_outside ? AUTHOR_OWNER : AUTHOR_USER);
    const struct side theirs = side_of(other, change->author);
    struct side base = side_of(common, AUTHOR_OWNER);
    base.digest = change->base_digest;
    CLEANUP(buffer_release) struct buffer text = {0};
    const enum resolution resolution = resolve(&base, &ours, &theirs, slot->table->identity.type,
                                               may_merge(plan, slot) ? &text : NULL);
    contest->is_conflict = resolution == CONFLICT_OURS_WINS || resolution == CONFLICT_MERGED;
    contest->outcome = resolution == RESOLVED_THEIRS ? change->theirs : present;
    if (text.failed || (resolution != RESOLVED_MERGED && resolution != CONFLICT_MERGED))
        return !text.failed;
    if (slot_entry_make(slot, other, buffer_text(&text), &contest->merged, &(struct error){0}) < 0)
        return false;
    contest->outcome = contest->merged;
    return true;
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
static bool merge_decide(const struct plan *plan, struct merge *merge, bool has_collection)
{
    const struct slot *const slot = merge->slot;
    if (merge->contest && !contest_resolve(plan, merge->contest))
        return false;
    merge->stored = plan->change->is_overwritten ? slot->stored : merge->theirs;
    merge->next =
        merge->contest && slot->state != SLOT_DELETING ? merge->contest->outcome : slot->file.entry;
    merge->replaces = has_collection ? merge->next != slot->file.entry : slot->file.serial != 0;
    if (!has_collection)
        merge->next = NULL;
    if (same(merge->next, merge->stored))
        merge->next = merge->stored;
    if (merge->replaces && merge->next)
        merge->file = replacement_file(plan, merge);
    return true;
}

void plan_make(struct plan *plan)
{
    bool fits = plan_gather(plan);
    if (fits)
        bases_choose(plan);
    const struct entry_table *table = NULL;
    bool has_collection = false;
    for (size_t i = 0; fits && i < plan->count; i++) {
        struct merge *const merge = &plan->merges[i];
        if (!merge->slot)
            continue;
        if (!table || table != merge->slot->table) {
            table = merge->slot->table;
            has_collection = image_collection(plan->stored, table->directory.string) != NULL;
        }
        fits = merge_decide(plan, merge, has_collection);
        plan->replaced += merge->replaces;
        plan->queued += merge->next != merge->stored;
    }
    if (!fits)
        state_db_fail_no_memory(plan->store->queue.db);
}
