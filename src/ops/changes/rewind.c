#include "ops/changes/rewind.h"

#include "base/clock.h"
#include "store/snapshots.h"

#include <inttypes.h>
#include <sys/param.h>

enum {
    /* In search of a later moment that can be restored. */
    TRIES_MAX = 16
};

int64_t moment_round_up(int64_t time)
{
    return time + (MILLISECOND - time % MILLISECOND) % MILLISECOND;
}

static struct time_text moment_text(int64_t time)
{
    return time_rfc3339(moment_round_up(time));
}

/*
 * Each of the checks fails with -ENOENT, and sets `*later` to the first moment that it would pass.
 */

static int beginning_check(const struct event_list *events, int64_t moment, int64_t *later,
                           struct error *error)
{
    const struct event *beginning = events->items;
    for (size_t i = 0; i < events->count; i++)
        if (events->items[i].note.kind == EVENT_BEGINNING)
            beginning = &events->items[i];
    if (!beginning || beginning->note.time <= moment)
        return 0;
    *later = beginning->note.time;
    if (beginning->note.kind != EVENT_BEGINNING)
        return error_set(error, -ENOENT, "the log has dropped what happened before %s",
                         moment_text(*later).string);
    if (beginning->note.program[0])
        return error_set(error, -ENOENT, "a %s at %s removed what it would take",
                         beginning->note.program, moment_text(*later).string);
    return error_set(error, -ENOENT, "the log only begins at %s", moment_text(*later).string);
}

static int watch_check(const struct event_list *events, int64_t moment, int64_t *later,
                       struct error *error)
{
    int64_t watched = 0;
    for (const struct event *at = events->items; at < events->items + events->count; at++) {
        if (at->note.source != SOURCE_UNWATCHED) {
            watched = at->note.kind == EVENT_OPENING ? at->number : at->note.time;
        } else if (watched < moment && moment < at->note.time) {
            *later = at->note.time;
            return error_set(error, -ENOENT,
                             "entryfs was not running from %s to %s, and the store changed at some "
                             "point in between",
                             time_rfc3339(watched).string, moment_text(*later).string);
        }
    }
    return 0;
}

/* A change that began after the moment had passed, but bears an earlier time, shows that. */
static int clock_check(const struct event_list *events, int64_t moment, int64_t *later,
                       struct error *error)
{
    const struct event *passed = NULL;
    int64_t latest = 0;
    for (const struct event *at = events->items; at < events->items + events->count; at++) {
        if (at->note.change == 0)
            continue;
        latest = MAX(latest, at->note.time);
        if (!passed && at->note.time > moment)
            passed = at;
        if (passed && at->note.time <= moment && at->note.first > passed->note.id &&
            latest - at->note.time > SECOND) {
            *later = latest;
            return error_set(error, -ENOENT, "the clock was set back, so that moment came twice");
        }
    }
    return 0;
}

/* `event` is the first to its name since the moment. */
static int name_rewind(struct revision *revision, const struct event *event, struct error *error)
{
    struct cell *const cell = revision_cell(revision, event);
    CLEANUP(entry_drop) struct entry *old = NULL;
    if (!cell)
        return error_no_memory(error);
    if (entry_digest(cell->planned) == event->before)
        return 0;
    if (past_before(&revision->past, event, &old, error) < 0)
        return error->code;
    return old || event->before == 0
               ? revision_plan(revision, cell, cell->key, old, error)
               : revision_remark(revision, cell->key, true, "its version of then is no longer kept",
                                 error);
}

/* So that an entry gets its position back too, and a conversation the files that go with it. */
static void rename_link(struct revision *revision, const struct event *event)
{
    const struct event *const arrival = timeline_arrival(&revision->timeline, event);
    if (!arrival)
        return;
    struct cell *const cell = map_get(&revision->by_path, event_path(event));
    struct cell *const from =
        map_get(&revision->by_path, event_path(timeline_follow(&revision->timeline, arrival)));
    if (cell && from && cell != from && !cell->from && !from->to) {
        cell->from = from;
        from->to = cell;
    }
}

static int entries_rewind(struct revision *revision, int64_t moment, int64_t *later,
                          struct error *error)
{
    const struct event_list *const events = &revision->timeline.events;
    revision_clear(revision);
    for (const struct event *at = events->items; at < events->items + events->count; at++) {
        if (at->note.time <= moment || !at->key.name[0] || at->note.kind == EVENT_RESTATE ||
            map_get(&revision->by_path, event_path(at)))
            continue;
        const size_t remarks = revision->remark_count;
        if (name_rewind(revision, at, error) < 0)
            return error->code;
        if (revision->remark_count > remarks)
            *later = MAX(*later, at->note.time);
    }
    for (const struct event *at = events->items; at < events->items + events->count; at++)
        if (at->note.time > moment)
            rename_link(revision, at);
    if (revision->remark_count == 0)
        return 0;
    const struct remark *const first = revision->remarks;
    error_describe(error, -ENOENT, "%s/%s: %s", first->key.directory, first->key.name, first->text);
    return revision->remark_count == 1
               ? -ENOENT
               : error_append(error, " (and %zu more)", revision->remark_count - 1);
}

static int moment_try(struct revision *revision, int64_t moment, int64_t *later,
                      struct error *error)
{
    const struct event_list *const events = &revision->timeline.events;
    *later = moment;
    if (beginning_check(events, moment, later, error) < 0 ||
        watch_check(events, moment, later, error) < 0 ||
        clock_check(events, moment, later, error) < 0)
        return error->code;
    return entries_rewind(revision, moment, later, error);
}

static void snapshot_suggest(struct store *store, int64_t moment, struct error *error)
{
    CLEANUP(snapshots_release) struct snapshots snapshots = {0};
    (void)snapshots_list(store_info(store), &snapshots, &(struct error){0});
    const struct snapshot *nearest = snapshots.items;
    for (size_t i = 1; i < snapshots.count; i++)
        if (imaxabs(snapshots.items[i].time / SECOND - moment / SECOND) <
            imaxabs(nearest->time / SECOND - moment / SECOND))
            nearest = &snapshots.items[i];
    if (nearest && snapshots.count > 0)
        error_append(error, "; the nearest snapshot is %s", nearest->name.string);
    else
        error_append(error, "; there is no snapshot");
}

int rewind_plan(struct revision *revision, int64_t moment, struct error *error)
{
    int64_t later = 0;
    int result = moment_try(revision, moment, &later, error);
    if (result == -ENOENT && past_salvage(&revision->past, &(struct error){0}) > 0)
        result = moment_try(revision, moment, &later, error);
    if (result != -ENOENT)
        return result;
    const struct error cause = *error;
    error_describe(error, -ENOENT, "cannot restore %s: %s", time_rfc3339(moment).string,
                   cause.message);
    for (int tries = 0; tries < TRIES_MAX && result == -ENOENT; tries++) {
        const int64_t next = moment_round_up(later);
        result = moment_try(revision, next, &later, &(struct error){0});
        if (result == 0)
            error_append(error, "; the next moment that can be restored is %s",
                         time_rfc3339(next).string);
    }
    revision_clear(revision);
    snapshot_suggest(revision->store, moment, error);
    return -ENOENT;
}

bool rewind_misses_envelope(const struct revision *revision, int64_t moment)
{
    const struct event_list *const events = &revision->timeline.events;
    for (size_t i = 0; i < events->count; i++)
        if (events->items[i].note.kind == EVENT_ENVELOPE && events->items[i].note.time > moment)
            return true;
    return false;
}
