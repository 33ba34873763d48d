#include "fs/lock_table.h"

#include "fs/node.h"

#include <fcntl.h>

enum {
    LOCKS_MAX = 10000
};

static bool is_same_file_and_kind(const struct file_lock *a, const struct file_lock *b)
{
    return a->is_flock == b->is_flock && a->handle->node->lock_id == b->handle->node->lock_id;
}

static bool overlaps(const struct file_lock *a, const struct file_lock *b)
{
    return a->first <= b->last && b->first <= a->last && is_same_file_and_kind(a, b);
}

const struct file_lock *lock_table_conflict(const struct lock_table *table,
                                            const struct file_lock *wanted)
{
    for (size_t i = 0; i < table->count && wanted->type != F_UNLCK; i++) {
        const struct file_lock *const held = &table->locks[i];
        if (held->owner != wanted->owner && overlaps(held, wanted) &&
            (held->type == F_WRLCK || wanted->type == F_WRLCK))
            return held;
    }
    return NULL;
}

const struct file_lock *lock_table_own(const struct lock_table *table,
                                       const struct file_lock *range)
{
    const struct file_lock *found = NULL;
    for (size_t i = 0; i < table->count; i++) {
        const struct file_lock *const held = &table->locks[i];
        if (held->owner == range->owner && overlaps(held, range) &&
            (!found || held->type == F_WRLCK))
            found = held;
    }
    return found;
}

bool lock_table_reserve(struct lock_table *table)
{
    /* A lock in the middle of another makes three of one. */
    return table->count < LOCKS_MAX &&
           ARRAY_RESERVE(table->locks, table->capacity, table->count + 2);
}

void lock_table_remove(struct lock_table *table, const struct file_lock *lock)
{
    table->locks[lock - table->locks] = table->locks[table->count - 1];
    table->count--;
}

/* Takes a range out of a lock that overlaps it. */
static void lock_cut(struct lock_table *table, struct file_lock *held,
                     const struct file_lock *range)
{
    const bool keeps_front = held->first<range->first, keeps_back = held->last> range->last;
    if (keeps_front && keeps_back) {
        table->locks[table->count] = *held;
        table->locks[table->count++].first = range->last + 1;
    }
    if (keeps_front)
        held->last = range->first - 1;
    else if (keeps_back)
        held->first = range->last + 1;
    else
        lock_table_remove(table, held);
}

void lock_table_set(struct lock_table *table, const struct file_lock *wanted)
{
    struct file_lock joined = *wanted;
    for (size_t i = table->count; i-- > 0;) {
        struct file_lock *const held = &table->locks[i];
        if (held->owner != wanted->owner || !is_same_file_and_kind(held, wanted))
            continue;
        const bool touches = held->first - 1 <= wanted->last && wanted->first - 1 <= held->last;
        if (touches && held->type == wanted->type) {
            joined.first = held->first < joined.first ? held->first : joined.first;
            joined.last = held->last > joined.last ? held->last : joined.last;
            lock_table_remove(table, held);
        } else if (overlaps(held, wanted)) {
            lock_cut(table, held, wanted);
        }
    }
    if (wanted->type != F_UNLCK)
        table->locks[table->count++] = joined;
}

const struct file_lock *lock_table_of_handle(const struct lock_table *table,
                                             const struct handle *handle)
{
    for (size_t i = 0; i < table->count; i++)
        if (table->locks[i].handle == handle)
            return &table->locks[i];
    return NULL;
}
