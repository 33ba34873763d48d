#include "fs/request.h"

#include "base/clock.h"
#include "base/file.h"
#include "store/sync.h"

#include <stdio.h>
#include <stdlib.h>

/* How long a save on a small store waits for its commit. */
#define BRIEF_WAIT (2 * SECOND)

struct request request_begin(fuse_req_t fuse)
{
    assert(lock_is_held(RANK_FS));
    const struct fuse_ctx *const context = fuse_req_ctx(fuse);
    return (struct request){
        fuse_req_userdata(fuse), fuse, context->pid, context->uid, context->gid, {0, 0}};
}

static const char *thread_read(pid_t thread, const char *name, struct buffer *content)
{
    char path[64];
    (void)snprintf(path, sizeof path, "/proc/%d/%s", thread, name);
    (void)file_read_path(path, 65536, content);
    return buffer_string(content);
}

static pid_t process_of(pid_t thread)
{
    /* Most callers are their process's first thread, which this tells without reading /proc. */
    if (thread == 0 || tgkill(thread, thread, 0) == 0 || errno == EPERM)
        return thread;
    CLEANUP(buffer_release) struct buffer status = {0};
    const char *const line = strstr(thread_read(thread, "status", &status), "\nTgid:");
    return line ? (pid_t)strtol(line + strlen("\nTgid:"), NULL, 10) : thread;
}

struct caller *request_caller(struct request *request)
{
    if (request->caller.process == 0)
        request->caller.process = process_of(request->thread);
    return &request->caller;
}

bool request_replaces_by_removing(const struct request *request)
{
    /* This is only a guess. A wrong one costs a second commit, or delays a deletion by a moment. */
    static const char *const programs[] = {"git\n", "mv\n", "install\n", "cp\n", "tar\n"};
    CLEANUP(buffer_release) struct buffer name = {0};
    thread_read(request->thread, "comm", &name);
    for (size_t i = 0; i < COUNT_OF(programs); i++)
        if (text_equal(buffer_text(&name), text_of(programs[i])))
            return true;
    return false;
}

struct wait {
    struct work_item item;
    struct store *store;
    fuse_req_t fuse;
    uint64_t sequence; /* 0 for everything */
    int64_t deadline;
};

static void wait_run(struct work_item *item)
{
    const struct wait *const wait = (const struct wait *)item;
    struct error error = {0};
    const int result = wait->sequence
                           ? store_wait(wait->store, wait->sequence, wait->deadline, &error)
                           : store_sync(wait->store, &error);
    /*
     * Most of the store's errors become EIO, since they would mislead a program. ENOSYS from flush
     * or fsync would even make the kernel stop sending those.
     */
    const bool is_plain = result == 0 || result == -ENOSPC || result == -EDQUOT || result == -EROFS;
    const int failure = is_plain ? -result : EIO;
    /* The save is in the journal, so it has succeeded even if a brief wait for its commit fails. */
    fuse_reply_err(wait->fuse, wait->deadline == TIME_NEVER ? failure : 0);
}

static void reply_later(const struct request *request, uint64_t sequence, int64_t deadline)
{
    struct wait *const wait = malloc(sizeof *wait);
    if (!wait) {
        fuse_reply_err(request->fuse, deadline == TIME_NEVER ? ENOMEM : 0);
        return;
    }
    *wait = (struct wait){{NULL, wait_run}, request->fs->store, request->fuse, sequence, deadline};
    work_queue_push(deadline == TIME_NEVER ? &request->fs->full_waits : &request->fs->brief_waits,
                    &wait->item);
}

void request_reply(struct request *request, int result)
{
    const uint64_t sequence = result == 0 ? request->caller.sequence : 0;
    if (sequence && request->fs->options.is_sync)
        reply_later(request, sequence, TIME_NEVER);
    else if (sequence && store_is_small(request->fs->store))
        reply_later(request, sequence, clock_monotonic() + BRIEF_WAIT);
    else
        fuse_reply_err(request->fuse, -result);
}

void request_reply_synced(struct request *request)
{
    reply_later(request, 0, TIME_NEVER);
}

void request_reply_part(const struct request *request, struct text content, size_t size,
                        off_t offset)
{
    const size_t start = (uint64_t)offset < content.size ? (size_t)offset : content.size;
    const size_t left = content.size - start;
    fuse_reply_buf(request->fuse, content.data + start, size < left ? size : left);
}
