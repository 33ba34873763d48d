#include "ops/dry_run.h"

#include "store/lookup.h"
#include "store/rewrite.h"

bool change_is_dry(const struct invocation *invocation)
{
    return invocation_option(invocation, "--dry-run") != NULL;
}

static int change_try(struct store *store, const struct rewrite *rewrite, struct error *error)
{
    CLEANUP(image_drop) struct image *present = store_image(store);
    CLEANUP(image_drop) struct image *next = NULL;
    return present ? rewrite->edit(rewrite->context, present, &next, error)
                   : error_no_memory(error);
}

int change_apply(const struct invocation *invocation, const struct rewrite *rewrite,
                 struct progress *progress, struct error *error)
{
    const int result = change_is_dry(invocation) ? change_try(invocation->store, rewrite, error)
                                                 : store_rewrite(invocation->store, rewrite, error);
    progress_stop(progress);
    return result;
}
