#include "fs/dot_directory.h"

#include "fs/pages/pages.h"
#include "fs/side/names.h"
#include "fs/views/node.h"
#include "save/markdown/page_name.h"
#include "state/paths.h"

const char *fs_hidden_name(size_t index)
{
    return index < VIEW_COUNT ? VIEWS[index]->name : index == VIEW_COUNT ? PAGES_DIRECTORY : NULL;
}

const char *dot_directory_summary(size_t index)
{
    return index < VIEW_COUNT ? VIEWS[index]->summary
                              : "each entry as a Markdown page, `COLLECTION/DATE Title.md`";
}

/* A bit for each whose name a side file has. `side_files` is their real directory, or -1. */
static uint32_t displaced_find(int side_files)
{
    uint32_t displaced = 0;
    for (size_t i = 0; side_files >= 0 && fs_hidden_name(i); i++)
        if (strcmp(fs_hidden_name(i), SIDE_SCRATCH) != 0 &&
            fstatat(side_files, fs_hidden_name(i), &(struct stat){0}, AT_SYMLINK_NOFOLLOW) == 0)
            displaced |= UINT32_C(1) << i;
    return displaced;
}

void dot_directories_choose(struct fs *fs)
{
    fs->displaced = displaced_find(fs->root->fd);
}

bool dot_directory_is_shown(const struct fs *fs, const char *name)
{
    for (size_t i = 0; name[0] == '.' && fs_hidden_name(i); i++)
        if (strcmp(fs_hidden_name(i), name) == 0)
            return !(fs->displaced >> i & 1);
    return false;
}

void dot_directories_list(const struct fs *fs, struct listing *listing)
{
    for (size_t i = 0; fs_hidden_name(i); i++)
        if ((fs->options.listed & ~fs->displaced) >> i & 1)
            listing_add(listing, fs_hidden_name(i), S_IFDIR);
}

int dot_directory_lookup(struct fs *fs, const char *name, struct found *found)
{
    if (!dot_directory_is_shown(fs, name))
        return -ENOENT;
    return strcmp(name, PAGES_DIRECTORY) == 0 ? pages_lookup(fs, found)
                                              : view_node_lookup(fs, fs->root, name, found);
}

void fs_list_hidden(const struct store_info *info, uint32_t listed, struct buffer *hidden,
                    struct buffer *displaced)
{
    CLEANUP(pointer_free) char *path = state_file_path(info->state_path, STATE_FILE_SIDE_FILES);
    CLEANUP(fd_close) int fd = path ? open(path, O_PATH | O_DIRECTORY | O_CLOEXEC) : -1;
    const uint32_t taken = displaced_find(fd);
    for (size_t i = 0; fs_hidden_name(i); i++) {
        struct buffer *const out = taken >> i & 1 ? displaced : hidden;
        if (out == displaced || !(listed >> i & 1))
            buffer_printf(out, "%s%s", out->size > 0 ? " " : "", fs_hidden_name(i));
    }
}
