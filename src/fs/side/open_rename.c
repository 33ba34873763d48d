#include "fs/side/open_rename.h"

#include "base/file.h"
#include "fs/entry/file.h"
#include "fs/notify.h"
#include "fs/side/file.h"
#include "fs/side/node.h"
#include "store/rejected.h"

#include <stdlib.h>

struct open_rename {
    const struct codec *codec;
    struct name directory;
    struct name name;
    struct entry *renamed; /* after a further rename: the entry under the first name */
    bool is_dirty;
    int outcome; /* of the last save; reported again until the next write */
    bool is_unlinked;
    pid_t remover; /* the process that unlinked it */
};

static struct entry_key open_rename_key(const struct open_rename *open_rename)
{
    return (struct entry_key){open_rename->directory.string, open_rename->name.string};
}

static void open_rename_place(struct fs *fs, struct node *node, struct entry_key key)
{
    node->side.open_rename->directory = name_copy(key.directory);
    node->side.open_rename->name = name_copy(key.name);
    node->lock_id = entry_lock_id(fs, key);
}

int open_rename_begin(struct fs *fs, struct node *node, const struct codec *codec,
                      struct entry_key key)
{
    if (node->handles == 0)
        return 0;
    if (!node->side.open_rename)
        node->side.open_rename = calloc(1, sizeof *node->side.open_rename);
    if (!node->side.open_rename)
        return -ENOMEM;
    entry_drop(&node->side.open_rename->renamed);
    *node->side.open_rename = (struct open_rename){.codec = codec};
    open_rename_place(fs, node, key);
    return 0;
}

/* The open rename of a handle's file, if that is now the entry with this key. */
static struct open_rename *open_rename_at(const struct handle *handle, struct entry_key key)
{
    const struct node *const node = handle->node;
    struct open_rename *const found = node->class->is_side ? node->side.open_rename : NULL;
    return found && !found->is_unlinked && strcmp(found->name.string, key.name) == 0 &&
                   strcmp(found->directory.string, key.directory) == 0
               ? found
               : NULL;
}

bool open_renames_have_writer(const struct fs *fs, struct entry_key key)
{
    for (const struct handle *handle = fs->handles; handle; handle = handle->next)
        if (handle->writes && open_rename_at(handle, key))
            return true;
    return false;
}

void open_renames_move(struct fs *fs, struct entry_key from, struct entry_key to,
                       struct entry *entry)
{
    for (const struct handle *handle = fs->handles; handle; handle = handle->next) {
        struct open_rename *const found = open_rename_at(handle, from);
        if (found && !found->renamed)
            found->renamed = entry_ref(entry);
        if (found)
            open_rename_place(fs, handle->node, to);
    }
}

void open_renames_unlink(struct request *request, struct entry_key key)
{
    for (const struct handle *handle = request->fs->handles; handle; handle = handle->next) {
        struct open_rename *const found = open_rename_at(handle, key);
        if (found) {
            found->is_unlinked = true;
            found->remover = request_caller(request)->process;
        }
    }
}

void open_rename_note_write(struct node *node)
{
    node->side.open_rename->is_dirty = true;
}

int open_rename_save(struct fs *fs, struct caller *caller, struct node *node)
{
    struct open_rename *const open_rename = node->side.open_rename;
    /* As with a draft, that is an error unless the writer removed the file itself. */
    if (open_rename->is_unlinked)
        return open_rename->is_dirty && caller->process != open_rename->remover ? -ENOENT : 0;
    if (open_rename->is_dirty) {
        open_rename->outcome = side_file_save(fs, caller, node, open_rename->codec,
                                              open_rename_key(open_rename), open_rename->renamed);
        open_rename->is_dirty = open_rename->outcome < 0 && open_rename->outcome != ERROR_INVALID;
        if (open_rename->outcome == 0)
            notify_entry_changed(fs, open_rename_key(open_rename));
    }
    return open_rename->outcome;
}

int open_rename_set(struct fs *fs, const struct node *node, const struct setattr_args *args)
{
    struct open_rename *const open_rename = node->side.open_rename;
    open_rename->is_dirty |= (args->which & FUSE_SET_ATTR_SIZE) != 0;
    /* The next save will take the attributes from the side file. */
    if (open_rename->is_dirty || open_rename->is_unlinked)
        return 0;
    const struct attribute_change change = attribute_change_of(args);
    const int result =
        save_manager_set_attributes(fs->saves, open_rename_key(open_rename), &change);
    notify_entry_changed(fs, open_rename_key(open_rename));
    return result == -ENOENT ? 0 : result;
}

int open_rename_refresh(struct fs *fs, struct node *node, pid_t holder)
{
    const struct open_rename *const open_rename = node->side.open_rename;
    const struct entry_key key = open_rename_key(open_rename);
    CLEANUP(file_release) struct file file = {0};
    /* An empty file is one that its writer is about to fill. */
    struct stat status;
    if (open_rename->is_dirty || open_rename->is_unlinked || open_rename->outcome < 0 ||
        side_stat(fs, node, &status, &(double){0}) < 0 || status.st_size == 0 ||
        save_manager_find_as(fs->saves, open_rename->codec, key, &file) < 0)
        return 0;
    CLEANUP(buffer_release) struct buffer text = {0};
    open_rename->codec->render(fs->store, key, &file, &text);
    if (text.failed)
        return file_render_failure(&file);
    CLEANUP(fd_close) int fd = side_open(fs, node, O_WRONLY | O_TRUNC);
    const int result = fd < 0 ? fd : file_write(fd, buffer_text(&text));
    if (result < 0)
        return result;
    entry_note_read(fs, holder, open_rename->codec, key, &file);
    return 1;
}

static void unlinked_reject(struct fs *fs, struct node *node)
{
    CLEANUP(fd_close) int fd = side_open(fs, node, O_RDONLY);
    CLEANUP(buffer_release) struct buffer text = {0};
    if (fd >= 0)
        (void)file_read(fd, ENTRY_SIZE_MAX, &text);
    struct error reason = {0};
    error_describe(&reason, -ENOENT,
                   "the file was removed or replaced while it was being written; save it again");
    store_reject(fs->store, open_rename_key(node->side.open_rename), buffer_text(&text), &reason);
}

void open_rename_end(struct fs *fs, struct node *node)
{
    struct open_rename *const open_rename = node->side.open_rename;
    if (open_rename->is_unlinked && open_rename->is_dirty)
        unlinked_reject(fs, node);
    else
        (void)open_rename_save(fs, &(struct caller){0}, node);
    entry_drop(&open_rename->renamed);
    free(TAKE(node->side.open_rename));
    node->lock_id = node->inode;
}
