#include "fs/rename.h"

#include "base/clock.h"
#include "base/file.h"
#include "fs/directory.h"
#include "fs/dot_directory.h"
#include "fs/entry/file.h"
#include "fs/estale_retry.h"
#include "fs/notify.h"
#include "fs/side/file.h"
#include "fs/side/names.h"
#include "fs/side/open_rename.h"
#include "fs/views/node.h"
#include "save/save_base.h"

#include <stdio.h>
#include <unistd.h>

static int side_rename(struct fs *fs, struct dir_name from, struct dir_name to, unsigned flags)
{
    const int source = side_directory(fs, from.directory, false);
    const int target = source < 0 ? source : side_directory(fs, to.directory, true);
    if (target < 0)
        return target;
    struct node *const moved = side_node_at(fs, from.directory, from.name);
    struct node *const other = side_node_at(fs, to.directory, to.name);
    const int result = flags == 0 ? side_expect_removal(fs, to.directory, to.name) : 0;
    if (result < 0)
        return result;
    if (renameat2(source, from.name, target, to.name, flags) < 0)
        return -errno;
    /* Without memory for the new name, the next lookup tries again. */
    if (moved)
        node_move(fs, moved, to.directory, to.name);
    if (other && (flags & RENAME_EXCHANGE))
        node_move(fs, other, from.directory, from.name);
    return 0;
}

/* Removes a side file, such as a symbolic link, that had the name of the new entry. */
static void entry_arrived(struct fs *fs, struct dir_name to)
{
    (void)side_remove(fs, to.directory, to.name, 0);
    directory_touch(to.directory);
}

/* Whoever wrote the file that is moved may have read the entry that it replaces. */
static void source_note(struct request *request, struct dir_name from)
{
    CLEANUP(pointer_free) char *path = strdup(from.name);
    for (const struct node *node = from.directory; path && node; node = node->parent) {
        CLEANUP(pointer_free) char *rest = path;
        path =
            path_printf("%s/%s", node->parent ? node->name : request->fs->options.mountpoint, rest);
    }
    if (path)
        save_base_note_move(request->fs->saves, request_caller(request), text_of(path));
}

/* `to` is the entry's own name, or null if the file is renamed onto a link. */
static int side_to_entry(struct request *request, struct dir_name from, const struct codec *codec,
                         struct entry_key key, const struct dir_name *to)
{
    struct fs *const fs = request->fs;
    struct node *const node = side_node_at(fs, from.directory, from.name);
    if (!node)
        return -ENOENT;
    source_note(request, from);
    int result = side_file_save(fs, request_caller(request), node, codec, key, NULL);
    if (result == 0) {
        /* Saving a page can choose its entry. */
        key = to ? entry_key_at(to->directory, to->name) : key;
        open_renames_unlink(request, key);
        result = open_rename_begin(fs, node, codec, key);
    }
    if (result == 0)
        result = side_remove(fs, from.directory, from.name, 0);
    /*
     * The kernel keeps this node under the entry's name, and its descriptor would keep the removed
     * file on the disk.
     */
    if (node->handles == 0)
        side_close_path_fd(fs, node);
    return result;
}

static int copy_write(const char *path, const struct file *file, struct text text)
{
    (void)unlink(path);
    CLEANUP(fd_close) int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd < 0)
        return -errno;
    const int result = file_write(fd, text);
    const struct attributes *const attributes = &file->attributes;
    const struct timespec time = time_to_timespec(attributes->modified);
    if (result == 0 && ((geteuid() == 0 && fchown(fd, attributes->user, attributes->group) < 0) ||
                        fchmod(fd, attributes->mode) < 0 ||
                        futimens(fd, (const struct timespec[]){time, time}) < 0 ||
                        (file->is_unmerged && fsync(fd) < 0)))
        return -errno;
    return result;
}

static int entry_to_side(struct request *request, struct dir_name from, struct dir_name to)
{
    const struct entry_key key = entry_key_at(from.directory, from.name);
    struct fs *const fs = request->fs;
    CLEANUP(file_release) struct file file = {0};
    CLEANUP(pointer_free) char *temporary = path_printf("%s/moving", fs->info->state_path);
    const int target = side_directory(fs, to.directory, true);
    if (target < 0 || !temporary)
        return target < 0 ? target : -ENOMEM;
    if (save_manager_has_draft(fs->saves, key) || open_renames_have_writer(fs, key))
        return -EXDEV;
    int result = save_manager_find_as(fs->saves, from.directory->class->codec, key, &file);
    if (result < 0)
        return result;
    CLEANUP(buffer_release) struct buffer text = {0};
    from.directory->class->codec->render(fs->store, key, &file, &text);
    if (text.failed)
        return file_render_failure(&file);
    result = side_expect_removal(fs, to.directory, to.name);
    if (result == 0)
        result = copy_write(temporary, &file, buffer_text(&text));
    if (result == 0 && renameat(AT_FDCWD, temporary, target, to.name) < 0)
        result = -errno;
    if (result < 0) {
        (void)unlink(temporary);
        return result;
    }
    /* An entry will be safe in the trash, but this is the only copy of unmerged text. */
    if (file.is_unmerged) {
        CLEANUP(fd_close) int directory = side_open(fs, to.directory, O_RDONLY | O_DIRECTORY);
        if (directory >= 0 && fsync(directory) < 0)
            return -errno;
    }
    return directory_remove_entry(request, from.directory, from.name, true);
}

static int entry_to_entry(struct request *request, struct dir_name from, struct dir_name to)
{
    struct fs *const fs = request->fs;
    const struct node_class *const class = from.directory->class;
    if (class->rename || to.directory->class->rename)
        return class->rename && from.directory == to.directory
                   ? class->rename(request, from.directory, from.name, to.name)
                   : -EXDEV;
    const struct entry_key source = entry_key_at(from.directory, from.name);
    const struct entry_key target = entry_key_at(to.directory, to.name);
    CLEANUP(file_release) struct file file = {0};
    (void)save_manager_find(fs->saves, source, &file);
    const int result = save_manager_rename(fs->saves, request_caller(request), source, target);
    if (result < 0)
        return result;
    open_renames_unlink(request, target);
    open_renames_move(fs, source, target, file.entry);
    entry_nodes_move(fs, source, to.directory, to.name);
    return 0;
}

static int from_entry(struct request *request, struct dir_name from, struct dir_name to)
{
    /*
     * The kernel moves its cached name to the target, together with the old node. On the retry the
     * name is given out uncached, so the next use looks up the target's own node.
     */
    if (estale_retry_begin(request, from.directory, from.name, RETRY_RENAME))
        return -ESTALE;
    const bool to_entry = directory_holds_entry(request->fs, to.directory, to.name);
    if (to_entry)
        source_note(request, from);
    const int result =
        to_entry ? entry_to_entry(request, from, to) : entry_to_side(request, from, to);
    if (result < 0)
        return result;
    directory_touch(from.directory);
    if (to_entry)
        entry_arrived(request->fs, to);
    if (request->thread == 0)
        notify_name_changed(request->fs, to.directory, to.name);
    return 0;
}

/* `mv .trash/notes/a.json notes/` */
static int from_view(struct request *request, struct dir_name from, struct dir_name to,
                     bool is_regular)
{
    struct fs *const fs = request->fs;
    const struct view *const view = view_of(from.directory);
    if (!view->moved_out)
        return view->follow ? -EPERM : -EROFS;
    if (!is_regular || to.directory->class->codec != &CODEC_JSON ||
        !directory_holds_entry(fs, to.directory, to.name))
        return -EXDEV;
    CLEANUP(buffer_release) struct buffer text = {0};
    int result = view_node_read(fs, from.directory, from.name, &text);
    if (result < 0)
        return result;
    save_base_note_view(fs->saves, request_caller(request));
    const struct attributes attributes = store_default_attributes(fs->store, clock_now());
    result =
        save_manager_replace(fs->saves, request_caller(request), to.directory->class->codec,
                             entry_key_at(to.directory, to.name), buffer_text(&text), &attributes);
    if (result < 0)
        return result;
    open_renames_unlink(request, entry_key_at(to.directory, to.name));
    entry_arrived(fs, to);
    return view_node_moved_out(fs, from.directory, from.name);
}

static int from_side(struct request *request, struct dir_name from, struct dir_name to,
                     bool is_regular, bool replaces_entry, unsigned flags)
{
    struct fs *const fs = request->fs;
    const struct node_class *const class = to.directory->class;
    struct view_target target;
    const int followed =
        class->follow ? class->follow(fs, to.directory, to.name, &target) : -ENOENT;
    if (followed == 0 && is_regular) {
        const struct entry_key key = {target.directory.string, target.name.string};
        const int result = side_to_entry(request, from, &CODEC_JSON, key, NULL);
        if (result == 0)
            notify_entry_changed(fs, key);
        return result;
    }
    if (followed != -ENOENT || (class->is_computed && !is_regular))
        return followed == 0 ? -EPERM : -EROFS;
    if (!directory_holds_entry(fs, to.directory, to.name) || (!is_regular && !replaces_entry))
        return side_rename(fs, from, to, flags);
    if (!is_regular)
        return -EXDEV;
    const int result =
        side_to_entry(request, from, class->codec, entry_key_at(to.directory, to.name), &to);
    if (result == 0)
        entry_arrived(fs, to);
    return result;
}

/* What has a name now. */
struct occupant {
    bool exists;
    bool is_side;
    bool is_regular;
};

static struct occupant occupant_of(struct request *request, struct dir_name at)
{
    struct found found = {0};
    if (directory_lookup(request, at.directory, at.name, &found) < 0)
        return (struct occupant){0};
    struct stat status = {0};
    (void)found.node->class->stat(request->fs, found.node, &status, &found.timeout);
    const struct occupant occupant = {true, found.node->class->is_side, S_ISREG(status.st_mode)};
    node_drop(request->fs, found.node, 0);
    return occupant;
}

/* Whether it is a side file, and would still be one at `at`. */
static bool stays_side(const struct fs *fs, struct occupant occupant, struct dir_name at)
{
    return occupant.is_side && !at.directory->class->is_computed &&
           !(occupant.is_regular && directory_holds_entry(fs, at.directory, at.name));
}

int rename_run(struct request *request, struct dir_name from, struct dir_name to, unsigned flags)
{
    struct fs *const fs = request->fs;
    if (flags & ~(unsigned)(RENAME_NOREPLACE | RENAME_EXCHANGE))
        return -EINVAL;
    if (directory_holds_collection(fs, from.directory, from.name) ||
        directory_holds_collection(fs, to.directory, to.name))
        return -EXDEV;
    const struct occupant source = occupant_of(request, from), target = occupant_of(request, to);
    if (!source.exists || (target.exists && (flags & RENAME_NOREPLACE))) {
        estale_retry_take(request, from.directory, from.name, RETRY_RENAME);
        return source.exists ? -EEXIST : -ENOENT;
    }
    if (flags & RENAME_EXCHANGE)
        return stays_side(fs, source, to) && stays_side(fs, target, from)
                   ? side_rename(fs, from, to, flags)
                   : -EXDEV;
    if ((from.directory == fs->root && dot_directory_is_shown(fs, from.name)) ||
        (to.directory == fs->root && dot_directory_is_shown(fs, to.name)))
        return -EROFS;
    if (source.is_side)
        return from_side(request, from, to, source.is_regular, target.exists && !target.is_side,
                         flags);
    if (!directory_holds_entry(fs, from.directory, from.name))
        return from_view(request, from, to, source.is_regular);
    if (from.directory == to.directory && strcmp(from.name, to.name) == 0)
        return 0;
    return to.directory->class->is_computed ? -EROFS : from_entry(request, from, to);
}
