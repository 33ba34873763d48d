/*
 * What saving and renaming a page share. Either makes the entry's new JSON, which then goes the way
 * of every save: it is validated, merged with what others have changed, and journalled. Only for
 * the files of this folder.
 *
 *     target_find, saving_begin, fill in `document`, target_name, saving_store
 */
#pragma once

#include "save/markdown/target.h"

struct saving {
    struct save_manager *saves;
    struct caller *caller;
    struct name given; /* the name in the key that it was saved under */
    struct page page;
    struct target target;
    const struct graph *graph; /* if the entry is a node */
    struct entry *present;     /* the origin, as a page's version: for a node, its neighbourhood */
    struct save_base base;     /* likewise; with no entry unless it differs from that */
    bool has_base;             /* also if it does not differ */

    struct buffer document; /* the entry, as the page has it */
    struct edge_counts counts;
    struct buffer completed;
    struct error *error;
};

void saving_release(struct saving *saving);
/* Sets `graph` and `present` from the target. */
int saving_begin(struct saving *saving);
/* The version that the page is compared with. */
const struct entry *saving_start(const struct saving *saving);
/* The entry in a version of the page. */
struct text saving_entry_in(const struct saving *saving, const struct entry *version);
/* `from` is the JSON file that the entry has had until now, and is empty for a new one. */
int saving_store(struct saving *saving, struct name from, const struct attributes *attributes);
