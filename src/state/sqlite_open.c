/*
 * A long path is shortened to /proc/self/fd/DIRECTORY/NAME. SQLite would resolve that link again,
 * so such a path goes through a copy of its VFS that takes paths as they are.
 */
#include "state/sqlite_open.h"

#include "base/file.h"
#include "state/vfs/gather.h"

#include <fcntl.h>
#include <pthread.h>

enum {
    /* Leaves room for the suffixes of the logs. */
    PLAIN_PATH_MAX = 480
};

static int path_keep(sqlite3_vfs *vfs, const char *path, int size, char *out)
{
    (void)vfs;
    sqlite3_snprintf(size, out, "%s", path);
    return SQLITE_OK;
}

static void vfs_copy_register(sqlite3_vfs *copy, const char *original, const char *name)
{
    const sqlite3_vfs *const found = sqlite3_vfs_find(original);
    if (!found)
        return;
    *copy = *found;
    copy->zName = name;
    copy->xFullPathname = path_keep;
    sqlite3_vfs_register(copy, false);
}

static void vfs_register_all(void)
{
    static sqlite3_vfs copies[3];
    gather_vfs_register();
    vfs_copy_register(&copies[0], "unix", "long");
    vfs_copy_register(&copies[1], "unix-none", "long-none");
    vfs_copy_register(&copies[2], GATHER_VFS, "long-gather");
}

static const char *vfs_for(enum sqlite_access access, bool is_long)
{
    if (access == ACCESS_WRITE_ALONE)
        return is_long ? "long-gather" : GATHER_VFS;
    if (access == ACCESS_READ_WITH_LOG)
        return is_long ? "long-none" : "unix-none";
    return is_long ? "long" : NULL;
}

int sqlite_open(const char *path, enum sqlite_access access, sqlite3 **database, int *directory)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    CLEANUP(buffer_release) struct buffer uri = buffer_of(TEXT("file:"));
    pthread_once(&once, vfs_register_all);
    const bool is_long = strlen(path) > PLAIN_PATH_MAX;
    if (is_long) {
        CLEANUP(pointer_free) char *parent = path_parent(path);
        *directory = parent ? open(parent, O_PATH | O_DIRECTORY | O_CLOEXEC) : -1;
        if (*directory < 0)
            return parent ? SQLITE_CANTOPEN : SQLITE_NOMEM;
        buffer_printf(&uri, "/proc/self/fd/%d/", *directory);
        path = path_name(path);
    }
    for (const char *at = path; *at; at++)
        buffer_printf(&uri, strchr("%?#", *at) ? "%%%02x" : "%c", *at);
    if (access == ACCESS_READ_WITHOUT_LOG)
        buffer_add_string(&uri, "?immutable=1");
    const int flags = access == ACCESS_WRITE || access == ACCESS_WRITE_ALONE ? SQLITE_OPEN_READWRITE
                                                                             : SQLITE_OPEN_READONLY;
    return uri.failed ? SQLITE_NOMEM
                      : sqlite3_open_v2(buffer_string(&uri), database,
                                        flags | SQLITE_OPEN_URI | SQLITE_OPEN_NOMUTEX,
                                        vfs_for(access, is_long));
}
