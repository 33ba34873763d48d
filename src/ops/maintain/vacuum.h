/* Emptying .trash and .history for good, and giving their space back. */
#pragma once

#include "store/store.h"

/* What was removed. Start from {0}. */
struct vacuum_tally {
    uint64_t trashed;
    uint64_t earlier; /* versions in .history */
    size_t snapshots;
    size_t attachments; /* they go with the snapshots, if no entry names them */
};

int vacuum_store(struct store *store, bool drops_snapshots, struct vacuum_tally *tally,
                 struct error *error);
