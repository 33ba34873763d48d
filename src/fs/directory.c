#include "fs/directory.h"

#include "base/clock.h"
#include "fs/collection.h"
#include "fs/entry/file.h"
#include "fs/estale_retry.h"
#include "fs/notify.h"
#include "fs/side/names.h"
#include "fs/side/open_rename.h"
#include "fs/watchers.h"
#include "model/conflict_copy.h"
#include "save/save_base.h"

#include <unistd.h>

enum {
    LISTING_LONG = 1000 /* sorting more names is slow work */
};

bool directory_holds_entry(const struct fs *fs, const struct node *directory, const char *name)
{
    const struct codec *const codec = directory->class->codec;
    if (!codec || !text_ends_with(text_of(name), text_of(codec->suffix)) ||
        !directory->class->is_entry_name(name))
        return false;
    if (!name_is_conflict_copy(name))
        return true;
    /* An entry that has such a name stays one, also while an editor has moved it away. */
    const struct entry_key key = entry_key_at(directory, name);
    CLEANUP(file_release) struct file file = {0};
    return store_find(fs->store, key, &file) || store_is_trashed(fs->store, key);
}

struct entry_key entry_key_at(const struct node *directory, const char *name)
{
    return directory->class->entry_key(directory, name);
}

bool directory_lists(const struct node *directory, const char *name)
{
    return !directory->class->is_listed || directory->class->is_listed(directory, name);
}

bool directory_holds_collection(const struct fs *fs, const struct node *directory, const char *name)
{
    return (directory == fs->root || directory == fs->pages) &&
           store_describe(fs->store, name, NULL, NULL);
}

void directory_touch(const struct node *directory)
{
    if (directory->fd >= 0)
        (void)utimensat(directory->fd, "", NULL, AT_EMPTY_PATH);
}

int directory_lookup(struct request *request, struct node *directory, const char *name,
                     struct found *found)
{
    if (strlen(name) > NAME_MAX)
        return -ENAMETOOLONG;
    int result = -ENOENT;
    const bool is_entry = directory_holds_entry(request->fs, directory, name);
    estale_retry_foresee(request, directory, name,
                         is_entry && directory->class->codec == &CODEC_JSON);
    if (is_entry)
        result = entry_lookup(request, directory, name, found);
    else if (directory->class->lookup)
        result = directory->class->lookup(request->fs, directory, name, found);
    if (result == -ENOENT && directory->class->codec && watchers_own_request(request))
        return watchers_lookup_stand_in(request->fs, directory, name, found);
    if (result == -ENOENT)
        result = side_lookup(request->fs, directory, name, found);
    if (text_starts_with(text_of(name), TEXT(".#")) &&
        directory_holds_entry(request->fs, directory, name + 2))
        save_base_note_lock(request->fs->saves, request_caller(request),
                            save_base_key(request->fs->store, directory->class->codec,
                                          entry_key_at(directory, name + 2)),
                            result == 0);
    return result;
}

/* Sorts without the lock. False if too much has changed meanwhile, and the listing is empty. */
static bool listing_finish_aside(struct listing *listing)
{
    struct listing aside = *listing;
    *listing = (struct listing){.is_awaited = true};
    slow_begin();
    aside.names.failed = !listing_finish(&aside);
    slow_end();
    const bool is_usable = listing->is_awaited;
    aside.changed = listing->changed;
    *listing = aside;
    if (!is_usable)
        listing_release(listing);
    return is_usable;
}

static int names_gather(struct fs *fs, struct node *directory, struct listing *listing)
{
    listing_release(listing);
    listing->directory = directory->inode;
    listing_add_inode(listing, ".", S_IFDIR, directory->inode);
    listing_add_inode(listing, "..", S_IFDIR,
                      (directory->parent ? directory->parent : directory)->inode);
    const int result = directory->class->list ? directory->class->list(fs, directory, listing) : 0;
    return result < 0 ? result : side_list(fs, directory, listing);
}

/* Whether an entry or a side file has the name. Sets the type and inode as a listing has them. */
static bool name_find(struct fs *fs, struct node *directory, const char *name, struct stat *status)
{
    CLEANUP(file_release) struct file file = {0};
    *status = (struct stat){.st_mode = S_IFREG};
    return (directory_holds_entry(fs, directory, name) && directory_lists(directory, name) &&
            save_manager_find(fs->saves, entry_key_at(directory, name), &file)) ||
           side_name_stat(fs, directory, name, status) == 0;
}

static void changes_apply(struct fs *fs, struct node *directory, struct listing *listing)
{
    const struct text changed = buffer_text(&listing->changed);
    for (const char *name = changed.data; name < text_end(changed); name += strlen(name) + 1) {
        struct stat status;
        if (name_find(fs, directory, name, &status))
            listing_put(listing, name, status.st_mode & S_IFMT, status.st_ino);
        else
            listing_remove(listing, name);
    }
    buffer_release(&listing->changed);
}

int directory_list(struct fs *fs, struct node *directory, struct listing *listing)
{
    dispatch_await_late_saves(fs);
    int result = names_gather(fs, directory, listing);
    const bool is_long = result == 0 && listing->count > LISTING_LONG;
    if (is_long && listing_finish_aside(listing)) {
        changes_apply(fs, directory, listing);
    } else {
        result = is_long ? names_gather(fs, directory, listing) : result;
        listing->names.failed |= result == 0 && !listing_finish(listing);
    }
    if (result == 0 && listing->names.failed)
        result = -ENOMEM;
    if (result < 0)
        listing_release(listing);
    return result;
}

/* Where a save can change a name, the kernel would hear of it only after the save has returned. */
bool directory_caches_listing(const struct fs *fs, const struct node *directory)
{
    struct identity identity;
    return directory->class->caches_listing &&
           !(store_describe(fs->store, directory->name, &identity, NULL) && identity.type->label);
}

/*
 * The kernel caches a listing piece by piece, from whichever reader gets to each piece first. A
 * reader that went on with an old listing would put that in the cache for all who come later.
 */
void directory_note_change(struct fs *fs, const struct node *directory, const char *name)
{
    if (!directory->class->caches_listing || directory->handles == 0)
        return;
    for (struct handle *handle = fs->handles; handle; handle = handle->next)
        if (handle->node == directory)
            listing_note_change(&handle->listing, name);
}

int directory_update_listing(struct fs *fs, struct node *directory, struct listing *listing)
{
    changes_apply(fs, directory, listing);
    return listing->names.failed ? directory_list(fs, directory, listing) : 0;
}

/* Even after rmdir, only a directory can take a collection's name, and that brings it back. */
int directory_make_side(struct request *request, struct node *directory, const char *name,
                        mode_t mode, const char *target)
{
    const bool is_collection = directory_holds_collection(request->fs, directory, name);
    if (is_collection && !S_ISDIR(mode))
        return -EISDIR;
    const int result = side_make(request, directory, name, mode, target);
    if (is_collection && result == 0)
        collection_restore(request->fs, name);
    return result;
}

int directory_make(struct request *request, struct node *directory, const char *name, mode_t mode,
                   const char *target)
{
    if (S_ISREG(mode) && directory_holds_entry(request->fs, directory, name)) {
        const struct attributes attributes = {mode & 07777, request->user, request->group,
                                              clock_now(), 0};
        directory_touch(directory);
        return save_manager_replace(request->fs->saves, request_caller(request),
                                    directory->class->codec, entry_key_at(directory, name),
                                    TEXT(""), &attributes);
    }
    const int result = directory_make_side(request, directory, name, mode, target);
    if (S_ISREG(mode) && result >= 0)
        close(result);
    return result < 0 ? result : 0;
}

int directory_remove_entry(struct request *request, struct node *directory, const char *name,
                           bool expects_replacement)
{
    const struct entry_key key = entry_key_at(directory, name);
    const int result =
        save_manager_remove(request->fs->saves, request_caller(request), key, expects_replacement);
    if (result < 0)
        return result;
    open_renames_unlink(request, key);
    notify_entry_removed(request, directory->class->codec, key, expects_replacement);
    return 0;
}

int directory_remove(struct request *request, struct node *directory, const char *name, int flags)
{
    if (watchers_own_request(request))
        return name_find(request->fs, directory, name, &(struct stat){0}) ? -EBUSY : 0;
    const int result = flags == 0 && directory_holds_entry(request->fs, directory, name)
                           ? directory_remove_entry(request, directory, name,
                                                    request_replaces_by_removing(request))
                           : -ENOENT;
    if (result == 0)
        directory_touch(directory);
    return result == -ENOENT ? directory->class->remove(request->fs, directory, name, flags)
                             : result;
}
