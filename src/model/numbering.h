/*
 * `-o numbered`. In a numbered collection, the entries without ids stand in the order of their
 * names. Reading the store keeps that true by choosing names, and writing it by choosing the order.
 */
#pragma once

#include "model/naming.h"

/* Whether the entry is one of those. */
bool entry_is_numbered(const struct entry *entry, const struct identity *identity);
/*
 * Names those that have no name yet. As many as their order allows get the name that they had, by
 * `aliases`, which may be null. False without memory.
 */
bool collection_number(const struct collection *collection, const struct aliases *aliases);
/* Names one that is new, and follows the name `last`, which may be null. As entry_name_anew. */
bool entry_number_anew(struct entry *entry, const struct identity *identity, const char *last,
                       bool (*is_taken)(void *context, const char *name), void *context);
/* The name of the last of them, or null. */
const char *collection_last_numbered(const struct collection *collection);
/* Puts them in order. Entries with ids stay where they are. False without memory. */
bool collection_sort_numbered(struct collection *collection);
/* Whether the image has an order that its names do not carry, and that numbering would. */
bool image_needs_numbering(const struct image *image);
