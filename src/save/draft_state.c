#include "save/draft_state.h"

#include <assert.h>

/* The state after each event, in the order write, save, rename, unlink, refuse. 0 cannot happen. */
static const enum draft_state NEXT[][ON_REFUSE + 1] = {
    [DRAFT_CLEAN] = {DRAFT_DIRTY, 0, DRAFT_CLEAN, DRAFT_UNLINKED, DRAFT_REFUSED},
    [DRAFT_DIRTY] = {DRAFT_DIRTY, DRAFT_CLEAN, DRAFT_DIRTY, DRAFT_UNLINKED_DIRTY, DRAFT_REFUSED},
    [DRAFT_NEW] = {DRAFT_NEW_DIRTY, DRAFT_CLEAN, DRAFT_CLEAN, DRAFT_UNLINKED, DRAFT_REFUSED},
    [DRAFT_NEW_DIRTY] = {DRAFT_NEW_DIRTY, DRAFT_CLEAN, DRAFT_DIRTY, DRAFT_UNLINKED_DIRTY,
                         DRAFT_REFUSED},
    [DRAFT_UNLINKED] = {DRAFT_UNLINKED_DIRTY, 0, 0, 0, DRAFT_UNLINKED_REFUSED},
    [DRAFT_UNLINKED_DIRTY] = {DRAFT_UNLINKED_DIRTY, 0, 0, 0, DRAFT_UNLINKED_REFUSED},
    [DRAFT_REFUSED] = {DRAFT_REFUSED, 0, DRAFT_REFUSED, DRAFT_UNLINKED_REFUSED, 0},
    [DRAFT_UNLINKED_REFUSED] = {DRAFT_UNLINKED_REFUSED, 0, 0, 0, 0},
};

void draft_state_init(struct draft *draft, bool is_new, bool is_changed)
{
    assert(!(is_new && is_changed));
    draft->state = is_new ? DRAFT_NEW : is_changed ? DRAFT_DIRTY : DRAFT_CLEAN;
}

void draft_transition(struct draft *draft, enum draft_event event)
{
    const enum draft_state next = NEXT[draft->state][event];
    assert(next != 0);
    assert((next == DRAFT_REFUSED || next == DRAFT_UNLINKED_REFUSED) == (draft->refusal.code < 0));
    draft->state = next;
}

bool draft_is_new(const struct draft *draft)
{
    return draft->state == DRAFT_NEW || draft->state == DRAFT_NEW_DIRTY;
}

bool draft_is_dirty(const struct draft *draft)
{
    return draft->state != DRAFT_CLEAN && draft->state != DRAFT_NEW &&
           draft->state != DRAFT_UNLINKED;
}

bool draft_is_unlinked(const struct draft *draft)
{
    return draft->state == DRAFT_UNLINKED || draft->state == DRAFT_UNLINKED_DIRTY ||
           draft->state == DRAFT_UNLINKED_REFUSED;
}

bool draft_is_settled(const struct draft *draft)
{
    return draft->state == DRAFT_CLEAN || draft->state == DRAFT_UNLINKED;
}
