/* Reading a store into an image: its format, its collections and their layout. */
#pragma once

#include "backend/backend.h"
#include "backend/file/parse.h"

/* The entries have no names yet: see model/naming.h. */
int image_load(const struct byte_reader *reader, const struct load_options *options,
               struct image **image, struct error *error);
/* The same, with an intake or a sieve as for image_parse. */
int image_read(const struct byte_reader *reader, struct intake *intake, struct sieve *sieve,
               const struct load_options *options, struct image **image, struct error *error);
/* For a reader of a file of about `size` bytes, whose texts may go into the text cache. */
int image_load_sized(const struct byte_reader *reader, uint64_t size,
                     const struct load_options *options, struct image **image, struct error *error);
int image_load_text(struct text text, const struct load_options *options, struct image **image,
                    struct error *error);
/* Reads on from the descriptor's offset. */
int image_load_fd(int fd, const struct load_options *options, struct image **image,
                  struct error *error);
/* `options->file_name` is the path. */
int image_load_path(const struct load_options *options, struct image **image, struct error *error);
/* A new store without entries. */
int image_create(const struct format *format, struct image **image, struct error *error);

/*
 * Adds the keys of the arrays that have entries and are collections only by what they hold, as a
 * JSON array; or nothing. Given as `members`, they stay collections whatever their elements become.
 */
void image_add_members(const struct image *image, struct buffer *out);

/* Whether loading failed for what the file holds, so that it will fail again until that changes. */
bool load_error_is_in_content(int code);

/* What an owner that crashes or starts over leaves. Taken as it is, it deletes every entry. */
enum reset {
    RESET_NONE,
    RESET_TO_NOTHING, /* no text, in a format that needs some */
    RESET_TO_OTHER_FORMAT,
};

/* `image` was loaded with `options`, from a file that `is_empty` or not. */
enum reset image_reset(const struct image *image, bool is_empty,
                       const struct load_options *options);
