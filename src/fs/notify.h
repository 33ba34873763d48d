/* Telling the kernel, and through it file watchers, of changes that it did not see. */
#pragma once

#include "fs/node.h"

/* The store's listener. `context` is the fs. Call it without the lock, which it takes. */
void notify_store_changed(void *context, struct entry_key key);
/* An entry changed, but not through its own name. Also the save manager's listener. */
void notify_entry_changed(void *context, struct entry_key key);
/* Makes the kernel look this name up again. It returns before the kernel has been told. */
void notify_name_changed(struct fs *fs, struct node *directory, const char *name);
