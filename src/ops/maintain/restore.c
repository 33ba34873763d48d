/* Loads a snapshot, and commits it as the whole store. */
#include "ops/maintain/restore.h"

#include "store/rewrite.h"
#include "store/snapshots.h"

static int restore_edit(void *context, const struct image *present, struct image **next,
                        struct error *error)
{
    (void)present;
    *next = image_copy(context);
    return *next ? 0 : error_no_memory(error);
}

int restore_snapshot(struct store *store, const char *name, struct name *found,
                     struct image **image, struct error *error)
{
    CLEANUP(snapshots_release) struct snapshots snapshots = {0};
    const struct snapshot *snapshot = NULL;
    if (snapshots_list(store_info(store), &snapshots, error) < 0 ||
        snapshots_find(&snapshots, name, &snapshot, error) < 0 ||
        store_load_like(store, snapshot->path, image, error) < 0)
        return error->code;
    *found = snapshot->name;
    if ((*image)->format != store_info(store)->format) {
        error_describe(error, -EINVAL,
                       "it is a %s store, and this one is %s; copy it into place yourself",
                       (*image)->format->name, store_info(store)->format->name);
        return error_in_file(error, snapshot->path);
    }
    const struct rewrite rewrite = {
        .edit = restore_edit, .context = *image, .skips_bookkeeping = true};
    return store_rewrite(store, &rewrite, error);
}
