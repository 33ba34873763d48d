#include "fs/listing.h"

#include <stdlib.h>

enum {
    CHANGED_BYTES_MAX = 256 << 10
};

ino_t inode_of_name(ino_t directory, struct text name)
{
    /* Side files have their real inode numbers, which are far below these. */
    const uint64_t parts[] = {directory, text_hash(name)};
    return text_hash(MAP_KEY(parts)) >> 2 | UINT64_C(1) << 62;
}

static uint64_t offset_of(const struct listing *listing, struct text name)
{
    const bool is_dots = text_equal(name, TEXT(".")) || text_equal(name, TEXT(".."));
    return is_dots ? name.size : inode_of_name(listing->directory, name);
}

void listing_add_inode(struct listing *listing, const char *name, mode_t type, ino_t inode)
{
    const struct text text = text_of(name);
    const struct listed listed = {0, inode, listing->names.size, type, false};
    listing->names.failed |=
        !ARRAY_APPEND(listing->items, listing->count, listing->capacity, listed);
    buffer_add(&listing->names, (struct text){name, text.size + 1});
}

void listing_add(struct listing *listing, const char *name, mode_t type)
{
    listing_add_inode(listing, name, type, 0);
}

static int listed_compare(const void *left, const void *right)
{
    const struct listed *const a = left, *const b = right;
    if (a->offset != b->offset)
        return a->offset < b->offset ? -1 : 1;
    return a->name < b->name ? -1 : a->name > b->name;
}

/* Offsets are spread evenly, so sorting by their top bits leaves few in each bucket. */
static size_t bucket_of(const struct listed *listed, unsigned bits)
{
    return (size_t)(listed->offset << 2 >> (64 - bits));
}

static bool listing_sort(struct listing *listing)
{
    const unsigned bits = 64 - (unsigned)__builtin_clzll(listing->count / 2 + 1);
    CLEANUP(pointer_free) size_t *ends = calloc(((size_t)1 << bits) + 1, sizeof *ends);
    struct listed *const sorted = ends ? calloc(listing->count, sizeof *sorted) : NULL;
    if (!sorted)
        return false;
    for (size_t i = 0; i < listing->count; i++) {
        struct listed *const listed = &listing->items[i];
        listed->offset = offset_of(listing, text_of(listing->names.data + listed->name));
        ends[bucket_of(listed, bits) + 1]++;
    }
    for (size_t b = 1; b < (size_t)1 << bits; b++)
        ends[b] += ends[b - 1];
    for (size_t i = 0; i < listing->count; i++)
        sorted[ends[bucket_of(&listing->items[i], bits)]++] = listing->items[i];
    for (size_t b = 0, start = 0; b < (size_t)1 << bits; start = ends[b++])
        if (ends[b] - start > 1)
            qsort(sorted + start, ends[b] - start, sizeof *sorted, listed_compare);
    free(listing->items);
    listing->items = sorted;
    listing->capacity = listing->count;
    return true;
}

bool listing_finish(struct listing *listing)
{
    if (listing->names.failed || listing->count == 0)
        return !listing->names.failed;
    if (!listing_sort(listing))
        return false;
    size_t kept = 1;
    for (size_t i = 1; i < listing->count; i++) {
        const struct listed *const last = &listing->items[kept - 1];
        const struct listed *const next = &listing->items[i];
        if (last->offset != next->offset ||
            strcmp(listing->names.data + last->name, listing->names.data + next->name) != 0)
            listing->items[kept++] = *next;
    }
    listing->count = kept;
    return true;
}

size_t listing_seek(const struct listing *listing, uint64_t offset)
{
    size_t low = 0, high = listing->count;
    while (low < high) {
        const size_t middle = low + (high - low) / 2;
        if (listing->items[middle].offset <= offset)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

void listing_note_change(struct listing *listing, const char *name)
{
    if (listing->count > 0 || listing->is_awaited)
        buffer_add(&listing->changed, (struct text){name, strlen(name) + 1});
    if (listing->changed.failed || listing->changed.size > CHANGED_BYTES_MAX)
        listing_release(listing);
}

static struct listed *listing_find(const struct listing *listing, const char *name)
{
    const uint64_t offset = offset_of(listing, text_of(name));
    for (size_t i = listing_seek(listing, offset - 1);
         i < listing->count && listing->items[i].offset == offset; i++)
        if (strcmp(listing->names.data + listing->items[i].name, name) == 0)
            return &listing->items[i];
    return NULL;
}

void listing_put(struct listing *listing, const char *name, mode_t type, ino_t inode)
{
    struct listed *const found = listing->names.failed ? NULL : listing_find(listing, name);
    if (found) {
        *found = (struct listed){found->offset, inode, found->name, type, false};
        return;
    }
    const uint64_t offset = offset_of(listing, text_of(name));
    const size_t place = listing_seek(listing, offset);
    listing_add_inode(listing, name, type, inode);
    if (listing->names.failed)
        return;
    struct listed added = listing->items[listing->count - 1];
    added.offset = offset;
    memmove(listing->items + place + 1, listing->items + place,
            (listing->count - 1 - place) * sizeof added);
    listing->items[place] = added;
}

void listing_remove(struct listing *listing, const char *name)
{
    struct listed *const found = listing->names.failed ? NULL : listing_find(listing, name);
    if (found)
        found->is_removed = true;
}

void listing_release(struct listing *listing)
{
    free(listing->items);
    buffer_release(&listing->names);
    buffer_release(&listing->changed);
    *listing = (struct listing){0};
}
