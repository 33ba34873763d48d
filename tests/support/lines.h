/* A JSON Lines store, and a program that appends to it. */
#pragma once

#include "store/store.h"
#include "support/disk.h"

#define LINES_STORE "store.jsonl"
#define LINES_STATE LINES_STORE ".entryfs"

/* Opens, appends and closes. It neither asserts, allocates nor waits for a lease. */
bool lines_try_append(const char *path, const char *text);
/* The same for the file that `fd` stands for, whatever has become of its name. */
bool lines_try_append_to(int fd, const char *text);

/* These fail the test on any error. The first also writes the file. */
struct store *lines_create(const char *text);
struct store *lines_open(void);
void lines_owner_append(const char *text);
/* Commits, and returns the store file's text. */
struct text lines_sync(struct store *store);
/* The entries in the store's order, each with a line break; and their names, joined by spaces. */
struct text lines_of_store(struct store *store);
struct text lines_names(struct store *store);

/* These return a negative errno. `name` is a file in entries/; `from` may be null. */
int lines_save(struct store *store, const char *name, const char *value, const char *from);
int lines_remove(struct store *store, const char *name);
