/* A store that is a directory of JSON Lines files, "logs", opened without a mount. */
#pragma once

#include "store/store.h"
#include "support/disk.h"

#define DIRECTORY_STORE "logs"

/* Makes the directory afresh, without any state, with the one file a.jsonl. */
void directory_create(const char *text);
int directory_try_open(struct store **store);
struct store *directory_open(void);
/* Commits, or fails the test. */
void directory_sync(struct store *store);

/* An entry's text, or missing. It is kept (support/test.h). */
struct text directory_entry(struct store *store, const char *collection, const char *name);
/* Saves conversations/a.json with the first `old` in it changed to `new`. A negative errno. */
int directory_edit(struct store *store, const char *old, const char *new);
/* Opens, appends and closes, as an agent does. False on failure. */
bool directory_owner_append(const char *path, const char *text);
