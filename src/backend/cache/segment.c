#include "backend/cache/segment.h"

#include "base/file.h"
#include "base/io.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

/* Entries outlive the cache that made them, so a purge can only find their segments here. */
static struct {
    pthread_mutex_t lock; /* guards the list; no other lock is taken under it */
    LIST_HEAD(, segment) list;
    _Atomic uint64_t withdrawn;
} all = {.lock = PTHREAD_MUTEX_INITIALIZER};

static void segment_free(struct text_lender *lender)
{
    struct segment *const segment = (struct segment *)lender;
    pthread_mutex_lock(&all.lock);
    LIST_REMOVE(segment, link);
    pthread_mutex_unlock(&all.lock);
    munmap((void *)segment->data, segment->capacity);
    fd_close(&segment->fd);
    free(segment);
}

struct segment *segment_new(const char *directory, size_t capacity)
{
    CLEANUP(pointer_free) struct segment *segment = malloc(sizeof *segment);
    int fd = segment ? io_open(directory, O_TMPFILE | O_RDWR | O_EXCL, 0600) : -ENOMEM;
    const void *const data =
        fd < 0 ? MAP_FAILED : mmap(NULL, capacity, PROT_READ, MAP_SHARED, fd, 0);
    if (data == MAP_FAILED) {
        fd_close(&fd);
        return NULL;
    }
    *segment = (struct segment){.lender = {1, segment_free},
                                .fd = fd,
                                .data = data,
                                .capacity = capacity,
                                .lock = PTHREAD_MUTEX_INITIALIZER};
    pthread_mutex_lock(&all.lock);
    LIST_INSERT_HEAD(&all.list, segment, link);
    pthread_mutex_unlock(&all.lock);
    return TAKE(segment);
}

void segment_drop(struct segment **segment)
{
    if (*segment)
        text_lender_drop(&TAKE(*segment)->lender);
}

/* ---- Unloaded entries. A position is the offset, and above it the size. ---- */

static int text_read(void *source, uint64_t position, struct buffer *out, struct error *error)
{
    const struct segment *const segment = source;
    const size_t size = (size_t)(position >> 32);
    if (!buffer_reserve(out, size))
        return error_no_memory(error);
    const ssize_t got = io_read_at(segment->fd, out->data + out->size, size, (uint32_t)position);
    if (got != (ssize_t)size)
        return error_system(error, got < 0 ? (int)got : -EIO,
                            "read an entry from its temporary file", NULL);
    out->size += size;
    return 0;
}

static void text_release(void *source, uint64_t position, size_t size)
{
    (void)position, (void)size;
    text_lender_drop(source);
}

struct entry_locator segment_locator(struct segment *segment, size_t offset, size_t size)
{
    return (struct entry_locator){.read = text_read,
                                  .source = segment,
                                  .position = (uint64_t)size << 32 | offset,
                                  .release = text_release};
}

struct segment *segment_of(const struct entry *entry)
{
    struct text_lender *const lender = entry_lender(entry);
    if (lender)
        return lender->free == segment_free ? (struct segment *)lender : NULL;
    const struct entry_locator locator = entry_locator_of(entry);
    return locator.read == text_read ? locator.source : NULL;
}

/* ---- Writing ---- */

bool segment_has_room(const struct segment *segment, size_t size)
{
    return !segment->is_sealed && size <= segment->capacity - segment->size;
}

bool segment_append(struct segment *segment, struct iovec *pieces, size_t count)
{
    pthread_mutex_lock(&segment->lock);
    bool is_written = false;
    if (!segment->is_sealed) {
        is_written = file_write_pieces(segment->fd, pieces, count) == 0;
        segment->is_sealed = !is_written;
        /* What a failed write left counts too, since it may hold a secret. */
        segment->size = (size_t)lseek(segment->fd, 0, SEEK_CUR);
    }
    pthread_mutex_unlock(&segment->lock);
    return is_written;
}

/* ---- Purging ---- */

/* Readers take no lock: the mapping and the descriptor are each replaced in one step. */
static int file_replace(struct segment *segment)
{
    CLEANUP(fd_close) int memory = memfd_create("entryfs-withdrawn", MFD_CLOEXEC);
    const int result =
        memory < 0 ? -errno : file_write(memory, (struct text){segment->data, segment->size});
    if (result < 0)
        return result;
    segment->is_sealed = true;
    if (mmap((void *)segment->data, segment->capacity, PROT_READ, MAP_SHARED | MAP_FIXED, memory,
             0) == MAP_FAILED ||
        dup3(memory, segment->fd, O_CLOEXEC) < 0)
        return -errno;
    segment->is_withdrawn = true;
    all.withdrawn++;
    return 0;
}

static int segment_withdraw(struct segment *segment, struct secret *secret)
{
    if (segment->is_withdrawn)
        return 0;
    const bool holds = secret_occurs(secret, (struct text){segment->data, segment->size});
    if (!holds || secret->failed)
        return secret->failed ? -ENOMEM : 0;
    pthread_mutex_lock(&segment->lock);
    const int result = file_replace(segment);
    pthread_mutex_unlock(&segment->lock);
    return result;
}

/* False for one that is being freed. Needs the list's lock. */
static bool segment_try_ref(struct segment *segment)
{
    size_t references = segment->lender.references;
    while (references > 0 &&
           !atomic_compare_exchange_weak(&segment->lender.references, &references, references + 1))
        continue;
    return references > 0;
}

/* A reference to the segment after `previous` in the list, or to the first. Null at the end. */
static struct segment *segment_after(const struct segment *previous)
{
    pthread_mutex_lock(&all.lock);
    struct segment *next = previous ? LIST_NEXT(previous, link) : LIST_FIRST(&all.list);
    while (next && !segment_try_ref(next))
        next = LIST_NEXT(next, link);
    pthread_mutex_unlock(&all.lock);
    return next;
}

int segments_withdraw(struct secret *secret, struct error *error)
{
    for (struct segment *next = segment_after(NULL); next;) {
        CLEANUP(segment_drop) struct segment *segment = next;
        const int result = segment_withdraw(segment, secret);
        if (result < 0)
            return error_system(error, result, "clean the temporary copy of the entries", NULL);
        next = segment_after(segment);
    }
    return 0;
}

uint64_t segments_count_withdrawn(void)
{
    return all.withdrawn;
}
