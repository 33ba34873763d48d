/*
 * Where the bytes of one inode can be read, from any thread, for as long as an entry needs them.
 * The inode's name changes as it is kept and archived. Once it has none, a descriptor holds it.
 */
#pragma once

#include "base/blob.h"

struct source;

/* Null without memory, or if `path` is null. */
struct source *source_new(const char *path);
struct source *source_ref(struct source *source);
/* Accepts null, and nulls the variable. */
void source_drop(struct source **source);

/* A read-only descriptor to close, or a negative errno. It may share its offset: use pread. */
int source_open(struct source *source);
/* The inode has this name too. Returns a negative errno. */
int source_set_path(struct source *source, const char *path);
/* Renames it, without replacing. Returns a negative errno. */
int source_rename(struct source *source, const char *path);
/* Call before its name goes. If that fails, only versions that were replaced become unreadable. */
void source_hold(struct source *source);

/* A version of the file whose text has been read. */
struct sighting {
    uint64_t records;
    struct blob *head; /* as in struct stand_in */
};

/* Only the latest few are remembered. */
void source_note_sighting(struct source *source, uint64_t records, struct text head);
/* The oldest comes first. False past the last; otherwise drop the head. */
bool source_sighting(struct source *source, size_t index, struct sighting *sighting);

/* A reader has found other bytes than it expected, so the file must be read anew. */
void source_mark_stale(struct source *source);
bool source_is_stale(const struct source *source);
