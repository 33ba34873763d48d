#include "store/changes/recorder.h"

#include "base/clock.h"
#include "state/paths.h"
#include "state/settings.h"
#include "state/versions.h"
#include "store/store_struct.h"
#include "json/value.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/param.h>

/* The owner's writes are one change while they come this closely, but for no longer than this. */
#define OWNER_PAUSE (2 * SECOND)
#define OWNER_BURST_MAX (60 * SECOND)
/*
 * Holds a hash of how the entries were named, when they were last watched, and the envelope then.
 */
#define SETTING_WATCHED "watched"

enum {
    /* Listing more would hold up the opening. */
    UNWATCHED_ADDITIONS_MAX = 10000
};

struct actor actor_of(enum event_source source, const char *program)
{
    struct actor actor = {.source = source};
    (void)snprintf(actor.program, sizeof actor.program, "%s", program);
    return actor;
}

bool event_list_add(struct event_list *list, const struct event *event)
{
    const size_t size = strlen(event->key.directory) + 1, more = strlen(event->key.name) + 1;
    char *const names =
        ARRAY_RESERVE(list->items, list->capacity, list->count + 1) ? malloc(size + more) : NULL;
    if (!names)
        return false;
    memcpy(mempcpy(names, event->key.directory, size), event->key.name, more);
    list->items[list->count] = *event;
    list->items[list->count++].key = (struct entry_key){names, names + size};
    return true;
}

void event_list_release(struct event_list *list)
{
    for (size_t i = 0; i < list->count; i++)
        free((char *)list->items[i].key.directory);
    free(list->items);
    *list = (struct event_list){0};
}

/* A follower reads under the queue's lock, and so only once the transaction has ended. */
static void followers_wake(struct recorder *recorder)
{
    for (size_t i = 0; i < recorder->follower_count && !recorder->has_woken; i++)
        (void)eventfd_write(recorder->followers[i], 1);
    recorder->has_woken = true;
}

struct event_note recorder_note(struct store *store, struct actor *actor, enum event_kind kind,
                                int64_t time)
{
    assert(lock_is_held(RANK_QUEUE));
    struct recorder *const recorder = &store->queue.recorder;
    struct event_note note = {.id = ++recorder->last_event, .time = time, .kind = kind};
    if (actor && kind < EVENT_RESTATE) {
        /* One write to the store stays one change, however many transactions take it in. */
        const bool goes_on = actor->source != SOURCE_PROGRAM && actor->time == time;
        if (actor->change == 0 || (actor->change <= recorder->sealed && !goes_on)) {
            actor->change = ++recorder->last_change;
            actor->first = note.id;
        }
        actor->time = time;
        note.change = actor->change;
        note.first = actor->first;
    }
    if (actor) {
        note.source = actor->source;
        memcpy(note.program, actor->program, sizeof note.program);
    }
    note.last_change = recorder->last_change;
    followers_wake(recorder);
    return note;
}

struct event event_of_write(struct entry_key key, struct entry *before, struct entry *after)
{
    return (struct event){.key = key, .before = entry_digest(before), .after = entry_digest(after)};
}

void recorder_add(struct store *store, struct actor *actor, int64_t time, struct event event)
{
    struct recorder *const recorder = &store->queue.recorder;
    if (event.key.name && event.before == event.after)
        return;
    if (!event.key.name)
        event.key = (struct entry_key){"", ""};
    event.note = recorder_note(store, actor, event.note.kind, time);
    if (state_db_is_writable(store->queue.db))
        events_add(store->queue.db, &event);
    else if ((!store->is_open || recorder->follower_count > 0) &&
             !event_list_add(&recorder->unwritten, &event))
        state_db_fail_no_memory(store->queue.db);
}

struct actor *recorder_owner(struct store *store, int64_t time)
{
    struct recorder *const recorder = &store->queue.recorder;
    struct actor *const owner = &recorder->owner;
    const enum event_source source = store->is_open ? SOURCE_OWNER : SOURCE_UNWATCHED;
    const bool has_ended =
        time - owner->time > OWNER_PAUSE || time - recorder->owner_began > OWNER_BURST_MAX;
    if (owner->source == source && owner->time == time)
        return owner;
    /* `recover` replaces the store file from outside, as the owner does. */
    const char *const writer =
        state_is_recovered(store->info.state_path, store->info.path) ? "recover" : "owner";
    if (owner->source != source || strcmp(owner->program, writer) != 0 ||
        (store->is_open && has_ended)) {
        *owner = actor_of(source, writer);
        recorder->owner_began = time;
    }
    return owner;
}

void recorder_begin_rewrite(struct store *store, const char *command)
{
    CLEANUP(lock_release) struct lock *locked = lock_take(&store->queue.lock);
    struct recorder *const recorder = &store->queue.recorder;
    recorder->rewriter = actor_of(SOURCE_COMMAND, command ? command : "entryfs");
    recorder->sealed = recorder->last_change;
}

void recorder_erase(struct store *store, struct secret *secret)
{
    struct recorder *const recorder = &store->queue.recorder;
    if (secret)
        events_purge(store->queue.db, secret);
    else
        events_clear(store->queue.db);
    event_list_release(&recorder->unwritten);
    recorder->sealed = recorder->last_change;
    struct actor command = actor_of(SOURCE_COMMAND, secret ? "purge" : "vacuum");
    recorder_add(store, &command, clock_now(), (struct event){.note.kind = EVENT_BEGINNING});
}

/* Under other options the same entries have other names, which is no change by the owner. */
static uint64_t naming_hash(const struct store_info *info)
{
    const uint64_t parts[] = {text_hash(text_of(info->format->name)),
                              text_hash(text_of(info->id_key ? info->id_key : "")),
                              text_hash(text_of(info->collection ? info->collection : "")),
                              info->is_numbered};
    return text_hash(MAP_KEY(parts));
}

/* An envelope with the owner's counters in it changes with every write, so that is ignored. */
static uint64_t envelope_digest(const struct image *image)
{
    return image->format->bookkeep ? 0 : json_digest(image_envelope(image));
}

/* The opening is the log's new beginning. */
static void entries_forget(struct store *store)
{
    struct recorder *const recorder = &store->queue.recorder;
    recorder->knows_entries = false;
    recorder->opening.note.kind = EVENT_BEGINNING;
    settings_put(store->queue.db, SETTING_WATCHED, NULL);
}

void recorder_open(struct store *store)
{
    struct recorder *const recorder = &store->queue.recorder;
    const struct event_note last = events_last(store->queue.db);
    event_list_release(&recorder->unwritten);
    *recorder = (struct recorder){.last_event = last.id, .last_change = last.last_change};
    CLEANUP(pointer_free) char *watched = settings_get(store->queue.db, SETTING_WATCHED);
    char *rest = NULL;
    recorder->knows_entries = watched && strtoull(watched, &rest, 16) == naming_hash(&store->info);
    const int64_t until = rest ? strtoll(rest, &rest, 10) : 0;
    recorder->opening = (struct event){recorder_note(store, NULL, EVENT_OPENING, clock_now()),
                                       {"", ""},
                                       .number = MAX(until, last.time)};
    const int64_t now = recorder->opening.note.time;
    if (!recorder->knows_entries)
        entries_forget(store);
    else if (rest && strtoull(rest, NULL, 16) != envelope_digest(store->index.base))
        recorder_add(store, recorder_owner(store, now), now,
                     (struct event){.note.kind = EVENT_ENVELOPE});
}

/* A crash may have come between a commit and the reading that gives its file a new digest. */
static bool is_saved_version(struct store *store, struct entry_key key, uint64_t before,
                             struct entry *after)
{
    if (!after || before == 0 || !store->commits.backend->class->is_piecewise)
        return false;
    CLEANUP(entry_drop) struct entry *saved = versions_load(store->queue.db, key, VERSION_CURRENT);
    CLEANUP(entry_drop)
    struct entry *stored = entry_digest(saved) == before ? entry_pinned(after) : NULL;
    return stored && json_equal(entry_text(saved), entry_text(stored));
}

bool recorder_add_unwatched(struct store *store, struct entry_key key, uint64_t before,
                            struct entry *after)
{
    struct recorder *const recorder = &store->queue.recorder;
    if (recorder->knows_entries && before == 0 &&
        ++recorder->unwatched_additions > UNWATCHED_ADDITIONS_MAX)
        entries_forget(store);
    if (!recorder->knows_entries)
        return false;
    const int64_t time = recorder->opening.note.time;
    struct event event = {.key = key, .before = before, .after = entry_digest(after), .number = -1};
    if (is_saved_version(store, key, before, after))
        event.note.kind = EVENT_RESTATE;
    recorder_add(store, recorder_owner(store, time), time, event);
    return true;
}

/* A full disk must not keep a store from opening, so this has a transaction of its own. */
void recorder_start(struct store *store)
{
    struct recorder *const recorder = &store->queue.recorder;
    events_add(queue_begin(&store->queue, STATE_DB_LAZY), &recorder->opening);
    const bool is_written = state_db_end(store->queue.db, &(struct error){0}) == 0 &&
                            state_db_is_writable(store->queue.db);
    if (!is_written)
        (void)event_list_add(&recorder->unwritten, &recorder->opening);
    lock_release(&(struct lock *){&store->queue.lock});
}

void recorder_note_watched(struct store *store)
{
    if (!store->info.is_writable)
        return;
    char value[64];
    (void)snprintf(value, sizeof value, "%" PRIx64 " %" PRId64 " %" PRIx64,
                   naming_hash(&store->info), clock_now(), envelope_digest(store->index.base));
    struct state_db *const db = queue_begin(&store->queue, STATE_DB_LAZY);
    CLEANUP(lock_release) struct lock *locked = &store->queue.lock;
    struct event_list *const unwritten = &store->queue.recorder.unwritten;
    for (size_t i = 0; i < unwritten->count; i++)
        events_add(db, &unwritten->items[i]);
    settings_put(db, SETTING_WATCHED, value);
    if (state_db_end(db, &(struct error){0}) == 0)
        event_list_release(unwritten);
}
