/* Which of the files in a zip or a directory an import reads, and in what order. */
#pragma once

#include "base/error.h"

#include <stdint.h>

struct member {
    char *path; /* inside the zip or directory */
    uint64_t size;
    uint64_t index; /* the caller's */
};

/* Start from {0}. */
struct members {
    struct member *items;
    size_t count;
    size_t capacity;
};

void members_release(struct members *members);
/* Passes over hidden files and all that is not named as JSON. False without memory. */
bool members_offer(struct members *members, const char *path, uint64_t size, uint64_t index);
/*
 * Keeps conversations.json and its shards if there are any, as the other files of a chat export
 * hold no entries, and sorts by name. Fails with -ENOENT if nothing is left.
 */
int members_choose(struct members *members, struct error *error);
/* Saturates. */
uint64_t members_size(const struct members *members);
