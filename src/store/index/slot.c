#include "store/index/slot.h"

#include "base/clock.h"
#include "base/lock/lock.h"
#include "model/keyed.h"
#include "model/shared_name.h"
#include "store/index/entry_table.h"

#include <stdlib.h>

void slot_init(struct slot *slot, struct entry_table *table, const char *name)
{
    *slot = (struct slot){.name = shared_name_ref(name), .table = table};
}

void slot_release(struct slot *slot)
{
    slot_forget(slot, TIME_NEVER);
    if (slot->activity)
        entry_drop(&slot->activity->deleting);
    free(slot->activity);
    file_release(&slot->file);
    shared_name_drop(&slot->name);
    *slot = (struct slot){0};
}

const struct slot_activity *slot_activity(const struct slot *slot)
{
    static const struct slot_activity none;
    return slot->activity ? slot->activity : &none;
}

static void activity_free_if_empty(struct slot *slot)
{
    const struct slot_activity *const activity = slot_activity(slot);
    if (!activity->sequence && !activity->deleting && !activity->replaced && !activity->since)
        free(TAKE(slot->activity));
}

bool slot_is_dirty(const struct slot *slot)
{
    return slot_activity(slot)->sequence > 0;
}

struct entry_key slot_key(const struct slot *slot)
{
    return (struct entry_key){slot->table->directory.string, slot->name};
}

bool slot_is_trashed(const struct slot *slot)
{
    return slot->state == SLOT_DELETING || slot->state == SLOT_TRASHED;
}

bool slot_is_needed(const struct slot *slot)
{
    return slot->state != SLOT_VACANT || slot->file.serial || slot->stored || slot_is_dirty(slot) ||
           slot_activity(slot)->replaced;
}

struct entry *slot_committed_entry(const struct slot *slot)
{
    return slot->state == SLOT_DELETING ? slot->activity->deleting : slot->file.entry;
}

struct file slot_file(const struct slot *slot, int64_t fallback)
{
    struct file file = file_copy(&slot->file);
    if (file.attributes.modified == TIME_NEVER) {
        file.attributes.modified = fallback;
        attributes_date(&file.attributes, file.entry, slot->table->identity.type);
        file.attributes.changed = file.attributes.modified;
    }
    return file;
}

const char *slot_natural(const struct slot *slot, const struct entry *entry, struct name *name)
{
    if (!entry || !entry_is_aliased(entry))
        return NULL;
    *name = entry_natural_name(entry, &slot->table->identity);
    return name->string;
}

bool slot_entry_name(const struct slot *slot, struct entry *entry)
{
    const struct entry *const present = slot_committed_entry(slot);
    return entry_name_as(entry, slot->name, present ? present : slot->stored,
                         &slot->table->identity, &slot->table->layout);
}

int slot_entry_make(const struct slot *slot, const struct entry *old, struct text value,
                    struct entry **entry, struct error *error)
{
    if (entry_splice(entry_text(old), value, &slot->table->layout, entry, error) < 0)
        return error->code;
    entry_set_gap(*entry, entry_gap(old));
    return slot_entry_name(slot, *entry) ? 0 : error_no_memory(error);
}

/* `deleting` is null in every state but SLOT_DELETING. */
static void state_enter(struct slot *slot, enum slot_state state, struct entry *deleting)
{
    assert(lock_is_held(RANK_QUEUE) && lock_is_held(RANK_INDEX));
    assert((state == SLOT_LIVE) == (slot->file.entry != NULL));
    assert((state == SLOT_DELETING) == (deleting != NULL));
    assert(slot->activity || !deleting);
    if (slot->activity)
        entry_assign(&slot->activity->deleting, deleting);
    slot->state = state;
}

void slot_swap_file(struct slot *slot, struct file *file, enum slot_state if_removed)
{
    const struct file old = slot->file;
    slot->file = *file;
    *file = old;
    if (slot->file.entry) {
        state_enter(slot, SLOT_LIVE, NULL);
    } else if (old.entry && if_removed == SLOT_DELETING) {
        state_enter(slot, SLOT_DELETING, old.entry);
        slot_set_since(slot, clock_monotonic());
    } else if (old.entry) {
        state_enter(slot, if_removed, NULL);
    }
}

void slot_restate(struct slot *slot, struct entry *stored)
{
    assert(lock_is_held(RANK_QUEUE) && lock_is_held(RANK_INDEX));
    assert(entry_same_bytes(slot->stored, stored));
    if (slot->file.entry == slot->stored)
        entry_assign(&slot->file.entry, stored);
    if (slot->activity && slot->activity->deleting == slot->stored)
        entry_assign(&slot->activity->deleting, stored);
    slot->stored = stored;
}

void slot_defer_for(struct slot *slot, struct entry *entry)
{
    assert(slot->state == SLOT_DELETING);
    state_enter(slot, entry ? SLOT_DELETING : SLOT_TRASHED, entry);
}

void slot_set_trashed(struct slot *slot, bool is_trashed)
{
    state_enter(slot, is_trashed ? SLOT_TRASHED : SLOT_VACANT, NULL);
}

void slot_set_since(struct slot *slot, int64_t since)
{
    if (slot->activity)
        slot->activity->since = since;
}

void slot_set_clean(struct slot *slot)
{
    slot->activity->sequence = 0;
    activity_free_if_empty(slot);
}

void slot_forget(struct slot *slot, int64_t limit)
{
    if (!slot->activity)
        return;
    struct replaced_version **link = &slot->activity->replaced;
    while (*link && (*link)->replaced >= limit)
        link = &(*link)->older;
    for (struct replaced_version *old = TAKE(*link); old;) {
        struct replaced_version *const older = old->older;
        free(old);
        old = older;
    }
    activity_free_if_empty(slot);
}

static void replaced_add(struct slot *slot, uint64_t digest, const char *natural, int64_t now)
{
    /* Without memory, a save that the owner writes away goes to the history like any other. */
    const size_t size = strlen(natural) + 1;
    if (!slot->activity)
        slot->activity = calloc(1, sizeof *slot->activity);
    struct replaced_version *const version = slot->activity ? malloc(sizeof *version + size) : NULL;
    if (version) {
        *version = (struct replaced_version){slot->activity->replaced, digest, now};
        memcpy(version->natural, natural, size);
        slot->activity->replaced = version;
    }
}

void slot_remember(struct slot *slot, int64_t now, int64_t limit)
{
    slot_forget(slot, limit);
    struct name name;
    const char *const natural = slot_natural(slot, slot->stored, &name) ? name.string : "";
    slot->table->has_former_names |= natural[0] != '\0';
    replaced_add(slot, entry_digest(slot->stored), natural, now);
    const struct entry_type *const type = slot->table->identity.type;
    if (slot->stored && type->is_rebuilt)
        replaced_add(slot, entry_type_rebuilt_digest(type, entry_text(slot->stored)), natural, now);
}

bool slot_recalls(const struct slot *slot, uint64_t digest, int64_t limit)
{
    for (const struct replaced_version *at = slot_activity(slot)->replaced;
         at && at->replaced >= limit; at = at->older)
        if (at->digest == digest)
            return true;
    return false;
}

bool slot_oldest_replaced(const struct slot *slot, int64_t limit, uint64_t *digest)
{
    const struct replaced_version *at = slot_activity(slot)->replaced;
    for (; at && at->replaced >= limit; at = at->older)
        *digest = at->digest;
    return at != slot_activity(slot)->replaced;
}

void slot_list_release(struct slot_list *list)
{
    free(list->slots);
    *list = (struct slot_list){0};
}

bool slot_list_add(struct slot_list *list, struct slot *slot)
{
    return ARRAY_APPEND(list->slots, list->count, list->capacity, slot);
}

static int slot_compare_names(const void *left, const void *right)
{
    const struct slot *const a = *(struct slot *const *)left;
    const struct slot *const b = *(struct slot *const *)right;
    return a->table == b->table ? strcmp(a->name, b->name)
                                : strcmp(a->table->directory.string, b->table->directory.string);
}

void slot_list_sort(struct slot_list *list)
{
    if (list->count > 0)
        qsort(list->slots, list->count, sizeof(void *), slot_compare_names);
}
