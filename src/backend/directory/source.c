#include "backend/directory/source.h"

#include "base/file.h"
#include "base/io.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

enum {
    SIGHTINGS_MAX = 32
};

struct source {
    atomic_uint references;
    atomic_bool is_stale;
    pthread_mutex_t mutex; /* guards the rest; no other lock is taken under it */
    char *path;
    char *former_path; /* the name that it had before, and may still have; or null */
    int fd;            /* negative while `path` leads to the inode */
    struct sighting sightings[SIGHTINGS_MAX];
    size_t sighting_count;
};

struct source *source_new(const char *path)
{
    CLEANUP(pointer_free) char *copy = path ? strdup(path) : NULL;
    struct source *const source = copy ? malloc(sizeof *source) : NULL;
    if (source)
        *source = (struct source){1, false, PTHREAD_MUTEX_INITIALIZER, TAKE(copy), NULL, .fd = -1};
    return source;
}

struct source *source_ref(struct source *source)
{
    atomic_fetch_add(&source->references, 1);
    return source;
}

void source_drop(struct source **source)
{
    struct source *const dropped = TAKE(*source);
    if (!dropped || atomic_fetch_sub(&dropped->references, 1) > 1)
        return;
    fd_close(&dropped->fd);
    for (size_t i = 0; i < dropped->sighting_count; i++)
        blob_drop(&dropped->sightings[i].head);
    free(dropped->path);
    free(dropped->former_path);
    free(dropped);
}

static int path_open(const char *path)
{
    return io_open(path, O_RDONLY | O_NOFOLLOW | O_NOCTTY, 0);
}

int source_open(struct source *source)
{
    pthread_mutex_lock(&source->mutex);
    int fd = source->fd < 0 ? path_open(source->path) : fcntl(source->fd, F_DUPFD_CLOEXEC, 0);
    if (fd < 0 && source->fd >= 0)
        fd = -errno;
    /* Someone has removed the state. Reading the file anew gives it a new link. */
    if (fd == -ENOENT && source->former_path && (fd = path_open(source->former_path)) >= 0)
        source->is_stale = true;
    pthread_mutex_unlock(&source->mutex);
    return fd;
}

static int path_change(struct source *source, const char *path, bool renames)
{
    char *copy = strdup(path);
    if (!copy)
        return -ENOMEM;
    pthread_mutex_lock(&source->mutex);
    const int result = renames ? file_rename_new(source->path, path) : 0;
    if (result == 0) {
        free(source->former_path);
        source->former_path = source->path;
        source->path = TAKE(copy);
        fd_close(&source->fd);
    }
    pthread_mutex_unlock(&source->mutex);
    free(copy);
    return result;
}

int source_set_path(struct source *source, const char *path)
{
    return path_change(source, path, false);
}

int source_rename(struct source *source, const char *path)
{
    return path_change(source, path, true);
}

void source_hold(struct source *source)
{
    pthread_mutex_lock(&source->mutex);
    if (source->fd < 0)
        source->fd = path_open(source->path);
    pthread_mutex_unlock(&source->mutex);
}

void source_note_sighting(struct source *source, uint64_t records, struct text head)
{
    pthread_mutex_lock(&source->mutex);
    struct sighting *const all = source->sightings;
    const bool is_new =
        source->sighting_count == 0 || all[source->sighting_count - 1].records < records;
    struct blob *const copy = is_new ? blob_new(head) : NULL;
    if (copy && source->sighting_count == SIGHTINGS_MAX) {
        blob_drop(&all->head);
        memmove(all, all + 1, --source->sighting_count * sizeof *all);
    }
    if (copy)
        all[source->sighting_count++] = (struct sighting){records, copy};
    pthread_mutex_unlock(&source->mutex);
}

bool source_sighting(struct source *source, size_t index, struct sighting *sighting)
{
    pthread_mutex_lock(&source->mutex);
    const bool exists = index < source->sighting_count;
    if (exists)
        *sighting = (struct sighting){source->sightings[index].records,
                                      blob_ref(source->sightings[index].head)};
    pthread_mutex_unlock(&source->mutex);
    return exists;
}

void source_mark_stale(struct source *source)
{
    source->is_stale = true;
}

bool source_is_stale(const struct source *source)
{
    return source->is_stale;
}
