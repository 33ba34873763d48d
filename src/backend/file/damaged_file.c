#include "backend/file/damaged_file.h"

#include "backend/file/fingerprint.h"
#include "backend/file/owner_lock.h"
#include "backend/file/serialize.h"
#include "backend/file/writability.h"
#include "backend/sqlite/database.h"
#include "backend/sqlite/sqlite_backend.h"
#include "base/atomic_file.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/io.h"
#include "state/paths.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

void rescue_release(struct rescue *rescue)
{
    fd_close(&rescue->fd);
    fd_close(&rescue->lock);
    buffer_release(&rescue->text);
    free(rescue->path);
    free(rescue->given_path);
    free(rescue->state_path);
    free(rescue->kept_path);
    *rescue = RESCUE_NONE;
}

/* One that is gone, or has lost its header, is known by its snapshots. */
static bool was_database(const struct rescue *rescue)
{
    bool is_database = database_is_at(rescue->path);
    CLEANUP(pointer_free) char *path = state_file_path(rescue->state_path, STATE_FILE_BACKUPS);
    DIR *const snapshots = path ? opendir(path) : NULL;
    for (const struct dirent *file; snapshots && !is_database && (file = readdir(snapshots));)
        is_database =
            text_ends_with(text_of(file->d_name), text_of(SQLITE_BACKEND.snapshot_suffix));
    if (snapshots)
        (void)closedir(snapshots);
    return is_database;
}

int rescue_begin(struct rescue *rescue, const char *path, struct error *error)
{
    rescue->path = path_resolve(path);
    rescue->given_path = path_absolute(path);
    rescue->state_path = state_path_of(path);
    if (!rescue->path || !rescue->given_path || !rescue->state_path)
        return error_no_memory(error);
    if (was_database(rescue))
        return error_set(
            error, -EINVAL,
            "this store is a SQLite database, and only JSON can be recovered; run 'entryfs check', "
            "and if it is damaged, copy a snapshot from %s/" STATE_BACKUPS_NAME
            " in its place, or try sqlite3's .recover",
            rescue->state_path);
    /* The state has the store's owner, which matters once the store is gone. */
    const int result = io_stat(rescue->state_path, &rescue->status);
    rescue->has_state = result == 0;
    return result < 0 && result != -ENOENT
               ? error_system(error, result, "read it", rescue->state_path)
               : 0;
}

int rescue_lock(struct rescue *rescue, struct error *error)
{
    if (!rescue->has_state)
        return 0;
    rescue->lock = state_lock(rescue->state_path, error);
    return rescue->lock < 0 ? rescue->lock : 0;
}

int rescue_read(struct rescue *rescue, struct error *error)
{
    rescue->fd = io_open(rescue->path, O_RDONLY | O_NONBLOCK, 0);
    if (rescue->fd == -ENOENT)
        return 0;
    int result = rescue->fd < 0 ? rescue->fd : io_fstat(rescue->fd, &rescue->status);
    if (result < 0)
        return error_system(error, result, "open it", NULL);
    if (S_ISDIR(rescue->status.st_mode))
        return error_set(error, -EISDIR,
                         "a directory needs no recovery; a damaged line shows as a string, and "
                         "what was deleted is in archive/");
    if (!S_ISREG(rescue->status.st_mode))
        return error_set(error, -EINVAL, "this is not a regular file; name a store file");
    if (writers_of(rescue->fd) == WRITERS_SOME)
        return error_set(error, ERROR_BUSY,
                         "another program has it open for writing; let it finish, or stop it");
    if ((uint64_t)rescue->status.st_size > IMAGE_SIZE_MAX)
        return image_too_large(error);
    result = file_read(rescue->fd, IMAGE_SIZE_MAX, &rescue->text);
    return result < 0 ? error_system(error, result, "read it", NULL) : 0;
}

static int state_make(struct rescue *rescue, struct error *error)
{
    const int result = io_mkdir(rescue->state_path, 0700);
    if (result < 0 && result != -EEXIST)
        return error_system(error, result, "create it", rescue->state_path);
    state_hand_over(rescue->state_path, &rescue->status);
    rescue->has_state = true;
    if (rescue_lock(rescue, error) < 0)
        return error->code;
    return state_prepare(rescue->state_path, &rescue->status, error);
}

static int damaged_keep(struct rescue *rescue, struct error *error)
{
    CLEANUP(pointer_free) char *temporary = path_printf("%s/.damaged.tmp", rescue->state_path);
    int result = temporary ? -EEXIST : -ENOMEM;
    for (unsigned ordinal = 1; result == -EEXIST; ordinal++) {
        const struct time_text stamp = time_stamp(clock_now(), ordinal);
        free(rescue->kept_path);
        rescue->kept_path =
            path_printf("%s/" DAMAGED_PREFIX "%s.json", rescue->state_path, stamp.string);
        result = rescue->kept_path ? state_save_new(buffer_text(&rescue->text), rescue->kept_path,
                                                    temporary, &rescue->status)
                                   : -ENOMEM;
    }
    return result < 0 ? error_system(error, result, "keep a copy of it", NULL) : 0;
}

static int replacement_write(const struct rescue *rescue, const struct image *image,
                             const struct atomic_file *file)
{
    int result = image_write(image, file->fd);
    if (result == 0 && rescue->fd >= 0)
        result = file_copy_access(rescue->fd, file->fd);
    else if (result == 0 && rescue->has_state)
        state_hand_over(file->temporary, &rescue->status);
    return result < 0 ? result : io_sync(file->fd);
}

static bool is_as_read(const struct rescue *rescue)
{
    struct stat status;
    if (rescue->fd < 0)
        return io_stat(rescue->path, &status) == -ENOENT;
    return writers_of(rescue->fd) != WRITERS_SOME && io_stat(rescue->path, &status) == 0 &&
           fingerprint_equal(fingerprint_of(&status), fingerprint_of(&rescue->status));
}

static int replacement_rename(const struct rescue *rescue, const struct format *format,
                              struct atomic_file *file, struct error *error)
{
    CLEANUP(owner_lock_close) struct owner_lock owner_lock = OWNER_LOCK_NONE;
    if (owner_lock_take(&owner_lock, format, rescue->path, rescue->given_path, error) < 0)
        return error->code;
    if (!is_as_read(rescue))
        return error_set(error, ERROR_OVERTAKEN,
                         "another program changed it meanwhile, so it was left alone; run "
                         "'entryfs check' on it, and recover again if need be");
    int result = atomic_file_rename(file, rescue->path, rescue->fd >= 0);
    owner_lock_release(&owner_lock);
    if (result < 0)
        return error_system(error, result, "replace it", NULL);
    result = file_sync_parent(rescue->path);
    return result < 0 ? error_system(error, result, "sync its directory", NULL) : 0;
}

int rescue_replace(struct rescue *rescue, const struct image *image, struct error *error)
{
    const char *const obstacle =
        rescue->fd >= 0 ? store_obstacle(rescue->path, &rescue->status) : NULL;
    if (obstacle)
        return error_set(error, -EROFS, "cannot change the store: %s", obstacle);
    if (image_size(image) > IMAGE_SIZE_MAX)
        return image_too_large(error);
    if (rescue->fd >= 0 &&
        ((!rescue->has_state && state_make(rescue, error) < 0) || damaged_keep(rescue, error) < 0))
        return error->code;
    /* Beside a mount, nothing keeps a second recovery out. */
    CLEANUP(pointer_free)
    char *temporary = path_printf("%s" STATE_SUFFIX "-new%d", rescue->path, getpid());
    CLEANUP(atomic_file_release) struct atomic_file file = ATOMIC_FILE_NONE;
    int result = temporary ? atomic_file_begin(&file, temporary) : -ENOMEM;
    if (result == 0)
        result = replacement_write(rescue, image, &file);
    struct stat rebuilt;
    if (result == 0 && io_fstat(file.fd, &rebuilt) == 0)
        state_note_recovered(rescue->state_path, &rebuilt);
    return result < 0 ? error_system(error, result, "write its new version", NULL)
                      : replacement_rename(rescue, image->format, &file, error);
}
