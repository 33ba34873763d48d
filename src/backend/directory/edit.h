/* Working out the file that a saved entry stands for, by its format's rules. Nothing is written. */
#pragma once

#include "backend/directory/stand_in.h"

struct edit_args {
    const struct format *format;
    const char *root;
    const char *directory;      /* the collection */
    struct text value;          /* the saved entry */
    const struct stand_in *old; /* the file that it stems from, or null */
    bool revives;               /* that file is in the archive, and the collection is not */
};

/* Start from {0}. */
struct edit {
    struct revision revision;
    enum file_syntax syntax;
    struct buffer path;
    struct buffer saved_path;
    struct buffer old_bytes;
    struct buffer bytes;
    bool is_too_large; /* then there are no lines: the old file is revived as it is */
    bool may_carry;    /* what is appended to the old file may simply follow `bytes` */
};

void edit_release(struct edit *edit);
/* ERROR_INVALID if the entry cannot be a file of this store. */
int edit_make(struct edit *edit, const struct edit_args *args, struct error *error);
int edit_refuse_too_large(struct error *error);
