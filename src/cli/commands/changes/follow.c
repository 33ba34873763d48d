#include "cli/commands/changes/follow.h"

#include "base/clock.h"
#include "cli/commands/changes/listing.h"
#include "store/sync.h"

#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

/* An editor's save takes several steps, so events are held until they pause, within a limit. */
#define PAUSE_MILLISECONDS 100
#define HELD_MAX SECOND

/* Each line is one write, so there is nothing to flush. */
static void signal_end(int number)
{
    (void)number;
    _exit(EXIT_SUCCESS);
}

/* So that `entryfs log --follow | head -1` ends without waiting for a second change. */
static void *reader_watch(void *unused)
{
    struct pollfd output = {STDOUT_FILENO, 0, 0};
    if (TEMP_FAILURE_RETRY(poll(&output, 1, -1)) > 0)
        _exit(EXIT_SUCCESS);
    return unused;
}

int follow_prepare(const struct invocation *invocation, struct error *error)
{
    static const int signals[] = {SIGINT, SIGTERM, SIGPIPE};
    (void)setvbuf(invocation->out, NULL, _IONBF, 0);
    for (size_t i = 0; i < COUNT_OF(signals); i++)
        (void)signal(signals[i], signal_end);
    pthread_t watcher;
    const int result = -pthread_create(&watcher, NULL, reader_watch, NULL);
    if (result < 0)
        return error_system(error, result, "start a thread", NULL);
    pthread_detach(watcher);
    return 0;
}

struct following {
    const struct invocation *invocation;
    struct follower follower;
    int64_t last_event;
    int64_t numbered; /* as for listing_stream */
    bool has_ended;
};

static void following_release(struct following *following)
{
    follower_end(&following->follower);
}

/* Waits for `fd`, which may be negative, or for the end. */
static void following_wait(struct following *following, int fd, int milliseconds)
{
    const struct control_ends *const ends = following->invocation->ends;
    struct pollfd fds[] = {{ends ? ends->caller : -1, POLLIN, 0},
                           {ends ? ends->daemon : -1, POLLIN, 0},
                           {fd, POLLIN, 0}};
    (void)poll(fds, COUNT_OF(fds), milliseconds);
    following->has_ended |= fds[0].revents || fds[1].revents;
}

/* Prints the events that have come, and those that come straight after. */
static int batch_print(struct following *following, struct error *error)
{
    struct store *const store = following->invocation->store;
    CLEANUP(timeline_release) struct timeline batch = {0};
    struct event_list *const events = &batch.events;
    const int64_t deadline = clock_monotonic() + HELD_MAX;
    for (size_t count = 0;; count = events->count) {
        (void)eventfd_read(following->follower.fd, &(eventfd_t){0});
        if (following->has_ended)
            store_refresh(store);
        if (store_read_events(store, following->last_event, events, error) < 0)
            return error->code;
        if (events->count > 0)
            following->last_event = events->items[events->count - 1].note.id;
        if (events->count == count || following->has_ended || clock_monotonic() > deadline)
            break;
        following_wait(following, -1, PAUSE_MILLISECONDS);
    }
    return timeline_index(&batch, error) < 0
               ? error->code
               : listing_stream(following->invocation, &batch, following->numbered, error);
}

int follow_run(struct invocation *invocation, struct error *error)
{
    struct store *const store = invocation->store;
    CLEANUP(following_release) struct following following = {invocation, .numbered = INT64_MAX};
    if (follower_start(&following.follower, store, error) < 0)
        return error->code;
    const struct log_mark mark = store_mark_log(store, false);
    following.last_event = invocation_option(invocation, "--since") ? 0 : mark.event;
    if (invocation->ends)
        (void)setvbuf(invocation->out, NULL, _IONBF, 0);
    else if (store_start(store, &(struct store_listener){0}, error) < 0)
        return error->code;
    if (!store_info(store)->is_writable)
        following.numbered = mark.change;
    for (;;) {
        if (batch_print(&following, error) < 0)
            return error->code;
        if (following.has_ended || ferror(invocation->out))
            return 0;
        following_wait(&following, following.follower.fd, -1);
    }
}
