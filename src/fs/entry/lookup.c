/* Which node a name leads to. */
#include "base/clock.h"
#include "fs/entry/node.h"
#include "fs/estale_retry.h"
#include "fs/locks.h"
#include "fs/side/open_rename.h"
#include "model/shared_name.h"

bool name_is_uncached(struct fs *fs, const struct node *directory, const char *name)
{
    return estale_retry_is_pending(fs, directory, name) || !directory_lists(directory, name) ||
           save_manager_has_draft(fs->saves, entry_key_at(directory, name)) ||
           save_manager_is_former_name(fs->saves, entry_key_at(directory, name));
}

/* Spares a copy of the name. Only for a node that is not attached. */
static void node_share_name(struct node *node, const struct file *file)
{
    const char *const name = file->entry ? entry_name(file->entry) : NULL;
    if (name && strcmp(name, node->name) == 0) {
        shared_name_drop(&node->name);
        node->name = shared_name_ref(name);
    }
}

/* A former name is for editors. git would take it for a second file. */
static bool name_is_hidden(const struct request *request, struct entry_key key)
{
    return save_manager_is_former_name(request->fs->saves, key) && request_compares_trees(request);
}

static bool has_writer(const struct fs *fs, struct entry_key key)
{
    return save_manager_has_draft(fs->saves, key) || open_renames_have_writer(fs, key);
}

void late_save_await(struct fs *fs, const struct node *directory, const char *name)
{
    if (dispatch_has_late_saves(fs) && has_writer(fs, entry_key_at(directory, name)))
        dispatch_await_late_saves(fs);
}

static int name_find(const struct request *request, const struct node *directory, const char *name,
                     struct file *file)
{
    const struct entry_key key = entry_key_at(directory, name);
    file_release(file);
    return name_is_hidden(request, key)
               ? -ENOENT
               : save_manager_find_as(request->fs->saves, directory->class->codec, key, file);
}

/*
 * Does all of a lookup's waiting, so that the rest sees one moment. Sets `*size` if finding that
 * out is slow.
 */
static int name_find_settled(const struct request *request, const struct node *directory,
                             const char *name, struct file *file, size_t *size)
{
    struct fs *const fs = request->fs;
    late_save_await(fs, directory, name);
    int result = name_find(request, directory, name, file);
    const struct node *const known = node_child(directory, name);
    if (result == 0 && file_is_slow(file) && !(known && known->entry.file.serial == file->serial)) {
        const uint64_t serial = file->serial;
        const size_t measured = file_render_slowly(fs, directory->class->codec,
                                                   entry_key_at(directory, name), file, NULL);
        result = name_find(request, directory, name, file);
        *size = file->serial == serial ? measured : 0;
    }
    /* A save may have renamed the entry, and have yet to make this name lead there. */
    if (result == -ENOENT && has_writer(fs, entry_key_at(directory, name)) &&
        dispatch_await_change(fs))
        result = name_find(request, directory, name, file);
    return result;
}

int entry_lookup(struct request *request, struct node *directory, const char *name,
                 struct found *found)
{
    struct fs *const fs = request->fs;
    CLEANUP(file_release) struct file file = {0};
    size_t size = 0;
    const int result = name_find_settled(request, directory, name, &file, &size);
    const struct entry_key key = entry_key_at(directory, name);
    if (result < 0) {
        estale_retry_shorten(request, directory, name);
        return result;
    }
    struct stub *const stub = stub_find(directory, name);
    if (stub && !entry_wake(fs, stub))
        return -ENOMEM;
    const bool is_uncached = name_is_uncached(fs, directory, name);
    struct node **const writers = estale_retry_node(request, directory, name, RETRY_WRITE);
    struct node **const readers = estale_retry_node(request, directory, name, RETRY_READ);
    const bool is_locker = readers && locks_are_used(fs, entry_lock_id(fs, key));
    struct node **const private = !writers && is_locker ? readers : writers;
    struct node *node = private ? *private : node_child(directory, name);
    if (!node || (!private && node->entry.file.serial != file.serial)) {
        node = entry_node_new(fs, writers ? &CLASS_DRAFT : &CLASS_VERSION, directory, name);
        if (!node)
            return -ENOMEM;
        if (private) {
            *private = node;
            node->references++;
        } else {
            node_share_name(node, &file);
            node_attach(node);
        }
    }
    node_set_file(node, &file);
    if (size > 0)
        node_set_size(node, size);
    *found = (struct found){node, is_uncached ? 0 : CACHE_LONG};
    return 0;
}

int entry_create(struct request *request, struct node *directory, const char *name, mode_t mode,
                 int flags, struct node **node)
{
    CLEANUP(file_release) struct file file = {0};
    if (name_is_hidden(request, entry_key_at(directory, name)))
        save_manager_forget_former_name(request->fs->saves, entry_key_at(directory, name));
    if (save_manager_find(request->fs->saves, entry_key_at(directory, name), &file) &&
        (flags & O_EXCL))
        return -EEXIST;
    *node = entry_node_new(request->fs, &CLASS_DRAFT, directory, name);
    if (!*node)
        return -ENOMEM;
    const int64_t now = clock_now();
    (*node)->entry.file.attributes =
        (struct attributes){mode & 07777, request->user, request->group, now, now};
    directory_touch(directory);
    return 0;
}

/* Not attached, and with no reference yet. `file` must be quick to measure. */
static struct node *version_new(struct fs *fs, struct node *directory, const char *name,
                                const struct file *file)
{
    struct node *const node = entry_node_new(fs, &CLASS_VERSION, directory, name);
    if (!node)
        return NULL;
    node_share_name(node, file);
    node_set_file(node, file);
    node_set_size(node, node_codec(node)->size(fs->store, node_key(node), file));
    return node;
}

fuse_ino_t entry_listed(struct fs *fs, struct node *directory, const char *name)
{
    CLEANUP(file_release) struct file file = {0};
    if (node_child_id(fs, directory, name) || !directory_holds_entry(fs, directory, name) ||
        !store_find(fs->store, entry_key_at(directory, name), &file) ||
        (entry_is_loaded(file.entry) && entry_size(file.entry) > SLOW_TEXT_SIZE) ||
        name_is_uncached(fs, directory, name))
        return 0;
    const struct stub *const stub = stub_new(fs, directory, name, &file);
    if (stub) {
        /* An entry keeps its size once measured, and this may be idle time. */
        (void)file_size(&file);
        return stub_id(stub);
    }
    struct node *const node = version_new(fs, directory, name, &file);
    if (!node)
        return 0;
    node->references++;
    node_attach(node);
    return node_id(fs, node);
}

void entry_describe_listed(struct fs *fs, fuse_ino_t id, struct stat *status, double *timeout)
{
    struct node *const node = node_of(fs, id);
    if (node) {
        entry_node_describe(fs, node, status, timeout);
        return;
    }
    const struct stub *const stub = stub_of_id(id);
    const struct file file = stub_file(fs, stub);
    *status = stat_of(node_inode_for(stub_directory(stub), stub_name(stub)), S_IFREG,
                      file_size(&file), &file.attributes);
    *timeout = CACHE_LONG;
}

struct node *entry_wake(struct fs *fs, struct stub *stub)
{
    if (stub_node(stub))
        return stub_node(stub);
    const struct file file = stub_file(fs, stub);
    struct node *const node = version_new(fs, stub_directory(stub), stub_name(stub), &file);
    if (node && !stub_wake(stub, node))
        node_drop(fs, node, 0);
    return stub_node(stub);
}
