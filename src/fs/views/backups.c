/* .backups/SNAPSHOT/COLLECTION/ID.json */
#include "fs/views/view.h"

#include "backend/file/fingerprint.h"
#include "store/rewrite.h"
#include "store/snapshots.h"

#include <stdlib.h>

/* Two, so that comparing one snapshot with another does not load each of them for every file. */
enum {
    SNAPSHOTS_LOADED = 2
};

/* The cache is an array of SNAPSHOTS_LOADED of these. The last one used comes first. */
struct loaded {
    struct name name;
    struct fingerprint fingerprint;
    int64_t time;
    char *path;
    struct image *image;
    struct map *indexes; /* for each collection, its entries by name */
};

static void loaded_release(struct loaded *loaded)
{
    for (size_t i = 0; loaded->indexes && i < loaded->image->count; i++)
        map_release(&loaded->indexes[i]);
    free(loaded->indexes);
    free(loaded->path);
    image_drop(&loaded->image);
    *loaded = (struct loaded){0};
}

static void cache_release(void *memory)
{
    struct loaded *const cache = memory;
    for (size_t i = 0; i < SNAPSHOTS_LOADED; i++)
        loaded_release(&cache[i]);
}

static int snapshot_find(struct store *store, const char *name, struct snapshots *snapshots,
                         const struct snapshot **snapshot)
{
    const int result = snapshots_list(store_info(store), snapshots, &(struct error){0});
    for (size_t i = 0; i < snapshots->count; i++) {
        *snapshot = &snapshots->items[i];
        if (strcmp((*snapshot)->name.string, name) == 0)
            return 0;
    }
    return result < 0 ? result : -ENOENT;
}

static int loaded_fill(struct store *store, const char *name, struct loaded *loaded)
{
    CLEANUP(snapshots_release) struct snapshots snapshots = {0};
    const struct snapshot *snapshot = NULL;
    struct stat status;
    const int result = snapshot_find(store, name, &snapshots, &snapshot);
    if (result < 0)
        return result;
    if (stat(snapshot->path, &status) < 0)
        return errno == ENOENT ? -ENOENT : -EIO;
    *loaded = (struct loaded){snapshot->name, fingerprint_of(&status),
                              snapshot->time, strdup(snapshot->path),
                              NULL,           NULL};
    if (store_load_like(store, snapshot->path, &loaded->image, &(struct error){0}) < 0)
        return -EIO;
    loaded->indexes = calloc(loaded->image->count + 1, sizeof *loaded->indexes);
    if (!loaded->indexes || !loaded->path)
        return -ENOMEM;
    for (size_t c = 0; c < loaded->image->count; c++)
        if (!collection_index(&loaded->image->collections[c], &loaded->indexes[c]))
            return -ENOMEM;
    return 0;
}

/* The loaded snapshot of that name, moved to the front; null if it is not loaded or has changed. */
static const struct loaded *cache_find(struct loaded *cache, const char *name)
{
    for (size_t i = 0; cache && i < SNAPSHOTS_LOADED; i++) {
        const struct loaded found = cache[i];
        struct stat status;
        if (!found.image || strcmp(found.name.string, name) != 0)
            continue;
        if (stat(found.path, &status) < 0 ||
            !fingerprint_equal(fingerprint_of(&status), found.fingerprint)) {
            loaded_release(&cache[i]);
            return NULL;
        }
        memmove(cache + 1, cache, i * sizeof found);
        cache[0] = found;
        return cache;
    }
    return NULL;
}

static int snapshot_load(struct view_context *context, const char *name,
                         const struct loaded **loaded)
{
    if (!context->cache)
        context->cache = calloc(SNAPSHOTS_LOADED, sizeof(struct loaded));
    struct loaded *const cache = context->cache;
    if (!cache)
        return -ENOMEM;
    *loaded = cache;
    if (cache_find(cache, name))
        return 0;
    loaded_release(&cache[SNAPSHOTS_LOADED - 1]);
    memmove(cache + 1, cache, (SNAPSHOTS_LOADED - 1) * sizeof *cache);
    cache[0] = (struct loaded){0};
    const int result = loaded_fill(context->store, name, cache);
    if (result < 0)
        loaded_release(cache);
    return result;
}

struct target {
    const struct loaded *loaded;
    const struct collection *collection; /* from depth 2 */
    struct entry *entry;                 /* at depth 3 */
};

static int target_find(struct view_context *context, const struct view_path *path,
                       struct target *target)
{
    const int result = snapshot_load(context, path->part[0], &target->loaded);
    if (result < 0 || path->depth == 1)
        return result;
    const struct image *const image = target->loaded->image;
    target->collection = image_collection(image, path->part[1]);
    if (target->collection && path->depth == 3)
        target->entry = map_get(&target->loaded->indexes[target->collection - image->collections],
                                text_of(path->part[2]));
    return target->collection && (path->depth == 2 || target->entry) ? 0 : -ENOENT;
}

static int backups_stat(struct view_context *context, const struct view_path *path,
                        struct view_stat *stat)
{
    CLEANUP(snapshots_release) struct snapshots snapshots = {0};
    if (path->depth == 1 && !cache_find(context->cache, path->part[0])) {
        const struct snapshot *snapshot = NULL;
        const int result = snapshot_find(context->store, path->part[0], &snapshots, &snapshot);
        if (result == 0)
            stat->time = snapshot->time;
        return result;
    }
    struct target target = {0};
    const int result = target_find(context, path, &target);
    if (result < 0)
        return result;
    stat->time = target.loaded->time;
    if (target.entry)
        *stat = (struct view_stat){S_IFREG, entry_view_size(target.entry), target.loaded->time};
    return 0;
}

static int backups_list(struct view_context *context, const struct view_path *path,
                        struct listing *listing)
{
    if (path->depth == 0) {
        CLEANUP(snapshots_release) struct snapshots snapshots = {0};
        const int result =
            snapshots_list(store_info(context->store), &snapshots, &(struct error){0});
        for (size_t i = 0; i < snapshots.count; i++)
            listing_add(listing, snapshots.items[i].name.string, S_IFDIR);
        return result;
    }
    struct target target = {0};
    const int result = target_find(context, path, &target);
    if (result < 0)
        return result;
    for (size_t i = 0; !target.collection && i < target.loaded->image->count; i++)
        listing_add(listing, target.loaded->image->collections[i].directory.string, S_IFDIR);
    for (size_t i = 0; target.collection && i < target.collection->count; i++)
        listing_add(listing, entry_name(target.collection->items[i].entry), S_IFREG);
    return 0;
}

static int backups_read(struct view_context *context, const struct view_path *path,
                        struct buffer *out)
{
    struct target target = {0};
    const int result = target_find(context, path, &target);
    if (result < 0)
        return result;
    const struct file file = {.entry = target.entry};
    file_render(&file, out);
    return out->failed ? file_render_failure(&file) : 0;
}

const struct view VIEW_BACKUPS = {
    .name = ".backups",
    .summary = "snapshots of the whole store, as `NAME/COLLECTION/ID.json`",
    .stat = backups_stat,
    .list = backups_list,
    .read = backups_read,
    .release = cache_release,
};
