/*
 * The unloaded entry of a file. Owners only append, so a version is the first so many bytes of an
 * inode, and stays readable while the file grows. A hash shows if it was rewritten in place.
 *
 * Its digest is made from that hash, since json_digest would have to read the whole file after
 * each append. It tells the versions of a file apart, but equals no digest of a saved text.
 */
#pragma once

#include "backend/directory/profile.h"
#include "backend/directory/source.h"
#include "model/entry.h"

/* The member by which the entry of a file past the limit says so. */
#define TOO_LARGE_KEY "too_large"

/* Immutable, but for the index. */
struct stand_in {
    struct source *source;
    char *path;
    enum file_syntax syntax;
    uint64_t size;
    uint64_t hash;
    uint64_t records;
    bool has_broken_lines;
    bool is_too_large;
    struct buffer head; /* the entry with no records */
    struct entry_index index;
};

struct stand_in_args {
    struct source *source;
    const char *path;
    enum file_syntax syntax;
    const struct profile *profile;
    struct text id;
    struct text title;
};

/* Null without memory. */
struct entry *stand_in_make(const struct stand_in_args *args);
/* Null for null, and for an entry that is no stand-in. It lasts as long as the entry. */
const struct stand_in *stand_in_of(const struct entry *entry);
/* Adds the bytes of its version of the file. ERROR_OVERTAKEN if they are gone. */
int stand_in_read_bytes(const struct stand_in *stand_in, struct buffer *out, struct error *error);
