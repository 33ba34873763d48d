/*
 * The directories of the root and of the collections.
 *
 * Each has a real directory under STORE.entryfs/files, which keeps its side files, mode, owner and
 * times. A read-only store may lack those, and then has no side files.
 */
#include "fs/collection.h"

#include "fs/dot_directory.h"
#include "fs/side/names.h"
#include "save/markdown/codec_markdown.h"
#include "state/paths.h"

#include <stdlib.h>
#include <unistd.h>

int backed_stat(struct fs *fs, struct node *node, struct stat *status, double *timeout)
{
    if (node->fd < 0 || fstat(node->fd, status) < 0)
        *status = stat_plain(fs, node, S_IFDIR, 0, fs->info->modified);
    status->st_ino = node->inode;
    status->st_nlink = 1;
    *timeout = CACHE_LONG;
    return 0;
}

static void entry_list(void *context, struct entry_key key, const struct file *file)
{
    (void)file;
    /* A page that is being created is a draft in this collection too. */
    if (!page_key_is_new(key))
        listing_add(context, key.name, S_IFREG);
}

static int collection_list(struct fs *fs, struct node *directory, struct listing *listing)
{
    save_manager_visit(fs->saves, directory->name, entry_list, listing);
    return 0;
}

static struct entry_key collection_entry_key(const struct node *directory, const char *name)
{
    return (struct entry_key){directory->name, name};
}

static const struct node_class CLASS_COLLECTION = {
    .stat = backed_stat,
    .set = side_set,
    .caches_listing = true,
    .lists_nodes = true,
    .has_stubs = true,
    .list = collection_list,
    .remove = side_remove,
    .codec = &CODEC_JSON,
    .is_entry_name = name_is_entry,
    .entry_key = collection_entry_key,
};

int backing_open(struct fs *fs, int parent, const char *name)
{
    const int flags = O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC;
    const int fd = openat(parent, name, flags);
    const struct stat plain = stat_plain(fs, fs->root, S_IFDIR, 0, fs->info->modified);
    struct stat before;
    if (fd >= 0 || !fs->info->is_writable || fstat(parent, &before) < 0 ||
        mkdirat(parent, name, plain.st_mode & 0777) < 0)
        return fd;
    if (geteuid() == 0 &&
        fchownat(parent, name, plain.st_uid, plain.st_gid, AT_SYMLINK_NOFOLLOW) < 0)
        return -1;
    (void)utimensat(parent, "", (const struct timespec[]){before.st_atim, before.st_mtim},
                    AT_EMPTY_PATH);
    return openat(parent, name, flags);
}

void collection_reopen(struct fs *fs, struct node *node)
{
    if (node->class == &CLASS_COLLECTION && node_child(fs->root, node->name) == node)
        node->fd = backing_open(fs, fs->root->fd, node->name);
}

static int collection_lookup(struct fs *fs, const char *name, struct found *found)
{
    if (map_get(&fs->removed_collections, text_of(name)))
        return -ENOENT;
    struct node *node = node_child(fs->root, name);
    if (!node) {
        node = node_new(fs, &CLASS_COLLECTION, fs->root, name);
        if (!node)
            return -ENOMEM;
        node->fd = backing_open(fs, fs->root->fd, node->name);
        side_move_shadowed(fs, node);
        node_attach(node);
    }
    *found = (struct found){node, CACHE_LONG};
    return 0;
}

static void file_count(void *context, struct entry_key key, const struct file *file)
{
    (void)key, (void)file;
    (*(size_t *)context)++;
}

/* The store keeps the empty collection. Only the mount hides it, until collection_restore. */
static int collection_remove(struct fs *fs, const char *name)
{
    size_t count = 0;
    save_manager_visit(fs->saves, name, file_count, &count);
    if (count > 0)
        return -ENOTEMPTY;
    CLEANUP(pointer_free)
    char *key = map_reserve(&fs->removed_collections, 1) ? strdup(name) : NULL;
    if (!key)
        return -ENOMEM;
    if (unlinkat(fs->root->fd, name, AT_REMOVEDIR) < 0 && errno != ENOENT)
        return -errno;
    struct node *const node = node_child(fs->root, name);
    if (node)
        node_detach(node);
    collection_restore(fs, name);
    map_put(&fs->removed_collections, text_of(key), key);
    key = NULL;
    return 0;
}

void collection_restore(struct fs *fs, const char *name)
{
    free(map_remove(&fs->removed_collections, text_of(name)));
}

static int root_list(struct fs *fs, struct node *root, struct listing *listing)
{
    (void)root;
    CLEANUP(image_drop) struct image *image = store_file_image(fs->store);
    for (size_t i = 0; i < image->count; i++)
        if (!map_get(&fs->removed_collections, text_of(image->collections[i].directory.string)))
            listing_add(listing, image->collections[i].directory.string, S_IFDIR);
    dot_directories_list(fs, listing);
    return 0;
}

static int root_lookup(struct fs *fs, struct node *root, const char *name, struct found *found)
{
    return directory_holds_collection(fs, root, name) ? collection_lookup(fs, name, found)
                                                      : dot_directory_lookup(fs, name, found);
}

static int root_remove(struct fs *fs, struct node *root, const char *name, int flags)
{
    if (flags == AT_REMOVEDIR && directory_holds_collection(fs, root, name))
        return collection_remove(fs, name);
    const int result = side_remove(fs, root, name, flags);
    return result == -ENOENT && dot_directory_is_shown(fs, name) ? -EROFS : result;
}

static const struct node_class CLASS_ROOT = {.stat = backed_stat,
                                             .set = side_set,
                                             .lookup = root_lookup,
                                             .list = root_list,
                                             .remove = root_remove};

int root_open(struct fs *fs)
{
    CLEANUP(pointer_free) char *path = state_file_path(fs->info->state_path, STATE_FILE_SIDE_FILES);
    fs->root = path ? node_new(fs, &CLASS_ROOT, NULL, "") : NULL;
    if (!fs->root)
        return -ENOMEM;
    fs->root->fd = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (fs->root->fd < 0)
        return fs->info->is_writable && errno != ENOENT ? -errno : 0;
    dot_directories_choose(fs);
    return 0;
}
