#include "backend/directory/watch.h"

#include "base/file.h"

#include <stdlib.h>
#include <sys/inotify.h>
#include <unistd.h>

#define EVENTS                                                                                     \
    (IN_CREATE | IN_MODIFY | IN_CLOSE_WRITE | IN_DELETE | IN_MOVE | IN_DELETE_SELF | IN_MOVE_SELF)

/* Past this many bytes of paths, a whole survey is quicker. */
enum {
    CHANGED_SIZE_MAX = 256 << 10
};

struct watched {
    int descriptor;
    char path[];
};

void tree_watch_start(struct tree_watch *watch)
{
    if (watch->fd < 0)
        watch->fd = inotify_init1(IN_CLOEXEC | IN_NONBLOCK);
    watch->needs_survey = true;
}

void tree_watch_release(struct tree_watch *watch)
{
    size_t cursor = 0;
    for (void *watched; (watched = map_next(&watch->directories, &cursor));)
        free(watched);
    map_release(&watch->directories);
    buffer_release(&watch->changed);
    fd_close(&watch->fd);
}

void tree_watch_add(struct tree_watch *watch, const char *directory, const char *path)
{
    if (watch->fd < 0)
        return;
    const int descriptor = inotify_add_watch(watch->fd, directory, EVENTS | IN_ONLYDIR);
    watch->has_gaps |= descriptor < 0;
    if (descriptor < 0 || !path)
        return;
    free(map_remove(&watch->directories, MAP_KEY(descriptor)));
    const size_t size = strlen(path) + 1;
    struct watched *const watched =
        map_reserve(&watch->directories, 1) ? malloc(sizeof *watched + size) : NULL;
    watch->has_gaps |= !watched;
    if (!watched)
        return;
    watched->descriptor = descriptor;
    memcpy(watched->path, path, size);
    map_put(&watch->directories, MAP_KEY(watched->descriptor), watched);
}

void tree_watch_note(struct tree_watch *watch, const char *path)
{
    const struct text noted = {path, strlen(path) + 1};
    if (!watch->needs_survey && !text_equal(buffer_text(&watch->changed), noted))
        buffer_add(&watch->changed, noted);
    watch->needs_survey |=
        !path[0] || watch->changed.failed || watch->changed.size > CHANGED_SIZE_MAX;
}

static void event_take(struct tree_watch *watch, const struct inotify_event *event)
{
    const struct watched *const watched = map_get(&watch->directories, MAP_KEY(event->wd));
    if ((event->mask & IN_Q_OVERFLOW) ||
        (watched && ((event->mask & IN_ISDIR) || event->len == 0))) {
        watch->needs_survey = true;
    } else if (watched) {
        CLEANUP(pointer_free)
        char *path = path_printf("%s%s%s", watched->path, watched->path[0] ? "/" : "", event->name);
        tree_watch_note(watch, path ? path : "");
    }
    if (event->mask & IN_IGNORED)
        free(map_remove(&watch->directories, MAP_KEY(event->wd)));
}

void tree_watch_drain(struct tree_watch *watch)
{
    enum {
        /* So that a steady writer cannot keep the caller here. */
        READS_MAX = 64
    };
    _Alignas(struct inotify_event) char events[16 << 10];
    for (int reads = 0; watch->fd >= 0 && reads < READS_MAX; reads++) {
        const ssize_t size = read(watch->fd, events, sizeof events);
        if (size <= 0)
            return;
        for (const char *at = events; at < events + size;) {
            const struct inotify_event *const event = (const void *)at;
            event_take(watch, event);
            at += sizeof *event + event->len;
        }
    }
    watch->needs_survey = true;
}
