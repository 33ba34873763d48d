#include "backend/file/path_watch.h"

#include "base/file.h"
#include "state/paths.h"

#include <stdlib.h>
#include <sys/inotify.h>

#define EVENTS_OF_ITSELF (IN_ONLYDIR | IN_MOVE_SELF | IN_DELETE_SELF)
#define EVENTS_OF_NAMES (EVENTS_OF_ITSELF | IN_MOVE | IN_CREATE | IN_DELETE)

static bool path_watch_has(const struct path_watch *watch, int descriptor)
{
    for (size_t i = 0; i < watch->count; i++)
        if (watch->descriptors[i] == descriptor)
            return true;
    return false;
}

/* Watches the directory that the first `size` bytes of `path` name. Returns a negative errno. */
static int directory_watch(struct path_watch *watch, int inotify, char *path, size_t size,
                           uint32_t events)
{
    const char after = path[size];
    path[size] = '\0';
    const int descriptor = inotify_add_watch(inotify, size > 0 ? path : "/", events);
    path[size] = after;
    if (descriptor < 0)
        return -errno;
    return ARRAY_APPEND(watch->descriptors, watch->count, watch->capacity, descriptor) ? 0
                                                                                       : -ENOMEM;
}

static bool directories_watch(struct path_watch *watch, int inotify, char *state_path)
{
    const size_t parent = (size_t)(path_name(state_path) - state_path) - 1;
    int result = 0;
    for (size_t above = 0, size = 0; size <= parent;
         above = size, size += 1 + strcspn(state_path + size + 1, "/")) {
        const uint32_t events = size == parent ? EVENTS_OF_NAMES : EVENTS_OF_ITSELF;
        result = directory_watch(watch, inotify, state_path, size, events);
        if (result != -ENOENT && result != -ENOTDIR)
            continue;
        /* It may appear just before the one above is watched for that. */
        (void)directory_watch(watch, inotify, state_path, above, EVENTS_OF_NAMES);
        result = directory_watch(watch, inotify, state_path, size, events);
        if (result < 0)
            return false;
    }
    (void)directory_watch(watch, inotify, state_path, strlen(state_path),
                          EVENTS_OF_ITSELF | IN_MOVE | IN_DELETE);
    return result == 0;
}

bool path_watch_renew(struct path_watch *watch, int inotify, const char *path)
{
    CLEANUP(pointer_free) char *state_path = path_printf("%s" STATE_SUFFIX, path);
    if (!state_path || state_path[0] != '/')
        return false;
    CLEANUP(path_watch_release) struct path_watch old = *watch;
    *watch = (struct path_watch){0};
    const bool is_watched = directories_watch(watch, inotify, state_path);
    for (size_t i = 0; i < old.count; i++)
        if (!path_watch_has(watch, old.descriptors[i]))
            (void)inotify_rm_watch(inotify, old.descriptors[i]);
    return is_watched;
}

void path_watch_release(struct path_watch *watch)
{
    free(watch->descriptors);
    *watch = (struct path_watch){0};
}
