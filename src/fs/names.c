/* Making and removing a name, which may be an entry's, a collection's or a side file's. */
#include "fs/side/names.h"
#include "base/clock.h"
#include "fs/directory.h"
#include "fs/views/node.h"

#include <fcntl.h>
#include <unistd.h>

/* A collection's name is for the collection alone, also while rmdir has taken it away. */
int name_make_side(struct request *request, struct node *directory, const char *name, mode_t mode,
                   const char *target)
{
    const bool is_collection = directory_holds_collection(request->fs, directory, name);
    if (is_collection && !S_ISDIR(mode))
        return -EISDIR;
    const int result = side_make(request, directory, name, mode, target);
    if (is_collection && result == 0)
        collection_restore(request->fs, name);
    return result;
}

int name_make(struct request *request, struct node *directory, const char *name, mode_t mode,
              const char *target)
{
    if (S_ISREG(mode) && directory_holds_entry(directory, name)) {
        const struct attributes attributes = {mode & 07777, request->user, request->group,
                                              clock_now(), 0};
        directory_touch(directory);
        return save_manager_replace(request->fs->saves, request_caller(request),
                                    directory->class->codec, directory_entry_key(directory, name),
                                    TEXT(""), &attributes);
    }
    const int result = name_make_side(request, directory, name, mode, target);
    if (S_ISREG(mode) && result >= 0)
        close(result);
    return result < 0 ? result : 0;
}

/* What is not a side file is the view's, which nobody removes. */
static int other_remove(struct fs *fs, struct node *directory, const char *name, int flags)
{
    const int result = side_remove(fs, directory, name, flags);
    if (result == -ENOENT && directory->class == &CLASS_VIEW)
        return view_of(directory)->follow ? -EPERM : -EROFS;
    return result == -ENOENT && directory == fs->root && view_name_is_reserved(name) ? -EROFS
                                                                                     : result;
}

int name_unlink(struct request *request, struct node *directory, const char *name)
{
    int result = -ENOENT;
    if (directory_holds_entry(directory, name))
        result = save_manager_remove(request->fs->saves, request_caller(request),
                                     directory_entry_key(directory, name),
                                     request_replaces_by_removing(request));
    if (result == 0)
        directory_touch(directory);
    return result == -ENOENT ? other_remove(request->fs, directory, name, 0) : result;
}

int name_rmdir(struct request *request, struct node *directory, const char *name)
{
    return directory_holds_collection(request->fs, directory, name)
               ? collection_remove(request, name)
               : other_remove(request->fs, directory, name, AT_REMOVEDIR);
}
