#include "store/reconcile/owner_knowledge.h"

#include "backend/backend.h"
#include "model/merge_file.h"
#include "state/versions.h"
#include "store/index/entry_table.h"
#include "json/value.h"

/* Whether the owner may read `text` and write it back as `written`, meaning no change. */
static bool is_respelled(const struct entry_type *type, struct text text, struct side written)
{
    return json_parses_alike(text, written.text) ||
           (written.digest != 0 && written.digest == entry_type_rebuilt_digest(type, text));
}

enum undo undo_find(struct state_db *db, const struct slot *slot, uint64_t older,
                    struct entry *newer, struct entry *theirs)
{
    if (older == entry_digest(newer))
        return UNDO_NONE;
    if (older == entry_digest(theirs))
        return UNDO_ONLY;
    const struct entry_type *const type = slot->table->identity.type;
    CLEANUP(entry_drop)
    struct entry *base = bases_load_for_merge(db, slot_key(slot), older, newer, theirs);
    if (!base)
        return UNDO_NONE;
    CLEANUP(entry_drop)
    struct entry *own = versions_pin(db, newer), *other = versions_pin(db, theirs);
    const struct side ours = side_of(own, AUTHOR_USER), written = side_of(other, AUTHOR_OWNER);
    if (!ours.text.data || !written.text.data || is_respelled(type, ours.text, written))
        return UNDO_NONE;
    if (is_respelled(type, entry_text(base), written))
        return UNDO_ONLY;
    /* If adding our change to their version alters it, they lack that change. */
    CLEANUP(buffer_release) struct buffer merged = {0};
    const struct json_sides sides = {entry_text(base), ours.text, written.text};
    const bool joins = merge_entry(sides, type, JSON_MERGE_THEIRS, &merged) != MERGE_REFUSED;
    if (merged.failed)
        state_db_fail_no_memory(db);
    if (merged.failed || !joins || json_equal(buffer_text(&merged), written.text))
        return UNDO_NONE;
    return json_parses_alike(buffer_text(&merged), ours.text) ? UNDO_ONLY : UNDO_MIXED;
}

static void base_set(struct state_db *db, struct owner_change *change, uint64_t digest)
{
    entry_drop(&change->base);
    change->base_digest = digest;
    if (digest == entry_digest(change->before))
        change->base = entry_ref(change->before);
    else if (digest == entry_digest(change->theirs))
        change->base = entry_ref(change->theirs);
    else
        change->base = bases_load_for_merge(db, slot_key(change->slot), digest,
                                            slot_committed_entry(change->slot), change->theirs);
}

/* How theirs takes back changes from the version with digest `older` to the present base. */
static enum undo undo_since(const struct owner_write *write, const struct owner_change *change,
                            uint64_t older)
{
    if (change->base_digest != 0 && !change->base)
        return older == entry_digest(change->theirs) ? UNDO_ONLY : UNDO_NONE;
    return undo_find(write->db, change->slot, older, change->base, change->theirs);
}

/* Whether theirs is just what one of our commits replaced a moment before they wrote. */
static bool is_written_back(const struct owner_write *write, const struct owner_change *change)
{
    return slot_recalls(change->slot, entry_digest(change->theirs), write->written - RACE_WINDOW);
}

void owner_change_examine(struct owner_write *write, struct owner_change *change)
{
    const struct owner_base *const recorded = change->recorded;
    const uint64_t theirs = entry_digest(change->theirs);
    base_set(write->db, change, recorded ? recorded->read : entry_digest(change->before));
    if (write->has_own_change || theirs == change->base_digest ||
        theirs == entry_digest(change->slot->file.entry) || is_written_back(write, change))
        return;
    if (is_respelled(change->slot->table->identity.type, side_of(change->base, AUTHOR_OWNER).text,
                     side_of(change->theirs, AUTHOR_OWNER)))
        return;
    write->has_own_change = !recorded || undo_since(write, change, recorded->written) != UNDO_ONLY;
}

void owner_change_conclude(const struct owner_write *write, struct owner_change *change)
{
    change->author = AUTHOR_OWNER;
    if (write->is_by_entry && (!change->before || !change->theirs))
        return;
    if (is_written_back(write, change))
        change->author = write->has_own_change ? AUTHOR_OWNER_STALE : AUTHOR_OWNER_UNDOING;
    if (!change->recorded || change->author == AUTHOR_OWNER_STALE ||
        change->base_digest == entry_digest(change->theirs))
        return;
    uint64_t recent = 0;
    const uint64_t written = change->recorded->written;
    if (write->has_own_change &&
        slot_oldest_replaced(change->slot, write->written - RACE_WINDOW, &recent) &&
        undo_since(write, change, recent) != UNDO_NONE)
        base_set(write->db, change, recent);
    if (undo_since(write, change, written) == UNDO_NONE)
        return;
    if (write->never_reads && write->has_own_change)
        base_set(write->db, change, written);
    else
        change->undoes_save = write->has_own_change || write->never_reads || !write->follows_read;
}
