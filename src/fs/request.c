#include "fs/request.h"

#include "base/process.h"
#include "fs/node.h"
#include "store/sync.h"

#include <signal.h>

struct request request_begin(fuse_req_t fuse)
{
    assert(lock_is_held(RANK_FS));
    const struct fuse_ctx *const context = fuse_req_ctx(fuse);
    return (struct request){fuse_req_userdata(fuse), fuse, context->pid, context->uid, context->gid,
                            {.thread = context->pid}};
}

static pid_t process_of(pid_t thread)
{
    /* Most callers are their process's first thread, which this tells without reading /proc. */
    if (thread == 0 || tgkill(thread, thread, 0) == 0 || errno == EPERM)
        return thread;
    uint64_t group = 0;
    return process_number(thread, "status", "\nTgid:", &group) ? (pid_t)group : thread;
}

struct caller *request_caller(struct request *request)
{
    if (request->caller.process == 0)
        request->caller.process = process_of(request->thread);
    return &request->caller;
}

/* `programs` end in null. */
static bool request_comes_from(const struct request *request, const char *const *programs)
{
    char name[PROCESS_NAME_SIZE];
    process_name(request->thread, name);
    while (*programs && strcmp(name, *programs) != 0)
        programs++;
    return *programs != NULL;
}

bool request_replaces_by_removing(const struct request *request)
{
    /* This is only a guess. A wrong one costs a second commit, or delays a deletion by a moment. */
    static const char *const programs[] = {"git", "mv", "install", "cp", "tar", NULL};
    return request_comes_from(request, programs);
}

bool request_compares_trees(const struct request *request)
{
    static const char *const programs[] = {"git", "rsync", "unison", "syncthing", NULL};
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

int request_reply_content(struct request *request, struct node *node, size_t size, off_t offset)
{
    struct text content = TEXT_NONE;
    const int result = node_content(request->fs, node, &content);
    if (result == 0)
        request_reply_part(request, content, size, offset);
    return result;
}
