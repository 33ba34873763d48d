/* Removes deleted entries, earlier versions and, if asked, snapshots. */
#include "ops/maintain/vacuum.h"

#include "base/clock.h"
#include "store/imports/attachments.h"
#include "store/rewrite.h"
#include "store/snapshots.h"
#include "store/upkeep.h"
#include "store/versions.h"

/* Some formats list the deleted ids in the store file itself. This empties that list. */
static int envelope_vacuum(void *context, const struct image *present, struct image **next,
                           struct error *error)
{
    (void)context;
    if (!present->format->vacuum)
        return 0;
    CLEANUP(buffer_release) struct buffer envelope = buffer_of(blob_text(present->envelope));
    present->format->vacuum(&envelope, clock_now());
    *next = image_copy(present);
    return *next ? image_set_envelope(*next, &envelope, error) : error_no_memory(error);
}

struct sweep {
    struct store *store;
    size_t *removed;
};

/* It is a rewrite only so that no import can come in between. */
static int attachments_sweep(void *context, const struct image *present, struct image **next,
                             struct error *error)
{
    const struct sweep *const sweep = context;
    (void)next;
    return store_sweep_attachments(sweep->store, present, sweep->removed, error);
}

int vacuum_store(struct store *store, bool drops_snapshots, struct vacuum_tally *tally,
                 struct error *error)
{
    const struct rewrite rewrite = {
        .edit = envelope_vacuum, .pins_as_needed = true, .skips_snapshot = true};

    if (store_count_versions(store, VERSIONS_TRASH, &tally->trashed, error) < 0 ||
        store_count_versions(store, VERSIONS_HISTORY, &tally->earlier, error) < 0)
        return error->code;
    /* Snapshots go first, since on a full disk the rest needs their space. They go again at the
     * end, since committing the queue may take a new one. */

    if ((drops_snapshots && snapshots_remove_all(store, &tally->snapshots, error) < 0) ||
        store_rewrite(store, &rewrite, error) < 0 || store_vacuum(store, error) < 0 ||
        (drops_snapshots && snapshots_remove_all(store, &tally->snapshots, error) < 0))
        return error->code;
    /* While there are snapshots, an entry that needs one of the files may yet come back. */
    const struct rewrite sweep = {.edit = attachments_sweep,
                                  .context = &(struct sweep){store, &tally->attachments},
                                  .pins_as_needed = true};
    if (drops_snapshots && store_rewrite(store, &sweep, error) < 0)
        return error->code;
    return store_reclaim(store, error);
}
