#include "ops/recover/inventory.h"

#include <stdlib.h>

/* One of the known entries that ever had a digest. Identical twins share theirs. */
struct bearer {
    struct known *known;
    struct bearer *next;
};

struct bearers {
    uint64_t digest;
    struct bearer *first;
    struct bearer *last;
};

static void bearer_drop(struct bearers *bearers)
{
    struct bearer *const first = bearers->first;
    bearers->first = first->next;
    free(first);
}

static void list_release(struct list *list)
{
    size_t cursor = 0;
    for (struct bearers *bearers; (bearers = map_next(&list->by_digest, &cursor));) {
        while (bearers->first)
            bearer_drop(bearers);
        free(bearers);
    }
    for (size_t i = 0; i < list->count; i++) {
        free(list->knowns[i]->natural);
        free(list->knowns[i]);
    }
    for (size_t i = 0; i < list->pairing_count; i++)
        free(list->pairings[i].natural);
    free(list->knowns);
    free(list->pairings);
    map_release(&list->by_name);
    map_release(&list->by_digest);
}

void roll_release(struct roll *roll)
{
    for (size_t c = 0; c < roll->count; c++)
        list_release(&roll->lists[c]);
    free(roll->lists);
    map_release(&roll->by_directory);
    *roll = (struct roll){0};
}

static struct known *known_claim(struct list *list, const char *name, const char *natural)
{
    struct known *const found = map_get(&list->by_name, text_of(name));
    if (found)
        return found;
    const size_t size = strlen(name) + 1;
    CLEANUP(pointer_free) struct known *known = malloc(sizeof *known + size);
    CLEANUP(pointer_free) char *copy = strdup(natural);
    if (!known || !copy || !map_reserve(&list->by_name, 1) ||
        !ARRAY_RESERVE(list->knowns, list->capacity, list->count + 1))
        return NULL;
    *known = (struct known){.order = list->count, .item = ITEM_NONE, .natural = TAKE(copy)};
    memcpy(known->name, name, size);
    map_put(&list->by_name, text_of(known->name), known);
    list->knowns[list->count++] = known;
    return TAKE(known);
}

static bool digest_note(struct list *list, struct known *known, uint64_t digest)
{
    if (digest == 0)
        return true;
    struct bearers *bearers = map_get(&list->by_digest, MAP_KEY(digest));
    if (!bearers) {
        bearers = map_reserve(&list->by_digest, 1) ? calloc(1, sizeof *bearers) : NULL;
        if (!bearers)
            return false;
        bearers->digest = digest;
        map_put(&list->by_digest, MAP_KEY(bearers->digest), bearers);
    }
    struct bearer *const bearer = malloc(sizeof *bearer);
    if (!bearer)
        return false;
    *bearer = (struct bearer){known, NULL};
    *(bearers->last ? &bearers->last->next : &bearers->first) = bearer;
    bearers->last = bearer;
    return true;
}

static bool copies_note(struct list *list, const struct collection *collection)
{
    for (size_t i = 0; collection && i < collection->count; i++) {
        struct entry *const entry = collection->items[i].entry;
        const struct name natural = identity_name(&collection->identity, entry_text(entry));
        struct known *const known = known_claim(list, entry_name(entry), natural.string);
        if (!known || !digest_note(list, known, entry_digest(entry)))
            return false;
        known->copy = entry;
    }
    return true;
}

static void memory_note(void *context, const struct remembered *memory)
{
    struct roll *const roll = context;
    struct list *const list = map_get(&roll->by_directory, text_of(memory->key.directory));
    if (!list)
        return;
    struct known *const known = known_claim(list, memory->key.name, memory->natural);
    if (!known ||
        (memory->digest != entry_digest(known->copy) &&
         !digest_note(list, known, memory->digest)) ||
        !digest_note(list, known, memory->base_digest)) {
        roll->failed = true;
    } else if (memory->type == REMEMBERED_LISTED) {
        known->listed = memory->digest;
    } else if (memory->type == REMEMBERED_TRASHED) {
        known->is_trashed = known->listed == 0;
    } else {
        known->is_queued = true;
        known->queued = memory->digest;
    }
}

/* Where ids may be shared, only a stale tail makes a second one a repeat. */
static bool repeats_find(struct list *list, const struct salvage *salvage, size_t c)
{
    const struct collection *const collection = &salvage->image->collections[c];
    struct spot *const spots = salvage->remnants[c].spots;
    const bool has_twins =
        collection->identity.type->has_loose_ids || salvage->image->shape == SHAPE_LINES;
    CLEANUP(map_release) struct map firsts = {0};
    list->pairings = calloc(collection->count + 1, sizeof *list->pairings);
    if (!list->pairings || !map_reserve(&firsts, collection->count))
        return false;
    for (size_t i = 0; i < collection->count; i++) {
        const struct name natural =
            identity_name(&collection->identity, entry_text(collection->items[i].entry));
        struct pairing *const pairing = &list->pairings[list->pairing_count++];
        pairing->natural = strdup(natural.string);
        if (!pairing->natural)
            return false;
        const struct spot *const first = map_get(&firsts, text_of(pairing->natural));
        if (!first)
            map_put(&firsts, text_of(pairing->natural), &spots[i]);
        else
            pairing->is_repeat = first->stretch != spots[i].stretch &&
                                 (!has_twins || spots[i].is_stale != first->is_stale);
    }
    return true;
}

static void pair(struct list *list, size_t item, struct known *known)
{
    known->item = item;
    list->pairings[item].known = known;
    list->pairings[item].is_repeat = false;
}

static void pair_by_digest(struct list *list, const struct collection *collection, bool repeats)
{
    size_t reached = 0;
    for (size_t i = 0; i < collection->count && list->count > 0; i++) {
        if (list->pairings[i].known || list->pairings[i].is_repeat != repeats)
            continue;
        const uint64_t digest = entry_digest(collection->items[i].entry);
        struct bearers *const bearers = map_get(&list->by_digest, MAP_KEY(digest));
        /* Of identical twins, it is the one that comes next in the old order. */
        while (bearers && bearers->first &&
               (bearers->first->known->item != ITEM_NONE ||
                (bearers->first->next && bearers->first->known->order < reached &&
                 bearers->first->next->known->item == ITEM_NONE)))
            bearer_drop(bearers);
        if (!bearers || !bearers->first)
            continue;
        pair(list, i, bearers->first->known);
        bearers->first->known->was_seen = true;
        reached = bearers->first->known->order;
    }
}

static bool pair_by_name(struct list *list)
{
    CLEANUP(map_release) struct map unpaired = {0};
    if (!map_reserve(&unpaired, list->count + list->pairing_count))
        return false;
    for (size_t i = list->count; i-- > 0;) {
        struct known *const known = list->knowns[i];
        if (known->item != ITEM_NONE)
            continue;
        known->namesake = map_get(&unpaired, text_of(known->natural));
        map_put(&unpaired, text_of(known->natural), known);
    }
    for (size_t i = 0; i < list->pairing_count; i++) {
        const struct pairing *const pairing = &list->pairings[i];
        struct known *const known = pairing->known || pairing->is_repeat
                                        ? NULL
                                        : map_remove(&unpaired, text_of(pairing->natural));
        if (!known)
            continue;
        pair(list, i, known);
        if (known->namesake)
            map_put(&unpaired, text_of(known->natural), known->namesake);
    }
    return true;
}

bool roll_call(struct roll *roll, const struct salvage *salvage, const struct image *snapshot,
               struct state_reader *reader)
{
    const struct image *const image = salvage->image;
    roll->lists = calloc(image->count + 1, sizeof *roll->lists);
    if (!roll->lists || !map_reserve(&roll->by_directory, image->count))
        return false;
    for (; roll->count < image->count; roll->count++)
        map_put(&roll->by_directory, text_of(image->collections[roll->count].directory.string),
                &roll->lists[roll->count]);
    for (size_t c = 0; snapshot && c < snapshot->count; c++) {
        const struct collection *const collection = &snapshot->collections[c];
        struct list *const list =
            map_get(&roll->by_directory, text_of(collection->directory.string));
        if (list && !copies_note(list, collection))
            return false;
    }
    state_reader_visit(reader, memory_note, roll);
    for (size_t c = 0; c < image->count && !roll->failed; c++) {
        struct list *const list = &roll->lists[c];
        if (!repeats_find(list, salvage, c))
            return false;
        pair_by_digest(list, &image->collections[c], false);
        if (!pair_by_name(list))
            return false;
        pair_by_digest(list, &image->collections[c], true);
    }
    return !roll->failed;
}
