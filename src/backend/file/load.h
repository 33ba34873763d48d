/* Reading a store into an image: its format, its collections and their layout. */
#pragma once

#include "backend/file/parse.h"

struct load_options {
    const struct format *forced;     /* as for format_choose */
    const struct format *remembered; /* likewise */
    const char *id_key;              /* or null; must outlive the image */
    const char *file_name;           /* for detection and errors; may be null */
};

/* The entries have no names yet: see model/naming.h. */
int image_load(const struct source *source, const struct load_options *options,
               struct image **image, struct error *error);
int image_load_text(struct text text, const struct load_options *options, struct image **image,
                    struct error *error);
/* Reads on from the descriptor's offset. */
int image_load_fd(int fd, const struct load_options *options, struct image **image,
                  struct error *error);
/* `options->file_name` is the path. */
int image_load_path(const struct load_options *options, struct image **image, struct error *error);
/* A new store without entries. */
int image_create(const struct format *format, struct image **image, struct error *error);
