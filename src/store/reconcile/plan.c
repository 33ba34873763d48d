#include "store/reconcile/plan.h"

#include "store/store_struct.h"

#include <stdlib.h>

void plan_clear(struct plan *plan)
{
    for (size_t i = 0; i < plan->count; i++)
        file_release(&plan->merges[i].file);
    for (size_t i = 0; i < plan->contest_count; i++) {
        entry_drop(&plan->contests[i].change.base);
        entry_drop(&plan->contests[i].merged);
    }
    free(TAKE(plan->merges));
    free(TAKE(plan->contests));
    plan->count = plan->contest_count = plan->replaced = plan->queued = 0;
}

void plan_release(struct plan *plan)
{
    plan_clear(plan);
    survey_release(&plan->survey);
    image_drop(&plan->stored);
}

static bool same(struct entry *a, struct entry *b)
{
    return a == b || (a && b && entry_digest(a) == entry_digest(b));
}

/* Finds their version, and if they have changed it, what they started from. */
static struct merge *merge_add(struct plan *plan, struct slot *slot)
{
    struct merge *const merge = &plan->merges[plan->count++];
    *merge = (struct merge){slot, .theirs = survey_theirs(&plan->survey, slot)};
    struct entry *const before = survey_before(&plan->survey, slot);
    if (same(before, merge->theirs))
        return merge;
    merge->contest = &plan->contests[plan->contest_count++];
    merge->contest->change = (struct owner_change){slot, before, .theirs = merge->theirs};
    survey_choose_base(&plan->survey, &merge->contest->change, &merge->contest->recorded);
    return merge;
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
    const enum resolution resolution =
        resolve(&base, &ours, &theirs, slot->table->identity.type,
                survey_may_merge(&plan->survey, slot) ? &text : NULL);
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
        attributes_date(&attributes, merge->next, slot->table->identity.type);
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

void plan_make(struct plan *plan, struct slot *const *slots, size_t count)
{
    plan->merges = calloc(count + 1, sizeof *plan->merges);
    plan->contests = calloc(count + 1, sizeof *plan->contests);
    bool fits = plan->merges && plan->contests;
    const struct entry_table *table = NULL;
    bool has_collection = false;
    for (size_t i = 0; fits && i < count; i++) {
        struct merge *const merge = merge_add(plan, slots[i]);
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
