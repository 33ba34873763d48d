/*
 * Changing one file. A change to its text is durable on return; one to its attributes alone
 * survives the process. A change's sequence number tells store_wait when the store file has it too.
 */
#pragma once

#include "store/store.h"

struct actor;

struct save {
    struct entry_key key;
    struct text value; /* a valid entry; missing to leave the store's version, or none, as it is */
    struct text verbatim; /* what the file is to read as; missing for the entry's view */
    /*
     * The valid entry that the writer started from, if known. What others have changed since is
     * merged in, and the file then reads as the result. Without it, `value` replaces the entry.
     */
    struct text base;
    bool is_base_secret; /* it may hold purged text, so a conflict must not keep it */
    bool is_unmerged;
    struct attributes attributes;
    struct entry_key from; /* if named: a file that this one takes over from, in the same step */
    uint64_t from_serial;  /* if not 0: that file's when it was read; a later version is kept */
    bool removes;          /* the file goes to the trash instead; only `key` counts */
    struct actor *actor; /* for the change log; may be null. Of several saves, the first's counts */
};

/* False if every save replaces its entry, whatever its base. */
bool store_merges(const struct store *store);
/* `*sequence` is 0 if the store file need not change. */
int store_save(struct store *store, const struct save *save, uint64_t *sequence,
               struct error *error);
/* The same for saves of different files, which take effect together and in one commit. */
int store_save_all(struct store *store, const struct save *saves, size_t count, uint64_t *sequence,
                   struct error *error);
/* If `is_deferred`, commits keep the entry for a moment, in case a replacement follows. */
int store_remove(struct store *store, struct entry_key key, bool is_deferred, struct actor *actor,
                 uint64_t *sequence, struct error *error);
int store_set_attributes(struct store *store, struct entry_key key,
                         const struct attributes *attributes, struct error *error);
