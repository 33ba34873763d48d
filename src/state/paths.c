#include "state/paths.h"

#include "base/atomic_file.h"
#include "base/file.h"
#include "base/io.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

char *state_path_of(const char *store_path)
{
    CLEANUP(pointer_free) char *resolved = path_resolve(store_path);
    return resolved ? path_printf("%s" STATE_SUFFIX, resolved) : NULL;
}

const char *state_file_name(enum state_file file)
{
    static const char *const names[] = {
        [STATE_FILE_DATABASE] = STATE_DATABASE_NAME,
        [STATE_FILE_LOCK] = "lock",
        [STATE_FILE_BACKUPS] = STATE_BACKUPS_NAME,
        [STATE_FILE_SIDE_FILES] = "files",
        [STATE_FILE_SOCKET] = "control",
        [STATE_FILE_GITIGNORE] = ".gitignore",
        [STATE_FILE_ATTACHMENTS] = "attachments",
        [STATE_FILE_RECOVERED] = "recovered",
        [STATE_FILE_MOVING] = "moving",
    };
    return names[file];
}

char *state_file_path(const char *state_path, enum state_file file)
{
    return path_printf("%s/%s", state_path, state_file_name(file));
}

void state_hand_over(const char *path, const struct stat *store)
{
    /* If this fails, root can still use the state. */
    if (geteuid() == 0 && store->st_uid != 0 && lchown(path, store->st_uid, store->st_gid) < 0)
        return;
}

int state_save_new(struct text bytes, const char *path, const char *temporary,
                   const struct stat *store)
{
    CLEANUP(atomic_file_release) struct atomic_file file = ATOMIC_FILE_NONE;
    int result = atomic_file_begin(&file, temporary);
    if (result == 0) {
        state_hand_over(temporary, store);
        result = file_write(file.fd, bytes);
    }
    return result < 0 ? result : atomic_file_commit(&file, path, false);
}

static int part_make(const char *state_path, enum state_file file, mode_t mode, const char *content,
                     const struct stat *store)
{
    CLEANUP(pointer_free) char *path = state_file_path(state_path, file);
    if (!path)
        return -ENOMEM;
    /* Closing a descriptor of an open database would drop SQLite's lock on it. */
    struct stat status = {0};
    if (file == STATE_FILE_DATABASE && lstat(path, &status) == 0 && S_ISREG(status.st_mode) &&
        status.st_size > 0)
        return 0;
    const int flags = O_WRONLY | O_CREAT | O_NOFOLLOW | O_NONBLOCK;
    CLEANUP(fd_close) int fd = content ? io_open(path, flags, mode) : -1;
    int result = content ? fd : io_mkdir(path, mode);
    if (result < 0)
        return result == -EEXIST ? 0 : result;
    /* A file that is there but empty is as good as new: a crash or state_lock left it. */
    result = content ? io_fstat(fd, &status) : 0;
    if (result < 0 || status.st_size > 0)
        return result;
    state_hand_over(path, store);
    return content && content[0] ? file_write(fd, text_of(content)) : 0;
}

int state_make_directory(const char *state_path, const struct stat *store, struct error *error)
{
    const int result = io_mkdir(state_path, 0700);
    if (result == 0)
        state_hand_over(state_path, store);
    else if (result != -EEXIST)
        return error_system(error, result, "create it", state_path);
    return result == 0;
}

int state_prepare(const char *state_path, const struct stat *store, struct error *error)
{
    /* Whoever may read the store may enter the mount's root, given allow_other. */
    const mode_t readers = store->st_mode & 0044;
    const struct {
        enum state_file file;
        mode_t mode;
        const char *content;
    } parts[] = {
        {STATE_FILE_GITIGNORE, 0600, "*\n"},
        {STATE_FILE_LOCK, 0600, ""},
        {STATE_FILE_DATABASE, 0600, ""},
        {STATE_FILE_BACKUPS, 0700, NULL},
        {STATE_FILE_SIDE_FILES, 0700 | readers | readers >> 2, NULL},
    };
    struct stat status;
    int result = io_stat(state_path, &status);
    if (result == 0 && (status.st_mode & 0077) && chmod(state_path, 0700) < 0)
        result = -errno;
    for (size_t i = 0; i < COUNT_OF(parts) && result == 0; i++)
        result = part_make(state_path, parts[i].file, parts[i].mode, parts[i].content, store);
    /*
     * Every time, since an earlier process may have died before its syncs. The second also makes
     * its last rename of the store durable, before replay shortens the queue.
     */
    CLEANUP(pointer_free) char *inside = state_file_path(state_path, STATE_FILE_DATABASE);
    if (result == 0)
        result = inside ? file_sync_parent(inside) : -ENOMEM;
    if (result == 0)
        result = file_sync_parent(state_path);
    return result < 0 ? error_system(error, result, "set it up", state_path) : 0;
}

int state_lock(const char *state_path, struct error *error)
{
    CLEANUP(pointer_free) char *path = state_file_path(state_path, STATE_FILE_LOCK);
    if (!path)
        return error_no_memory(error);
    int fd = io_open(path, O_RDWR | O_CREAT | O_NOFOLLOW, 0600);
    if (fd < 0)
        return error_system(error, fd, "open it", path);
    if (flock(fd, LOCK_EX | LOCK_NB) == 0)
        return fd;
    const int result = -errno;
    fd_close(&fd);
    if (result != -EWOULDBLOCK)
        return error_system(error, result, "lock it", path);
    return state_error_busy(error);
}

int state_error_busy(struct error *error)
{
    return error_set(error, ERROR_BUSY,
                     "another entryfs process has this store open; use its mount, or unmount it");
}

void state_note_recovered(const char *state_path, const struct stat *rebuilt)
{
    CLEANUP(pointer_free) char *path = state_file_path(state_path, STATE_FILE_RECOVERED);
    CLEANUP(fd_close) int fd = path ? io_open(path, O_WRONLY | O_CREAT | O_NOFOLLOW, 0600) : -1;
    if (fd >= 0 && futimens(fd, (struct timespec[]){rebuilt->st_mtim, rebuilt->st_mtim}) == 0)
        state_hand_over(path, rebuilt);
}

bool state_is_recovered(const char *state_path, const char *store_path)
{
    CLEANUP(pointer_free) char *path = state_file_path(state_path, STATE_FILE_RECOVERED);
    struct stat mark, store;
    return path && stat(path, &mark) == 0 && stat(store_path, &store) == 0 &&
           mark.st_mtim.tv_sec == store.st_mtim.tv_sec &&
           mark.st_mtim.tv_nsec == store.st_mtim.tv_nsec;
}
