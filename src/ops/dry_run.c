/* Commits a rewrite, or only tries it. */
#include "ops/dry_run.h"

#include "store/lookup.h"

int rewrite_or_try(struct store *store, const struct rewrite *rewrite, bool is_dry,
                   struct error *error)
{
    if (!is_dry)
        return store_rewrite(store, rewrite, error);
    CLEANUP(image_drop)
    struct image *present =
                     rewrite->pins_as_needed ? store_image_unpinned(store) : store_image(store),
                 *next = NULL;
    return present ? rewrite->edit(rewrite->context, present, &next, error)
                   : error_no_memory(error);
}
