#include "store/snapshots.h"

#include "base/file.h"
#include "base/io.h"
#include "state/paths.h"
#include "store/commit/snapshot_order.h"
#include "store/commit/snapshot_writer.h"
#include "store/lookup.h"
#include "store/store_struct.h"
#include "store/sync.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdlib.h>

void snapshots_release(struct snapshots *snapshots)
{
    for (size_t i = 0; i < snapshots->count; i++)
        free(snapshots->items[i].path);
    free(snapshots->items);
    *snapshots = (struct snapshots){0};
}

bool snapshot_parse_stamp(struct text name, int64_t *time, unsigned *ordinal)
{
    if (!time_parse_stamp(&name, time))
        return false;
    *ordinal = 1;
    if (name.size == 0)
        return true;
    /* Earlier releases, and owners, put a hyphen before the ordinal. */
    if (name.size < 2 || name.size > 8 || (name.data[0] != 'n' && name.data[0] != '-') ||
        strspn(name.data + 1, "0123456789") < name.size - 1)
        return false;
    *ordinal = (unsigned)strtoul(name.data + 1, NULL, 10);
    return true;
}

/* `prefix` is that of the owner's backups, or null in our own directory. */
static int directory_list(const char *directory, const char *prefix, struct text suffix,
                          struct snapshots *snapshots)
{
    DIR *const stream = opendir(directory);
    if (!stream)
        return errno == ENOENT || errno == EACCES ? 0 : -errno;
    int result = 0;
    for (const struct dirent *found; result == 0 && (found = readdir(stream));) {
        struct text stem = text_of(found->d_name);
        if (text_ends_with(stem, suffix))
            stem.size -= suffix.size;
        struct stat status;
        if (found->d_name[0] == '.' || !found->d_name[stem.size] ||
            !text_starts_with(stem, text_of(prefix)) ||
            fstatat(dirfd(stream), found->d_name, &status, AT_SYMLINK_NOFOLLOW) < 0 ||
            !S_ISREG(status.st_mode))
            continue;
        struct snapshot snapshot = {.name = name_copy(found->d_name),
                                    .size = (uint64_t)status.st_size};
        snapshot.name.string[stem.size] = '\0';
        const bool is_stamp =
            snapshot_parse_stamp(text_of(snapshot.name.string + text_of(prefix).size),
                                 &snapshot.time, &snapshot.ordinal);
        if (prefix && !is_stamp)
            continue;
        snapshot.origin = prefix ? SNAPSHOT_OWNERS : is_stamp ? SNAPSHOT_AUTOMATIC : SNAPSHOT_NAMED;
        /* The file's own time says the same as a stamp, but to the nanosecond. */
        const int64_t written = time_from_timespec(status.st_mtim);
        if (!is_stamp || written / SECOND == snapshot.time / SECOND)
            snapshot.time = written;
        if (ARRAY_RESERVE(snapshots->items, snapshots->capacity, snapshots->count + 1))
            snapshot.path = path_printf("%s/%s", directory, found->d_name);
        if (snapshot.path)
            snapshots->items[snapshots->count++] = snapshot;
        else
            result = -ENOMEM;
    }
    closedir(stream);
    return result;
}

const char *snapshots_suffix(const struct store_info *info)
{
    return info->snapshot_suffix ? info->snapshot_suffix : ".json";
}

int snapshots_list(const struct store_info *info, struct snapshots *snapshots, struct error *error)
{
    CLEANUP(pointer_free) char *own = state_file_path(info->state_path, STATE_FILE_BACKUPS);
    CLEANUP(pointer_free) char *beside = path_parent(info->given_path);
    int result = own && beside
                     ? directory_list(own, NULL, text_of(snapshots_suffix(info)), snapshots)
                     : -ENOMEM;
    if (result == 0 && info->format && info->format->owner_backup_prefix)
        result =
            directory_list(beside, info->format->owner_backup_prefix, TEXT(".json"), snapshots);
    if (result == 0)
        result = snapshot_order_apply(info->state_path, snapshots);
    return result < 0 ? error_system(error, result, "list the snapshots", own) : 0;
}

int snapshots_find(const struct snapshots *snapshots, const char *name,
                   const struct snapshot **snapshot, struct error *error)
{
    if (snapshots->count == 0)
        return error_set(error, -ENOENT,
                         "there is no snapshot yet; take one with 'entryfs backup'");
    const struct snapshot *const newest = &snapshots->items[snapshots->count - 1];
    struct text wanted = text_of(name ? name : newest->name.string);
    while (text_ends_with(wanted, TEXT("/")))
        wanted.size--;
    const char *const slash = memrchr(wanted.data, '/', wanted.size);
    if (slash)
        wanted = text_between(slash + 1, text_end(wanted));
    for (size_t i = 0; i < snapshots->count; i++) {
        if (text_equal(wanted, text_of(snapshots->items[i].name.string)) ||
            text_equal(wanted, text_of(path_name(snapshots->items[i].path)))) {
            *snapshot = &snapshots->items[i];
            return 0;
        }
    }
    return error_set(error, -ENOENT,
                     "there is no snapshot called %s; the newest is %s, and .backups lists all",
                     name, newest->name.string);
}

static int name_check(const char *name, struct error *error)
{
    const struct name encoded = name_encode(text_of(name), ".json");
    if (!text_equal(name_stem(encoded.string), text_of(name)) || strlen(name) > 200)
        return error_set(error, -EINVAL,
                         "\"%s\" cannot name a snapshot; use up to 200 bytes, with no /, %% or "
                         "leading dot",
                         name);
    if (snapshot_parse_stamp(text_of(name), &(int64_t){0}, &(unsigned){0}))
        return error_set(error, -EINVAL,
                         "%s looks like an automatic snapshot, and would be pruned; add a word",
                         name);
    return 0;
}

int snapshots_take(struct store *store, const char *name, struct name *made, struct error *error)
{
    if (name && name_check(name, error) < 0)
        return error->code;
    /* When the store file cannot be written, a snapshot of what the mount shows matters most. */
    (void)store_sync(store, &(struct error){0});
    CLEANUP(lock_release) struct lock *locked = lock_take(&store->commits.lock);
    CLEANUP(image_drop) struct image *image = store_image_unpinned(store);
    return image ? snapshot_write(store, image, name, made, error) : error_no_memory(error);
}

int snapshots_remove_all(struct store *store, size_t *removed, struct error *error)
{
    CLEANUP(lock_release) struct lock *locked = lock_take(&store->commits.lock);
    CLEANUP(snapshots_release) struct snapshots snapshots = {0};
    int result = snapshots_list(&store->info, &snapshots, error);
    for (size_t i = 0; i < snapshots.count && result == 0; i++) {
        if (snapshots.items[i].origin == SNAPSHOT_OWNERS)
            continue;
        result = io_unlink(snapshots.items[i].path);
        if (result < 0)
            return error_system(error, result, "remove it", snapshots.items[i].path);
        (*removed)++;
    }
    if (result == 0)
        snapshot_order_forget(store->info.state_path);
    store->commits.snapshot_day = 0;
    return result;
}
