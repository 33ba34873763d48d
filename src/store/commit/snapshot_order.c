#include "store/commit/snapshot_order.h"

#include "base/atomic_file.h"
#include "base/file.h"
#include "base/io.h"
#include "state/paths.h"

#include <stdlib.h>

enum {
    ORDER_SIZE_MAX = 16 << 20
};

static char *order_path(const char *state_path)
{
    return path_printf("%s/" STATE_BACKUPS_NAME "/.order", state_path);
}

static int time_compare(const void *left, const void *right)
{
    const struct snapshot *const a = left, *const b = right;
    if (a->time != b->time)
        return a->time < b->time ? -1 : 1;
    if (a->ordinal != b->ordinal)
        return a->ordinal < b->ordinal ? -1 : 1;
    return strcmp(a->name.string, b->name.string);
}

/* Moves one of them to an earlier or later index. */
static void snapshot_move(struct snapshots *snapshots, size_t from, size_t to)
{
    struct snapshot *const items = snapshots->items;
    const struct snapshot moved = items[from];
    if (from < to)
        memmove(items + from, items + from + 1, (to - from) * sizeof *items);
    else
        memmove(items + to + 1, items + to, (from - to) * sizeof *items);
    items[to] = moved;
}

/* The index of one of ours, or the count. */
static size_t snapshot_index(const struct snapshots *snapshots, const char *name)
{
    size_t i = 0;
    while (i < snapshots->count && (snapshots->items[i].origin == SNAPSHOT_OWNERS ||
                                    strcmp(snapshots->items[i].name.string, name) != 0))
        i++;
    return i;
}

int snapshot_order_apply(const char *state_path, struct snapshots *snapshots)
{
    if (snapshots->count < 2)
        return 0;
    qsort(snapshots->items, snapshots->count, sizeof *snapshots->items, time_compare);
    CLEANUP(pointer_free) char *path = order_path(state_path);
    CLEANUP(buffer_release) struct buffer names = {0};
    const int result = path ? file_read_path(path, ORDER_SIZE_MAX, &names) : -ENOMEM;
    if (result < 0)
        return result == -ENOENT || result == -EACCES ? 0 : result;
    /* From the newest on, one that is dated after its successor goes right before that. */
    size_t successor = snapshots->count;
    for (size_t end = names.size; end > 0;) {
        names.data[--end] = '\0';
        while (end > 0 && names.data[end - 1] != '/')
            end--;
        const size_t index = snapshot_index(snapshots, names.data + end);
        if (index < successor)
            successor = index;
        else if (index < snapshots->count)
            snapshot_move(snapshots, index, successor);
    }
    return 0;
}

void snapshot_order_forget(const char *state_path)
{
    CLEANUP(pointer_free) char *path = order_path(state_path);
    if (path)
        (void)io_unlink(path);
}

static int order_write(const struct store_info *info, struct text names, const char *temporary)
{
    CLEANUP(pointer_free) char *path = order_path(info->state_path);
    CLEANUP(atomic_file_release) struct atomic_file file = ATOMIC_FILE_NONE;
    int result = path ? atomic_file_begin(&file, temporary) : -ENOMEM;
    if (result == 0) {
        state_hand_over(temporary, &(struct stat){.st_uid = info->user, .st_gid = info->group});
        result = file_write(file.fd, names);
    }
    return result < 0 ? result : atomic_file_commit(&file, path, true);
}

int snapshot_order_put_last(const struct store_info *info, struct snapshots *snapshots,
                            const char *name, const char *temporary)
{
    const size_t index = snapshot_index(snapshots, name);
    if (index < snapshots->count)
        snapshot_move(snapshots, index, snapshots->count - 1);
    CLEANUP(buffer_release) struct buffer names = {0};
    const struct snapshot *previous = NULL;
    bool follows_times = true;
    for (size_t i = 0; i < snapshots->count; i++) {
        const struct snapshot *const snapshot = &snapshots->items[i];
        if (snapshot->origin == SNAPSHOT_OWNERS)
            continue;
        follows_times = follows_times && (!previous || time_compare(previous, snapshot) < 0);
        previous = snapshot;
        /* A name may have any other byte. */
        buffer_printf(&names, "%s/", snapshot->name.string);
    }
    if (!follows_times)
        return names.failed ? -ENOMEM : order_write(info, buffer_text(&names), temporary);
    snapshot_order_forget(info->state_path);
    return 0;
}
