/*
 * Generated entries, the same in every run. An entry is known by its index, and its title shows its
 * revision, so that a search of the store file proves a save. All begin at revision 0.
 */
#pragma once

#include "bench/dialects.h"
#include "bench/report.h"

struct corpus {
    const struct dialect *dialect;
    size_t count;
};

/* As many entries as make about `size` bytes. */
struct corpus corpus_of_size(const struct dialect *dialect, size_t size);
struct label corpus_id(size_t index);
/* ROOT/COLLECTION/ID.json */
struct label corpus_path(const struct corpus *corpus, const char *root, size_t index);
/* The title of every entry at this revision. */
struct label corpus_title(size_t revision);
/* Replaces what `out` holds with the entry as its file reads. */
void corpus_render(const struct corpus *corpus, size_t index, size_t revision, struct buffer *out);

/* These are on the disk when they return, so that their write-back disturbs nothing. */
void corpus_write_store(const struct corpus *corpus, const char *path);
/* Likewise, with every entry at this revision. */
void corpus_write_revision(const struct corpus *corpus, const char *path, size_t revision);
/* The entries from `first` on, as plain files. */
void corpus_write_files(const struct corpus *corpus, const char *root, size_t first);

/* Saves a revision under `root`. Returns the time from open to close. */
int64_t corpus_save(const struct corpus *corpus, const char *root, size_t index, size_t revision);
/* Fails unless store.json has this many entries at the revision. */
void corpus_require(size_t revision, size_t count);
