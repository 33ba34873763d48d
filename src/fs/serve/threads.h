/*
 * The threads that serve requests.
 *
 * One of them, the leader, reads the kernel's requests and handles each itself, so a lone client
 * causes no hand-over. Before slow work (base/lock/slow.h) a thread gives up the fs lock, and the
 * leader also its post. Only if a request arrives meanwhile does the kernel wake a spare thread,
 * which becomes the leader. The other finishes its request, and is then a spare.
 */
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* With this many in slow work at once, further requests wait for one of them. */
#define REQUEST_THREADS_MAX 32

struct fs;
struct request_thread;

struct request_threads {
    /* Handles requests for as long as request_thread_leads. Called without the lock. */
    void (*lead)(void *context, struct request_thread *thread);
    void *context;
    int events; /* an epoll, where the spares sleep */
    int stop;   /* an eventfd that wakes them all */
    int nudge;  /* an eventfd, written when a request ends on another thread than the leader */

    /* The fs lock guards the rest. */
    const struct request_thread *leader; /* or null */
    pthread_t started[REQUEST_THREADS_MAX - 1];
    size_t count;
    size_t spares;
    bool is_over;
};

/*
 * Leads, and returns when request_threads_end has been called and all threads have ended. Call it
 * without the lock. Fails only at the start, with a negative errno.
 */
int request_threads_run(struct fs *fs, void (*lead)(void *context, struct request_thread *thread),
                        void *context);
void request_threads_end(struct fs *fs);
/* Call after each request. A thread that has lost the post takes it back here if it is vacant. */
bool request_thread_leads(struct request_thread *thread);
struct fuse_buf *request_thread_buffer(struct request_thread *thread);

/*
 * For any thread: gives up the lock until fs_announce is called, or `patience` has passed, and then
 * returns false. The caller checks its condition again.
 */
bool fs_await(struct fs *fs, int64_t patience);
void fs_announce(struct fs *fs);
