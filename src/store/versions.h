/* An open store's trash, history and conflicts. */
#pragma once

#include "state/versions.h"
#include "store/store.h"

/* Runs under the store's lock, and must not call into it. */
typedef void version_visitor(void *context, const struct version *version);

/* Oldest first. A null directory or name in `key` matches any. */
int store_visit_versions(struct store *store, enum version_set set, struct entry_key key,
                         version_visitor *visit, void *context, struct error *error);
/* The latest `count` versions in one entry's history. Quick, however long that is. */
int store_visit_recent(struct store *store, struct entry_key key, size_t count,
                       version_visitor *visit, void *context, struct error *error);
/* Likewise the one version of this second and ordinal. */
int store_visit_stamped(struct store *store, struct entry_key key, int64_t time, unsigned ordinal,
                        version_visitor *visit, void *context, struct error *error);
int store_count_versions(struct store *store, enum version_set set, uint64_t *count,
                         struct error *error);
/* Adds what the version's file reads as. -ENOENT once it is gone, and -EIO if it is damaged. */
int store_read_version(struct store *store, int64_t id, struct buffer *out, struct error *error);
/* Whether the entry ever had this digest, as far as is remembered. */
bool store_had_version(struct store *store, struct entry_key key, uint64_t digest);
/* Whether a version that was kept in memory may hold text that has been purged since. */
bool store_may_have_purged(struct store *store, struct entry_key key, struct entry *entry);
/* The version that is in the trash, or null. Drop the reference. */
struct entry *store_load_trashed(struct store *store, struct entry_key key);
/* Moves an entry from the trash to its history. */
int store_trash_to_history(struct store *store, struct entry_key key, struct error *error);
/* Empties the trash and the history, and gives the space back. */
int store_vacuum(struct store *store, struct error *error);
