#include "state/vfs/gather.h"

#include <assert.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

enum {
    /* The largest page. SQLite's own VFS cannot write twice as much at once. */
    GATHERED_MAX = 64 << 10,
    /* See log_extend. */
    LOG_STEP = 4 * GATHERED_MAX,
};

struct gathering_file {
    sqlite3_file base;
    sqlite3_file *real;
    bool is_log;
    bool gathers;
    sqlite3_int64 known_size; /* a log is at least this long */
    sqlite3_int64 offset;     /* of the bytes that are held back */
    int size;
    char *bytes; /* GATHERED_MAX of them; null until the file first gathers */
};

static struct gathering_file *gathering_of(sqlite3_file *file)
{
    return (struct gathering_file *)file;
}

static sqlite3_file *real_of(sqlite3_file *file)
{
    return gathering_of(file)->real;
}

static int held_write(struct gathering_file *self)
{
    const int size = self->size;
    self->size = 0;
    return size > 0 ? self->real->pMethods->xWrite(self->real, self->bytes, size, self->offset)
                    : SQLITE_OK;
}

static int file_write(sqlite3_file *file, const void *data, int size, sqlite3_int64 offset)
{
    struct gathering_file *const self = gathering_of(file);
    if (!self->gathers)
        return self->real->pMethods->xWrite(self->real, data, size, offset);
    assert(size <= GATHERED_MAX);
    if (offset != self->offset + self->size || size > GATHERED_MAX - self->size) {
        const int status = held_write(self);
        if (status != SQLITE_OK)
            return status;
        self->offset = offset;
    }
    memcpy(self->bytes + self->size, data, (size_t)size);
    self->size += size;
    return SQLITE_OK;
}

static int file_read(sqlite3_file *file, void *data, int size, sqlite3_int64 offset)
{
    struct gathering_file *const self = gathering_of(file);
    const bool overlaps = offset < self->offset + self->size && self->offset < offset + size;
    const int status = overlaps ? held_write(self) : SQLITE_OK;
    return status != SQLITE_OK ? status
                               : self->real->pMethods->xRead(self->real, data, size, offset);
}

/*
 * The sync of a file that has grown must also write its metadata. So a log grows ahead of its
 * frames, by zeros, which SQLite takes for its end. If they do not fit, it does without.
 */
static void log_extend(struct gathering_file *self, sqlite3_int64 end)
{
    const sqlite3_io_methods *const methods = self->real->pMethods;
    if (end <= self->known_size || methods->xFileSize(self->real, &self->known_size) != SQLITE_OK ||
        end < self->known_size)
        return;
    memset(self->bytes, 0, GATHERED_MAX);
    while (self->known_size < end + LOG_STEP &&
           methods->xWrite(self->real, self->bytes, GATHERED_MAX, self->known_size) == SQLITE_OK)
        self->known_size += GATHERED_MAX;
}

static int file_sync(sqlite3_file *file, int flags)
{
    struct gathering_file *const self = gathering_of(file);
    const sqlite3_int64 end = self->size > 0 ? self->offset + self->size : 0;
    const int status = held_write(self);
    if (status != SQLITE_OK)
        return status;
    if (self->is_log)
        log_extend(self, end);
    return self->real->pMethods->xSync(self->real, flags);
}

static int file_truncate(sqlite3_file *file, sqlite3_int64 size)
{
    struct gathering_file *const self = gathering_of(file);
    const int status = held_write(self);
    self->known_size = 0;
    return status != SQLITE_OK ? status : self->real->pMethods->xTruncate(self->real, size);
}

static int file_size(sqlite3_file *file, sqlite3_int64 *size)
{
    struct gathering_file *const self = gathering_of(file);
    const int status = self->real->pMethods->xFileSize(self->real, size);
    if (self->size > 0 && *size < self->offset + self->size)
        *size = self->offset + self->size;
    return status;
}

static int file_close(sqlite3_file *file)
{
    sqlite3_file *const real = real_of(file);
    const int status = real->pMethods ? real->pMethods->xClose(real) : SQLITE_OK;
    free(real);
    free(gathering_of(file)->bytes);
    return status;
}

static int file_lock(sqlite3_file *file, int level)
{
    return real_of(file)->pMethods->xLock(real_of(file), level);
}

static int file_unlock(sqlite3_file *file, int level)
{
    return real_of(file)->pMethods->xUnlock(real_of(file), level);
}

static int file_check_reserved(sqlite3_file *file, int *is_reserved)
{
    return real_of(file)->pMethods->xCheckReservedLock(real_of(file), is_reserved);
}

static int file_control(sqlite3_file *file, int operation, void *argument)
{
    return real_of(file)->pMethods->xFileControl(real_of(file), operation, argument);
}

static int file_sector_size(sqlite3_file *file)
{
    return real_of(file)->pMethods->xSectorSize(real_of(file));
}

/* This is SQLite's default. Without it, a commit would go on writing after its sync. */
static int file_characteristics(sqlite3_file *file)
{
    return real_of(file)->pMethods->xDeviceCharacteristics(real_of(file)) |
           SQLITE_IOCAP_POWERSAFE_OVERWRITE;
}

static const sqlite3_io_methods METHODS = {
    .iVersion = 1,
    .xClose = file_close,
    .xRead = file_read,
    .xWrite = file_write,
    .xTruncate = file_truncate,
    .xSync = file_sync,
    .xFileSize = file_size,
    .xLock = file_lock,
    .xUnlock = file_unlock,
    .xCheckReservedLock = file_check_reserved,
    .xFileControl = file_control,
    .xSectorSize = file_sector_size,
    .xDeviceCharacteristics = file_characteristics,
};

static int vfs_open(sqlite3_vfs *vfs, const char *path, sqlite3_file *file, int flags, int *given)
{
    vfs = sqlite3_vfs_find(NULL);
    struct gathering_file *const self = gathering_of(file);
    *self = (struct gathering_file){.real = calloc(1, (size_t)vfs->szOsFile),
                                    .is_log = flags & SQLITE_OPEN_WAL};
    if (!self->real)
        return SQLITE_NOMEM;
    const int status = vfs->xOpen(vfs, path, self->real, flags, given);
    if (status == SQLITE_OK)
        file->pMethods = &METHODS;
    else
        (void)file_close(file);
    return status;
}

static int vfs_delete(sqlite3_vfs *vfs, const char *path, int syncs)
{
    vfs = sqlite3_vfs_find(NULL);
    return vfs->xDelete(vfs, path, syncs);
}

void gather_vfs_register(void)
{
    static sqlite3_vfs vfs;
    const sqlite3_vfs *const found = sqlite3_vfs_find(NULL);
    if (!found)
        return;
    vfs = *found;
    vfs.zName = GATHER_VFS;
    vfs.szOsFile = sizeof(struct gathering_file);
    vfs.xOpen = vfs_open;
    vfs.xDelete = vfs_delete;
    sqlite3_vfs_register(&vfs, false);
}

static struct gathering_file *gathering_find(sqlite3 *database, enum gathered_file which)
{
    sqlite3_file *file = NULL;
    sqlite3_file_control(
        database, NULL,
        which == GATHER_LOG ? SQLITE_FCNTL_JOURNAL_POINTER : SQLITE_FCNTL_FILE_POINTER, &file);
    return file && file->pMethods == &METHODS && gathering_of(file)->is_log == (which == GATHER_LOG)
               ? gathering_of(file)
               : NULL;
}

void gather_begin(sqlite3 *database, enum gathered_file which)
{
    struct gathering_file *const self = gathering_find(database, which);
    if (!self)
        return;
    if (!self->bytes)
        self->bytes = malloc(GATHERED_MAX);
    self->gathers = self->bytes != NULL;
}

int gather_end(sqlite3 *database, enum gathered_file which)
{
    struct gathering_file *const self = gathering_find(database, which);
    if (!self)
        return SQLITE_OK;
    self->gathers = false;
    return held_write(self);
}
