/* An open store's attachments (state/attachments.h). All of this needs the commit lock. */
#pragma once

#include "state/attachments.h"
#include "store/purge.h"

/* A file on its way into the store. */
struct attachment {
    struct name name;
    struct name key;
    bool is_new;         /* else it is kept already, or comes earlier in the list */
    struct buffer bytes; /* of a new one */
};

/* Start from {0}. */
struct attachments {
    struct attachment *items;
    size_t count;
    size_t capacity;
};

void attachments_release(struct attachments *attachments);

/*
 * Keeps the files durably, without the secrets, and releases them. Entries of `present` whose pages
 * gain a link are announced as changed. After a failure or a crash, some of the files may be there.
 */
int store_keep_attachments(struct store *store, struct attachments *attachments,
                           const struct secret_hashes *secrets, const struct image *present,
                           struct error *error);
/* Removes the files that no string in `present` names, and adds them to `*removed`. */
int store_sweep_attachments(struct store *store, const struct image *present, size_t *removed,
                            struct error *error);
int store_purge_attachments(struct store *store, const struct purge_job *purge,
                            struct error *error);
