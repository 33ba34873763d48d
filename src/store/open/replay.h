/* Opening: applying what the journal holds to the store as it is now. Needs the commit lock. */
#pragma once

#include "store/store.h"

/* Right after loading: returns 1 if the last commit took effect, and sets `commits.applied`. */
int replay_check_intent(struct store *store, struct error *error);

/* Builds the index on its base. `state_is_lost` if state.db had to be started afresh. */
int replay(struct store *store, bool state_is_lost, struct error *error);
/* Takes in a version of the owner's that a commit overwrote just before a crash. */
int replay_overwritten(struct store *store, const struct image *theirs, struct error *error);
