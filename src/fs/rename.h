/* Renames: among side files, among entries, and from one to the other. */
#pragma once

#include "fs/node.h"

struct dir_name {
    struct node *directory;
    const char *name;
};

/* `flags` are those of renameat2. -EXDEV makes mv copy the file instead. */
int rename_run(struct request *request, struct dir_name from, struct dir_name to, unsigned flags);
