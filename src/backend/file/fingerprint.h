/* Telling whether a file has changed, and whether someone is still writing it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>

/* Without the change time, which renames move. */
struct fingerprint {
    uint64_t inode;
    uint64_t size;
    int64_t modified;
};

struct fingerprint fingerprint_of(const struct stat *status);
bool fingerprint_equal(struct fingerprint a, struct fingerprint b);

enum writers {
    WRITERS_NONE,
    WRITERS_SOME,
    WRITERS_UNKNOWN, /* the filesystem has no leases, or the file is someone else's */
};

/* Whether any process has the file open for writing. `fd` must be read-only. */
enum writers writers_of(int fd);

/* Whether the file is open in any other way than by `fd`. False if that cannot be known. */
bool is_open_elsewhere(int fd);

/* Like writers_of, but after WRITERS_NONE, whoever opens the file for writing waits for
 * lease_release. */
enum writers lease_take(int fd);
/* Whether someone is waiting. Also true if there is no lease. */
bool lease_is_wanted(int fd);
/* Harmless without a lease. */
void lease_release(int fd);
