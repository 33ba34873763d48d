#include "ops/changes/timeline.h"

#include <stdlib.h>

struct text event_path(const struct event *event)
{
    return text_between(event->key.directory, text_end(text_of(event->key.name)));
}

static int order(int64_t a, int64_t b)
{
    return (a > b) - (a < b);
}

static int by_change_compare(const void *left, const void *right)
{
    const struct event *const *const a = left, *const *const b = right;
    const int by_change = order((*a)->note.change, (*b)->note.change);
    return by_change != 0 ? by_change : order((*a)->note.id, (*b)->note.id);
}

static int change_compare(const void *left, const void *right)
{
    const struct logged_change *const a = left, *const b = right;
    return order(a->note.id, b->note.id);
}

static void changes_gather(struct timeline *timeline, size_t count)
{
    qsort(timeline->by_change, count, sizeof(const struct event *), by_change_compare);
    struct logged_change *change = NULL;
    for (const struct event **at = timeline->by_change; at < timeline->by_change + count; at++) {
        const struct event_note *const note = &(*at)->note;
        if (!change || change->note.change != note->change) {
            change = &timeline->changes[timeline->change_count++];
            *change = (struct logged_change){
                .events = at, .is_whole = note->first >= timeline->events.items->note.id};
        }
        change->count++;
        change->note = *note;
    }
    qsort(timeline->changes, timeline->change_count, sizeof *timeline->changes, change_compare);
}

int timeline_index(struct timeline *timeline, struct error *error)
{
    const struct event_list *const events = &timeline->events;
    CLEANUP(map_release) struct map latest = {0};
    timeline->next = calloc(events->count + 1, sizeof(const struct event *));
    timeline->by_change = calloc(events->count + 1, sizeof(const struct event *));
    timeline->changes = calloc(events->count + 1, sizeof *timeline->changes);
    if (!timeline->next || !timeline->by_change || !timeline->changes)
        return error_no_memory(error);
    size_t count = 0;
    for (size_t i = 0; i < events->count; i++) {
        struct event *const event = &events->items[i];
        const struct event *const earlier = map_get(&latest, event_path(event));
        if (earlier)
            timeline->next[earlier - events->items] = event;
        if (!map_put(&latest, event_path(event), event))
            return error_no_memory(error);
        if (event->note.change > 0)
            timeline->by_change[count++] = event;
    }
    changes_gather(timeline, count);
    return 0;
}

void timeline_release(struct timeline *timeline)
{
    event_list_release(&timeline->events);
    free(timeline->changes);
    free(timeline->next);
    free(timeline->by_change);
    *timeline = (struct timeline){0};
}

const struct event *timeline_next(const struct timeline *timeline, const struct event *event)
{
    return timeline->next[event - timeline->events.items];
}

const struct event *timeline_arrival(const struct timeline *timeline, const struct event *event)
{
    if (event->note.kind != EVENT_MOVE || event == timeline->events.items)
        return NULL;
    return event[-1].note.id == event->note.id - 1 && event[-1].before == 0 ? event - 1 : NULL;
}

const struct event *timeline_follow(const struct timeline *timeline, const struct event *event)
{
    for (const struct event *next; (next = timeline_next(timeline, event));) {
        const struct event *const arrival = timeline_arrival(timeline, next);
        event = arrival ? arrival : next;
    }
    return event;
}

const struct event *timeline_settle(const struct timeline *timeline, const struct event *event)
{
    for (const struct event *next;
         (next = timeline_next(timeline, event)) && next->note.kind == EVENT_RESTATE;)
        event = next;
    return event;
}

/*
 * An editor deletes and creates in one change, and `undo` or a copy from the trash bring it back.
 */
static bool makes_anew(const struct timeline *timeline, const struct event *deletion,
                       const struct event *creation)
{
    return creation->note.change != deletion->note.change &&
           creation->note.source != SOURCE_COMMAND && creation->after != deletion->before &&
           timeline_settle(timeline, creation)->after != deletion->before;
}

bool timeline_is_replaced(const struct timeline *timeline, const struct event *event)
{
    for (const struct event *next; (next = timeline_next(timeline, event));) {
        if (event->after == 0 && makes_anew(timeline, event, next))
            return true;
        const struct event *const arrival = timeline_arrival(timeline, next);
        event = arrival ? arrival : next;
    }
    return false;
}

const char *action_name(enum action action)
{
    static const char *const names[ACTION_COUNT] = {"created", "edited", "deleted", "renamed"};
    return names[action];
}

enum action effect_action(struct effect effect)
{
    if (effect.first->before == 0)
        return ACTION_CREATED;
    if (effect.last->after == 0)
        return ACTION_DELETED;
    return text_equal(event_path(effect.first), event_path(effect.last)) ? ACTION_EDITED
                                                                         : ACTION_RENAMED;
}

static bool effect_is_void(struct effect effect)
{
    return !effect.first ||
           (effect.first->before == effect.last->after && effect.last->after != DIGEST_FORGOTTEN &&
            effect_action(effect) != ACTION_RENAMED);
}

/* Whether nobody has changed the name between the two events. */
static bool are_adjacent(const struct timeline *timeline, const struct event *earlier,
                         const struct event *later)
{
    return timeline_next(timeline, timeline_settle(timeline, earlier)) == later;
}

/* `open` has room, and maps each path to the effect that has ended there so far. */
static void effects_extend(const struct timeline *timeline, const struct event *event, bool splits,
                           struct map *open, struct effects *effects)
{
    struct effect *effect = map_get(open, event_path(event));
    if (!effect || (splits && !are_adjacent(timeline, effect->last, event))) {
        effect = &effects->items[effects->count++];
        effect->first = event;
        map_put(open, event_path(event), effect);
    }
    effect->last = event;
    /* Where the change had deleted an entry to make way, that one is edited. */
    const struct event *const arrival = timeline_arrival(timeline, event);
    struct effect *const created = arrival ? map_get(open, event_path(arrival)) : NULL;
    if (!created || created->first->before != 0)
        return;
    created->first = NULL;
    effect->last = arrival;
    map_remove(open, event_path(event));
    map_put(open, event_path(arrival), effect);
}

/* An entry that an outside write takes to another collection, such as an archive, is renamed. */
static bool moves_pair(struct effects *effects)
{
    struct effect *const end = effects->items + effects->count;
    CLEANUP(map_release) struct map deleted = {0};
    for (struct effect *effect = effects->items; effect < end; effect++)
        if (effect->first && effect_action(*effect) == ACTION_DELETED &&
            !map_put(&deleted, text_of(effect->first->key.name), effect))
            return false;
    for (struct effect *effect = effects->items; effect < end; effect++) {
        if (effect_is_void(*effect) || effect_action(*effect) != ACTION_CREATED)
            continue;
        struct effect *const source = map_remove(&deleted, text_of(effect->last->key.name));
        if (source && source->last->before == effect->first->after &&
            strcmp(source->last->key.directory, effect->last->key.directory) != 0) {
            source->last = effect->last;
            effect->first = NULL;
        }
    }
    return true;
}

int effects_find(const struct timeline *timeline, const struct logged_change *change, bool splits,
                 struct effects *effects, struct error *error)
{
    CLEANUP(map_release) struct map open = {0};
    CLEANUP(effects_release)
    struct effects found = {calloc(change->count, sizeof *found.items), 0};
    if (!found.items || !map_reserve(&open, 2 * change->count))
        return error_no_memory(error);
    for (size_t i = 0; i < change->count; i++)
        effects_extend(timeline, change->events[i], splits, &open, &found);
    if (!moves_pair(&found))
        return error_no_memory(error);
    size_t count = 0;
    for (size_t i = 0; i < found.count; i++)
        if (!effect_is_void(found.items[i]))
            found.items[count++] = found.items[i];
    *effects = (struct effects){TAKE(found.items), count};
    return 0;
}

void effects_release(struct effects *effects)
{
    free(effects->items);
    *effects = (struct effects){0};
}
