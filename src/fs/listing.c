#include "fs/listing.h"

#include <stdlib.h>

void listing_add_inode(struct listing *listing, const char *name, mode_t type, ino_t inode)
{
    const struct text text = text_of(name);
    const bool is_dots = text_equal(text, TEXT(".")) || text_equal(text, TEXT(".."));
    const uint64_t offset = is_dots ? text.size : (text_hash(text) >> 2) + 3;
    const struct listed listed = {offset, inode, listing->names.size, type};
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

bool listing_finish(struct listing *listing)
{
    if (listing->names.failed || listing->count == 0)
        return !listing->names.failed;
    qsort(listing->items, listing->count, sizeof *listing->items, listed_compare);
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

void listing_release(struct listing *listing)
{
    free(listing->items);
    buffer_release(&listing->names);
    *listing = (struct listing){0};
}
