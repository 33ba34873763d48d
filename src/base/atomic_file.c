#include "base/atomic_file.h"

#include "base/file.h"
#include "base/io.h"

#include <fcntl.h>

int atomic_file_begin(struct atomic_file *file, const char *temporary)
{
    (void)io_unlink(temporary);
    file->fd = io_open(temporary, O_WRONLY | O_CREAT | O_EXCL, 0600);
    file->temporary = file->fd < 0 ? NULL : temporary;
    return file->fd < 0 ? file->fd : 0;
}

int atomic_file_rename(struct atomic_file *file, const char *path, bool replaces)
{
    const int result =
        replaces ? io_rename(file->temporary, path, 0) : file_rename_new(file->temporary, path);
    if (result == 0)
        file->temporary = NULL;
    return result;
}

int atomic_file_commit(struct atomic_file *file, const char *path, bool replaces)
{
    int result = io_sync(file->fd);
    if (result < 0 || (result = atomic_file_rename(file, path, replaces)) < 0)
        return result;
    result = file_sync_parent(path);
    if (result < 0 && !replaces)
        (void)io_unlink(path);
    return result;
}

void atomic_file_release(struct atomic_file *file)
{
    fd_close(&file->fd);
    if (file->temporary)
        (void)io_unlink(TAKE(file->temporary));
}
