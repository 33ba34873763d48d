/*
 * Small stores, written as pairs: "a=1 b=2" is {"items": [{"id": "a", "value": "1"}, ...]}, whose
 * files are items/a.json and items/b.json. Strings that these return are kept (support/test.h).
 */
#pragma once

#include "store/versions.h"
#include "support/disk.h"

#define PAIRS_STORE "store.json"
#define PAIRS_STATE PAIRS_STORE ".entryfs"
/* So much padding that a save waits only for the queue, and not for its commit. */
#define PAIRS_LARGE 1100000

/* The whole file, laid out as entryfs would keep it. */
struct text pairs_text(const char *pairs);
/* Writes such a file in place, with `padding` more bytes outside the collection. */
void pairs_write_padded(const char *path, const char *pairs, size_t padding);
/* Replaces PAIRS_STORE by a rename, as an owner does. */
void pairs_replace(const char *pairs);
/* Reads with cJSON, so that entryfs is not its own judge. Fails the test if that cannot. */
const char *pairs_of_file(const char *path);
const char *pairs_of_store(struct store *store);
/* Oldest first. */
const char *pairs_of_versions(struct store *store, enum version_set set);
bool pairs_include(const char *pairs, const char *pair);

#define assert_pairs(actual, expected) assert_text(text_of(actual), expected)

int pairs_try_open(const char *path, enum store_access access, struct store **store,
                   struct error *error);
/* These open PAIRS_STORE for writing, or fail the test. The first makes the file too. */
struct store *pairs_create(const char *pairs);
struct store *pairs_open(void);
/* Commits or fails the test, and returns what the store file then holds. */
const char *pairs_sync(struct store *store);

/* These return a negative errno, and never fail the test. Each pair is a save of its own. */
int pairs_save(struct store *store, const char *pairs);
int pairs_rename(struct store *store, const char *id, const char *pair);
int pairs_remove(struct store *store, const char *id);
/* Makes the store what the file at `path` is, with store_rewrite. */
int pairs_restore(struct store *store, const char *path);
