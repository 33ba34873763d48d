#include "fs/locks.h"

#include "fs/notify.h"

#include <stdlib.h>
#include <sys/file.h>

/* How far a chain of waiting processes is followed in search of a deadlock. */
enum {
    DEADLOCK_STEPS_MAX = 10
};

struct lock_waiter {
    struct lock_waiter *next;
    fuse_req_t fuse;
    struct file_lock wanted;
};

static bool is_holders(const struct fs *fs, const struct file_lock *lock,
                       const struct handle *handle)
{
    if (handle == lock->handle)
        return true;
    if (handle->node->lock_id != lock->handle->node->lock_id || handle->thread == 0 ||
        (handle->thread != lock->thread && handle->thread != lock->handle->thread))
        return false;
    const struct file_lock *const other = lock_table_of_handle(&fs->locks.table, handle);
    return !other || other->owner == lock->owner;
}

/* A save that fails here is tried again at the close, which reports it. */
static void holder_save(struct fs *fs, const struct file_lock *lock, struct caller *caller)
{
    for (struct handle *handle = fs->handles; handle; handle = handle->next)
        if (handle->writes && handle->node->class->save && is_holders(fs, lock, handle))
            (void)handle->node->class->save(fs, caller, handle);
}

/* Adds to `stale` the nodes whose cache the kernel has to drop. */
static int holder_refresh(struct fs *fs, const struct file_lock *lock, struct fresh_reply **stale)
{
    for (struct handle *handle = fs->handles; handle; handle = handle->next) {
        if (!handle->node->class->refresh || !is_holders(fs, lock, handle))
            continue;
        const int result = fresh_reply_reserve(stale)
                               ? handle->node->class->refresh(fs, handle, lock->process)
                               : -ENOMEM;
        if (result < 0)
            return result;
        if (result > 0)
            fresh_reply_add(fs, *stale, handle->node);
    }
    return 0;
}

static void lock_grant(struct fs *fs, fuse_req_t fuse, const struct file_lock *wanted)
{
    struct fresh_reply *stale = NULL;
    const bool is_granted =
        lock_table_reserve(&fs->locks.table) && holder_refresh(fs, wanted, &stale) == 0;
    if (is_granted)
        lock_table_set(&fs->locks.table, wanted);
    fresh_reply_send(fs, stale, fuse, is_granted ? 0 : -ENOLCK);
}

void locks_wake(struct fs *fs)
{
    assert(!fs->locks.waiters || dispatch_is_in_change());
    for (struct lock_waiter **link = &fs->locks.waiters; *link;) {
        struct lock_waiter *const waiter = *link;
        if (lock_table_conflict(&fs->locks.table, &waiter->wanted)) {
            link = &waiter->next;
            continue;
        }
        *link = waiter->next;
        lock_grant(fs, waiter->fuse, &waiter->wanted);
        free(waiter);
        /* That may have made a write lock a read lock, which an earlier waiter can share. */
        link = &fs->locks.waiters;
    }
}

static void waiter_fail(struct lock_waiter **link, int result)
{
    struct lock_waiter *const waiter = *link;
    *link = waiter->next;
    fuse_reply_err(waiter->fuse, -result);
    free(waiter);
}

/* It comes as a request of its own, so the lock is held. */
static void on_interrupt(fuse_req_t fuse, void *context)
{
    struct lock_waiter **link = &((struct fs *)context)->locks.waiters;
    while (*link && (*link)->fuse != fuse)
        link = &(*link)->next;
    if (*link)
        waiter_fail(link, -EINTR);
}

/* Whether the owner of the lock in the way is waiting, perhaps through others, for this one. */
static bool would_deadlock(const struct fs *fs, const struct file_lock *wanted)
{
    const struct file_lock *blocker = lock_table_conflict(&fs->locks.table, wanted);
    for (int step = 0; blocker && step < DEADLOCK_STEPS_MAX; step++) {
        if (blocker->owner == wanted->owner)
            return true;
        const struct lock_waiter *waiter = fs->locks.waiters;
        while (waiter && (waiter->wanted.is_flock || waiter->wanted.owner != blocker->owner))
            waiter = waiter->next;
        blocker = waiter ? lock_table_conflict(&fs->locks.table, &waiter->wanted) : NULL;
    }
    return false;
}

static int waiter_add(struct request *request, const struct file_lock *wanted)
{
    struct fs *const fs = request->fs;
    if (!wanted->is_flock && would_deadlock(fs, wanted))
        return -EDEADLK;
    /* libfuse would call on_interrupt at once, at a point where replying is not safe. */
    if (fuse_req_interrupted(request->fuse))
        return -EINTR;
    struct lock_waiter **link = &fs->locks.waiters;
    while (*link)
        link = &(*link)->next;
    *link = malloc(sizeof **link);
    if (!*link)
        return -ENOLCK;
    **link = (struct lock_waiter){NULL, request->fuse, *wanted};
    fuse_req_interrupt_func(request->fuse, on_interrupt, fs);
    return 0;
}

/* Gives up whatever the owner has in that range. The caller wakes the waiters. */
static int range_unlock(struct request *request, struct file_lock range)
{
    struct lock_table *const table = &request->fs->locks.table;
    const struct file_lock *const held = lock_table_own(table, &range);
    if (!held)
        return 0;
    holder_save(request->fs, held, request_caller(request));
    if (range.first > 0 && range.last != LOCK_END_OF_FILE && !lock_table_reserve(table))
        return -ENOLCK;
    range.type = F_UNLCK;
    lock_table_set(table, &range);
    return 0;
}

static void lock_acquire(struct request *request, const struct file_lock *wanted, bool waits)
{
    struct fs *const fs = request->fs;
    const ino_t lock_id = wanted->handle->node->lock_id;
    if (!wanted->handle->node->class->is_side)
        fs->locks.used[lock_id % COUNT_OF(fs->locks.used)] = lock_id;
    const struct file_lock *const held = lock_table_own(&fs->locks.table, wanted);
    /* flock gives the old lock up before it waits for the new one, and fcntl does not. */
    if (held && held->type != wanted->type && wanted->is_flock)
        (void)range_unlock(request, *wanted);
    else if (held && held->type == F_WRLCK && wanted->type == F_RDLCK)
        holder_save(fs, held, request_caller(request));
    if (!lock_table_conflict(&fs->locks.table, wanted)) {
        lock_grant(fs, request->fuse, wanted);
        return;
    }
    const int result = waits ? waiter_add(request, wanted) : -EAGAIN;
    if (result < 0)
        fuse_reply_err(request->fuse, -result);
}

static void lock_change(struct request *request, const struct file_lock *wanted, bool waits)
{
    if (wanted->type == F_UNLCK)
        request_reply(request, range_unlock(request, *wanted));
    else
        lock_acquire(request, wanted, waits);
    locks_wake(request->fs);
}

static struct file_lock lock_of(struct request *request, struct handle *handle, uint64_t owner,
                                const struct flock *range)
{
    return (struct file_lock){.handle = handle,
                              .owner = owner,
                              .process = request_caller(request)->process,
                              .thread = request->thread,
                              .type = range->l_type,
                              .first = range->l_start,
                              .last = range->l_len == 0 ? LOCK_END_OF_FILE
                                                        : range->l_start + (range->l_len - 1)};
}

void locks_test(struct request *request, struct handle *handle, uint64_t owner,
                const struct flock *range)
{
    const struct file_lock wanted = lock_of(request, handle, owner, range);
    const struct file_lock *const held = lock_table_conflict(&request->fs->locks.table, &wanted);
    struct flock found = {.l_type = F_UNLCK};
    if (held)
        found = (struct flock){
            .l_type = held->type,
            .l_start = held->first,
            .l_len = held->last == LOCK_END_OF_FILE ? 0 : held->last - held->first + 1,
            .l_pid = held->process};
    fuse_reply_lock(request->fuse, &found);
}

void locks_set(struct request *request, struct handle *handle, uint64_t owner,
               const struct flock *range, bool waits)
{
    const struct file_lock wanted = lock_of(request, handle, owner, range);
    lock_change(request, &wanted, waits);
}

void locks_flock(struct request *request, struct handle *handle, uint64_t owner, int operation)
{
    const struct flock whole = {.l_type = operation & LOCK_EX   ? F_WRLCK
                                          : operation & LOCK_SH ? F_RDLCK
                                                                : F_UNLCK};
    struct file_lock wanted = lock_of(request, handle, owner, &whole);
    wanted.is_flock = true;
    lock_change(request, &wanted, !(operation & LOCK_NB));
}

void locks_flush(struct request *request, struct handle *handle, uint64_t owner)
{
    const struct file_lock all = {.handle = handle, .owner = owner, .last = LOCK_END_OF_FILE};
    /* Such a flush counts as a read, so it may come in the middle of a grant. */
    if (!lock_table_own(&request->fs->locks.table, &all))
        return;
    (void)range_unlock(request, all);
    locks_wake(request->fs);
}

void locks_close(struct fs *fs, struct handle *handle)
{
    const struct file_lock *held = lock_table_of_handle(&fs->locks.table, handle);
    if (held)
        holder_save(fs, held, &(struct caller){.process = held->process});
    for (; held; held = lock_table_of_handle(&fs->locks.table, handle))
        lock_table_remove(&fs->locks.table, held);
}

void locks_stop(struct fs *fs)
{
    while (fs->locks.waiters)
        waiter_fail(&fs->locks.waiters, -ENOTCONN);
}

bool locks_are_used(const struct fs *fs, ino_t lock_id)
{
    return fs->locks.used[lock_id % COUNT_OF(fs->locks.used)] == lock_id;
}
