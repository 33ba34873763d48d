#include "backend/file/serialize.h"

#include "base/atomic_file.h"
#include "base/file.h"
#include "base/io.h"

#include <assert.h>
#include <stdlib.h>
#include <unistd.h>

struct walk {
    piece_visitor *visit;
    void *context;
};

static void visit_text(const struct walk *walk, struct text text)
{
    if (text.size > 0)
        walk->visit(walk->context, &(struct piece){.text = text});
}

static void visit_item(const struct walk *walk, const struct collection *frame, bool is_first,
                       const struct collection *collection, const struct item *item)
{
    const struct blob *const gap =
        entry_gap(item->entry) ? entry_gap(item->entry) : frame->separator;
    visit_text(walk, blob_text(is_first ? frame->open : gap));
    assert(!collection->identity.is_keyed == !entry_prefix(item->entry));
    visit_text(walk, blob_text(entry_prefix(item->entry)));
    const struct text text = entry_is_loaded(item->entry)
                                 ? entry_text(item->entry)
                                 : (struct text){NULL, entry_size(item->entry)};
    walk->visit(walk->context, &(struct piece){text, collection, item});
}

enum {
    LINE_TYPES_MAX = 8
};

/* Where the item at `index` belongs among the lines, given that those before it are written. */
static uint32_t line_of(const struct image *image, size_t c, size_t index)
{
    const struct collection *const collection = &image->collections[c];
    if (index > 0 || c == 0)
        return collection->items[index].line;
    for (size_t i = 0; i < collection->count; i++)
        if (collection->items[i].line > 0)
            return collection->items[i].line;
    return UINT32_MAX;
}

static void walk_lines(const struct image *image, const struct walk *walk)
{
    const struct collection *const frame = image->collections;
    const size_t total = image_count_entries(image);
    size_t next[LINE_TYPES_MAX] = {0};
    uint32_t lines[LINE_TYPES_MAX] = {0};
    const size_t types = image->count < LINE_TYPES_MAX ? image->count : LINE_TYPES_MAX;
    for (size_t c = 0; c < types; c++)
        lines[c] = image->collections[c].count > 0 ? line_of(image, c, 0) : 0;
    for (size_t done = 0; done < total; done++) {
        size_t best = types;
        for (size_t c = 0; c < types; c++)
            if (next[c] < image->collections[c].count && (best == types || lines[c] < lines[best]))
                best = c;
        const struct collection *const collection = &image->collections[best];
        visit_item(walk, frame, done == 0, collection, &collection->items[next[best]]);
        if (++next[best] < collection->count)
            lines[best] = line_of(image, best, next[best]);
    }
    visit_text(walk, blob_text(total > 0 ? frame->close : frame->blank));
}

void image_walk(const struct image *image, piece_visitor *visit, void *context)
{
    const struct walk walk = {visit, context};
    if (image->shape == SHAPE_LINES) {
        walk_lines(image, &walk);
        return;
    }
    const struct text envelope = blob_text(image->envelope);
    const char *at = envelope.data;
    for (size_t c = 0; c < image->count && image->collections[c].offset != SIZE_MAX; c++) {
        const struct collection *const collection = &image->collections[c];
        if (collection->is_bare && collection->count == 1) {
            const struct item *const item = collection->items;
            visit_text(&walk, text_between(at, envelope.data + collection->offset - 1));
            visit(context, &(struct piece){entry_text(item->entry), collection, item});
            at = envelope.data + collection->offset + 1;
            continue;
        }
        visit_text(&walk, text_between(at, envelope.data + collection->offset));
        at = envelope.data + collection->offset;
        for (size_t i = 0; i < collection->count; i++)
            visit_item(&walk, collection, i == 0, collection, &collection->items[i]);
        visit_text(&walk, blob_text(collection->count > 0 ? collection->close : collection->blank));
    }
    visit_text(&walk, text_between(at, text_end(envelope)));
}

static void add_size(void *context, const struct piece *piece)
{
    *(uint64_t *)context += piece->text.size;
}

uint64_t image_size(const struct image *image)
{
    uint64_t size = 0;
    image_walk(image, add_size, &size);
    return size;
}

static void add_text(void *context, const struct piece *piece)
{
    buffer_add(context, piece->text);
}

void image_render(const struct image *image, struct buffer *out)
{
    image_walk(image, add_text, out);
}

/*
 * Gathers pieces into blocks that fit the processor's cache. The kernel copies one such block
 * faster than the same bytes from hundreds of scattered pieces.
 */
struct writer {
    int fd;
    int result;
    size_t used;
    size_t unsent; /* written since the last file_write_behind */
    char block[256 << 10];
};

static void writer_flush(struct writer *writer)
{
    if (writer->result == 0 && writer->used > 0)
        writer->result = file_write(writer->fd, (struct text){writer->block, writer->used});
    writer->unsent += writer->used;
    writer->used = 0;
    if (writer->result == 0 && writer->unsent >= WRITE_BEHIND_SIZE) {
        writer->result = file_write_behind(writer->fd);
        writer->unsent = 0;
    }
}

static void write_piece(void *context, const struct piece *piece)
{
    struct writer *const writer = context;
    if (piece->item && writer->result == 0 && !entry_is_intact(piece->item->entry))
        writer->result = -EIO;
    for (struct text rest = piece->text; rest.size > 0 && writer->result == 0;) {
        const size_t room = sizeof writer->block - writer->used;
        const size_t size = rest.size < room ? rest.size : room;
        memcpy(writer->block + writer->used, rest.data, size);
        writer->used += size;
        rest = (struct text){rest.data + size, rest.size - size};
        if (size == room)
            writer_flush(writer);
    }
}

int image_write(const struct image *image, int fd)
{
    CLEANUP(pointer_free) struct writer *writer = malloc(sizeof *writer);
    if (!writer)
        return -ENOMEM;
    writer->fd = fd;
    writer->result = 0;
    writer->used = writer->unsent = 0;
    image_walk(image, write_piece, writer);
    writer_flush(writer);
    return writer->result;
}

int image_save_new(const struct image *image, const char *path, const char *temporary,
                   const struct stat *owner)
{
    CLEANUP(atomic_file_release) struct atomic_file file = ATOMIC_FILE_NONE;
    int result = atomic_file_begin(&file, temporary);
    if (result == 0)
        result = image_write(image, file.fd);
    if (result == 0 && owner && geteuid() == 0 && owner->st_uid != 0)
        result = io_chown(file.fd, owner->st_uid, owner->st_gid);
    return result < 0 ? result : atomic_file_commit(&file, path, false);
}
