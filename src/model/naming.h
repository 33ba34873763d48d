/* Giving every entry of an image a name of its own, and the same one as last time. */
#pragma once

#include "model/image.h"

/* Names that entries went by although their content suggests another. Start from {0}. */
struct aliases {
    struct map by_natural; /* "DIRECTORY/NATURAL" to a list, the one added last first */
    struct map by_digest;  /* the same lists, but of one digest each: "DIRECTORY/NATURAL/DIGEST" */
    struct buffer
        reserved; /* for each such name, its directory and itself, with a NUL after each */
    /* Whether an entry with this digest went by this name. Optional; asked only about twins. */
    bool (*had_name)(void *context, const char *directory, const char *name, uint64_t digest);
    void *context;
    bool failed;
};

void aliases_add(struct aliases *aliases, const char *directory, const char *natural,
                 const char *name, uint64_t digest);
/* For a version that has just been replaced. It yields to every other use of the name. */
void aliases_add_former(struct aliases *aliases, const char *directory, const char *natural,
                        const char *name, uint64_t digest);
/* For a name that is known to belong to no entry of the image. */
void aliases_reserve(struct aliases *aliases, const char *directory, const char *name);
void aliases_release(struct aliases *aliases);
/* A cursor over the names that entries with this natural name went by. */
const struct alias *aliases_find(const struct aliases *aliases, const char *directory,
                                 const char *natural);
/* Null at the end. */
const char *alias_next(const struct alias **cursor, bool *is_former);

/*
 * Names the entries that have no name yet. `aliases` may be null. In order of precedence, an entry
 * gets an alias with its digest, a former one that is still free, its natural name (of twins, the
 * one that held it, else the first), an alias left over for its natural name (the owner edited one
 * of two twins), or a variant. One set of aliases serves one call. For numbered
 * entries, see model/numbering.h.
 */
int image_name(struct image *image, const struct aliases *aliases, struct error *error);

/*
 * Names an entry that is known to be new: by its natural name unless that is taken, else by a
 * variant that comes after those of its twins. False without memory.
 */
bool entry_name_anew(struct entry *entry, const struct identity *identity,
                     bool (*is_taken)(void *context, const char *name), void *context);
