/* Collects what `entryfs stats` and `entryfs status` report. */
#include "ops/maintain/summary.h"

#include "backend/file/serialize.h"
#include "base/file.h"
#include "base/time.h"
#include "model/conflict_copy.h"
#include "state/paths.h"
#include "store/lookup.h"
#include "store/snapshots.h"

#include <dirent.h>
#include <stdlib.h>

static void trash_count(void *context, const struct version *version)
{
    struct store_summary *const summary = context;
    summary->trash_count++;
    summary->trash_bytes += version->view_size;
}

void store_summary_release(struct store_summary *summary)
{
    stats_release(&summary->stats);
    image_drop(&summary->image);
}

int summary_read(struct store *store, struct store_summary *summary, struct error *error)
{
    CLEANUP(snapshots_release) struct snapshots snapshots = {0};
    summary->image = store_image_unpinned(store);
    if (!summary->image || stats_compute(&summary->stats, summary->image) < 0)
        return error_no_memory(error);
    if (snapshots_list(store_info(store), &snapshots, error) < 0 ||
        store_visit_versions(store, VERSIONS_TRASH, (struct entry_key){0}, trash_count, summary,
                             error) < 0)
        return error->code;
    struct store_status status;
    store_status(store, &status);
    summary->size = store_info(store)->unloads ? status.file_size : image_size(summary->image);
    summary->snapshot_count = snapshots.count;
    for (size_t i = 0; i < snapshots.count; i++)
        summary->snapshot_bytes += snapshots.items[i].size;
    return 0;
}

int status_read(struct store *store, struct status *status, struct error *error)
{
    CLEANUP(snapshots_release) struct snapshots snapshots = {0};
    status->image = store_image_unpinned(store);
    if (!status->image)
        return error_no_memory(error);
    if (snapshots_list(store_info(store), &snapshots, error) < 0)
        return error->code;
    status->snapshot_count = snapshots.count;
    store_status(store, &status->store);
    /* Only a commit by rename has to wait for them. A database is always open for writing. */
    if (!store_info(store)->unloads)
        status->writers = writers_find(store_info(store)->path);
    const uint64_t limit = status->image->format->rotate_size;
    status->suggests_rotation = limit > 0 && status->store.file_size > limit;
    return store_count_versions(store, VERSIONS_TRASH, &status->trash_count, error);
}

void status_add_other_version(struct buffer *path, const struct version *conflict)
{
    const struct entry_key key = conflict->key;
    const struct text stem = name_stem(key.name);
    if (conflict->state == VERSION_TRASH)
        buffer_printf(path, ".trash/%s/%s", key.directory, key.name);
    else
        buffer_printf(path, ".history/%s/%.*s/%s.json", key.directory, (int)stem.size, stem.data,
                      time_stamp(conflict->time, conflict->ordinal).string);
}

static int is_conflict_copy(const struct dirent *found)
{
    return name_is_conflict_copy(found->d_name);
}

int status_visit_conflict_copies(struct store *store, const struct image *image,
                                 void (*visit)(void *context, struct entry_key key), void *context,
                                 struct error *error)
{
    for (size_t i = 0; i < image->count; i++) {
        const char *const directory = image->collections[i].directory.string;
        CLEANUP(pointer_free)
        char *path = path_printf("%s/%s/%s", store_info(store)->state_path,
                                 state_file_name(STATE_FILE_SIDE_FILES), directory);
        if (!path)
            return error_no_memory(error);
        /* A collection that was never looked at in a mount has no such directory. */
        CLEANUP(pointer_free) struct dirent **found = NULL;
        const int count = scandir(path, &found, is_conflict_copy, alphasort);
        for (int k = 0; k < count; k++) {
            visit(context, (struct entry_key){directory, found[k]->d_name});
            free(found[k]);
        }
    }
    return 0;
}
