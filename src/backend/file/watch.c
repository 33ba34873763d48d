#include "backend/file/watch.h"

#include "base/clock.h"

#include <stdalign.h>
#include <sys/inotify.h>
#include <unistd.h>

void watch_init(struct watch *watch, const char *path)
{
    *watch = WATCH_NONE;
    watch->fd = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
    if (watch->fd < 0)
        return;
    if (!path_watch_renew(&watch->directories, watch->fd, path))
        watch_release(watch);
    watch_follow(watch, path);
}

void watch_release(struct watch *watch)
{
    fd_close(&watch->fd);
    path_watch_release(&watch->directories);
}

void watch_renew(struct watch *watch, const char *path)
{
    if (watch->fd >= 0)
        (void)path_watch_renew(&watch->directories, watch->fd, path);
}

/* A watch follows the file, not its name, so it reports writes through old descriptors too. */
static int file_watch_add(const struct watch *watch, const char *path)
{
    const uint32_t events = IN_MODIFY | IN_CLOSE_WRITE | IN_ATTRIB | IN_ACCESS | IN_CLOSE_NOWRITE;
    return watch->fd < 0 ? -1 : inotify_add_watch(watch->fd, path, events);
}

void watch_follow(struct watch *watch, const char *path)
{
    watch->file.descriptor = file_watch_add(watch, path);
}

void watch_prepare(struct watch *watch, const char *temporary)
{
    const int descriptor = file_watch_add(watch, temporary);
    watch->next = (struct watched_file){descriptor, .readers.are_none = descriptor >= 0};
}

struct readers watch_advance(struct watch *watch)
{
    watch_drain(watch);
    const struct readers readers = watch->file.readers;
    watch->file = watch->next;
    watch->next.descriptor = -1;
    return readers;
}

static void event_note(struct watched_file *file, const struct inotify_event *event)
{
    if (event->mask & IN_Q_OVERFLOW)
        *file = (struct watched_file){file->descriptor, .was_written = true};
    else if (event->wd == file->descriptor && (event->mask & (IN_ACCESS | IN_CLOSE_NOWRITE)))
        file->readers = (struct readers){.last = clock_now()};
    else if (event->wd == file->descriptor && (event->mask & IN_CLOSE_WRITE))
        file->was_written = true;
}

void watch_drain(struct watch *watch)
{
    alignas(struct inotify_event) char events[8192];
    for (ssize_t size; watch->fd >= 0 && (size = read(watch->fd, events, sizeof events)) > 0;) {
        for (const char *at = events; at < events + size;) {
            const struct inotify_event *const event = (const void *)at;
            if (!watch->ignores_reads || event->mask != IN_ACCESS) {
                event_note(&watch->file, event);
                event_note(&watch->next, event);
            }
            at += sizeof *event + event->len;
        }
    }
}
