/* Gives the tests' build of the program two traits of libfuse 3.18, whichever release it links. */
#define FUSE_USE_VERSION 35
#include <fuse_lowlevel.h>
#include <linux/fuse.h>
#include <stdlib.h>
#include <string.h>

enum {
    OPCODE_STATX = 52
};

__typeof__(fuse_session_process_buf) __wrap_fuse_session_process_buf,
    __real_fuse_session_process_buf;
__typeof__(fuse_session_mount) __wrap_fuse_session_mount, __real_fuse_session_mount;

/* If it was built without statx, it drops that request unanswered. */
void __wrap_fuse_session_process_buf(struct fuse_session *session, const struct fuse_buf *buffer)
{
    const struct fuse_in_header *const request = buffer->mem;
    if ((buffer->flags & FUSE_BUF_IS_FD) || request->opcode != OPCODE_STATX)
        __real_fuse_session_process_buf(session, buffer);
}

/* This variable would start threads that call the handlers. Here it fails the mount instead. */
int __wrap_fuse_session_mount(struct fuse_session *session, const char *mountpoint)
{
    const char *const uring = getenv("FUSE_URING_ENABLE");
    return uring && strcmp(uring, "0") != 0 ? -1 : __real_fuse_session_mount(session, mountpoint);
}
