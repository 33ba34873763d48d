/* Clearing up after commits and merges, in slices. */
#pragma once

struct store;

/*
 * Frees what is no longer needed, and records the positions of names that the store file lacks.
 * Needs the commit lock, and no other.
 */
void commit_tidy(struct store *store);
