/*
 * Opening: rebuilding the index from the store and from what state.db remembers. The steps run in
 * this order, inside a transaction and under all locks. A failure fails the transaction.
 */
#pragma once

#include "store/store.h"

/* A slot for each entry of the base, with the names that it lacks back in their positions. */
void rebuild_slots(struct store *store);
/* After replay: each file's attributes and verbatim text. Corrects the rows that no longer fit. */
void rebuild_files(struct store *store);
/* Marks what is in the trash, and notes what the owner replaced, removed or brought back. */
void rebuild_trash(struct store *store);

/* A file for an entry, or for none, that nobody has saved or touched. */
struct file rebuild_plain_file(struct store *store, struct entry *entry);
