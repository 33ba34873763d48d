/*
 * Merging another version of the whole store into the live one, name by name, three ways.
 *
 * It plans first, then writes the ledger, then changes memory by steps that cannot fail. So an
 * entry is never replaced in the mount before its old version is safe.
 */
#include "base/clock.h"
#include "store/index/lost_update.h"
#include "store/internal.h"

#include <stdlib.h>
#include <syslog.h>

enum verdict {
    VERDICT_KEEP,     /* ours stands */
    VERDICT_CONFLICT, /* ours stands, and theirs goes to the history */
    VERDICT_REPLACE,  /* theirs stands */
};

struct merge {
    struct slot *slot;
    struct entry *ancestor;
    struct entry *theirs;
    struct entry *on_disk;
    enum verdict verdict;
    struct entry *next;
    struct entry *caught_up; /* owned: theirs, with a change of their own that they missed */
    struct file file;        /* for a replacement */
    uint64_t sequence;
    bool is_noticeable;
};

struct plan {
    struct store *store;
    const struct absorption *absorption;
    struct merge *merges;
    size_t count;
    struct map first_of_shelf; /* by directory, to the merge of its first slot */
    int64_t now;
    size_t replaced;
    size_t conflicts;
    size_t queued;
};

static void plan_release(struct plan *plan)
{
    for (size_t i = 0; i < plan->count; i++) {
        file_release(&plan->merges[i].file);
        entry_drop(&plan->merges[i].caught_up);
    }
    free(plan->merges);
    map_release(&plan->first_of_shelf);
}

static bool same(struct entry *a, struct entry *b)
{
    return a == b || (a && b && entry_digest(a) == entry_digest(b));
}

static struct merge *merge_for(const struct plan *plan, const struct collection *collection,
                               const struct entry *entry)
{
    const char *const directory = collection->directory.string;
    const struct slot *const slot =
        store_slot(plan->store, (struct entry_key){directory, entry_name(entry)});
    struct merge *const first = map_get(&plan->first_of_shelf, text_of(directory));
    return slot ? first + slot->index : NULL;
}

/* Lets `theirs` share the entries that are the same to the byte, so that memory does not double. */
static void entry_share(struct item *item, struct entry *known)
{
    if (known && known != item->entry && text_equal(entry_text(known), entry_text(item->entry)) &&
        text_equal(blob_text(entry_gap(known)), blob_text(entry_gap(item->entry))) &&
        !entry_gap(known) == !entry_gap(item->entry))
        entry_assign(&item->entry, known);
}

static bool plan_gather(struct plan *plan)
{
    struct store *const store = plan->store;
    size_t cursor = 0, total = 0;
    for (const struct entry_table *table; (table = map_next(&store->tables, &cursor));)
        total += table->count;
    plan->merges = calloc(total + 1, sizeof *plan->merges);
    if (!plan->merges || !map_reserve(&plan->first_of_shelf, store->tables.count))
        return false;
    cursor = 0;
    for (const struct entry_table *table; (table = map_next(&store->tables, &cursor));) {
        map_put(&plan->first_of_shelf, text_of(table->directory.string),
                plan->merges + plan->count);
        for (size_t i = 0; i < table->count; i++)
            plan->merges[plan->count++] =
                (struct merge){.slot = table->slots[i],
                               .on_disk = table->slots[i] ? table->slots[i]->stored : NULL};
    }

    const struct absorption *const absorption = plan->absorption;
    for (size_t c = 0; c < absorption->ancestor->count; c++) {
        const struct collection *const collection = &absorption->ancestor->collections[c];
        for (size_t i = 0; i < collection->count; i++) {
            struct merge *const merge = merge_for(plan, collection, collection->items[i].entry);
            if (merge)
                merge->ancestor = collection->items[i].entry;
        }
    }
    for (size_t c = 0; c < absorption->theirs->count; c++) {
        const struct collection *const collection = &absorption->theirs->collections[c];
        for (size_t i = 0; i < collection->count; i++) {
            struct merge *const merge = merge_for(plan, collection, collection->items[i].entry);
            entry_share(&collection->items[i], merge->ancestor);
            merge->theirs = collection->items[i].entry;
        }
    }
    for (size_t i = 0; i < plan->count && absorption->on_disk == absorption->theirs; i++)
        plan->merges[i].on_disk = plan->merges[i].theirs;
    return true;
}

/* Whether theirs is just what one of our commits replaced a moment before they wrote. */
static bool is_reverted(const struct plan *plan, const struct merge *merge)
{
    return !plan->absorption->rewrite && slot_recalls(merge->slot, entry_digest(merge->theirs),
                                                      plan->absorption->written - RACE_WINDOW);
}

static bool they_changed(const struct merge *merge)
{
    return merge->slot && !same(merge->ancestor, merge->theirs) &&
           !same(merge->slot->file.entry, merge->theirs);
}

/* The owner's own records change with every write, even one that only undoes ours on purpose. */
static bool envelope_changed(const struct absorption *absorption)
{
    return !absorption->theirs->format->bookkeep &&
           !text_equal(image_envelope(absorption->ancestor), image_envelope(absorption->theirs));
}

static bool has_change_of_its_own(const struct plan *plan)
{
    for (size_t i = 0; i < plan->count; i++)
        if (they_changed(&plan->merges[i]) && !is_reverted(plan, &plan->merges[i]))
            return true;
    return envelope_changed(plan->absorption);
}

/* Whether theirs is `entry`, in the owner's own form. */
static bool is_rebuilt(const struct merge *merge, const struct entry *entry)
{
    return merge->theirs &&
           entry_digest(merge->theirs) ==
               entry_type_rebuilt_digest(merge->slot->table->identity.type, entry_text(entry));
}

static enum verdict verdict_for(const struct plan *plan, const struct merge *merge,
                                bool never_saw_ours)
{
    if (!they_changed(merge))
        return VERDICT_KEEP;
    /* What a reader found queued is the writer's business once the file has moved on. */
    if (!plan->store->info.is_writable)
        return VERDICT_REPLACE;
    const bool we_changed = !same(merge->slot->file.entry, merge->ancestor);
    if (is_reverted(plan, merge) && (never_saw_ours || we_changed))
        return VERDICT_KEEP;
    if (we_changed && is_rebuilt(merge, merge->ancestor))
        return VERDICT_KEEP;
    return we_changed && !merge->slot->is_theirs ? VERDICT_CONFLICT : VERDICT_REPLACE;
}

static void replacement_make(const struct plan *plan, struct merge *merge)
{
    const struct slot *const slot = merge->slot;
    const struct store_info *const info = &plan->store->info;
    if (!merge->next)
        return;
    struct attributes attributes = {info->mode & 0666, info->user, info->group, plan->now,
                                    plan->now};
    if (slot->file.serial) {
        attributes = slot->file.attributes;
        attributes.modified = attributes.changed = plan->now;
    } else if (!slot->is_trashed) {
        entry_type_updated(slot->table->identity.type, entry_text(merge->next),
                           &attributes.modified);
    }
    merge->file =
        (struct file){.entry = entry_ref(merge->next), .serial = 1, .attributes = attributes};
}

static bool plan_decide(struct plan *plan)
{
    const bool never_saw_ours = has_change_of_its_own(plan);
    const struct entry_table *table = NULL;
    bool has_home = false;
    for (size_t i = 0; i < plan->count; i++) {
        struct merge *const merge = &plan->merges[i];
        if (!merge->slot)
            continue;
        if (!table || table != merge->slot->table) {
            table = merge->slot->table;
            has_home = image_collection(plan->absorption->on_disk, table->directory.string) != NULL;
        }
        merge->verdict = verdict_for(plan, merge, never_saw_ours);
        merge->next = merge->verdict == VERDICT_REPLACE ? merge->theirs : merge->slot->file.entry;
        if (merge->verdict == VERDICT_REPLACE && !plan->absorption->rewrite &&
            !missed_carry(merge->slot, merge->theirs, plan->absorption->written - RACE_WINDOW,
                          &merge->caught_up))
            return false;
        if (merge->caught_up)
            merge->next = merge->caught_up;
        if (!has_home) {
            merge->verdict = merge->slot->file.serial ? VERDICT_REPLACE : VERDICT_KEEP;
            merge->next = NULL;
        }
        if (same(merge->next, merge->on_disk))
            merge->next = merge->on_disk;
        if (merge->verdict == VERDICT_REPLACE)
            replacement_make(plan, merge);
        plan->replaced += merge->verdict == VERDICT_REPLACE;
        plan->conflicts += merge->verdict == VERDICT_CONFLICT;
        plan->queued += merge->next != merge->on_disk;
    }
    return true;
}

static bool keeps_versions(const struct plan *plan)
{
    return !plan->absorption->rewrite || !plan->absorption->rewrite->skips_versions;
}

static void merge_record(const struct plan *plan, struct merge *merge)
{
    struct store *const store = plan->store;
    const struct slot *const slot = merge->slot;
    const struct entry_key key = slot_key(slot);
    if (merge->verdict == VERDICT_CONFLICT) {
        versions_retire(store, key, merge->theirs ? merge->theirs : merge->ancestor, false, true);
        store_log(store, LOG_WARNING, "%s/%s: conflict; the other version is in .history",
                  key.directory, key.name);
    } else if (merge->verdict == VERDICT_REPLACE) {
        if (slot->file.is_unmerged)
            rejected_keep_held(store, key, blob_text(slot->file.verbatim));
        if (slot->file.entry && keeps_versions(plan))
            versions_retire(store, key, slot->file.entry, !merge->next, false);
        else if (slot->file.entry)
            versions_drop_current(store, key);
        else if (slot->is_trashed && merge->next)
            versions_return(store, key, merge->next, false);
        records_put(store, slot, &merge->file);
    }
    if (merge->next == merge->on_disk)
        return;
    if (merge->next)
        versions_add_current(store, key, merge->next);
    merge->sequence = queue_insert(store, slot, merge->on_disk, merge->next, slot->additions);
}

static int plan_record(const struct plan *plan, struct error *error)
{
    struct state_db *const ledger = plan->store->ledger;
    state_db_begin(ledger, plan->replaced + plan->conflicts + plan->queued > 0 ? STATE_DB_DURABLE
                                                                               : STATE_DB_LAZY);
    /* A power cut can still take back a rename whose directory was not synced. */
    if (!plan->store->must_write)
        state_db_run(ledger, "DELETE FROM queue WHERE 1", NULL);
    for (size_t i = 0; i < plan->count; i++)
        if (plan->merges[i].slot)
            merge_record(plan, &plan->merges[i]);
    return state_db_end(ledger, error);
}

static void missed_follow(const struct plan *plan, const struct merge *merge)
{
    struct slot *const slot = merge->slot;
    const struct absorption *const absorption = plan->absorption;
    if (merge->caught_up) {
        missed_note(slot, slot->missed_base, merge->next);
        return;
    }
    missed_clear(slot);
    if (!absorption->rewrite && absorption->on_disk != absorption->theirs)
        missed_note(slot, merge->ancestor, merge->next);
}

static void merge_apply(const struct plan *plan, struct merge *merge)
{
    struct store *const store = plan->store;
    struct slot *const slot = merge->slot;
    if (merge->verdict == VERDICT_REPLACE) {
        const struct file old = slot->file;
        if (old.entry || merge->next)
            slot->is_trashed = !merge->next && keeps_versions(plan);
        slot->is_theirs = !plan->absorption->rewrite;
        if (!slot->is_theirs || !is_rebuilt(merge, old.entry))
            slot->is_unseen = slot->is_theirs;
        missed_follow(plan, merge);
        slot->is_recorded = true;
        slot->since = 0;
        slot->file = merge->file;
        slot->file.serial = merge->next ? ++store->serial : 0;
        merge->file = old;
        merge->is_noticeable = true;
        if (plan->absorption->rewrite)
            slot_remember(slot, plan->now, plan->now - RACE_WINDOW);
        else
            slot_forget(slot, TIME_NEVER);
    } else if (slot->file.entry != merge->next) {
        /* The same tokens in other bytes, which the view may show. */
        entry_assign(&slot->file.entry, merge->next);
        slot->file.serial = ++store->serial;
        merge->is_noticeable = true;
    }
    if (merge->verdict == VERDICT_KEEP && merge->next == merge->theirs)
        missed_clear(slot);
    slot->stored = merge->on_disk;
    if (slot->lingering)
        entry_assign(&slot->lingering, merge->next ? NULL : merge->on_disk);
    slot->sequence = 0;
    if (merge->sequence == 0) {
        slot->additions = 0;
        return;
    }
    queue_mark(store, slot, merge->sequence);
    if (!slot->lingering)
        store->progress.requeued = merge->sequence;
}

static void plan_apply(const struct plan *plan)
{
    struct store *const store = plan->store;
    CLEANUP(unlock) pthread_mutex_t *locked = lock(&store->read_lock);
    store->dirty_count = 0;
    for (size_t i = 0; i < plan->count; i++)
        if (plan->merges[i].slot)
            merge_apply(plan, &plan->merges[i]);
    struct image *old = store->base;
    store->base = image_ref(plan->absorption->on_disk);
    image_drop(&old);
    store->serial++;
    size_t cursor = 0;
    for (struct entry_table *table; (table = map_next(&store->tables, &cursor));)
        table->is_present = image_collection(store->base, table->directory.string) != NULL;
}

static int plan_run(struct plan *plan, struct error *error)
{
    struct store *const store = plan->store;
    CLEANUP(unlock) pthread_mutex_t *locked = lock(&store->write_lock);
    pthread_mutex_lock(&store->read_lock);
    bool fits = store_arrange(store, plan->absorption->theirs);
    pthread_mutex_unlock(&store->read_lock);
    if (!fits || !plan_gather(plan) || !plan_decide(plan))
        return error_no_memory(error);
    pthread_mutex_lock(&store->read_lock);
    fits = ARRAY_RESERVE(store->dirty, store->dirty_capacity, plan->queued);
    pthread_mutex_unlock(&store->read_lock);
    const int result = fits ? plan_record(plan, error) : error_no_memory(error);
    if (result == 0)
        plan_apply(plan);
    return result;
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

static void plan_announce(const struct plan *plan)
{
    const struct store_listener *const listener = &plan->store->listener;
    const struct entry_table *changed = NULL;
    for (size_t i = 0; listener->changed && i <= plan->count; i++) {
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
}

/* Like a queued change, it has a ticket, so that store_sync waits for it. */
static void envelope_queue(struct store *store, struct blob *envelope)
{
    store->envelope = blob_ref(envelope);
    CLEANUP(unlock) pthread_mutex_t *locked = lock(&store->write_lock);
    CLEANUP(unlock) pthread_mutex_t *also = lock(&store->read_lock);
    store->progress.requeued = store->progress.due = ++store->sequence;
}

int store_absorb(struct store *store, const struct absorption *absorption, struct error *error)
{
    CLEANUP(plan_release)
    struct plan plan = {.store = store, .absorption = absorption, .now = clock_now()};
    const bool brings_envelope = envelope_changed(absorption);
    CLEANUP(image_drop) struct image *before = image_ref(store->base);
    const int result = plan_run(&plan, error);
    if (result < 0)
        return result;
    if (brings_envelope) {
        blob_drop(&store->envelope);
        if (absorption->on_disk != absorption->theirs)
            envelope_queue(store, absorption->theirs->envelope);
    }
    if (plan.replaced > 0 && !absorption->rewrite)
        store_log(store, LOG_INFO, "an outside write changed %zu entries", plan.replaced);
    plan_announce(&plan);
    announce_unmatched(&store->listener, before, store->base);
    announce_unmatched(&store->listener, store->base, before);
    store->must_tidy = true;
    return 0;
}
