#include "backend/file/watch.h"

#include "base/file.h"

#include <stdalign.h>
#include <sys/inotify.h>
#include <unistd.h>

void watch_init(struct watch *watch, const char *path)
{
    CLEANUP(pointer_free) char *parent = path_parent(path);
    *watch = WATCH_NONE;
    watch->fd = parent ? inotify_init1(IN_NONBLOCK | IN_CLOEXEC) : -1;
    if (watch->fd < 0)
        return;
    watch->directory = inotify_add_watch(watch->fd, parent, IN_MOVE | IN_CREATE | IN_DELETE);
    if (watch->directory < 0)
        watch_release(watch);
    watch_follow(watch, path);
}

void watch_release(struct watch *watch)
{
    fd_close(&watch->fd);
}

void watch_follow(struct watch *watch, const char *path)
{
    if (watch->fd < 0)
        return;
    /*
     * The old file's watch is left to end with that file. Until then it reports writes through
     * descriptors that are still open on it.
     */
    watch->file = inotify_add_watch(watch->fd, path, IN_MODIFY | IN_CLOSE_WRITE | IN_ATTRIB);
}

bool watch_drain(struct watch *watch)
{
    alignas(struct inotify_event) char events[8192];
    bool was_written = false;
    for (ssize_t size; watch->fd >= 0 && (size = read(watch->fd, events, sizeof events)) > 0;) {
        for (const char *at = events; at < events + size;) {
            const struct inotify_event *const event = (const void *)at;
            was_written |= (event->wd == watch->file && (event->mask & IN_CLOSE_WRITE)) ||
                           (event->mask & IN_Q_OVERFLOW);
            at += sizeof *event + event->len;
        }
    }
    return was_written;
}
