/* Starting a mount, the request loop, and unmounting. */
#include "fs/fs.h"

#include "base/clock.h"
#include "base/parallel.h"
#include "fs/collection.h"
#include "fs/entry_file.h"
#include "fs/estale_retry.h"
#include "fs/locks.h"
#include "fs/notify.h"
#include "fs/pages/pages.h"
#include "fs/session.h"
#include "fs/side/node.h"
#include "fs/views/node.h"

#include <linux/fuse.h>
#include <malloc.h>
#include <poll.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/signalfd.h>
#include <unistd.h>

/*
 * How long to keep asking for the next request before sleeping. Waking a sleeping core costs more
 * than most requests do, and a busy program sends its next one within this time.
 */
#define SPIN_TIME (100 * INT64_C(1000))
#define VIEW_CACHE_LIFE (30 * SECOND)
#define WIND_DOWN_TIME (15 * SECOND)

void fs_stop_signals(sigset_t *signals)
{
    sigemptyset(signals);
    sigaddset(signals, SIGTERM);
    sigaddset(signals, SIGINT);
    sigaddset(signals, SIGHUP);
}

static int parts_start(struct fs *fs)
{
    fs->views = calloc(VIEW_COUNT, sizeof *fs->views);
    fs->saves = save_manager_new(
        fs->store, (struct save_manager_listener){notify_entry_changed, fs, notify_entry_saved});
    if (!fs->views || !fs->saves)
        return -ENOMEM;
    for (size_t i = 0; i < VIEW_COUNT; i++)
        fs->views[i] = (struct view_context){.store = fs->store, .variant = VIEWS[i]->variant};
    int result = root_open(fs);
    if (result == 0)
        result = commit_waits_start(&fs->waits, fs->store);
    if (result == 0)
        result = work_queue_start(&fs->refresher);
    return result < 0 ? result : work_queue_start(&fs->notifier);
}

int fs_mount(struct store *store, const struct fs_options *options, struct fs **fs,
             struct error *error)
{
    CLEANUP(fs_free) struct fs *made = malloc(sizeof *made);
    if (!made)
        return error_no_memory(error);
    *made = (struct fs){.store = store,
                        .info = store_info(store),
                        .options = *options,
                        .lock = LOCK_OF_RANK(RANK_FS),
                        .is_serving = true};
    const int result = parts_start(made);
    if (result < 0)
        return error_system(error, result, "set up the mount", made->info->state_path);
    if (session_mount(made, error) < 0 ||
        store_start(store, &(struct store_listener){notify_store_changed, made, entry_nodes_unload},
                    error) < 0)
        return error->code;
    *fs = TAKE(made);
    return 0;
}

struct loop {
    struct fs *fs;
    struct fuse_buf buffer;
    int signals;
    int64_t last_request;
    int64_t last_look; /* when it last polled for a signal */
    int64_t stopping;  /* since when; 0 until then */
};

static void loop_release(struct loop *loop)
{
    free(loop->buffer.mem);
    fd_close(&loop->signals);
}

/* Ends the waits that are due, and returns how many milliseconds to sleep at most, or -1. */
static int loop_timeout(const struct loop *loop)
{
    const int64_t now = clock_monotonic();
    const int64_t due = commit_waits_expire(&loop->fs->waits, now);
    if (loop->stopping)
        return 1;
    if (due != TIME_NEVER)
        return (int)((due - now) / MILLISECOND) + 1;
    return loop->fs->has_caches ? (int)(VIEW_CACHE_LIFE / MILLISECOND) : -1;
}

static void loop_sleep(struct loop *loop, bool may_block)
{
    struct fs *const fs = loop->fs;
    struct pollfd events[] = {{fuse_session_fd(fs->session), POLLIN, 0},
                              {loop->signals, POLLIN, 0}};
    const int timeout = loop_timeout(loop);
    const int ready = poll(events, COUNT_OF(events), may_block ? timeout : 0);
    const int64_t now = loop->last_look = clock_monotonic();
    struct signalfd_siginfo signal;
    struct lock *locked = lock_take(&fs->lock);
    if (ready > 0 && events[1].revents && read(loop->signals, &signal, sizeof signal) > 0 &&
        !loop->stopping) {
        loop->stopping = now;
        fs->is_serving = false;
    }
    if (fs->has_caches)
        fs->has_caches = views_release_caches(fs, now - VIEW_CACHE_LIFE);
    lock_release(&locked);
    if (ready == 0 && may_block && !loop->stopping)
        malloc_trim(0);
}

/*
 * After a signal, serving goes on until the notifier is idle: the kernel may make it wait for a
 * directory that one of the pending requests has locked.
 */
static bool loop_is_over(const struct loop *loop)
{
    return fuse_session_exited(loop->fs->session) ||
           (loop->stopping && (work_queue_is_idle(&loop->fs->notifier) ||
                               clock_monotonic() - loop->stopping > WIND_DOWN_TIME));
}

/*
 * libfuse 3.18.0 to 3.18.2, if built without statx, never answer that request. After one ENOSYS the
 * kernel uses getattr instead. False for any other request.
 */
static bool statx_refuse(int device, const struct fuse_buf *buffer)
{
    enum {
        OPCODE_STATX = 52 /* older kernel headers lack FUSE_STATX */
    };
    const struct fuse_in_header *const request = buffer->mem;
    if ((buffer->flags & FUSE_BUF_IS_FD) || request->opcode != OPCODE_STATX)
        return false;
    const struct fuse_out_header reply = {sizeof reply, -ENOSYS, request->unique};
    /* If the caller has given up meanwhile, the request is done with too. */
    return write(device, &reply, sizeof reply) > 0 || errno == ENOENT;
}

int fs_run(struct fs *fs, struct error *error)
{
    sigset_t signals;
    fs_stop_signals(&signals);
    CLEANUP(loop_release)
    struct loop loop = {.fs = fs, .signals = signalfd(-1, &signals, SFD_CLOEXEC)};
    const int64_t spin_time = parallel_cores() > 1 ? SPIN_TIME : 0;
    const int device = fuse_session_fd(fs->session);
    if (loop.signals < 0 || fcntl(device, F_SETFL, fcntl(device, F_GETFL) | O_NONBLOCK) < 0)
        return error_system(error, -errno, "serve the mount", fs->options.mountpoint);
    while (!loop_is_over(&loop)) {
        const int size = fuse_session_receive_buf(fs->session, &loop.buffer);
        if (size > 0) {
            struct lock *locked = lock_take(&fs->lock);
            if (!statx_refuse(device, &loop.buffer))
                fuse_session_process_buf(fs->session, &loop.buffer);
            side_trim_path_fds(fs);
            pages_tidy(fs);
            lock_release(&locked);
            loop.last_request = clock_monotonic();
            if (loop.last_request - loop.last_look > 10 * MILLISECOND)
                loop_sleep(&loop, false);
        } else if (size == -EAGAIN || size == -EINTR) {
            if (clock_monotonic() - loop.last_request < spin_time)
                sched_yield();
            else
                loop_sleep(&loop, true);
        } else if (size < 0) {
            return error_system(error, size, "read the kernel's requests", fs->options.mountpoint);
        }
    }
    return 0;
}

void fs_unmount(struct fs *fs)
{
    struct lock *locked = lock_take(&fs->lock);
    fs->is_serving = false;
    locks_stop(fs);
    while (fs->handles)
        handle_free(fs, fs->handles);
    lock_release(&locked);
    commit_waits_stop(&fs->waits);
    /* Closing the device fails every request that waits, which frees the notifier if it waits. */
    if (fs->is_mounted)
        fuse_session_unmount(fs->session);
    fs->is_mounted = false;
    work_queue_stop(&fs->refresher);
    work_queue_stop(&fs->notifier);
}

void fs_free(struct fs **fs)
{
    struct fs *const freed = TAKE(*fs);
    if (!freed)
        return;
    fs_unmount(freed);
    store_stop(freed->store);
    if (freed->session)
        fuse_session_destroy(freed->session);
    estale_retries_free(freed);
    views_release_caches(freed, TIME_NEVER);
    nodes_free(freed);
    save_manager_free(freed->saves);
    size_t cursor = 0;
    for (char *name; (name = map_next(&freed->removed_collections, &cursor));)
        free(name);
    map_release(&freed->removed_collections);
    map_release(&freed->side_nodes);
    buffer_release(&freed->watchers.changed);
    buffer_release(&freed->watchers.deleted);
    free(freed->locks.table.locks);
    free(freed->fd_nodes);
    free(freed->views);
    free(freed);
}

void fs_settle(struct fs *fs)
{
    assert(!lock_is_held(RANK_FS));
    work_queue_drain(&fs->notifier);
}

void fs_visit_drafts(struct fs *fs, draft_visitor *visit, void *context)
{
    struct lock *locked = lock_take(&fs->lock);
    save_manager_visit_drafts(fs->saves, visit, context);
    lock_release(&locked);
}
