/* .attachments/HASH.EXTENSION */
#include "fs/views/view.h"

#include "base/time.h"
#include "state/attachments.h"

static int files_stat(struct view_context *context, const struct view_path *path,
                      struct view_stat *found)
{
    if (!attachment_name_is_valid(path->part[0]))
        return -ENOENT;
    CLEANUP(pointer_free)
    char *file = attachment_path(store_info(context->store)->state_path, path->part[0]);
    struct stat status;
    if (!file || lstat(file, &status) < 0)
        return file ? -errno : -ENOMEM;
    *found = (struct view_stat){S_IFREG, (size_t)status.st_size,
                                status.st_mtim.tv_sec * SECOND + status.st_mtim.tv_nsec};
    return S_ISREG(status.st_mode) ? 0 : -ENOENT;
}

static int files_list(struct view_context *context, const struct view_path *path,
                      struct listing *listing)
{
    (void)path;
    CLEANUP(attachment_names_release) struct attachment_names names = {0};
    const int result = attachments_list(store_info(context->store)->state_path, &names);
    for (size_t i = 0; i < names.count; i++)
        listing_add(listing, names.items[i].string, S_IFREG);
    return result;
}

static int files_read(struct view_context *context, const struct view_path *path,
                      struct buffer *out)
{
    return attachments_read(store_info(context->store)->state_path, path->part[0], out);
}

const struct view VIEW_ATTACHMENTS = {
    .name = ATTACHMENTS_DIRECTORY,
    .summary = "the images and files of imported exports",
    .stat = files_stat,
    .list = files_list,
    .read = files_read,
};
