#include "ops/transfer/spool.h"

#include "backend/file/serialize.h"
#include "base/file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    NAME_SIZE_MAX = 1 << 20
};

enum item_type {
    ITEM_JSON,
    ITEM_DATABASE,
    ITEM_NEW_ATTACHMENT, /* an attachment's name is followed by a NUL and its key */
    ITEM_KEPT_ATTACHMENT,
};

/* Each item is this header, then its name, then its text. */
struct header {
    uint64_t name_size;
    uint64_t text_size;
    uint64_t type;
};

static int source_write(int spool, const struct import_source *source)
{
    const struct header header = {strlen(source->name), image_size(source->image),
                                  source->origin == SOURCE_DATABASE ? ITEM_DATABASE : ITEM_JSON};
    struct iovec pieces[] = {{(void *)&header, sizeof header}, {source->name, header.name_size}};
    const int result = file_write_pieces(spool, pieces, COUNT_OF(pieces));
    return result < 0 ? result : image_write(source->image, spool);
}

static int attachment_write(int spool, struct attachment *attachment)
{
    const size_t name_size = strlen(attachment->name.string) + 1,
                 key_size = strlen(attachment->key.string);
    const struct header header = {name_size + key_size, attachment->bytes.size,
                                  attachment->is_new ? ITEM_NEW_ATTACHMENT : ITEM_KEPT_ATTACHMENT};
    struct iovec pieces[] = {{(void *)&header, sizeof header},
                             {attachment->name.string, name_size},
                             {attachment->key.string, key_size}};
    const int result = file_write_pieces(spool, pieces, COUNT_OF(pieces));
    return result < 0 || header.text_size == 0 ? result
                                               : file_write(spool, buffer_text(&attachment->bytes));
}

int spool_write(struct import_sources *sources, struct error *error)
{
    int spool = memfd_create("import", MFD_CLOEXEC);
    int result = spool < 0 ? -errno : 0;
    for (size_t i = 0; i < sources->count && result == 0; i++) {
        result = source_write(spool, &sources->files[i]);
        image_drop(&sources->files[i].image);
    }
    for (size_t i = 0; i < sources->attachments.count && result == 0; i++) {
        result = attachment_write(spool, &sources->attachments.items[i]);
        buffer_release(&sources->attachments.items[i].bytes);
    }
    import_sources_release(sources);
    if (result == 0)
        return spool;
    fd_close(&spool);
    return error_system(error, result, "hand the files to the daemon", NULL);
}

/* The part of a spool that is being read. */
struct span {
    int spool;
    off_t offset;
    uint64_t left;
};

static ssize_t span_read(void *context, void *data, size_t size)
{
    struct span *const span = context;
    size = size < span->left ? size : (size_t)span->left;
    if (pread(span->spool, data, size, span->offset) != (ssize_t)size)
        return -EIO;
    (void)fallocate(span->spool, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, span->offset,
                    (off_t)size);
    span->offset += (off_t)size;
    span->left -= size;
    return (ssize_t)size;
}

static bool span_take(struct span *span, void *data, size_t size)
{
    span->left = size;
    return span_read(span, data, size) == (ssize_t)size;
}

static int spool_refuse(struct error *error)
{
    return error_set(error, -EPROTO,
                     "the daemon cannot read what this command sent it; unmount, and mount again");
}

static int attachment_read(struct span *span, const struct header *header, struct buffer *names,
                           struct import_sources *sources, struct error *error)
{
    const char *const name = buffer_string(names), *const key = name + strlen(name) + 1;
    if (strlen(name) >= names->size || !attachment_name_is_valid(name) ||
        !attachment_name_is_valid(key) || header->text_size > ATTACHMENT_SIZE_MAX)
        return spool_refuse(error);
    struct attachment attachment = {name_copy(name), name_copy(key),
                                    .is_new = header->type == ITEM_NEW_ATTACHMENT};
    buffer_resize(&attachment.bytes, (size_t)header->text_size);
    if (!import_sources_attach(sources, attachment) || attachment.bytes.failed)
        return error_no_memory(error);
    return span_take(span, attachment.bytes.data, attachment.bytes.size) ? 0 : spool_refuse(error);
}

int spool_read(int spool, struct import_sources *sources, struct error *error)
{
    /* Only a file in memory has seals. */
    const off_t end = fcntl(spool, F_GET_SEALS) < 0 ? -1 : lseek(spool, 0, SEEK_END);
    if (end < 0)
        return spool_refuse(error);
    meter_begin(sources->meter, "Loading", (uint64_t)end);
    for (struct span span = {.spool = spool}; span.offset < end;) {
        struct header header;
        CLEANUP(buffer_release) struct buffer name = {0};
        if (!span_take(&span, &header, sizeof header) || header.name_size > NAME_SIZE_MAX)
            return spool_refuse(error);
        buffer_resize(&name, (size_t)header.name_size);
        if (name.failed)
            return error_no_memory(error);
        if (!span_take(&span, name.data, name.size))
            return spool_refuse(error);
        if (header.type >= ITEM_NEW_ATTACHMENT) {
            if (attachment_read(&span, &header, &name, sources, error) < 0)
                return error->code;
            continue;
        }
        span.left = header.text_size;
        if (import_sources_read(sources, buffer_string(&name),
                                &(struct byte_reader){span_read, &span}, error) < 0)
            return error->code;
        if (header.type == ITEM_DATABASE)
            sources->files[sources->count - 1].origin = SOURCE_DATABASE;
    }
    return 0;
}
