#include "store/commit/snapshot_writer.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/io.h"
#include "state/paths.h"
#include "store/commit/snapshot_order.h"
#include "store/snapshots.h"
#include "store/store_struct.h"

#include <stdio.h>

static void snapshots_prune(const struct store *store, const struct snapshots *snapshots,
                            unsigned newest_kept)
{
    unsigned newer = 0, days = 0;
    for (size_t i = snapshots->count; i-- > 0;) {
        const struct snapshot *const snapshot = &snapshots->items[i];
        if (snapshot->origin != SNAPSHOT_AUTOMATIC)
            continue;
        size_t before = i;
        while (before > 0 && snapshots->items[before - 1].origin != SNAPSHOT_AUTOMATIC)
            before--;
        const bool is_first_of_day =
            before == 0 || snapshots->items[before - 1].time / DAY != snapshot->time / DAY;
        const bool is_kept = newer++ < newest_kept;
        if ((is_first_of_day && days++ < SNAPSHOT_DAYS_KEPT) || is_kept)
            continue;
        const int result = io_unlink(snapshot->path);
        if (result < 0)
            store_log(store, LOG_WARNING,
                      "%s: cannot remove this old snapshot: %s; remove it yourself", snapshot->path,
                      strerror(-result));
    }
}

static struct name stamp_next(const struct snapshots *snapshots, const char *prefix)
{
    const int64_t now = clock_now();
    unsigned last = 0;
    for (size_t i = 0; i < snapshots->count; i++) {
        const struct text name = text_of(snapshots->items[i].name.string);
        int64_t time = 0;
        unsigned ordinal = 0;
        if (text_starts_with(name, text_of(prefix)) &&
            snapshot_parse_stamp(text_of(name.data + strlen(prefix)), &time, &ordinal) &&
            time / SECOND == now / SECOND && ordinal > last)
            last = ordinal;
    }
    const struct time_text stamp = time_stamp(now, last + 1);
    struct name name;
    (void)snprintf(name.string, sizeof name.string, "%s%s", prefix, stamp.string);
    return name;
}

static char *temporary_path(const struct store *store)
{
    return path_printf("%s/%s/.tmp", store->info.state_path, state_file_name(STATE_FILE_BACKUPS));
}

void snapshot_clear_temporary(const struct store *store)
{
    CLEANUP(pointer_free) char *path = temporary_path(store);
    if (path)
        (void)io_unlink(path);
}

/* Writes `image`, or if that is null, `bytes`. */
static int backup_save(const struct store *store, const struct image *image, struct text bytes,
                       const char *name, struct error *error)
{
    assert(lock_is_held(RANK_COMMIT));
    const struct backend *const backend = store->commits.backend;
    CLEANUP(pointer_free)
    char *directory = state_file_path(store->info.state_path, STATE_FILE_BACKUPS);
    CLEANUP(pointer_free)
    char *path =
        directory ? path_printf("%s/%s%s", directory, name, snapshots_suffix(&store->info)) : NULL;
    CLEANUP(pointer_free) char *temporary = temporary_path(store);
    if (!path || !temporary)
        return error_no_memory(error);
    int result = file_make_directories(directory, 0700);
    if (result >= 0)
        result = image ? backend->class->snapshot(backend, image, path, temporary)
                       : state_save_new(bytes, path, temporary, &backend->status);
    if (result == -EEXIST)
        return error_set(error, -EEXIST, "a snapshot called %s exists; choose another name", name);
    return result < 0 ? error_system(error, result, "write the snapshot", path) : 0;
}

/*
 * Lists the snapshots anew, with the one just taken last. A failure here does not undo that
 * snapshot.
 */
static bool newest_note(const struct store *store, const char *name, struct snapshots *snapshots)
{
    CLEANUP(pointer_free) char *temporary = temporary_path(store);
    snapshots_release(snapshots);
    return temporary && snapshots_list(&store->info, snapshots, &(struct error){0}) == 0 &&
           snapshot_order_put_last(&store->info, snapshots, name, temporary) == 0;
}

int snapshot_write(struct store *store, const struct image *image, const char *name,
                   struct name *made, struct error *error)
{
    CLEANUP(snapshots_release) struct snapshots snapshots = {0};
    int result = snapshots_list(&store->info, &snapshots, error);
    if (result < 0)
        return result;
    const struct name chosen = name ? name_copy(name) : stamp_next(&snapshots, "");
    result = backup_save(store, image, TEXT_NONE, chosen.string, error);
    if (result < 0)
        return result;
    if (made)
        *made = chosen;
    /* Pruning follows success, and the snapshot just taken stays whatever the setting. */
    if (newest_note(store, chosen.string, &snapshots) && !name)
        snapshots_prune(store, &snapshots, store->options.backups ? store->options.backups : 1);
    return 0;
}

int snapshot_write_if_due(struct store *store, const struct image *image, struct error *error)
{
    const int64_t today = clock_now() / DAY + 1;
    const int result =
        store->commits.snapshot_day == today ? 0 : snapshot_write(store, image, NULL, NULL, error);
    if (result == 0)
        store->commits.snapshot_day = today;
    return result;
}

int snapshot_write_unmerged(struct store *store, struct text bytes, struct error *error)
{
    CLEANUP(snapshots_release) struct snapshots snapshots = {0};
    if (snapshots_list(&store->info, &snapshots, error) < 0)
        return error->code;
    const struct name name = stamp_next(&snapshots, "unmerged-");
    if (backup_save(store, NULL, bytes, name.string, error) < 0)
        return error->code;
    (void)newest_note(store, name.string, &snapshots);
    store_log(store, LOG_WARNING, "kept a version that was written during a commit as %s",
              name.string);
    return 0;
}
