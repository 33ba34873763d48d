/* An entry as a Markdown page. docs/markdown.md describes pages, and page.h their syntax. */
#pragma once

#include "save/submit.h"

/*
 * A page that is no entry's yet has a key with the page's own name, which ends in PAGE_SUFFIX.
 * Saving it chooses the entry, and the listener is told that this takes the place of that name.
 */
bool page_key_is_new(struct entry_key key);

/* The codec's `patch`. */
int page_save(struct save_manager *saves, struct caller *caller,
              const struct submission *submission, struct error *error);

/* Two pages of one directory: their keys, and the names that the caller gave. */
struct page_move {
    struct entry_key from;
    struct entry_key to;
    const char *from_name;
    const char *to_name;
};

/* Gives the entry the title and date of the new name. It replaces any other that has that name. */
int page_move(struct save_manager *saves, struct caller *caller, const struct page_move *move);
