#include "store/snapshots.h"

#include "backend/file/serialize.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/io.h"
#include "store/internal.h"
#include "store/lookup.h"
#include "store/sync.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <syslog.h>
#include <unistd.h>

void snapshots_release(struct snapshots *snapshots)
{
    for (size_t i = 0; i < snapshots->count; i++)
        free(snapshots->items[i].path);
    free(snapshots->items);
    *snapshots = (struct snapshots){0};
}

/* Whether `name` is a stamp and nothing else, but for an ordinal. */
static bool stamp_parse(struct text name, int64_t *time, unsigned *ordinal)
{
    if (!time_parse_stamp(&name, time))
        return false;
    *ordinal = 1;
    if (name.size == 0)
        return true;
    if (name.size < 2 || name.size > 8 || name.data[0] != '-' ||
        strspn(name.data + 1, "0123456789") < name.size - 1)
        return false;
    *ordinal = (unsigned)strtoul(name.data + 1, NULL, 10);
    return true;
}

/* `prefix` is that of the owner's backups, or null in our own directory. */
static int directory_list(const char *directory, const char *prefix, struct snapshots *snapshots)
{
    DIR *const stream = opendir(directory);
    if (!stream)
        return errno == ENOENT || errno == EACCES ? 0 : -errno;
    int result = 0;
    for (const struct dirent *found; result == 0 && (found = readdir(stream));) {
        const struct text stem = name_stem(found->d_name);
        struct stat status;
        if (found->d_name[0] == '.' || !found->d_name[stem.size] ||
            !text_starts_with(stem, text_of(prefix)) ||
            fstatat(dirfd(stream), found->d_name, &status, AT_SYMLINK_NOFOLLOW) < 0 ||
            !S_ISREG(status.st_mode))
            continue;
        struct snapshot snapshot = {.name = name_copy(found->d_name),
                                    .size = (uint64_t)status.st_size};
        snapshot.name.string[stem.size] = '\0';
        const bool is_stamp = stamp_parse(text_of(snapshot.name.string + text_of(prefix).size),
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

static int snapshot_compare(const void *left, const void *right)
{
    const struct snapshot *const a = left, *const b = right;
    if (a->time != b->time)
        return a->time < b->time ? -1 : 1;
    if (a->ordinal != b->ordinal)
        return a->ordinal < b->ordinal ? -1 : 1;
    return strcmp(a->name.string, b->name.string);
}

int snapshots_list(const struct store_info *info, struct snapshots *snapshots, struct error *error)
{
    CLEANUP(pointer_free) char *own = path_printf("%s/backups", info->state_path);
    CLEANUP(pointer_free) char *beside = path_parent(info->given_path);
    int result = own && beside ? directory_list(own, NULL, snapshots) : -ENOMEM;
    if (result == 0 && info->format && info->format->owner_backup_prefix)
        result = directory_list(beside, info->format->owner_backup_prefix, snapshots);
    if (result < 0)
        return error_system(error, result, "list the snapshots", own);
    if (snapshots->count > 1)
        qsort(snapshots->items, snapshots->count, sizeof *snapshots->items, snapshot_compare);
    return 0;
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
            stamp_parse(text_of(name.data + strlen(prefix)), &time, &ordinal) &&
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
    return path_printf("%s/backups/.tmp", store->info.state_path);
}

void snapshots_clear_temporary(const struct store *store)
{
    CLEANUP(pointer_free) char *path = temporary_path(store);
    if (path)
        (void)io_unlink(path);
}

static int backup_save(const struct store *store, const struct image *image, const char *name,
                       struct error *error)
{
    CLEANUP(pointer_free) char *directory = path_printf("%s/backups", store->info.state_path);
    CLEANUP(pointer_free) char *path = path_printf("%s/%s.json", directory, name);
    CLEANUP(pointer_free) char *temporary = temporary_path(store);
    if (!directory || !path || !temporary)
        return error_no_memory(error);
    const struct stat owner = {.st_uid = store->info.user, .st_gid = store->info.group};
    int result = file_make_directories(directory, 0700);
    if (result >= 0)
        result = image_save_new(image, path, temporary, &owner);
    if (result == -EEXIST)
        return error_set(error, -EEXIST, "a snapshot called %s exists; choose another name", name);
    return result < 0 ? error_system(error, result, "write the snapshot", path) : 0;
}

int snapshots_write(struct store *store, const struct image *image, const char *name,
                    struct name *made, struct error *error)
{
    CLEANUP(snapshots_release) struct snapshots snapshots = {0};
    int result = snapshots_list(&store->info, &snapshots, error);
    if (result < 0)
        return result;
    const struct name chosen = name ? name_copy(name) : stamp_next(&snapshots, "");
    result = backup_save(store, image, chosen.string, error);
    if (result < 0)
        return result;
    if (made)
        *made = chosen;
    if (name)
        return 0;
    /* Pruning follows success, and the snapshot just taken stays whatever the setting. */
    snapshots_release(&snapshots);
    if (snapshots_list(&store->info, &snapshots, &(struct error){0}) == 0)
        snapshots_prune(store, &snapshots, store->options.backups ? store->options.backups : 1);
    return 0;
}

int snapshots_write_if_due(struct store *store, const struct image *image, struct error *error)
{
    const int64_t today = clock_now() / DAY + 1;
    const int result =
        store->snapshot_day == today ? 0 : snapshots_write(store, image, NULL, NULL, error);
    if (result == 0)
        store->snapshot_day = today;
    return result;
}

int snapshots_keep_stray(struct store *store, int fd, struct error *error)
{
    CLEANUP(snapshots_release) struct snapshots snapshots = {0};
    CLEANUP(buffer_release) struct buffer bytes = {0};
    int result = lseek(fd, 0, SEEK_SET) < 0 ? -errno : file_read(fd, IMAGE_SIZE_MAX, &bytes);
    if (result < 0)
        return error_system(error, result, "read the replaced file", store->info.path);
    if (bytes.size == 0)
        return 0;
    /* An image that is all envelope writes any bytes. */
    struct image raw = {.shape = SHAPE_OBJECT, .envelope = blob_new(buffer_text(&bytes))};
    result =
        raw.envelope ? snapshots_list(&store->info, &snapshots, error) : error_no_memory(error);
    const struct name name = stamp_next(&snapshots, "unmerged-");
    if (result == 0)
        result = backup_save(store, &raw, name.string, error);
    if (result == 0)
        store_log(store, LOG_WARNING, "kept a version that was written during a commit as %s",
                  name.string);
    blob_drop(&raw.envelope);
    return result;
}

static int name_check(const char *name, struct error *error)
{
    const struct name encoded = name_encode(text_of(name), ".json");
    if (!text_equal(name_stem(encoded.string), text_of(name)) || strlen(name) > 200)
        return error_set(error, -EINVAL,
                         "\"%s\" cannot name a snapshot; use up to 200 bytes, with no /, %% or "
                         "leading dot",
                         name);
    if (stamp_parse(text_of(name), &(int64_t){0}, &(unsigned){0}))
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
    CLEANUP(unlock) pthread_mutex_t *locked = lock(&store->commit_lock);
    CLEANUP(image_drop) struct image *image = store_image(store);
    return image ? snapshots_write(store, image, name, made, error) : error_no_memory(error);
}

int snapshots_remove_all(struct store *store, size_t *removed, struct error *error)
{
    CLEANUP(unlock) pthread_mutex_t *locked = lock(&store->commit_lock);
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
    store->snapshot_day = 0;
    return result;
}
