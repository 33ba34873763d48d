/*
 * Goes through a table that is keyed by entry, a page of rows at a time. No cursor stays open from
 * one page to the next, so each can have a transaction of its own.
 *
 *     for (struct row_pager pager = {0}; row_pager_next(&pager);)
 *         select a page, and call row_pager_note for each of its rows
 */
#pragma once

#include "model/name.h"

enum {
    ROW_PAGE_SIZE = 1024
};

struct row_pager {
    struct name after[2]; /* the key before this page */
    struct name last[2];  /* the last key seen */
    size_t seen;          /* in this page */
    bool has_begun;
};

/* False once a page has come up short. */
static inline bool row_pager_next(struct row_pager *pager)
{
    if (pager->has_begun && pager->seen < ROW_PAGE_SIZE)
        return false;
    pager->after[0] = pager->last[0];
    pager->after[1] = pager->last[1];
    pager->seen = 0;
    pager->has_begun = true;
    return true;
}

static inline void row_pager_note(struct row_pager *pager, struct entry_key key)
{
    if (++pager->seen < ROW_PAGE_SIZE)
        return;
    pager->last[0] = name_copy(key.directory);
    pager->last[1] = name_copy(key.name);
}

static inline struct entry_key row_pager_start(const struct row_pager *pager)
{
    return (struct entry_key){pager->after[0].string, pager->after[1].string};
}
