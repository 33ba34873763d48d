/*
 * The file locks that programs hold in one mount, by the rules of flock(2) and fcntl(2). As on any
 * Linux filesystem, the two kinds do not see each other.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

struct handle;

#define LOCK_END_OF_FILE INT64_MAX

struct file_lock {
    struct handle *handle; /* it was taken through this, and is on its node's `lock_id` */
    uint64_t owner;        /* the kernel's token for a process or for an open file */
    pid_t process;
    pid_t thread;
    bool is_flock;
    short type; /* F_RDLCK, F_WRLCK or F_UNLCK */
    int64_t first;
    int64_t last;
};

/* Start from {0}. End by freeing `locks`. */
struct lock_table {
    struct file_lock *locks;
    size_t count;
    size_t capacity;
};

/* A lock of another owner that is in the way, or null. Valid until the table changes. */
const struct file_lock *lock_table_conflict(const struct lock_table *table,
                                            const struct file_lock *wanted);
/* One of the same owner's locks in that range, a write lock if there is any; or null. */
const struct file_lock *lock_table_own(const struct lock_table *table,
                                       const struct file_lock *range);
/* Makes room for one lock_table_set. False without memory, or past the limit on locks. */
bool lock_table_reserve(struct lock_table *table);
/* Gives the owner that type of lock on that range. Unlocking to the end needs no room. */
void lock_table_set(struct lock_table *table, const struct file_lock *wanted);
/* One of the locks that were taken through a handle, or null. */
const struct file_lock *lock_table_of_handle(const struct lock_table *table,
                                             const struct handle *handle);
void lock_table_remove(struct lock_table *table, const struct file_lock *lock);
