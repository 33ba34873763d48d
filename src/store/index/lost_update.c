#include "store/index/lost_update.h"

#include "json/value.h"

static bool is_pending(const struct slot *slot, int64_t limit)
{
    return slot->missed && slot->is_theirs &&
           (slot->sequence != 0 || (slot->recent && slot->recent->replaced >= limit));
}

bool missed_carry(const struct slot *slot, struct entry *theirs, int64_t limit,
                  struct entry **entry)
{
    *entry = NULL;
    if (json_type(entry_text(theirs)) != JSON_OBJECT || !is_pending(slot, limit))
        return true;
    CLEANUP(buffer_release) struct buffer document = {0};
    buffer_add(&document, entry_text(theirs));
    if (!document.failed)
        slot->table->identity.type->catch_up(&document, entry_text(slot->missed_base),
                                             entry_text(slot->missed));
    if (document.failed)
        return false;
    if (json_equal(buffer_text(&document), entry_text(theirs)) || document.size > ENTRY_SIZE_MAX)
        return true;
    CLEANUP(entry_drop) struct entry *made = entry_new(buffer_text(&document));
    if (!made)
        return false;
    entry_set_gap(made, entry_gap(theirs));
    const struct name natural = identity_name(&slot->table->identity, entry_text(theirs));
    *entry = entry_set_name(made, entry_name(theirs), natural.string) ? TAKE(made) : NULL;
    return *entry != NULL;
}

void missed_note(struct slot *slot, struct entry *base, struct entry *entry)
{
    if (!entry || !slot->table->identity.type->catch_up)
        return;
    entry_assign(&slot->missed_base, base);
    entry_assign(&slot->missed, entry);
}

void missed_clear(struct slot *slot)
{
    entry_drop(&slot->missed_base);
    entry_drop(&slot->missed);
}
