/* Which entry a saved page is for. Only for the files of this folder. */
#pragma once

#include "save/markdown/patch.h"
#include "save/submit.h"

enum target_type {
    TARGET_PRESENT, /* the entry that has the page, or had it under that name */
    TARGET_TRASHED, /* the entry with the page's id, which comes back */
    TARGET_COPY,    /* a new entry, made from the one with the page's id */
    TARGET_NEW,
};

/* Start from {0}. */
struct target {
    enum target_type type;
    struct identity identity;
    struct name directory;
    struct name name;     /* of the entry's JSON file; empty until a new entry has one */
    struct entry *origin; /* what the page is compared with, unless a base is known; pinned */
    struct file file;     /* the JSON file of a present entry */
    bool is_renamed;      /* the page has the id that the entry had before */
    struct labels labels;
    struct name title; /* room for that of the labels */
};

void target_release(struct target *target);
struct entry_key target_key(const struct target *target);

/* `key` is what the page was saved under. */
int target_find(struct target *target, struct save_manager *saves, const struct caller *caller,
                struct entry_key key, const struct page *page, struct error *error);
/* Refuses a page whose id is not the target's, or whose front matter has slipped into its text. */
int target_check_id(const struct target *target, const struct page *page, struct error *error);
/* Chooses the name of a new entry, or of a node that `document` may have retitled. */
int target_name(struct target *target, struct store *store, const struct page *page,
                struct text document, struct error *error);
/* Sets the labels to what a page's name says of `origin`, where that differs. */
void target_label_by_name(struct target *target, const char *page_name);
