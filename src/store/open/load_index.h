/*
 * Opening: building the index from the store and from what state.db remembers. The steps run in
 * this order, inside a transaction and under all locks. A failure fails the transaction.
 */
#pragma once

#include "store/store.h"

/* A slot for each entry of the base, with the names that it lacks back in their positions. */
void index_load_slots(struct store *store);
/* After replay: each file's attributes and verbatim text. Corrects the rows that no longer fit. */
void index_load_files(struct store *store);
/* Marks what is in the trash, and notes what the owner replaced, removed or brought back. */
void index_load_trash(struct store *store);

/* A file for an entry, or for none, that nobody has saved or touched. */
struct file index_plain_file(struct store *store, struct entry *entry);
