/*
 * For each entry, the first of these counts:
 *
 * 1. A queued change, unless the owner has changed the entry under it.
 * 2. The damaged file, short of a stale tail.
 * 3. Any sign that it was deleted: the trash, the format's list, the ledger, or that the file is
 *    whole where the entry stood.
 * 4. The stale tail.
 * 5. A copy with the digest that the ledger last saw, in the ledger or in any snapshot.
 * 6. The latest other copy.
 */
#include "ops/refill.h"

#include "base/file.h"
#include "base/moment.h"
#include "format/value_set.h"
#include "ops/roll.h"
#include "json/value.h"

#include <stdlib.h>

/* What becomes of one known entry. */
struct choice {
    struct entry *entry; /* null if it is left out */
    struct provenance provenance;
    uint64_t wanted; /* the digest that an older snapshot may have a copy with */
    size_t after;    /* if it has no item: how many items precede it */
    struct choice *next;
    const struct known *known;
};

struct ids {
    struct text *items;
    size_t count;
    size_t capacity;
};

struct filler {
    struct refill *refill;
    const struct salvage *salvage;
    const struct sources *sources;
    struct roll roll;
    struct choice **choices; /* by collection, then by the order of its list */
    struct map deleted_names;
    struct name *deleted_storage;
    struct value_set listed_as_deleted; /* in the salvaged envelope, which may be the snapshot's */
    struct ids deleted;
    struct ids present;
    bool lists_all;    /* the ledger has a row for each entry that it ever met */
    bool has_moved_on; /* it has met entries or versions that the snapshot lacks */
    bool has_used_queue;
    bool failed;
};

void refill_release(struct refill *refill)
{
    for (size_t i = 0; i < refill->count; i++)
        free(refill->provenances[i].path);
    free(refill->provenances);
    image_drop(&refill->image);
    *refill = (struct refill){0};
}

static void filler_release(struct filler *filler)
{
    for (size_t c = 0; filler->choices && c < filler->roll.count; c++) {
        for (size_t i = 0; filler->choices[c] && i < filler->roll.lists[c].count; i++)
            entry_drop(&filler->choices[c][i].entry);
        free(filler->choices[c]);
    }
    free(filler->choices);
    roll_release(&filler->roll);
    map_release(&filler->deleted_names);
    free(filler->deleted_storage);
    value_set_release(&filler->listed_as_deleted);
    free(filler->deleted.items);
    free(filler->present.items);
}

static bool deleted_ids_read(struct filler *filler)
{
    const struct image *const image = filler->salvage->image;
    const struct text ids = buffer_text(&filler->salvage->deleted_ids);
    struct name *next = filler->deleted_storage = calloc(json_count(ids) + 1, sizeof *next);
    for (struct json_cursor at = json_cursor(ids); next && json_next(&at); next++) {
        *next = name_of_id(at.value);
        if (!map_put(&filler->deleted_names, text_of(next->string), next))
            return false;
    }
    if (image->format->deleted_ids)
        for (struct json_cursor at =
                 json_cursor(json_get(image_envelope(image), image->format->deleted_ids));
             json_next(&at);)
            value_set_add(&filler->listed_as_deleted, at.value);
    return next && !filler->listed_as_deleted.failed;
}

/* Rows are added in the background of a mount, so a ledger may well lack some. */
static void ledger_judge(struct filler *filler)
{
    const struct sources *const sources = filler->sources;
    bool has_rows = false, lacks_rows = sources->recollection->is_damaged;
    for (size_t c = 0; c < filler->roll.count; c++) {
        for (size_t i = 0; i < filler->roll.lists[c].count; i++) {
            const struct known *const known = filler->roll.lists[c].knowns[i];
            has_rows |= known->listed != 0;
            lacks_rows |= known->copy && known->item != ITEM_NONE && !known->listed &&
                          !known->is_trashed && !known->is_queued &&
                          !filler->salvage->remnants[c].spots[known->item].is_stale;
            filler->has_moved_on |= known->listed && known->listed != entry_digest(known->copy);
        }
    }
    filler->lists_all =
        has_rows && !lacks_rows && sources->newest && sources->newest->origin != SNAPSHOT_OWNERS;
}

/* What surrounds a known entry that the file lacks. */
struct surroundings {
    size_t before; /* the stretch of the nearest neighbour in the snapshot that the file has */
    size_t after;
    bool listed_follows;
};

static bool was_deleted(const struct filler *filler, const struct remnant *remnant,
                        const struct known *known, const struct surroundings *around)
{
    if (known->is_trashed || map_get(&filler->deleted_names, text_of(known->natural)))
        return true;
    if (filler->salvage->is_whole ||
        (remnant->opening != STRETCH_NONE && remnant->opening == remnant->closing))
        return true;
    if (!known->listed && filler->lists_all && (filler->has_moved_on || around->listed_follows))
        return true;
    /* One that has changed since may have moved as well. */
    const bool is_in_place =
        known->copy && (!known->listed || known->listed == entry_digest(known->copy));
    return is_in_place && around->before != STRETCH_NONE && around->before == around->after;
}

static void choice_take(struct choice *choice, struct entry *entry, enum origin origin)
{
    entry_assign(&choice->entry, entry);
    choice->provenance.origin = origin;
}

static bool choice_recall(const struct filler *filler, struct choice *choice, struct place place,
                          uint64_t digest, enum origin origin)
{
    CLEANUP(entry_drop)
    struct entry *entry = recollection_read(filler->sources->recollection, place, digest);
    if (entry)
        choice_take(choice, entry, origin);
    return entry != NULL;
}

static void gap_fill(const struct filler *filler, struct choice *choice, struct place place)
{
    const struct sources *const sources = filler->sources;
    const struct known *const known = choice->known;
    const bool copy_is_latest =
        known->copy && (!known->listed || known->listed == entry_digest(known->copy) ||
                        (sources->newest->origin == SNAPSHOT_OWNERS &&
                         sources->newest->time > sources->recollection->written));
    choice->provenance.snapshot = sources->newest;
    choice_take(choice, known->copy, known->copy ? ORIGIN_SNAPSHOT : ORIGIN_LOST);
    if (copy_is_latest || choice_recall(filler, choice, place, known->listed, ORIGIN_LEDGER))
        return;
    choice->wanted = known->listed;
    choice->provenance.is_outdated =
        known->copy || choice_recall(filler, choice, place, 0, ORIGIN_LEDGER);
}

static void choice_make(struct filler *filler, size_t c, struct choice *choice,
                        const struct surroundings *around)
{
    const struct collection *const collection = &filler->salvage->image->collections[c];
    const struct remnant *const remnant = &filler->salvage->remnants[c];
    const struct known *const known = choice->known;
    const struct place place = {collection->directory.string, known->name};
    struct entry *const found =
        known->item == ITEM_NONE ? NULL : collection->items[known->item].entry;
    const bool stands = found && !remnant->spots[known->item].is_stale;
    if (known->is_queued && !(stands && entry_digest(found) == known->queued)) {
        choice->provenance.is_conflict = stands && !known->was_seen;
        choice->provenance.origin = ORIGIN_DELETED;
        if (!choice->provenance.is_conflict &&
            (known->queued == 0 ||
             choice_recall(filler, choice, place, known->queued, ORIGIN_QUEUE))) {
            filler->has_used_queue = true;
            return;
        }
    }
    if (stands)
        choice_take(choice, found, ORIGIN_FILE);
    else if (was_deleted(filler, remnant, known, around))
        choice_take(choice, NULL, ORIGIN_DELETED);
    else if (found)
        choice_take(choice, found, ORIGIN_TAIL);
    else
        gap_fill(filler, choice, place);
}

static const struct spot *anchor_of(const struct remnant *remnant, const struct known *known)
{
    const bool is_anchor =
        known->copy && known->item != ITEM_NONE && !remnant->spots[known->item].is_stale;
    return is_anchor ? &remnant->spots[known->item] : NULL;
}

static bool choices_make(struct filler *filler, size_t c)
{
    const struct list *const list = &filler->roll.lists[c];
    const struct remnant *const remnant = &filler->salvage->remnants[c];
    struct choice *const choices = filler->choices[c] = calloc(list->count + 1, sizeof *choices);
    CLEANUP(pointer_free) struct surroundings *around = calloc(list->count + 1, sizeof *around);
    if (!choices || !around)
        return false;
    struct surroundings passed = {remnant->opening, remnant->closing, false};
    for (size_t i = list->count; i-- > 0;) {
        const struct spot *const anchor = anchor_of(remnant, list->knowns[i]);
        around[i] = passed;
        passed.after = anchor ? anchor->stretch : passed.after;
        passed.listed_follows |= list->knowns[i]->listed != 0;
    }
    size_t after = 0;
    for (size_t i = 0; i < list->count; i++) {
        const struct known *const known = list->knowns[i];
        const struct spot *const anchor = anchor_of(remnant, known);
        around[i].before = passed.before;
        passed.before = anchor ? anchor->stretch : passed.before;
        after = known->item != ITEM_NONE ? known->item + 1 : after;
        choices[i] = (struct choice){.known = known, .after = after};
        choice_make(filler, c, &choices[i], &around[i]);
    }
    return true;
}

/* Takes from one snapshot the copies that are wanted. Returns how many are still wanted. */
static size_t snapshot_search(struct filler *filler, const struct snapshot *snapshot,
                              const struct image *image)
{
    size_t left = 0;
    CLEANUP(map_release) struct map by_digest = {0};
    for (size_t c = 0; image && c < image->count; c++) {
        for (size_t i = 0; i < image->collections[c].count; i++) {
            struct entry *const entry = image->collections[c].items[i].entry;
            entry_digest(entry);
            filler->failed |= !map_put(&by_digest, MAP_KEY(entry->digest), entry);
        }
    }
    for (size_t c = 0; c < filler->roll.count; c++) {
        for (size_t i = 0; i < filler->roll.lists[c].count; i++) {
            struct choice *const choice = &filler->choices[c][i];
            struct entry *const entry = map_get(&by_digest, MAP_KEY(choice->wanted));
            if (entry) {
                choice->provenance = (struct provenance){.snapshot = snapshot};
                choice_take(choice, entry, ORIGIN_SNAPSHOT);
                choice->wanted = 0;
            }
            left += choice->wanted != 0;
        }
    }
    return left;
}

int refill_load(const struct snapshot *snapshot, const struct load_options *options,
                struct image **image, struct error *error)
{
    struct load_options own = *options;
    own.file_name = snapshot->path;
    const int result = image_load_path(&own, image, error);
    if (result == 0 || result == -EBADMSG || result == -EFBIG || result == -EPROTONOSUPPORT)
        return 0;
    return error_append(error, ", or move it away to recover without it");
}

static int older_snapshots_search(struct filler *filler, struct error *error)
{
    const struct sources *const sources = filler->sources;
    size_t left = snapshot_search(filler, NULL, NULL);
    for (const struct snapshot *snapshot = sources->newest;
         left > 0 && snapshot && snapshot > sources->snapshots->items;) {
        CLEANUP(image_drop) struct image *image = NULL;
        if (refill_load(--snapshot, sources->options, &image, error) < 0)
            return error->code;
        left = snapshot_search(filler, snapshot, image);
    }
    return 0;
}

static void provenance_add(struct filler *filler, struct place place, struct provenance provenance)
{
    struct refill *const refill = filler->refill;
    provenance.path = ARRAY_RESERVE(refill->provenances, refill->capacity, refill->count + 1)
                          ? path_printf("%s/%s", place.directory, place.name)
                          : NULL;
    if (provenance.path)
        refill->provenances[refill->count++] = provenance;
    filler->failed |= !provenance.path;
}

static void id_note(struct filler *filler, struct ids *ids, struct text id)
{
    if (ARRAY_RESERVE(ids->items, ids->capacity, ids->count + 1))
        ids->items[ids->count++] = id;
    else
        filler->failed = true;
}

static void item_add(struct filler *filler, struct collection *collection, struct item item)
{
    filler->failed |= !collection_add_item(collection, item);
    if (!filler->refill->image->format->deleted_ids)
        return;
    const struct text id = identity_id(&collection->identity, entry_text(item.entry), NULL);
    if (id.data && value_set_has(&filler->listed_as_deleted, id))
        id_note(filler, &filler->present, id);
}

/* `found` is the file's item for it, if any. */
static void choice_apply(struct filler *filler, size_t c, const struct known *known,
                         struct item found)
{
    struct collection *const collection = &filler->refill->image->collections[c];
    const struct choice *const choice = &filler->choices[c][known->order];
    struct entry *const left_out = found.entry ? found.entry : known->copy;
    if (choice->entry)
        item_add(filler, collection, (struct item){choice->entry, found.line});
    const struct text id = identity_id(&collection->identity, entry_text(left_out), NULL);
    if (!choice->entry && known->is_trashed && id.data &&
        filler->refill->image->format->deleted_ids &&
        !value_set_has(&filler->listed_as_deleted, id))
        id_note(filler, &filler->deleted, id);
    /* What lies in the trash and nowhere else is no news. */
    if (choice->entry || left_out || known->listed)
        provenance_add(filler, (struct place){collection->directory.string, known->name},
                       choice->provenance);
}

static void stranger_apply(struct filler *filler, struct collection *collection,
                           const struct pairing *pairing, struct item found, bool is_stale)
{
    enum origin origin = is_stale ? ORIGIN_TAIL : ORIGIN_FILE;
    if (pairing->is_repeat)
        origin = ORIGIN_SUPERSEDED;
    else if (is_stale && map_get(&filler->deleted_names, text_of(pairing->natural)))
        origin = ORIGIN_DELETED;
    else
        item_add(filler, collection, found);
    provenance_add(filler, (struct place){collection->directory.string, pairing->natural},
                   (struct provenance){.origin = origin});
}

/* What the file lacks goes behind the entry that it followed before. */
static bool collection_assemble(struct filler *filler, size_t c)
{
    const struct collection *const salvaged = &filler->salvage->image->collections[c];
    struct collection *const collection = &filler->refill->image->collections[c];
    const struct list *const list = &filler->roll.lists[c];
    CLEANUP(pointer_free) struct choice **waiting = calloc(salvaged->count + 1, sizeof(void *));
    if (!waiting)
        return false;
    for (size_t i = list->count; i-- > 0;) {
        struct choice *const choice = &filler->choices[c][i];
        if (choice->known->item == ITEM_NONE) {
            choice->next = waiting[choice->after];
            waiting[choice->after] = choice;
        }
    }
    for (size_t i = 0; i <= salvaged->count; i++) {
        for (const struct choice *choice = waiting[i]; choice; choice = choice->next)
            choice_apply(filler, c, choice->known, (struct item){0});
        if (i == salvaged->count)
            break;
        const struct pairing *const pairing = &list->pairings[i];
        if (pairing->known)
            choice_apply(filler, c, pairing->known, salvaged->items[i]);
        else
            stranger_apply(filler, collection, pairing, salvaged->items[i],
                           filler->salvage->remnants[c].spots[i].is_stale);
    }
    return true;
}

static void homeless_note(void *context, const struct memory *memory)
{
    struct filler *const filler = context;
    if (memory->type == MEMORY_LISTED &&
        !map_get(&filler->roll.by_directory, text_of(memory->place.directory)))
        provenance_add(filler, memory->place, (struct provenance){.origin = ORIGIN_LOST});
}

int refill_make(struct refill *refill, const struct salvage *salvage, const struct sources *sources,
                struct error *error)
{
    CLEANUP(filler_release)
    struct filler filler = {.refill = refill, .salvage = salvage, .sources = sources};
    const size_t count = salvage->image->count;
    refill->image = image_copy_empty(salvage->image);
    filler.choices = calloc(count + 1, sizeof(void *));
    if (!refill->image || !filler.choices || !deleted_ids_read(&filler) ||
        !roll_call(&filler.roll, salvage, sources->model, sources->recollection))
        return error_no_memory(error);
    ledger_judge(&filler);
    for (size_t c = 0; c < count; c++)
        if (!choices_make(&filler, c))
            return error_no_memory(error);
    if (older_snapshots_search(&filler, error) < 0)
        return error->code;
    for (size_t c = 0; c < count; c++)
        if (!collection_assemble(&filler, c))
            return error_no_memory(error);
    recollection_visit(sources->recollection, homeless_note, &filler);
    if (filler.failed)
        return error_no_memory(error);
    const struct tally tally = {.deleted = filler.deleted.items,
                                .deleted_count = filler.deleted.count,
                                .present = filler.present.items,
                                .present_count = filler.present.count,
                                .now = moment_now()};
    const bool keeps_books = filler.has_used_queue || tally.deleted_count + tally.present_count > 0;
    return image_settle(refill->image, keeps_books ? &tally : NULL, error);
}
