/* Turning a side file into an entry. */
#include "fs/internal.h"

#include "base/file.h"

#include <fcntl.h>
#include <stdlib.h>

/* The entry that a file was renamed to while it was open. */
struct promotion {
    struct name directory;
    struct name name;
    bool is_dirty;
    int outcome; /* of the last save, which stands until the next write */
};

static struct entry_key promotion_place(const struct promotion *promotion)
{
    return (struct entry_key){promotion->directory.string, promotion->name.string};
}

int side_file_submit(struct fs *fs, struct caller *caller, struct node *node, struct entry_key key)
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
    return desk_replace(fs->saves, caller, key, buffer_text(&text), &attributes);
}

int side_file_promote(struct node *node, struct entry_key key)
{
    if (node->handles == 0)
        return 0;
    if (!node->side.promotion)
        node->side.promotion = malloc(sizeof *node->side.promotion);
    if (!node->side.promotion)
        return -ENOMEM;
    *node->side.promotion =
        (struct promotion){name_copy(key.directory), name_copy(key.name), false, 0};
    return 0;
}

int promotion_save(struct fs *fs, struct caller *caller, struct node *node)
{
    struct promotion *const promotion = node->side.promotion;
    if (promotion->is_dirty) {
        promotion->outcome = side_file_submit(fs, caller, node, promotion_place(promotion));
        promotion->is_dirty = promotion->outcome < 0 && promotion->outcome != ERROR_INVALID;
        if (promotion->outcome == 0)
            changes_unseen(fs, promotion_place(promotion));
    }
    return promotion->outcome;
}

void promotion_note_write(const struct node *node)
{
    if (node->side.promotion)
        node->side.promotion->is_dirty = true;
}

int promotion_set(struct fs *fs, const struct node *node, const struct setting *setting)
{
    struct promotion *const promotion = node->side.promotion;
    promotion->is_dirty |= (setting->which & FUSE_SET_ATTR_SIZE) != 0;
    /* Unsaved text will bring its attributes along. */
    if (promotion->is_dirty)
        return 0;
    const struct attribute_change change = attribute_change_of(setting);
    const int result = save_manager_set_attributes(fs->saves, promotion_place(promotion), &change);
    changes_unseen(fs, promotion_place(promotion));
    return result == -ENOENT ? 0 : result;
}
