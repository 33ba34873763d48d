#include "backend/text_cache.h"

#include "base/file.h"
#include "base/io.h"

#include <fcntl.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/statvfs.h>
#include <unistd.h>

enum {
    /* The cache must leave the owner room to write, and entryfs room for a snapshot. */
    ROOM_FACTOR = 3
};

struct text_cache {
    int fd;
    uint64_t end;
    atomic_size_t references; /* one for each entry, and one until it is closed */
    atomic_bool is_closed;
};

static int file_make(const char *directory, uint64_t size)
{
    struct statvfs volume;
    if (!directory || statvfs(directory, &volume) < 0 ||
        volume.f_bavail * volume.f_frsize < ROOM_FACTOR * size)
        return -ENOSPC;
    return io_open(directory, O_TMPFILE | O_RDWR | O_EXCL, 0600);
}

struct text_cache *text_cache_open(const char *neighbour, uint64_t size)
{
    CLEANUP(pointer_free) char *parent = path_parent(neighbour);
    const char *const places[] = {parent, secure_getenv("TMPDIR"), "/var/tmp"};
    int fd = -1;
    for (size_t i = 0; fd < 0 && i < COUNT_OF(places); i++)
        fd = file_make(places[i], size);
    struct text_cache *const cache = fd >= 0 ? malloc(sizeof *cache) : NULL;
    if (cache)
        *cache = (struct text_cache){.fd = fd, .references = 1};
    else
        fd_close(&fd);
    return cache;
}

static void cache_drop(struct text_cache *cache)
{
    if (atomic_fetch_sub(&cache->references, 1) > 1)
        return;
    fd_close(&cache->fd);
    free(cache);
}

void text_cache_close(struct text_cache **cache)
{
    struct text_cache *const closed = TAKE(*cache);
    if (!closed)
        return;
    closed->is_closed = true;
    cache_drop(closed);
}

/* Each text follows its size. */
static int text_read(void *source, uint64_t position, struct buffer *out, struct error *error)
{
    const struct text_cache *const cache = source;
    uint32_t size = 0;
    errno = EIO;
    if (pread(cache->fd, &size, sizeof size, (off_t)position) == sizeof size) {
        if (!buffer_reserve(out, size))
            return error_no_memory(error);
        if (pread(cache->fd, out->data + out->size, size, (off_t)(position + sizeof size)) ==
            size) {
            out->size += size;
            return 0;
        }
    }
    return error_system(error, -errno, "read an entry from its temporary file", NULL);
}

static void text_release(void *source, uint64_t position, size_t size)
{
    struct text_cache *const cache = source;
    if (!cache->is_closed)
        (void)fallocate(cache->fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, (off_t)position,
                        (off_t)(sizeof(uint32_t) + size));
    cache_drop(cache);
}

void text_cache_unload(struct text_cache *cache, struct entry **entry,
                       const struct entry_type *type)
{
    if (!cache || entry_is_aliased(*entry))
        return;
    const struct text text = entry_text(*entry);
    uint32_t size = (uint32_t)text.size;
    struct iovec pieces[] = {{&size, sizeof size}, {(char *)text.data, text.size}};
    if (lseek(cache->fd, (off_t)cache->end, SEEK_SET) < 0 ||
        file_write_pieces(cache->fd, pieces, COUNT_OF(pieces)) < 0)
        return;
    const struct entry_locator locator = {
        .read = text_read, .source = cache, .position = cache->end, .release = text_release};
    struct entry *const unloaded = entry_unloaded(*entry, type, locator);
    if (!unloaded)
        return;
    cache->end += sizeof size + size;
    cache->references++;
    entry_drop(entry);
    *entry = unloaded;
}
