/*
 * Choosing the version of each known entry. The first of these that applies decides:
 *
 * 1. A queued change, unless the owner has changed the entry since.
 * 2. The version in the damaged file, unless it is in a stale tail.
 * 3. Any sign that the entry was deleted: it is in the trash or in the format's list of deleted
 *    ids, state.db no longer lists it, or the file is undamaged where it used to stand.
 * 4. The version in a stale tail.
 * 5. A copy with the digest that state.db last saw, from state.db or from any snapshot.
 * 6. The latest other copy.
 */
#include "ops/recover/fill_gaps_internal.h"

#include "json/value.h"

#include <stdlib.h>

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
    const struct text listed = json_get(image_envelope(image), image->format->deleted_ids);
    for (struct json_cursor at = json_cursor(listed); json_next(&at);)
        value_set_add(&filler->listed_as_deleted, at.value);
    return next && !filler->listed_as_deleted.failed;
}

/* Where the file has an entry of the snapshot, outside a stale tail. Null if it does not. */
static const struct location *anchor_of(const struct coverage *coverage, const struct known *known)
{
    const bool is_anchor =
        known->copy && known->item != ITEM_NONE && !coverage->locations[known->item].is_stale;
    return is_anchor ? &coverage->locations[known->item] : NULL;
}

/* Whether the snapshot has the entry, and state.db knows of no other version. */
static bool copy_is_current(const struct known *known)
{
    return known->copy && (!known->listed || known->listed == entry_digest(known->copy));
}

/*
 * Decides whether a missing row in state.db is a sign of deletion. A mount adds rows in the
 * background, so some may simply not have been written yet.
 */
static void state_assess(struct filler *filler)
{
    const struct fill_sources *const sources = filler->sources;
    bool has_rows = false, lacks_rows = sources->reader->is_damaged;
    for (size_t c = 0; c < filler->inventory.count; c++) {
        for (size_t i = 0; i < filler->inventory.lists[c].count; i++) {
            const struct known *const known = filler->inventory.lists[c].knowns[i];
            has_rows |= known->listed != 0;
            lacks_rows |= anchor_of(&filler->salvage->coverages[c], known) && !known->listed &&
                          !known->is_trashed && !known->is_queued;
            filler->state_is_newer |= known->listed && known->listed != entry_digest(known->copy);
        }
    }
    filler->state_is_complete =
        has_rows && !lacks_rows && sources->newest && sources->newest->origin != SNAPSHOT_OWNERS;
}

/*
 * The neighbours of a known entry that the file lacks. If those on both sides lie in one segment,
 * there is no damage between them that could have swallowed it.
 */
struct surroundings {
    /* The segment of the nearest earlier entry of the snapshot that the file has. */
    size_t before;
    size_t after;        /* likewise, of the nearest later one */
    bool listed_follows; /* state.db lists some later entry */
};

static bool was_deleted(const struct filler *filler, const struct coverage *coverage,
                        const struct known *known, const struct surroundings *around)
{
    if (known->is_trashed || map_get(&filler->deleted_names, text_of(known->natural)))
        return true;
    if (filler->salvage->is_whole ||
        (coverage->opening != SEGMENT_NONE && coverage->opening == coverage->closing))
        return true;
    if (!known->listed && filler->state_is_complete &&
        (filler->state_is_newer || around->listed_follows))
        return true;
    /*
     * An entry that has changed since the snapshot may have moved, so its neighbours prove nothing.
     */
    return copy_is_current(known) && around->before != SEGMENT_NONE &&
           around->before == around->after;
}

static void choice_take(struct choice *choice, struct entry *entry, enum provenance_type type)
{
    entry_assign(&choice->entry, entry);
    choice->provenance.type = type;
}

static bool take_from_state(const struct filler *filler, struct choice *choice,
                            struct entry_key key, uint64_t digest, enum provenance_type type)
{
    CLEANUP(entry_drop)
    struct entry *entry = state_reader_read(filler->sources->reader, key, digest);
    if (entry)
        choice_take(choice, entry, type);
    return entry != NULL;
}

/* Rules 5 and 6, for an entry that is neither in the file nor deleted. */
static void gap_fill(const struct filler *filler, struct choice *choice, struct entry_key key)
{
    const struct fill_sources *const sources = filler->sources;
    const struct known *const known = choice->known;
    const bool copy_is_latest =
        copy_is_current(known) || (known->copy && sources->newest->origin == SNAPSHOT_OWNERS &&
                                   sources->newest->time > sources->reader->written);
    choice->provenance.snapshot = sources->newest;
    choice_take(choice, known->copy, known->copy ? PROVENANCE_SNAPSHOT : PROVENANCE_LOST);
    if (copy_is_latest || take_from_state(filler, choice, key, known->listed, PROVENANCE_STATE))
        return;
    choice->wanted = known->listed;
    choice->provenance.is_outdated =
        known->copy || take_from_state(filler, choice, key, 0, PROVENANCE_STATE);
}

static void choice_make(struct filler *filler, size_t c, struct choice *choice,
                        const struct surroundings *around)
{
    const struct collection *const collection = &filler->salvage->image->collections[c];
    const struct coverage *const coverage = &filler->salvage->coverages[c];
    const struct known *const known = choice->known;
    const struct entry_key key = {collection->directory.string, known->name};
    struct entry *const found =
        known->item == ITEM_NONE ? NULL : collection->items[known->item].entry;
    const bool is_intact = found && !coverage->locations[known->item].is_stale;
    if (known->is_queued && !(is_intact && entry_digest(found) == known->queued)) {
        choice->provenance.is_conflict = is_intact && !known->was_seen;
        choice->provenance.type = PROVENANCE_DELETED;
        if (!choice->provenance.is_conflict &&
            (known->queued == 0 ||
             take_from_state(filler, choice, key, known->queued, PROVENANCE_QUEUE))) {
            filler->has_used_queue = true;
            return;
        }
    }
    if (is_intact)
        choice_take(choice, found, PROVENANCE_FILE);
    else if (was_deleted(filler, coverage, known, around))
        choice_take(choice, NULL, PROVENANCE_DELETED);
    else if (found)
        choice_take(choice, found, PROVENANCE_TAIL);
    else
        gap_fill(filler, choice, key);
}

static bool choices_make(struct filler *filler, size_t c)
{
    const struct known_list *const list = &filler->inventory.lists[c];
    const struct coverage *const coverage = &filler->salvage->coverages[c];
    struct choice *const choices = filler->choices[c] = calloc(list->count + 1, sizeof *choices);
    CLEANUP(pointer_free) struct surroundings *around = calloc(list->count + 1, sizeof *around);
    if (!choices || !around)
        return false;
    struct surroundings passed = {coverage->opening, coverage->closing, false};
    for (size_t i = list->count; i-- > 0;) {
        const struct location *const anchor = anchor_of(coverage, list->knowns[i]);
        around[i] = passed;
        passed.after = anchor ? anchor->segment : passed.after;
        passed.listed_follows |= list->knowns[i]->listed != 0;
    }
    size_t after = 0;
    for (size_t i = 0; i < list->count; i++) {
        const struct known *const known = list->knowns[i];
        const struct location *const anchor = anchor_of(coverage, known);
        around[i].before = passed.before;
        passed.before = anchor ? anchor->segment : passed.before;
        after = known->item != ITEM_NONE ? known->item + 1 : after;
        choices[i] = (struct choice){.known = known, .after = after};
        choice_make(filler, c, &choices[i], &around[i]);
    }
    return true;
}

/*
 * Takes from one snapshot the versions that choices still want, and returns how many are wanted
 * after that. With a null image it only counts.
 */
static size_t snapshot_search(struct filler *filler, const struct snapshot *snapshot,
                              const struct image *image)
{
    size_t left = 0;
    CLEANUP(map_release) struct map by_digest = {0};
    CLEANUP(pointer_free)
    uint64_t *digests = calloc(1 + (image ? image_count_entries(image) : 0), sizeof *digests);
    filler->failed |= !digests;
    for (size_t c = 0, n = 0; image && digests && c < image->count; c++) {
        for (size_t i = 0; i < image->collections[c].count; i++, n++) {
            struct entry *const entry = image->collections[c].items[i].entry;
            digests[n] = entry_digest(entry);
            filler->failed |= !map_put(&by_digest, MAP_KEY(digests[n]), entry);
        }
    }
    for (size_t c = 0; c < filler->inventory.count; c++) {
        for (size_t i = 0; i < filler->inventory.lists[c].count; i++) {
            struct choice *const choice = &filler->choices[c][i];
            struct entry *const entry = map_get(&by_digest, MAP_KEY(choice->wanted));
            if (entry) {
                choice->provenance = (struct provenance){.snapshot = snapshot};
                choice_take(choice, entry, PROVENANCE_SNAPSHOT);
                choice->wanted = 0;
            }
            left += choice->wanted != 0;
        }
    }
    return left;
}

int fill_snapshot_load(const struct snapshot *snapshot, const struct load_options *options,
                       struct image **image, struct error *error)
{
    struct load_options own = *options;
    own.file_name = snapshot->path;
    const int result = image_load_path(&own, image, error);
    if (result == 0 || result == ERROR_INVALID || result == -EFBIG || result == ERROR_TOO_NEW)
        return 0;
    return error_append(error, ", or move it away to recover without it");
}

static int older_snapshots_search(struct filler *filler, struct error *error)
{
    const struct fill_sources *const sources = filler->sources;
    size_t left = snapshot_search(filler, NULL, NULL);
    for (const struct snapshot *snapshot = sources->newest;
         left > 0 && snapshot && snapshot > sources->snapshots->items;) {
        CLEANUP(image_drop) struct image *image = NULL;
        if (fill_snapshot_load(--snapshot, sources->options, &image, error) < 0)
            return error->code;
        left = snapshot_search(filler, snapshot, image);
    }
    return 0;
}

int filler_choose(struct filler *filler, struct error *error)
{
    const struct fill_sources *const sources = filler->sources;
    const size_t count = filler->salvage->image->count;
    filler->choices = calloc(count + 1, sizeof(void *));
    if (!filler->choices || !deleted_ids_read(filler) ||
        !inventory_build(&filler->inventory, filler->salvage, sources->reference, sources->reader))
        return error_no_memory(error);
    state_assess(filler);
    for (size_t c = 0; c < count; c++)
        if (!choices_make(filler, c))
            return error_no_memory(error);
    return older_snapshots_search(filler, error);
}
