/*
 * A whole store in memory: an envelope, and collections of entries. Written out, it gives the very
 * bytes that were read.
 *
 * An image is immutable once shared. To change one, edit a copy, which shares its entries.
 */
#pragma once

#include "base/map.h"
#include "format/format.h"
#include "model/entry.h"
#include "model/name.h"

#include <stdatomic.h>

#define IMAGE_SIZE_MAX ((uint64_t)4 << 30)

/* Says that a store is past that size. */
int image_too_large(struct error *error);

struct item {
    struct entry *entry;
    /* In JSON Lines, orders the entries of different collections. 0 follows the previous one. */
    uint32_t line;
};

struct collection {
    struct name directory;
    struct identity identity;
    struct json_layout layout; /* of an entry */
    struct item *items;
    size_t count;
    size_t capacity;

    /* How it stands in the file. In JSON Lines the first collection speaks for all. */
    struct blob *member;  /* its key in the envelope, as a JSON string; null in other shapes */
    struct blob *pointer; /* in a carved image, instead of that: a JSON Pointer to it */
    size_t offset;        /* in the envelope, just inside its bracket; SIZE_MAX if not there yet */
    struct blob *open;    /* before the first entry */
    struct blob *separator;
    struct blob *close; /* after the last entry */
    struct blob *blank; /* instead of all three while there is no entry */
    bool is_bare;       /* while it has one entry, the file is just that, without the brackets */
};

struct image {
    atomic_uint references;
    const struct format *format;
    bool defies_detection; /* as loaded: its format was forced, and would not have been found */
    enum shape shape;
    struct blob *envelope;          /* the text without what stands inside the collections */
    struct collection *collections; /* in the order of the file */
    size_t count;
};

/* Null without memory. */
struct image *image_copy(const struct image *image);
/*
 * The same, but takes over `*spare`, an earlier version, if nobody else holds that. Only the
 * entries that differ are then touched, which in a large store is many times quicker.
 */
struct image *image_copy_reusing(const struct image *image, struct image **spare);
/* The same, but with every collection empty. */
struct image *image_copy_empty(const struct image *image);
/*
 * A copy that also has those collections of `other` that it lacks, empty and not in the file yet.
 */
struct image *image_copy_widened(const struct image *image, const struct image *other);
/* Swaps `*image` for one whose entries are all pinned, if any is unloaded. */
int image_pin(struct image **image, struct error *error);
struct image *image_ref(struct image *image);
/* Drops a reference, if any, and nulls the variable. */
void image_drop(struct image **image);

/* Null if there is none. */
struct collection *image_collection(const struct image *image, const char *directory);
size_t image_count_entries(const struct image *image);
/* Whether its collections are keyed or nested, and so are found by their pointers. */
bool image_is_carved(const struct image *image);
/* How many containers stand around an entry, at most. */
unsigned image_margin(const struct image *image);
/* Whether both would be written as the same bytes, given that they stem from one file. */
bool image_same(const struct image *a, const struct image *b);

/* The envelope's value, to read with json/value.h. */
struct text image_envelope(const struct image *image);
/*
 * Takes a whole edited envelope, and adds the members that collections with entries still lack.
 * This may reorder `image->collections`.
 */
int image_set_envelope(struct image *image, struct buffer *envelope, struct error *error);
/* Adds those members, and tells the format what changed if `summary` is not null. */
int image_settle(struct image *image, const struct commit_summary *summary, struct error *error);

void collection_release(struct collection *collection);
/* Takes a reference of its own. False without memory. */
bool collection_add_item(struct collection *collection, struct item item);
/* Adds a valid value, in the collection's layout and as yet without a name. */
int collection_add(struct collection *collection, struct text value, struct error *error);
/* Changes only the bytes that must change. The entry keeps its name if `keep_name`. */
int collection_replace(struct collection *collection, size_t index, struct text value,
                       bool keep_name, struct error *error);
/* Removes in two steps, so that indexes hold meanwhile: strike any number, then sweep once. */
void collection_strike(struct collection *collection, size_t index);
void collection_sweep(struct collection *collection);

/* Adds the entries by name; a null collection has none. False without memory. */
bool collection_index(const struct collection *collection, struct map *names);
