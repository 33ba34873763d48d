/* Collects what `entryfs status` reports. */
#include "ops/maintain/status.h"

#include "base/time.h"
#include "store/lookup.h"
#include "store/rejected.h"
#include "store/snapshots.h"
#include "store/versions.h"

int status_read(struct store *store, struct status *status, struct error *error)
{
    CLEANUP(snapshots_release) struct snapshots snapshots = {0};
    status->image = store_image(store);
    if (!status->image)
        return error_no_memory(error);
    if (snapshots_list(store_info(store), &snapshots, error) < 0)
        return error->code;
    status->snapshot_count = snapshots.count;
    store_status(store, &status->store);
    const uint64_t limit = status->image->format->rotate_size;
    status->suggests_rotation = limit > 0 && status->store.file_size > limit;
    return store_count_versions(store, VERSIONS_TRASH, &status->trash_count, error);
}

static void unmerged_note(void *context, struct entry_key key, const struct file *file)
{
    const struct status_listener *const listener = context;
    if (file->is_unmerged)
        listener->found(listener->context,
                        &(struct status_item){.topic = STATUS_UNMERGED, .key = key});
}

static void conflict_note(void *context, const struct version *version)
{
    const struct status_listener *const listener = context;
    const struct entry_key key = version->key;
    const struct text stem = name_stem(key.name);
    CLEANUP(buffer_release) struct buffer other = {0};
    if (version->is_in_trash)
        buffer_printf(&other, ".trash/%s/%s", key.directory, key.name);
    else
        buffer_printf(&other, ".history/%s/%.*s/%s.json", key.directory, (int)stem.size, stem.data,
                      time_stamp(version->time, version->ordinal).string);
    listener->found(listener->context, &(struct status_item){STATUS_CONFLICT, key, version->time,
                                                             buffer_string(&other), NULL});
}

static void rejection_note(void *context, const struct rejection *rejection)
{
    const struct status_listener *const listener = context;
    CLEANUP(buffer_release) struct buffer path = {0};
    buffer_printf(&path, ".rejected/%s.json", rejection->stem);
    listener->found(listener->context,
                    &(struct status_item){STATUS_REJECTED, rejection->key, rejection->time,
                                          buffer_string(&path), rejection->reason});
}

int status_visit(struct store *store, struct status_listener *listener, struct error *error)
{
    store_visit(store, NULL, unmerged_note, listener);
    if (store_visit_versions(store, VERSIONS_CONFLICTS, (struct entry_key){0}, conflict_note,
                             listener, error) < 0)
        return error->code;
    return store_visit_rejected(store, rejection_note, listener, error);
}
