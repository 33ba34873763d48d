/* Replacing a secret in all that entryfs keeps beside the store file. */
#pragma once

#include "store/store.h"
#include "json/secret.h"

enum trace {
    TRACE_ENTRY,
    TRACE_ENVELOPE,
    TRACE_TRASH,
    TRACE_HISTORY,
    TRACE_REFUSAL,
    TRACE_UNMERGED,
    TRACE_FILE, /* a snapshot, a damaged store that was kept, a temporary file or an attachment */
    /* The rest are not cleaned. */
    TRACE_SIDE_FILE,
    TRACE_NEIGHBOUR,  /* a file beside the store: the owner's backup, an archive, a copy */
    TRACE_OTHER_DATA, /* in a store or snapshot, but in none of its entries */
    TRACE_NAME,       /* of a file in the mount that is no entry yet */
    TRACE_SAVE,       /* a save that arrived meanwhile */
    /* Nor can these be searched. */
    TRACE_OLD_STATE,
    TRACE_GIT,
    TRACE_UNREADABLE,
};

struct purge_job {
    struct secret *secret;
    bool is_dry;
    /* May run under the store's locks, and must not call into it. `where` may hold the secret. */
    void (*found)(void *context, enum trace trace, const char *where);
    void *context;
};

/* Tells `found` of "DIRECTORY/NAME", with the name as it is afterwards. */
void purge_report(const struct purge_job *purge, enum trace trace, struct entry_key key);

/* Call these two once the store file is clean. Each can be repeated after a crash. */

/* Versions, refused and unmerged text, and then the database's free pages and log. */
int purge_state(struct store *store, const struct purge_job *purge, struct error *error);
/* Whether a file beside the store is part of it, and so must not be opened. */
bool store_owns_file(const struct store *store, const char *path);
/*
 * What the backend keeps beside the entries, snapshots, and other copies. These keep their times.
 */
int purge_copies(struct store *store, const struct purge_job *purge, struct error *error);
