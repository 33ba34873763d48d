/* Finding the processes that have a file open for writing, as far as /proc shows them to us. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

enum {
    WRITERS_LISTED = 8
};

struct writer_process {
    pid_t pid;
    char command[17]; /* any bytes but NUL */
    bool appends;     /* every descriptor that it can write through has O_APPEND */
};

struct writer_list {
    struct writer_process items[WRITERS_LISTED];
    size_t count;
};

/* `path` must be resolved. */
struct writer_list writers_find(const char *path);
/* The same for a file that we have open, and that may have lost its name. */
struct writer_list writers_find_by_fd(int fd);
/* Whether there are writers, and all of them append. */
bool writers_only_append(const struct writer_list *list);
