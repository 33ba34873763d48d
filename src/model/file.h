/* An entry as a file: its text, its attributes, and what stands in for a missing entry. */
#pragma once

#include "model/entry.h"

#include <sys/types.h>

/* Packed, so that a file's flag takes the place of the padding. */
struct __attribute__((packed, aligned(4))) attributes {
    mode_t mode; /* permission bits only */
    uid_t user;
    gid_t group;
    int64_t modified;
    int64_t changed;
};

/* Sets `modified` to when the entry says that it last changed, if it says. */
void attributes_date(struct attributes *attributes, const struct entry *entry,
                     const struct entry_type *type);

/* One version of an entry's file. It holds references: end with file_release. */
struct file {
    struct entry *entry;   /* null for a placeholder, and for held text with no valid version */
    struct blob *verbatim; /* what the file reads as, where that is not the entry's view */
    uint64_t serial;       /* changes when the content does; 0 for no file */
    bool is_unmerged;      /* `verbatim` has conflict markers, and is not in the store */
    struct attributes attributes;
};

void file_release(struct file *file);
struct file file_copy(const struct file *file);
size_t file_size(const struct file *file);
/* An entry that cannot be pinned fails `out`. */
void file_render(const struct file *file, struct buffer *out);
/*
 * Why a file could not be rendered: -EIO if its version can no longer be read, as when the owner
 * has rewritten it in place, or else -ENOMEM. To find out, it reads an unloaded entry again.
 */
int file_render_failure(const struct file *file);
