/* The leader's loop: reading requests, and what is due between them. */
#include "base/clock.h"
#include "base/parallel.h"
#include "fs/views/node.h"

#include <malloc.h>
#include <poll.h>
#include <sched.h>
#include <sys/eventfd.h>
#include <sys/signalfd.h>
#include <unistd.h>

/*
 * How long to keep asking for the next request before sleeping. Waking a sleeping core costs more
 * than most requests do, and a busy program sends its next one within this time.
 */
#define SPIN_TIME (100 * INT64_C(1000))
/*
 * A thread that yields to a busy one waits out that one's time slice, whereas a request would wake
 * a sleeping thread at once. So after a yield this long, the leader does without spinning for a
 * while.
 */
#define LONG_YIELD_TIME MILLISECOND
#define CROWDED_TIME (100 * MILLISECOND)
#define VIEW_CACHE_LIFE (30 * SECOND)
#define TRIM_PAUSE (20 * MILLISECOND)
#define WIND_DOWN_TIME (15 * SECOND)

/* Only the leader uses it. */
struct loop {
    struct fs *fs;
    int signals;
    int64_t spin_time;
    int64_t crowded_until; /* no spinning before then */
    int64_t last_request;
    int64_t last_look; /* when it last polled for a signal */
    int64_t stopping;  /* since when; 0 until then */
    bool has_work_ahead;
    int failure;
};

void fs_stop_signals(sigset_t *signals)
{
    sigemptyset(signals);
    sigaddset(signals, SIGTERM);
    sigaddset(signals, SIGINT);
    sigaddset(signals, SIGHUP);
}

/* Ends the waits that are due, and returns how many milliseconds to sleep at most, or -1. */
static int loop_timeout(const struct loop *loop)
{
    /* Another thread begins a wait under this lock, and uses its request until it lets go. */
    CLEANUP(lock_release) struct lock *locked = lock_take(&loop->fs->lock);
    const int64_t now = clock_monotonic();
    const int64_t due = commit_waits_expire(&loop->fs->waits, now);
    if (loop->stopping)
        return 1;
    if (due != TIME_NEVER)
        return (int)((due - now) / MILLISECOND) + 1;
    if (loop->fs->wants_trim)
        return (int)(TRIM_PAUSE / MILLISECOND);
    return loop->fs->has_caches ? (int)(VIEW_CACHE_LIFE / MILLISECOND) : -1;
}

/* Returns whether the thread still leads. */
static bool loop_sleep(struct loop *loop, struct request_thread *thread, bool may_block)
{
    struct fs *const fs = loop->fs;
    struct pollfd events[] = {{fuse_session_fd(fs->session), POLLIN, 0},
                              {loop->signals, POLLIN, 0},
                              {fs->threads.nudge, POLLIN, 0}};
    const int timeout = loop_timeout(loop);
    const int ready = poll(events, COUNT_OF(events), may_block ? timeout : 0);
    const int64_t now = loop->last_look = clock_monotonic();
    if (ready > 0 && events[2].revents)
        (void)eventfd_read(fs->threads.nudge, &(eventfd_t){0});
    struct signalfd_siginfo signal;
    CLEANUP(lock_release) struct lock *locked = lock_take(&fs->lock);
    if (ready > 0 && events[1].revents && read(loop->signals, &signal, sizeof signal) > 0 &&
        !loop->stopping) {
        loop->stopping = now;
        fs->is_serving = false;
    }
    const bool is_idle = ready == 0 && may_block && !loop->stopping;
    if (fs->has_caches)
        views_release_caches(fs, now - VIEW_CACHE_LIFE);
    if (is_idle) {
        fs->wants_trim = false;
        slow_begin();
        malloc_trim(0);
        slow_end();
    }
    return request_thread_leads(thread);
}

/*
 * After a signal, serving goes on until the notifier is idle: the kernel may make it wait for a
 * directory that one of the pending requests has locked.
 */
static bool loop_is_over(const struct loop *loop)
{
    return loop->failure < 0 || fuse_session_exited(loop->fs->session) ||
           (loop->stopping && (work_queue_is_idle(&loop->fs->notifier) ||
                               clock_monotonic() - loop->stopping > WIND_DOWN_TIME));
}

/* Lets other threads have the core for a moment. False if it is time to sleep instead. */
static bool loop_spin(struct loop *loop)
{
    const int64_t now = clock_monotonic();
    if (now - loop->last_request >= loop->spin_time || now < loop->crowded_until)
        return false;
    sched_yield();
    if (clock_monotonic() - now > LONG_YIELD_TIME)
        loop->crowded_until = clock_monotonic() + CROWDED_TIME;
    return true;
}

/* Returns whether the thread still leads. */
static bool loop_step(struct loop *loop, struct request_thread *thread)
{
    struct fs *const fs = loop->fs;
    struct fuse_buf *const buffer = request_thread_buffer(thread);
    const int size = fuse_session_receive_buf(fs->session, buffer);
    if (size > 0) {
        struct lock *locked = lock_take(&fs->lock);
        dispatch_request(fs, buffer);
        const bool leads = request_thread_leads(thread);
        if (leads)
            loop->has_work_ahead = ahead_has_work(fs);
        lock_release(&locked);
        if (!leads)
            return false;
        loop->last_request = clock_monotonic();
        if (loop->last_request - loop->last_look > 10 * MILLISECOND)
            return loop_sleep(loop, thread, false);
    } else if (size != -EAGAIN && size != -EINTR) {
        loop->failure = size;
    } else if (loop->has_work_ahead) {
        CLEANUP(lock_release) struct lock *locked = lock_take(&fs->lock);
        ahead_step(fs);
        loop->has_work_ahead = ahead_has_work(fs);
        loop->last_request = clock_monotonic();
    } else if (!loop_spin(loop)) {
        return loop_sleep(loop, thread, true);
    }
    return true;
}

static void loop_lead(void *context, struct request_thread *thread)
{
    struct loop *const loop = context;
    while (!loop_is_over(loop))
        if (!loop_step(loop, thread))
            return;
    CLEANUP(lock_release) struct lock *locked = lock_take(&loop->fs->lock);
    request_threads_end(loop->fs);
}

int fs_run(struct fs *fs, struct error *error)
{
    sigset_t stop_signals;
    fs_stop_signals(&stop_signals);
    CLEANUP(fd_close) int signals = signalfd(-1, &stop_signals, SFD_CLOEXEC);
    struct loop loop = {fs, signals, .spin_time = parallel_cores() > 1 ? SPIN_TIME : 0};
    const int device = fuse_session_fd(fs->session);
    const int result =
        signals < 0 || fcntl(device, F_SETFL, fcntl(device, F_GETFL) | O_NONBLOCK) < 0
            ? -errno
            : request_threads_run(fs, loop_lead, &loop);
    if (result < 0)
        return error_system(error, result, "serve the mount", fs->options.mountpoint);
    return loop.failure < 0 ? error_system(error, loop.failure, "read the kernel's requests",
                                           fs->options.mountpoint)
                            : 0;
}
