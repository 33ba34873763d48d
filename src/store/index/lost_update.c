#include "store/index/lost_update.h"

#include "store/index/entry_table.h"

#include <stdlib.h>

static bool is_pending(const struct slot *slot, int64_t limit)
{
    return slot->lost_update && slot->changed_outside &&
           (slot->sequence != 0 || (slot->replaced && slot->replaced->replaced >= limit));
}

bool lost_update_merge(const struct slot *slot, struct entry *theirs, int64_t limit,
                       struct entry **merged)
{
    if (!is_pending(slot, limit))
        return true;
    const struct identity *const identity = &slot->table->identity;
    const struct side base = side_of(slot->lost_update->base, AUTHOR_OWNER);
    const struct side lost = side_of(slot->lost_update->entry, AUTHOR_OWNER_OVERWRITTEN);
    const struct side later = side_of(theirs, AUTHOR_OWNER);
    CLEANUP(buffer_release) struct buffer text = {0};
    if (resolve(&base, &lost, &later, identity->type, &text) != RESOLVED_MERGED)
        return true;
    CLEANUP(entry_drop) struct entry *made = text.failed ? NULL : entry_new(buffer_text(&text));
    if (!made || !entry_set_name(made, slot->name, identity_name(identity, later.text).string))
        return false;
    entry_set_gap(made, entry_gap(theirs));
    *merged = TAKE(made);
    return true;
}

void lost_update_note(struct slot *slot, struct entry *base, struct entry *entry)
{
    if (!entry || !slot->table->identity.type->catch_up)
        return;
    /* Without memory, an update that is lost goes to the history like any replaced version. */
    if (!slot->lost_update)
        slot->lost_update = calloc(1, sizeof *slot->lost_update);
    if (slot->lost_update) {
        entry_assign(&slot->lost_update->base, base);
        entry_assign(&slot->lost_update->entry, entry);
    }
}

void lost_update_clear(struct slot *slot)
{
    if (!slot->lost_update)
        return;
    entry_drop(&slot->lost_update->base);
    entry_drop(&slot->lost_update->entry);
    free(TAKE(slot->lost_update));
}
