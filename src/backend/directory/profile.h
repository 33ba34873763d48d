/*
 * The profile of a file: all that listing its entry takes, without its text. It is folded line by
 * line, so that after an append only the new lines are read.
 */
#pragma once

#include "backend/file/fingerprint.h"
#include "format/directory/directory.h"

/* What the first `size` bytes of a file add up to. */
struct fold {
    uint64_t size;
    uint64_t hash;      /* see fold_hash */
    uint64_t records;   /* how many */
    uint64_t broken;    /* of those, the lines that do not parse and are not blank */
    uint64_t text_size; /* of the records in the entry, without the commas */
    uint64_t view_size; /* likewise, as the entry's file reads */
    struct summary summary;
};

struct profile {
    struct fingerprint fingerprint;
    struct fold fold;
    uint64_t end_hash;    /* of the last bytes, by which an append is told from a rewrite */
    bool ends_midline;    /* then a later append resumes from `settled` */
    struct fold *settled; /* up to the last line break; null if that is not known */
};

/* What a profile is made from. */
struct profile_job {
    const struct directory_format *format;
    const char *root;
    const char *path;
    enum file_syntax syntax;
    int fd;
};

void profile_release(struct profile *profile);
/*
 * Makes the profile of a file. Returns 1 if the file only adds to what `old`, which may be null,
 * describes; else 0 or a negative errno. Of a file past the entry limit it reads just both ends.
 */
int profile_read(const struct profile_job *job, const struct profile *old, struct profile *profile);
bool profile_is_too_large(const struct profile *profile);

/* The hash of a file's lines up to this one, given that of those before. It starts at 0. */
uint64_t fold_hash(uint64_t hash, struct text line);
/* The record that a line shows as: in `bytes`, or a string that replaces what is in `scratch`. */
struct text record_of_line(struct text bytes, struct text parsed, struct buffer *scratch);
