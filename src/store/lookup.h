/* Reading an open store. None of this waits for a save or a commit. Entries may be unloaded. */
#pragma once

#include "store/store.h"

/* False if there is no such file. */
bool store_find(struct store *store, struct entry_key key, struct file *file);
bool store_is_trashed(struct store *store, struct entry_key key);
/* Someone has opened the file, so that saving over it is no conflict. */
void store_mark_seen(struct store *store, struct entry_key key);
/* False if there is no such collection. `margin` is image_margin. Both may be null. */
bool store_describe(struct store *store, const char *directory, struct identity *identity,
                    unsigned *margin);

/* Visitors run under the store's lock, and must not call into it. The file's times are not set. */
typedef void file_visitor(void *context, struct entry_key key, const struct file *file);
/* Visits a collection's files in the store's order; with a null `directory`, every one's. */
void store_visit(struct store *store, const char *directory, file_visitor *visit, void *context);

/* Null if the collection has none. Drop the reference. */
struct entry *store_last_entry(struct store *store, const char *directory);

/* The store as it reads now, queued changes included, and pinned. Null on failure. */
struct image *store_image(struct store *store);
/* The same without reading a text, for a caller that pins one entry at a time. */
struct image *store_image_unpinned(struct store *store);
/*
 * Those two may have only part of a large change that is being merged. This one, which is unpinned,
 * waits for the commit lock and so for the rest. Not for the store's listener.
 */
struct image *store_image_between_merges(struct store *store);
/* The store as the file was last read or written. Not pinned. Drop the reference. */
struct image *store_file_image(struct store *store);
/* Changes whenever store_image would. */
uint64_t store_generation(struct store *store);
