/* An entry as a file: its text, its attributes, and what stands in for a missing entry. */
#pragma once

#include "model/entry.h"

#include <sys/types.h>

struct attributes {
    mode_t mode; /* permission bits only */
    uid_t user;
    gid_t group;
    int64_t modified;
    int64_t changed;
};

/* One version of an entry's file. It holds references: end with file_release. */
struct file {
    struct entry *entry;   /* null for a placeholder, and for held text with no valid version */
    struct blob *verbatim; /* what the file reads as, where that is not the entry's view */
    bool is_unmerged : 1;  /* `verbatim` has conflict markers, and is not in the store */
    uint64_t serial : 63;  /* changes when the content does; 0 for no file */
    struct attributes attributes;
};

void file_release(struct file *file);
struct file file_copy(const struct file *file);
size_t file_size(const struct file *file);
/* An entry that cannot be pinned fails `out`. */
void file_render(const struct file *file, struct buffer *out);
