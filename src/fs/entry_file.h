/* The nodes of entries' files, in any directory that has a codec. */
#pragma once

#include "fs/node.h"

int entry_lookup(struct request *request, struct node *directory, const char *name,
                 struct found *found);
/* Makes the node for a new file. The file comes into being when that node is opened. */
int entry_create(struct request *request, struct node *directory, const char *name, mode_t mode,
                 int flags, struct node **node);
struct attribute_change attribute_change_of(const struct setattr_args *args);
