/* A file or directory that is kept open, and whether its path still leads to it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct held_file {
    int fd; /* negative for none */
    uint64_t device;
    uint64_t inode;
};

#define HELD_FILE_NONE ((struct held_file){.fd = -1})

/* Takes `fd`, which was just opened at `path`, in place of what it held. */
void held_file_set(struct held_file *file, int fd, const char *path);
void held_file_release(struct held_file *file);
/* False if nothing is held, or `path` now leads elsewhere or nowhere. True if that is unknown. */
bool held_file_is_at(const struct held_file *file, const char *path);
/* Whether it still has a name anywhere. */
bool held_file_is_linked(const struct held_file *file);
