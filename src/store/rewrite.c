/* A rewrite bypasses the queue: it is committed directly, then merged like an outside change. */
#include "store/rewrite.h"

#include "base/clock.h"
#include "state/versions.h"
#include "store/backend_host.h"
#include "store/commit/deferred_delete.h"
#include "store/commit/snapshot_writer.h"
#include "store/limits.h"
#include "store/reconcile.h"
#include "store/store_struct.h"
#include "store/upkeep.h"

#include <stdlib.h>

#define REWRITE_PATIENCE (10 * SECOND)

/* Brings the envelope of `next` up to date with its entries. */
static int envelope_settle(struct image *before, struct image *next, const struct rewrite *rewrite,
                           struct error *error)
{
    if (rewrite->skips_bookkeeping || !next->format->bookkeep)
        return image_settle(next, NULL, error);
    CLEANUP(changeset_release) struct changeset changeset = {0};
    if (changeset_between(&changeset, before, next, error) < 0)
        return error->code;
    CLEANUP(pointer_free) struct text *present = calloc(changeset.count + 1, sizeof *present);
    CLEANUP(pointer_free) struct text *deleted = calloc(changeset.count + 1, sizeof *deleted);
    if (!present || !deleted)
        return error_no_memory(error);
    struct commit_summary summary = {.deleted = deleted, .present = present, .now = clock_now()};
    for (size_t i = 0; i < changeset.count; i++) {
        const struct change *const change = &changeset.changes[i];
        const struct text id =
            identity_id(&change->collection->identity,
                        entry_text(change->after ? change->after : change->before), NULL);
        if (id.data && !change->before)
            present[summary.present_count++] = id;
        else if (id.data && !change->after && !rewrite->skips_versions)
            deleted[summary.deleted_count++] = id;
    }
    summary.additions = (int64_t)summary.present_count;
    return image_settle(next, &summary, error);
}

/* Leaves the changeset empty if the rewrite changes nothing. */
static int changeset_make(struct store *store, const struct rewrite *rewrite,
                          struct changeset *changeset, struct error *error)
{
    CLEANUP(image_drop) struct image *present = image_ref(store->index.base);
    CLEANUP(image_drop) struct image *next = NULL;
    int result = rewrite->pins_as_needed ? 0 : image_pin(&present, error);
    if (result == 0)
        result = rewrite->edit(rewrite->context, present, &next, error);
    if (result < 0 || !next)
        return result;
    result = store_name_image(store, next, error);
    if (result == 0 && !rewrite->restores)
        result = store_admit_image(store, present, next, error);
    if (result == 0)
        result = envelope_settle(store->index.base, next, rewrite, error);
    return result < 0 ? result : changeset_between(changeset, store->index.base, next, error);
}

/* Where the slice that begins at `start` ends. The entries keep what this computes. */
static size_t replaced_prepare(const struct change *changes, size_t count, size_t start)
{
    size_t end = start;
    for (struct slice slice = {0}; end < count && !slice_is_full(&slice); end++) {
        const struct change *const change = &changes[end];
        if (change->before && entry_digest(change->before) != entry_digest(change->after))
            slice_add(&slice, entry_view_size(change->before));
    }
    return end;
}

/*
 * Copies what a rewrite is about to replace into state.db, as current versions. That changes
 * nothing if the rewrite never happens. If a crash follows its commit, opening moves them to the
 * history.
 */
static int replaced_keep(struct store *store, const struct changeset *changeset,
                         struct error *error)
{
    CLEANUP(pointer_free) struct change *changes = changeset_sorted(changeset);
    if (!changes)
        return error_no_memory(error);
    for (size_t done = 0; done < changeset->count;) {
        const size_t end = replaced_prepare(changes, changeset->count, done);
        struct state_db *const db = queue_begin(&store->queue, STATE_DB_DURABLE);
        for (; done < end; done++) {
            const struct change *const change = &changes[done];
            if (!change->before || entry_digest(change->before) == entry_digest(change->after))
                continue;
            /* A save since the last commit has put that version in the history already. */
            const struct slot *const slot = index_slot(&store->index, change_key(change));
            if (!slot_is_dirty(slot))
                versions_add_current(db, slot_key(slot), change->before);
        }
        if (queue_end(&store->queue, error) < 0)
            return error->code;
    }
    return 0;
}

/* An outside change that the rewrite overwrote is committed too, or stays queued. */
static int rewrite_finish(struct store *store, struct error *error)
{
    struct backend *const backend = store->commits.backend;
    int result = reconcile_rewrite(store, error);
    if (result == 0)
        result = backend->class->confirm(backend, error);
    const struct progress_marks marks = progress_read(&store->progress);
    if (result == 0 && marks.requeued > marks.committed)
        result = commit_queue(store, error);
    return backend_error_is_passing(result) ? 0 : result;
}

static int rewrite_conclude(const struct rewrite *rewrite, struct error *error)
{
    return rewrite->conclude ? rewrite->conclude(rewrite->context, error) : 0;
}

/* `*is_applied` says that the store file has changed, whatever the result. */
static int rewrite_once(struct store *store, const struct rewrite *rewrite, bool *has_snapshot,
                        bool *is_applied, struct error *error)
{
    struct commits *const commits = &store->commits;
    CLEANUP(lock_release) struct lock *locked = lock_take(&commits->lock);
    CLEANUP(changeset_release) struct changeset changeset = {0};
    deferred_deletes_end(store, TIME_NEVER);
    int result = commit_queue(store, error);
    if (result == 0)
        result = changeset_make(store, rewrite, &changeset, error);
    if (result < 0 || !changeset.after)
        return result < 0 ? result : rewrite_conclude(rewrite, error);
    if (!*has_snapshot) {
        if (snapshot_write(store, changeset.before, NULL, NULL, error) < 0)
            return error->code;
        commits->snapshot_day = clock_now() / DAY + 1;
        *has_snapshot = true;
    }
    if (!rewrite->skips_versions && replaced_keep(store, &changeset, error) < 0)
        return error->code;
    result = commit_changeset(store, &changeset, 0, is_applied, error);
    if (!*is_applied)
        return result;
    recorder_begin_rewrite(store, rewrite->command);
    commits->rewritten = changeset;
    commits->rewrite_keeps_versions = !rewrite->skips_versions;
    changeset = (struct changeset){0};
    const int finished = rewrite_finish(store, result < 0 ? &(struct error){0} : error);
    if (result < 0)
        return result;
    return finished < 0 ? finished : rewrite_conclude(rewrite, error);
}

int store_rewrite(struct store *store, const struct rewrite *rewrite, struct error *error)
{
    if (store_check_writable(store, error) < 0)
        return error->code;
    int64_t deadline = TIME_NEVER;
    bool has_snapshot = rewrite->skips_snapshot, is_applied = false;
    for (;;) {
        const int result = rewrite_once(store, rewrite, &has_snapshot, &is_applied, error);
        progress_wake(&store->progress);
        if (is_applied || !backend_error_is_passing(result) || clock_monotonic() > deadline)
            return result;
        /* The first attempt does not count, since it takes the snapshot and copies the versions. */
        if (deadline == TIME_NEVER)
            deadline = clock_monotonic() + REWRITE_PATIENCE;
        clock_sleep(10 * MILLISECOND);
    }
}

int store_load_like(struct store *store, const char *path, struct image **image,
                    struct error *error)
{
    const struct backend *const backend = store->commits.backend;
    CLEANUP(image_drop) struct image *loaded = NULL;
    if (backend->class->load_snapshot(backend, path, &loaded, error) < 0 ||
        store_name_image(store, loaded, error) < 0)
        return error->code;
    *image = TAKE(loaded);
    return 0;
}
