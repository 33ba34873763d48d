#include "fs/serve/threads.h"

#include "base/lock/slow.h"
#include "fs/mount_state.h"

#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>

struct request_thread {
    struct fs *fs;
    struct fuse_buf buffer;
};

static _Thread_local struct request_thread *this_thread;

/*
 * Whether the next request wakes a spare. The device leaves the set meanwhile: there, it would stir
 * a spare at each request, even with no event asked for. A failure only makes requests wait.
 */
static void device_watch(const struct fs *fs, bool is_wanted)
{
    (void)epoll_ctl(fs->threads.events, is_wanted ? EPOLL_CTL_ADD : EPOLL_CTL_DEL,
                    fuse_session_fd(fs->session),
                    &(struct epoll_event){.events = EPOLLONESHOT | EPOLLIN});
}

/* Takes the post if it is vacant. */
static bool post_take(const struct request_thread *thread)
{
    struct request_threads *const threads = &thread->fs->threads;
    if (!threads->leader) {
        threads->leader = thread;
        device_watch(thread->fs, false);
    }
    return threads->leader == thread;
}

static void *spare_run(void *context);

/* If no thread can be started, requests wait until one comes back from its slow work. */
static void post_leave(const struct request_thread *thread)
{
    struct fs *const fs = thread->fs;
    struct request_threads *const threads = &fs->threads;
    if (threads->leader != thread || threads->is_over)
        return;
    if (threads->spares == 0 && threads->count < COUNT_OF(threads->started) &&
        pthread_create(&threads->started[threads->count], NULL, spare_run, fs) == 0) {
        threads->count++;
        threads->spares++;
    }
    threads->leader = NULL;
    device_watch(fs, true);
}

static void slow_work_begin(void *context)
{
    const struct request_thread *const thread = context;
    assert(lock_is_held(RANK_FS));
    post_leave(thread);
    lock_release(&(struct lock *){&thread->fs->lock});
}

static void slow_work_end(void *context)
{
    const struct request_thread *const thread = context;
    lock_take(&thread->fs->lock);
    post_take(thread);
}

/* The thread counts as a spare when this begins and when it ends. */
static void thread_run(struct fs *fs)
{
    struct request_threads *const threads = &fs->threads;
    struct request_thread thread = {.fs = fs};
    const struct slow_hook hook = {slow_work_begin, slow_work_end, &thread};
    slow_set_hook(&hook);
    this_thread = &thread;
    struct lock *locked = lock_take(&fs->lock);
    for (bool may_lead = threads->count == 0; !threads->is_over;) {
        const bool leads = may_lead && post_take(&thread);
        threads->spares -= leads;
        lock_release(&locked);
        if (leads)
            threads->lead(threads->context, &thread);
        else
            (void)epoll_wait(threads->events, &(struct epoll_event){0}, 1, -1);
        locked = lock_take(&fs->lock);
        threads->spares += leads;
        may_lead = true;
    }
    lock_release(&locked);
    this_thread = NULL;
    slow_set_hook(NULL);
    free(thread.buffer.mem);
}

static void *spare_run(void *context)
{
    thread_run(context);
    return NULL;
}

int request_threads_run(struct fs *fs, void (*lead)(void *context, struct request_thread *thread),
                        void *context)
{
    CLEANUP(fd_close) int events = epoll_create1(EPOLL_CLOEXEC);
    CLEANUP(fd_close) int stop = eventfd(0, EFD_CLOEXEC);
    CLEANUP(fd_close) int nudge = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    struct request_threads *const threads = &fs->threads;
    *threads = (struct request_threads){lead, context, events, stop, nudge, .spares = 1};
    if (events < 0 || stop < 0 || nudge < 0 ||
        epoll_ctl(events, EPOLL_CTL_ADD, stop, &(struct epoll_event){.events = EPOLLIN}) < 0)
        return -errno;
    thread_run(fs);
    for (size_t i = 0; i < threads->count; i++)
        pthread_join(threads->started[i], NULL);
    return 0;
}

void request_threads_end(struct fs *fs)
{
    assert(lock_is_held(RANK_FS));
    fs->threads.is_over = true;
    (void)eventfd_write(fs->threads.stop, 1);
}

bool request_thread_leads(struct request_thread *thread)
{
    assert(lock_is_held(RANK_FS));
    if (post_take(thread))
        return true;
    (void)eventfd_write(thread->fs->threads.nudge, 1);
    return false;
}

struct fuse_buf *request_thread_buffer(struct request_thread *thread)
{
    return &thread->buffer;
}

bool fs_await(struct fs *fs, int64_t patience)
{
    assert(lock_is_held(RANK_FS));
    /* The deadline is the kernel's to compare, so it does not come from the clock seam. */
    struct timespec until = {0};
    clock_gettime(CLOCK_MONOTONIC, &until);
    until = time_to_timespec(time_from_timespec(until) + patience);
    if (this_thread)
        post_leave(this_thread);
    const int result =
        pthread_cond_clockwait(&fs->has_news, &fs->lock.mutex, CLOCK_MONOTONIC, &until);
    if (this_thread)
        post_take(this_thread);
    return result == 0;
}

void fs_announce(struct fs *fs)
{
    pthread_cond_broadcast(&fs->has_news);
}
