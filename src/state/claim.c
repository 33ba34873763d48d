#include "state/claim.h"

#include "base/file.h"
#include "state/paths.h"

#include <fcntl.h>
#include <stdlib.h>

/*
 * Read locks do not exclude each other, so each process takes its own and then looks for another.
 * Two that come at the same instant may both give way. Where there are no such locks, it is true.
 */
static bool byte_lock(int directory, const char *name)
{
    struct flock lock = {
        .l_type = F_RDLCK, .l_start = (off_t)(text_hash(text_of(name)) >> 2), .l_len = 1};
    if (fcntl(directory, F_OFD_SETLK, &lock) < 0)
        return true;
    lock.l_type = F_WRLCK;
    return fcntl(directory, F_OFD_GETLK, &lock) < 0 || lock.l_type == F_UNLCK;
}

int claim_take_directory(struct claim *claim, const char *store_path, struct error *error)
{
    if (!claim->directory_path)
        claim->directory_path = path_parent(store_path);
    const char *const path = claim->directory_path;
    if (!path)
        return error_no_memory(error);
    if (held_file_is_at(&claim->directory, path))
        return 0;
    int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0)
        return error_system(error, -errno, "open it", path);
    if (!byte_lock(fd, path_name(store_path))) {
        fd_close(&fd);
        return state_error_busy(error);
    }
    held_file_set(&claim->directory, fd, path);
    return 0;
}

int claim_take_state(struct claim *claim, const char *state_path, struct error *error)
{
    if (!claim->lock_path)
        claim->lock_path = state_file_path(state_path, STATE_FILE_LOCK);
    if (!claim->lock_path)
        return error_no_memory(error);
    if (held_file_is_at(&claim->lock, claim->lock_path))
        return 0;
    const int fd = state_lock(state_path, error);
    if (fd < 0)
        return fd;
    held_file_set(&claim->lock, fd, claim->lock_path);
    return 0;
}

bool claim_is_in_place(const struct claim *claim)
{
    return held_file_is_at(&claim->lock, claim->lock_path) &&
           held_file_is_at(&claim->directory, claim->directory_path);
}

void claim_release(struct claim *claim)
{
    held_file_release(&claim->lock);
    held_file_release(&claim->directory);
    free(claim->lock_path);
    free(claim->directory_path);
    *claim = CLAIM_NONE;
}
