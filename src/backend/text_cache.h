/*
 * Where unloaded entries keep their texts when the owner may replace or delete them at any time.
 * The history, the trash, merges and open files all need a version after it has left the store.
 *
 * It is a private file without a name, so it goes with the process. A text's space is freed when
 * its entry is, and the file is closed with the last of them.
 */
#pragma once

#include "model/entry.h"

struct text_cache;

/*
 * For about `size` bytes. The file lies beside `neighbour` if there is plenty of room, and else
 * with the temporary files. Null if neither will do, which the functions below accept.
 */
struct text_cache *text_cache_open(const char *neighbour, uint64_t size);
/* Its entries stay readable. Nulls the variable. */
void text_cache_close(struct text_cache **cache);
/* Swaps a named entry for an unloaded one, or leaves it loaded if that fails. One thread only. */
void text_cache_unload(struct text_cache *cache, struct entry **entry,
                       const struct entry_type *type);
