#include "fs/request.h"

#include "base/file.h"
#include "store/sync.h"

#include <stdio.h>
#include <stdlib.h>

struct request request_begin(fuse_req_t fuse)
{
    assert(lock_is_held(RANK_FS));
    const struct fuse_ctx *const context = fuse_req_ctx(fuse);
    return (struct request){fuse_req_userdata(fuse), fuse, context->pid, context->uid, context->gid,
                            {.thread = context->pid}};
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

/* `programs` are as /proc spells them, and end in null. */
static bool request_comes_from(const struct request *request, const char *const *programs)
{
    CLEANUP(buffer_release) struct buffer name = {0};
    thread_read(request->thread, "comm", &name);
    while (*programs && !text_equal(buffer_text(&name), text_of(*programs)))
        programs++;
    return *programs != NULL;
}

bool request_replaces_by_removing(const struct request *request)
{
    /* This is only a guess. A wrong one costs a second commit, or delays a deletion by a moment. */
    static const char *const programs[] = {"git\n", "mv\n", "install\n", "cp\n", "tar\n", NULL};
    return request_comes_from(request, programs);
}

bool request_compares_trees(const struct request *request)
{
    static const char *const programs[] = {"git\n", "rsync\n", "unison\n", "syncthing\n", NULL};
    return request_comes_from(request, programs);
}

void request_reply(struct request *request, int result)
{
    const uint64_t sequence = result == 0 ? request->caller.sequence : 0;
    if (sequence && request->fs->options.is_sync)
        commit_wait_fully(&request->fs->waits, request->fuse, sequence);
    else if (sequence && store_is_small(request->fs->store))
        commit_wait_briefly(&request->fs->waits, request->fuse, sequence);
    else
        fuse_reply_err(request->fuse, -result);
}

void request_reply_synced(struct request *request)
{
    commit_wait_fully(&request->fs->waits, request->fuse, 0);
}

void request_reply_part(const struct request *request, struct text content, size_t size,
                        off_t offset)
{
    const size_t start = (uint64_t)offset < content.size ? (size_t)offset : content.size;
    const size_t left = content.size - start;
    fuse_reply_buf(request->fuse, content.data + start, size < left ? size : left);
}
