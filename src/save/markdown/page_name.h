/*
 * The names of pages: "2025-04-01 Knots for mooring.md". They follow from the store alone.
 *
 * Entries that would share a plain name all get a hash of their JSON file's name, as in
 * "…mooring~1c9e52a07b34.md". So no name depends on their order, and none passes to another entry.
 */
#pragma once

#include "model/image.h"

#define PAGES_DIRECTORY ".markdown"
#define PAGE_SUFFIX ".md"

/* A title as part of a name: one printable line without a slash, cut if it is long. */
struct name page_stem(struct text title);
/* `entry` is the text of the JSON file `file_name`. False without memory. */
bool page_plain_name(const struct entry_type *type, struct text entry, const char *file_name,
                     struct name *name);
/* The same for a named entry. If it is unloaded, its text is read only if it has no title. */
bool page_name_of_entry(const struct entry_type *type, struct entry *entry, struct name *name);
struct name page_hashed_name(const char *plain, const char *file_name);
/* The name with its hash, if it has one, taken out. */
struct name page_name_unhashed(const char *name);

/* What a name says about its entry. */
struct page_label {
    struct name title;
    bool has_date;
    int64_t date; /* midnight, in UTC */
};

/* Unless `may_have_date`, a date at the front is part of the title. */
struct page_label page_name_read(const char *name, bool may_have_date);

/* Finds the paths of pages. Start from {0}, and use it with one image. */
struct page_paths {
    struct map counts; /* by "DIRECTORY/PLAIN NAME" */
    struct map directories;
};

void page_paths_release(struct page_paths *paths);
/*
 * Adds ".markdown/COLLECTION/NAME" for an entry of the collection. The first call for a collection
 * reads the title of each of its entries. Failure shows in `out->failed`.
 */
void page_path_add(struct page_paths *paths, const struct collection *collection,
                   struct entry *entry, struct buffer *out);
