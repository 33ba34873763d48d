/*
 * What an entry used to be. An editor's buffer outlives the name that it was read under, and its
 * undo brings back turns that an earlier save removed.
 */
#pragma once

#include "save/markdown/page.h"
#include "store/store.h"

/* The entry's version in the trash, or null. Drop the reference. */
struct entry *past_trashed(struct store *store, struct entry_key key);
/* Whether the page of `present`, or of a version in its history, had this name. */
bool past_has_name(struct store *store, struct entry_key key, const struct entry_type *type,
                   const struct entry *present, const char *page_name);
bool past_has_title(struct store *store, struct entry_key key, const struct entry_type *type,
                    struct text title);
bool past_has_shown(struct store *store, struct entry_key key, const struct entry_type *type,
                    struct text text);
/*
 * Adds `entry` with the change undone that removed turns whose anchors the page has. False if no
 * version in the history has all its anchors, or without memory.
 */
bool past_revive(struct store *store, struct entry_key key, const struct entry_type *type,
                 struct text entry, const struct page *page, struct buffer *out);
