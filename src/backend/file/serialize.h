/* An image as bytes. Call image_settle first on one that was edited. */
#pragma once

#include "model/image.h"

/* A stretch of the file: one entry, with its collection and item, or the text in between. */
struct piece {
    struct text text;
    const struct collection *collection;
    const struct item *item;
};

typedef void piece_visitor(void *context, const struct piece *piece);

/*
 * Visits the whole file in order. The pieces last as long as the image. The piece of an unloaded
 * entry has a size but no data.
 */
void image_walk(const struct image *image, piece_visitor *visit, void *context);
uint64_t image_size(const struct image *image);
/* These two need a pinned image. */
void image_render(const struct image *image, struct buffer *out);
/* Returns a negative errno, such as -EIO for an entry that is not intact. Does not sync. */
int image_write(const struct image *image, int fd);
/*
 * Makes a durable private file at `path` that appears whole or not at all, by way of `temporary`,
 * which it overwrites. -EEXIST if `path` is taken. Under root, `owner` (if not null) gets the file.
 */
struct stat;
int image_save_new(const struct image *image, const char *path, const char *temporary,
                   const struct stat *owner);
