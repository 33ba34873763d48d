/* A name that an entry, its slot and its node share by reference count. It reads as any string. */
#pragma once

#include <stddef.h>

/* Copies any string. Null without memory. */
const char *shared_name_new(const char *string);

/*
 * For one thread that makes many names, which will mostly be freed together. It packs them into
 * blocks, since malloc would add half to the size of each. Start from {0}.
 */
struct name_packer {
    struct name_block *block; /* the one that is being filled */
    size_t used;              /* of its bytes */
    size_t count;             /* of the names so far */
};

/* As shared_name_new, which is all that it does if `packer` is null. */
const char *name_packer_add(struct name_packer *packer, const char *string);
/* The names stay. */
void name_packer_release(struct name_packer *packer);

/* These take only the names that those have made, or null. */

const char *shared_name_ref(const char *name);
/* Nulls the variable. */
void shared_name_drop(const char **name);
