#include "ops/changes/past.h"

#include "base/time.h"
#include "model/keyed.h"
#include "store/lookup.h"
#include "store/rewrite.h"
#include "store/snapshots.h"
#include "json/value.h"

#include <stdlib.h>
#include <sys/param.h>

/* The snapshot of what an outside write has replaced is taken a little after that write. */
#define SNAPSHOT_DELAY (60 * SECOND)

struct missed_version {
    uint64_t digest;
    const struct event *event; /* has its name, and a time at which it began or ended */
};

void past_release(struct past *past)
{
    size_t cursor = 0;
    for (struct entry *entry; (entry = map_next(&past->salvaged, &cursor));)
        entry_drop(&entry);
    map_release(&past->salvaged);
    map_release(&past->by_digest);
    free(past->missed);
}

static int version_find_at(struct past *past, struct entry_key key, uint64_t digest,
                           struct entry **entry, struct error *error)
{
    CLEANUP(file_release) struct file file = {0};
    if (!store_find(past->store, key, &file) || entry_digest(file.entry) != digest)
        return store_load_version(past->store, key, digest, entry, error);
    if (entry_pin(&file.entry, error) < 0)
        return error->code;
    *entry = entry_ref(file.entry);
    return 0;
}

/* False without memory. */
static bool digests_index(struct past *past)
{
    const struct event_list *const events = &past->timeline->events;
    for (struct event *event = events->items; event < events->items + events->count; event++)
        if (!map_put(&past->by_digest, MAP_KEY(event->after), event))
            return false;
    return true;
}

/* Whether the version before the event is the one after it, but for the end of its log. */
static bool is_prefix_kept(const struct event *event)
{
    return event && (event->note.kind == EVENT_APPEND || event->note.kind == EVENT_RESTATE);
}

/* Looks under the event's name, and under the last name that the version was given. */
static int version_find(struct past *past, const struct event *event, uint64_t digest,
                        struct entry **entry, struct error *error)
{
    *entry = entry_ref(map_get(&past->salvaged, MAP_KEY(digest)));
    if (*entry || digest == 0 || digest == DIGEST_FORGOTTEN)
        return 0;
    const int result = version_find_at(past, event->key, digest, entry, error);
    if (result < 0 || *entry)
        return result;
    if (past->by_digest.count == 0 && !digests_index(past))
        return error_no_memory(error);
    const struct event *const last = map_get(&past->by_digest, MAP_KEY(digest));
    return last && !text_equal(event_path(last), event_path(event))
               ? version_find_at(past, last->key, digest, entry, error)
               : 0;
}

/* Swaps `*entry` for the same with no more than `length` items in its log. */
static int log_cut(const struct past *past, struct entry_key key, int64_t length,
                   struct entry **entry, struct error *error)
{
    struct identity identity;
    if (length < 0 || !store_describe(past->store, key.directory, &identity, NULL) ||
        !identity.type->fields.log)
        return 0;
    const struct text text = entry_text(*entry), log = json_get(text, identity.type->fields.log);
    if (json_type(log) != JSON_ARRAY)
        return 0;
    const char *end = log.data + 1;
    struct json_cursor at = json_cursor(log);
    for (int64_t i = 0; i < length && json_next(&at); i++)
        end = text_end(at.value);
    CLEANUP(buffer_release) struct buffer cut = buffer_of(text_between(text.data, end));
    buffer_add(&cut, text_between(text_end(log) - 1, text_end(text)));
    entry_drop(entry);
    *entry = cut.failed ? NULL : entry_new(buffer_text(&cut));
    return *entry ? 0 : error_no_memory(error);
}

/*
 * The version that `next`, which may be null, has replaced. `event` is that one or the one before.
 */
static int version_recall(struct past *past, const struct event *event, uint64_t digest,
                          const struct event *next, struct entry **entry, struct error *error)
{
    if (version_find(past, event, digest, entry, error) < 0)
        return error->code;
    if (*entry || digest == 0 || digest == DIGEST_FORGOTTEN)
        return 0;
    const struct event *last = NULL;
    for (uint64_t reached = digest; is_prefix_kept(next) && next->before == reached;
         next = timeline_next(past->timeline, next)) {
        reached = next->after;
        if (!last)
            event = next;
        last = next;
    }
    if (last && version_find(past, last, last->after, entry, error) < 0)
        return error->code;
    if (*entry)
        return log_cut(past, event->key, event->number, entry, error);
    const struct missed_version missed = {digest, event};
    return past->salvaged.count > 0 ||
                   ARRAY_APPEND(past->missed, past->missed_count, past->missed_capacity, missed)
               ? 0
               : error_no_memory(error);
}

/*
 * A new entry that is moved onto another passes for a temporary file, and is not kept. But it is
 * what arrived there, with its own id.
 */
static int moved_rebuild(struct past *past, const struct event *move, struct entry **entry,
                         struct error *error)
{
    const struct event *const arrival = move - 1;
    CLEANUP(entry_drop) struct entry *arrived = NULL;
    struct identity identity;
    if (move == past->timeline->events.items ||
        !store_describe(past->store, arrival->key.directory, &identity, NULL))
        return 0;
    if (version_find(past, arrival, arrival->after, &arrived, error) < 0)
        return error->code;
    const struct text text = entry_text(arrived);
    const struct text id = arrived ? identity_id(&identity, text, NULL) : TEXT_NONE;
    if (!id.data)
        return 0;
    CLEANUP(buffer_release) struct buffer old = buffer_of(text_between(text.data, id.data));
    key_of_name(&old, move->key.name);
    buffer_add(&old, text_between(text_end(id), text_end(text)));
    if (old.failed || (json_digest(buffer_text(&old)) == move->before &&
                       !(*entry = entry_new(buffer_text(&old)))))
        return error_no_memory(error);
    return 0;
}

int past_before(struct past *past, const struct event *event, struct entry **entry,
                struct error *error)
{
    *entry = NULL;
    if (event->note.kind == EVENT_MOVE && moved_rebuild(past, event, entry, error) < 0)
        return error->code;
    if (*entry)
        return 0;
    return version_recall(past, event, event->before, event, entry, error);
}

int past_after(struct past *past, const struct event *event, struct entry **entry,
               struct error *error)
{
    const struct event *const next = timeline_next(past->timeline, event);
    return version_recall(past, next ? next : event, event->after, next, entry, error);
}

/* A snapshot that cannot be read has nothing to give. */
static int snapshot_search(struct past *past, const struct snapshot *snapshot, struct error *error)
{
    CLEANUP(image_drop) struct image *image = NULL;
    if (store_load_like(past->store, snapshot->path, &image, error) < 0)
        return error->code == -ENOMEM ? -ENOMEM : 0;
    for (size_t c = 0; c < image->count; c++) {
        CLEANUP(map_release) struct map names = {0};
        if (!collection_index(&image->collections[c], &names))
            return error_no_memory(error);
        for (size_t i = 0; i < past->missed_count; i++) {
            const struct missed_version *const missed = &past->missed[i];
            struct entry *const entry = map_get(&names, text_of(missed->event->key.name));
            if (entry_digest(entry) != missed->digest ||
                map_get(&past->salvaged, MAP_KEY(missed->digest)))
                continue;
            if (!map_reserve(&past->salvaged, 1))
                return error_no_memory(error);
            struct entry *const pinned = entry_pinned(entry);
            if (pinned)
                map_put(&past->salvaged, MAP_KEY(missed->digest), pinned);
        }
    }
    return 0;
}

int past_salvage(struct past *past, struct error *error)
{
    CLEANUP(snapshots_release) struct snapshots snapshots = {0};
    if (past->missed_count > 0 && snapshots_list(store_info(past->store), &snapshots, error) < 0)
        return error->code;
    int64_t earliest = TIME_NEVER, latest = 0;
    for (size_t i = 0; i < past->missed_count; i++) {
        earliest = MIN(earliest, past->missed[i].event->note.time);
        latest = MAX(latest, past->missed[i].event->note.time);
    }
    for (size_t i = snapshots.count; i-- > 0 && past->salvaged.count < past->missed_count;) {
        const struct snapshot *const snapshot = &snapshots.items[i];
        /* The owner's backups are not purged. */
        if (snapshot->origin == SNAPSHOT_OWNERS || snapshot->time > latest + SNAPSHOT_DELAY)
            continue;
        if (snapshot_search(past, snapshot, error) < 0)
            return error->code;
        if (snapshot->time < earliest - SNAPSHOT_DELAY)
            break;
    }
    return (int)past->salvaged.count;
}
