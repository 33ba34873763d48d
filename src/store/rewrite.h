/* Changing the whole store in one commit. */
#pragma once

#include "store/store.h"

struct rewrite {
    /*
     * Makes the new store from the present one. It may be called again if the owner gets in
     * between, and must not call store/sync.h. Leaving `*next` null changes nothing.
     */
    int (*edit)(void *context, const struct image *present, struct image **next,
                struct error *error);
    /* Runs once the store is what `edit` last made, before any other commit. May be null. */
    int (*conclude)(void *context, struct error *error);
    void *context;
    const char *command; /* its name in the change log */
    bool pins_as_needed; /* `edit` takes entries that may be unloaded */
    bool restores;       /* it brings only versions that the store once held */
    bool skips_snapshot;
    bool skips_bookkeeping; /* the envelope stays as `edit` left it */
    bool skips_versions;    /* what goes is neither deleted nor history: it is gone, or elsewhere */
};

int store_rewrite(struct store *store, const struct rewrite *rewrite, struct error *error);
/* Loads another file as a version of this store, with the names that this store would give. */
int store_load_like(struct store *store, const char *path, struct image **image,
                    struct error *error);
