#include "store/changes/change_log.h"

#include "state/bases.h"
#include "store/store_struct.h"

#include <stdlib.h>
#include <sys/eventfd.h>

enum {
    /* Few enough not to hold up a save. */
    EVENTS_AT_ONCE = 1024
};

static int event_compare(const void *left, const void *right)
{
    const struct event *const a = left, *const b = right;
    return (a->note.id > b->note.id) - (a->note.id < b->note.id);
}

/* A reader's events only pile up for its one follower, which has now had them. */
static void unwritten_add(struct store *store, int64_t after, struct event_list *events)
{
    struct recorder *const recorder = &store->queue.recorder;
    const struct event_list *const unwritten = &recorder->unwritten;
    for (size_t i = 0; i < unwritten->count; i++)
        if (unwritten->items[i].note.id > after && !event_list_add(events, &unwritten->items[i]))
            state_db_fail_no_memory(store->queue.db);
    if (unwritten->count > 0 && events->count > 0)
        qsort(events->items, events->count, sizeof *events->items, event_compare);
    if (!store->info.is_writable && recorder->follower_count > 0)
        event_list_release(&recorder->unwritten);
}

int store_read_events(struct store *store, int64_t after, struct event_list *events,
                      struct error *error)
{
    struct recorder *const recorder = &store->queue.recorder;
    /* What a writer has added since this reader opened the store has numbers that it uses too. */
    const int64_t limit = store->info.is_writable ? INT64_MAX : recorder->opening.note.id;
    size_t count = EVENTS_AT_ONCE;
    for (int64_t last = after; count == EVENTS_AT_ONCE;) {
        struct state_db *const db = queue_begin(&store->queue, STATE_DB_READ);
        struct rows rows = events_select(db, last, EVENTS_AT_ONCE);
        count = 0;
        for (struct event event; events_next(&rows, &event) && event.note.id < limit; count++) {
            if (!event_list_add(events, &event))
                state_db_fail_no_memory(db);
            last = event.note.id;
        }
        rows_close(&rows);
        if (count < EVENTS_AT_ONCE) {
            unwritten_add(store, after, events);
            recorder->has_woken = false;
        }
        if (queue_end(&store->queue, error) < 0)
            return error->code;
    }
    return 0;
}

struct lock *store_hold_still(struct store *store)
{
    return lock_take(&store->commits.lock);
}

struct log_mark store_mark_log(struct store *store, bool seals)
{
    CLEANUP(lock_release) struct lock *locked = lock_take(&store->queue.lock);
    struct recorder *const recorder = &store->queue.recorder;
    if (seals)
        recorder->sealed = recorder->last_change;
    return (struct log_mark){recorder->last_event, recorder->last_change};
}

int follower_start(struct follower *follower, struct store *store, struct error *error)
{
    CLEANUP(lock_release) struct lock *locked = lock_take(&store->queue.lock);
    struct recorder *const recorder = &store->queue.recorder;
    if (recorder->follower_count == FOLLOWERS_MAX)
        return error_set(error, -EBUSY,
                         "%d commands are following its log already; end one of them",
                         FOLLOWERS_MAX);
    const int fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (fd < 0)
        return error_system(error, -errno, "follow its log", NULL);
    recorder->followers[recorder->follower_count++] = fd;
    recorder->has_woken = false;
    *follower = (struct follower){store, fd};
    return 0;
}

void follower_end(struct follower *follower)
{
    struct store *const store = TAKE(follower->store);
    if (!store)
        return;
    CLEANUP(lock_release) struct lock *locked = lock_take(&store->queue.lock);
    struct recorder *const recorder = &store->queue.recorder;
    for (size_t i = 0; i < recorder->follower_count; i++)
        if (recorder->followers[i] == follower->fd)
            recorder->followers[i] = recorder->followers[--recorder->follower_count];
    fd_close(&follower->fd);
}

int store_load_version(struct store *store, struct entry_key key, uint64_t digest,
                       struct entry **entry, struct error *error)
{
    CLEANUP(entry_drop)
    struct entry *loaded = bases_load(queue_begin(&store->queue, STATE_DB_READ), key, digest);
    if (queue_end(&store->queue, error) < 0)
        return error->code;
    *entry = TAKE(loaded);
    return 0;
}

static void saves_announce(const struct store_listener *listener, const struct save *saves,
                           size_t count)
{
    for (const struct save *save = saves; listener->changed && save < saves + count; save++) {
        listener->changed(listener->context, save->key);
        if (save->from.name)
            listener->changed(listener->context, save->from);
        if (save->from.name && strcmp(save->from.directory, save->key.directory) != 0)
            listener->changed(listener->context, (struct entry_key){save->from.directory, NULL});
        if (save + 1 == saves + count || strcmp(save[1].key.directory, save->key.directory) != 0)
            listener->changed(listener->context, (struct entry_key){save->key.directory, NULL});
    }
}

int store_save_for_command(struct store *store, const struct save *saves, size_t count,
                           struct error *error)
{
    assert(lock_is_held(RANK_COMMIT));
    store_mark_log(store, true);
    if (store_save_all(store, saves, count, &(uint64_t){0}, error) < 0)
        return error->code;
    saves_announce(&store->listener, saves, count);
    return 0;
}
