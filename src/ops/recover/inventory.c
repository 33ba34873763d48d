/* Listing the known entries, and pairing the salvaged entries with them. */
#include "ops/recover/inventory.h"

#include <assert.h>
#include <stdlib.h>

/*
 * A digest_chain lists the known entries that have or had one digest. There are several when a
 * store holds identical entries.
 */
struct chain_link {
    struct known *known;
    struct chain_link *next;
};

struct digest_chain {
    uint64_t digest;
    struct chain_link *first;
    struct chain_link *last;
};

static void chain_pop(struct digest_chain *chain)
{
    struct chain_link *const first = chain->first;
    chain->first = first->next;
    free(first);
}

static void list_release(struct known_list *list)
{
    size_t cursor = 0;
    for (struct digest_chain *chain; (chain = map_next(&list->by_digest, &cursor));) {
        while (chain->first)
            chain_pop(chain);
        free(chain);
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

void inventory_release(struct inventory *inventory)
{
    for (size_t c = 0; c < inventory->count; c++)
        list_release(&inventory->lists[c]);
    free(inventory->lists);
    map_release(&inventory->by_directory);
    *inventory = (struct inventory){0};
}

static struct known *known_get_or_add(struct known_list *list, const char *name,
                                      const char *natural)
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

static bool digest_note(struct known_list *list, struct known *known, uint64_t digest)
{
    if (digest == 0)
        return true;
    struct digest_chain *chain = map_get(&list->by_digest, MAP_KEY(digest));
    if (!chain) {
        chain = map_reserve(&list->by_digest, 1) ? calloc(1, sizeof *chain) : NULL;
        if (!chain)
            return false;
        chain->digest = digest;
        map_put(&list->by_digest, MAP_KEY(chain->digest), chain);
    }
    struct chain_link *const link = malloc(sizeof *link);
    if (!link)
        return false;
    *link = (struct chain_link){known, NULL};
    *(chain->last ? &chain->last->next : &chain->first) = link;
    chain->last = link;
    return true;
}

static bool copies_note(struct known_list *list, const struct collection *collection)
{
    for (size_t i = 0; i < collection->count; i++) {
        struct entry *const entry = collection->items[i].entry;
        const struct name natural = identity_name(&collection->identity, entry_text(entry));
        struct known *const known = known_get_or_add(list, entry_name(entry), natural.string);
        if (!known || !digest_note(list, known, entry_digest(entry)))
            return false;
        known->copy = entry;
    }
    return true;
}

static void record_note(void *context, const struct remembered *record)
{
    struct inventory *const inventory = context;
    struct known_list *const list =
        map_get(&inventory->by_directory, text_of(record->key.directory));
    if (!list)
        return;
    struct known *const known = known_get_or_add(list, record->key.name, record->natural);
    if (!known ||
        (record->digest != entry_digest(known->copy) &&
         !digest_note(list, known, record->digest)) ||
        !digest_note(list, known, record->base_digest)) {
        inventory->failed = true;
    } else if (record->type == REMEMBERED_LISTED) {
        known->listed = record->digest;
    } else if (record->type == REMEMBERED_TRASHED) {
        known->is_trashed = known->listed == 0;
    } else {
        known->is_queued = true;
        known->queued = record->digest;
    }
}

/*
 * Marks the entries that repeat an id from an earlier segment. Where a store may really have two
 * entries with one id, that counts only if one of them is in a stale tail and the other is not.
 */
static bool repeats_find(struct known_list *list, const struct salvage *salvage, size_t c)
{
    const struct collection *const collection = &salvage->image->collections[c];
    struct location *const locations = salvage->coverages[c].locations;
    const bool allows_shared_ids =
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
        const struct location *const first = map_get(&firsts, text_of(pairing->natural));
        if (!first)
            map_put(&firsts, text_of(pairing->natural), &locations[i]);
        else
            pairing->is_repeat = first->segment != locations[i].segment &&
                                 (!allows_shared_ids || locations[i].is_stale != first->is_stale);
    }
    return true;
}

static void pair(struct known_list *list, size_t item, struct known *known)
{
    assert(known->item == ITEM_NONE && !list->pairings[item].known);
    known->item = item;
    list->pairings[item].known = known;
    list->pairings[item].is_repeat = false;
}

/* Pairs either the items that are marked as repeats, or the others. */
static void pair_by_digest(struct known_list *list, const struct collection *collection,
                           bool repeats)
{
    size_t reached = 0;
    for (size_t i = 0; i < collection->count && list->count > 0; i++) {
        if (list->pairings[i].known || list->pairings[i].is_repeat != repeats)
            continue;
        const uint64_t digest = entry_digest(collection->items[i].entry);
        struct digest_chain *const chain = map_get(&list->by_digest, MAP_KEY(digest));
        /* Among identical entries, take the unpaired one that comes next in the old order. */
        while (chain && chain->first &&
               (chain->first->known->item != ITEM_NONE ||
                (chain->first->next && chain->first->known->order < reached &&
                 chain->first->next->known->item == ITEM_NONE)))
            chain_pop(chain);
        if (!chain || !chain->first)
            continue;
        pair(list, i, chain->first->known);
        chain->first->known->was_seen = true;
        reached = chain->first->known->order;
    }
}

static bool pair_by_name(struct known_list *list)
{
    CLEANUP(map_release) struct map unpaired = {0};
    if (!map_reserve(&unpaired, list->count + list->pairing_count))
        return false;
    for (size_t i = list->count; i-- > 0;) {
        struct known *const known = list->knowns[i];
        if (known->item != ITEM_NONE)
            continue;
        known->same_name = map_get(&unpaired, text_of(known->natural));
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
        if (known->same_name)
            map_put(&unpaired, text_of(known->natural), known->same_name);
    }
    return true;
}

bool inventory_build(struct inventory *inventory, const struct salvage *salvage,
                     const struct image *snapshot, struct state_reader *reader)
{
    const struct image *const image = salvage->image;
    inventory->lists = calloc(image->count + 1, sizeof *inventory->lists);
    if (!inventory->lists || !map_reserve(&inventory->by_directory, image->count))
        return false;
    inventory->count = image->count;
    for (size_t c = 0; c < image->count; c++)
        map_put(&inventory->by_directory, text_of(image->collections[c].directory.string),
                &inventory->lists[c]);
    for (size_t c = 0; snapshot && c < snapshot->count; c++) {
        const struct collection *const collection = &snapshot->collections[c];
        struct known_list *const list =
            map_get(&inventory->by_directory, text_of(collection->directory.string));
        if (list && !copies_note(list, collection))
            return false;
    }
    state_reader_visit(reader, record_note, inventory);
    for (size_t c = 0; c < image->count && !inventory->failed; c++) {
        struct known_list *const list = &inventory->lists[c];
        if (!repeats_find(list, salvage, c))
            return false;
        pair_by_digest(list, &image->collections[c], false);
        if (!pair_by_name(list))
            return false;
        pair_by_digest(list, &image->collections[c], true);
    }
    return !inventory->failed;
}
