#include "fs/side/open_rename.h"

#include "base/file.h"
#include "fs/entry_file.h"
#include "fs/notify.h"
#include "fs/side/node.h"

#include <fcntl.h>
#include <stdlib.h>

/* The entry that a file was renamed to while it was open. */
struct open_rename {
    const struct codec *codec;
    struct name directory;
    struct name name;
    bool is_dirty;
    int outcome; /* of the last save; reported again until the next write */
};

static struct entry_key open_rename_key(const struct open_rename *open_rename)
{
    return (struct entry_key){open_rename->directory.string, open_rename->name.string};
}

int side_file_save(struct fs *fs, struct caller *caller, struct node *node,
                   const struct codec *codec, struct entry_key key)
{
    CLEANUP(fd_close) int fd = side_open(fs, node, O_RDONLY);
    CLEANUP(buffer_release) struct buffer text = {0};
    struct stat status;
    if (fd < 0)
        return fd;
    if (fstat(fd, &status) < 0)
        return -errno;
    const int result =
        (uint64_t)status.st_size > ENTRY_SIZE_MAX ? -EFBIG : file_read(fd, ENTRY_SIZE_MAX, &text);
    if (result == -EFBIG)
        save_manager_refuse_oversize(fs->saves, caller, key);
    if (result < 0)
        return result;
    const struct attributes attributes = {status.st_mode & 07777, status.st_uid, status.st_gid,
                                          time_from_timespec(status.st_mtim), 0};
    return save_manager_replace(fs->saves, caller, codec, key, buffer_text(&text), &attributes);
}

int open_rename_begin(struct node *node, const struct codec *codec, struct entry_key key)
{
    if (node->handles == 0)
        return 0;
    if (!node->side.open_rename)
        node->side.open_rename = malloc(sizeof *node->side.open_rename);
    if (!node->side.open_rename)
        return -ENOMEM;
    *node->side.open_rename =
        (struct open_rename){codec, name_copy(key.directory), name_copy(key.name), false, 0};
    return 0;
}

int open_rename_save(struct fs *fs, struct caller *caller, struct node *node)
{
    struct open_rename *const open_rename = node->side.open_rename;
    if (open_rename->is_dirty) {
        open_rename->outcome =
            side_file_save(fs, caller, node, open_rename->codec, open_rename_key(open_rename));
        open_rename->is_dirty = open_rename->outcome < 0 && open_rename->outcome != ERROR_INVALID;
        if (open_rename->outcome == 0)
            notify_entry_changed(fs, open_rename_key(open_rename));
    }
    return open_rename->outcome;
}

void open_rename_note_write(const struct node *node)
{
    if (node->side.open_rename)
        node->side.open_rename->is_dirty = true;
}

int open_rename_set(struct fs *fs, const struct node *node, const struct setattr_args *args)
{
    struct open_rename *const open_rename = node->side.open_rename;
    open_rename->is_dirty |= (args->which & FUSE_SET_ATTR_SIZE) != 0;
    /* The next save will take the attributes from the side file. */
    if (open_rename->is_dirty)
        return 0;
    const struct attribute_change change = attribute_change_of(args);
    const int result =
        save_manager_set_attributes(fs->saves, open_rename_key(open_rename), &change);
    notify_entry_changed(fs, open_rename_key(open_rename));
    return result == -ENOENT ? 0 : result;
}
