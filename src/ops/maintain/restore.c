/* Loads a snapshot, and commits it as the whole store. */
#include "ops/maintain/restore.h"

#include "store/rewrite.h"

static int restore_edit(void *context, const struct image *present, struct image **next,
                        struct error *error)
{
    (void)present;
    *next = image_copy(context);
    return *next ? 0 : error_no_memory(error);
}

int restore_load(struct store *store, const char *name, struct loaded_snapshot *loaded,
                 struct error *error)
{
    if (snapshots_list(store_info(store), &loaded->all, error) < 0 ||
        snapshots_find(&loaded->all, name, &loaded->snapshot, error) < 0)
        return error->code;
    return store_load_like(store, loaded->snapshot->path, &loaded->image, error);
}

int restore_commit(struct store *store, const struct loaded_snapshot *loaded, struct error *error)
{
    if (loaded->image->format != store_info(store)->format) {
        error_describe(error, -EINVAL,
                       "it is a %s store, and this one is %s; copy it into place yourself",
                       loaded->image->format->name, store_info(store)->format->name);
        return error_in_file(error, loaded->snapshot->path);
    }
    const struct rewrite rewrite = {.edit = restore_edit,
                                    .command = "restore",
                                    .context = loaded->image,
                                    .pins_as_needed = true,
                                    .restores = true,
                                    .skips_bookkeeping = true};
    return store_rewrite(store, &rewrite, error);
}

void loaded_snapshot_release(struct loaded_snapshot *loaded)
{
    image_drop(&loaded->image);
    snapshots_release(&loaded->all);
}
