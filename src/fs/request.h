/* One request from the kernel: who sent it, and the reply. Reply exactly once. */
#pragma once

#include "fs/mount_state.h"

struct request {
    struct fs *fs;
    fuse_req_t fuse;
    pid_t thread; /* 0 for a thread of another pid namespace */
    uid_t user;
    gid_t group;
    struct caller caller; /* filled in on demand: use request_caller */
};

/* The handlers that libfuse passes requests to. */
extern const struct fuse_lowlevel_ops OPERATIONS;

struct request request_begin(fuse_req_t fuse);
struct caller *request_caller(struct request *request);
/* Whether the caller is a program that replaces a file by removing it first. */
bool request_replaces_by_removing(const struct request *request);
/* Whether the caller looks up the names that it knows from another tree, to see which are gone. */
bool request_compares_trees(const struct request *request);
/*
 * Replies with 0 or a negative errno. If the request changed the store, the reply waits for the
 * commit: always under `-o sync`, and for a short while if the store is small.
 */
void request_reply(struct request *request, int result);
/* Replies once the store file has every change. */
void request_reply_synced(struct request *request);
/* Replies to a read with that part of `content`. */
void request_reply_part(const struct request *request, struct text content, size_t size,
                        off_t offset);
/* The same with node_content, whose result it returns. It has replied if that is 0. */
int request_reply_content(struct request *request, struct node *node, size_t size, off_t offset);

/* A system call's result, with a failure as a negative errno. */
static inline int system_result(int result)
{
    return result < 0 ? -errno : result;
}
