#include "ops/transfer/import.h"

#include "backend/file/serialize.h"
#include "format/session_export.h"
#include "format/value_set.h"
#include "model/resolve.h"
#include "ops/transfer/complete.h"
#include "ops/transfer/matching.h"
#include "ops/transfer/route.h"
#include "json/value.h"

#include <stdlib.h>

/* A collection of the new image, made ready when the first entry comes to it. */
struct home {
    struct collection *collection;
    struct admission admission;
    struct matching matching;
};

struct merger {
    const struct import_rules *rules;
    struct meter *meter;
    struct image *image;
    struct home *homes;
    struct value_set deleted; /* the ids that the format lists as deleted */
    struct import_tally tally;
};

/* An incoming entry on its way in. */
struct arrival {
    const struct incoming *incoming;
    const struct collection *source;
    struct entry *entry;
    struct home *home;
    struct buffer id; /* empty if it has its own, or needs none */
    struct match_key key;
};

static void merger_release(struct merger *merger)
{
    for (size_t c = 0; merger->homes && c < merger->image->count; c++) {
        admission_release(&merger->homes[c].admission);
        matching_release(&merger->homes[c].matching);
    }
    free(merger->homes);
    value_set_release(&merger->deleted);
    image_drop(&merger->image);
}

static void arrival_release(struct arrival *arrival)
{
    buffer_release(&arrival->id);
}

/* Works out where `arrival->entry` goes, and under what key. False without memory. */
static bool arrival_route(struct arrival *arrival, struct merger *merger,
                          struct collection *collection)
{
    const struct text text = entry_text(arrival->entry);
    collection = collection ? collection : placement_of_entry(merger->image, text);
    struct home *const home = &merger->homes[collection - merger->image->collections];
    if (!home->collection) {
        home->collection = collection;
        home->admission = (struct admission){
            .target = merger->image, .collection = collection, .now = merger->rules->now};
        if (!matching_init(&home->matching, collection))
            return false;
        matching_begin_round(&home->matching);
    }
    arrival->home = home;
    arrival->id.size = 0;
    admission_add_id(&arrival->id, collection, arrival->incoming, text);
    arrival->key = matching_key(collection, text, buffer_text(&arrival->id));
    return !arrival->id.failed;
}

static bool was_deleted(struct merger *merger, const struct arrival *arrival, struct text value)
{
    const struct import_rules *const rules = merger->rules;
    const struct collection *const collection = arrival->home->collection;
    const struct text id = identity_id(&collection->identity, value, NULL);
    if (id.data && value_set_has(&merger->deleted, id))
        return true;
    if (!rules->is_trashed)
        return false;
    const char *const directory = collection->directory.string, *const name =
                                                                    arrival->key.name.string;
    const struct name twin = name_variant(name, entry_digest(arrival->entry), 1);
    return rules->is_trashed(rules->context, directory, name) ||
           rules->is_trashed(rules->context, directory, twin.string);
}

static bool layout_equal(const struct json_layout *a, const struct json_layout *b)
{
    return strcmp(a->newline, b->newline) == 0 && strcmp(a->indent, b->indent) == 0 &&
           strcmp(a->margin, b->margin) == 0 && strcmp(a->comma, b->comma) == 0 &&
           strcmp(a->colon, b->colon) == 0;
}

static int arrival_add(struct merger *merger, const struct arrival *arrival, struct text value,
                       struct error *error)
{
    struct collection *const collection = arrival->home->collection;
    struct entry *const entry = arrival->entry;
    /* Sharing keeps the bytes, and halves the memory that a large export takes. */
    const bool can_share = value.data == entry_text(entry).data && !entry_name(entry) &&
                           !entry_gap(entry) && arrival->incoming->form != INCOMING_ENTRY &&
                           arrival->incoming->image->shape == merger->image->shape &&
                           layout_equal(&arrival->source->layout, &collection->layout);
    if (can_share && !collection_add_item(collection, (struct item){entry, 0}))
        return error_no_memory(error);
    if (!can_share && collection_add(collection, value, error) < 0)
        return incoming_locate(arrival->incoming, entry_text(entry).data, error);
    return matching_add(&arrival->home->matching, &arrival->key) ? 0 : error_no_memory(error);
}

static int arrival_merge(struct merger *merger, const struct arrival *arrival, struct error *error)
{
    struct home *const home = arrival->home;
    struct collection *const collection = home->collection;
    const struct entry_type *const type = collection->identity.type;
    const size_t index = matching_take_next(&home->matching, &arrival->key);
    struct entry *const stored = index == MATCH_NONE ? NULL : collection->items[index].entry;

    CLEANUP(buffer_release) struct buffer completed = {0}, restored = {0};
    struct text value = entry_text(arrival->entry);
    if (admission_check(&home->admission, arrival->incoming, value, buffer_text(&arrival->id),
                        entry_text(stored), &completed, error) < 0)
        return error->code;
    value = completed.size > 0 ? buffer_text(&completed) : value;
    if (!stored && !was_deleted(merger, arrival, value))
        return arrival_add(merger, arrival, value, error);
    if (!stored) {
        merger->tally.deleted++;
        return 0;
    }
    if (entry_name(stored) && type->fields.sequence) {
        format_for_sessions()->session_export->restore(&restored, entry_text(stored),
                                                       entry_name(stored), value);
        if (restored.failed)
            return error_no_memory(error);
        value = buffer_text(&restored);
    }
    /* Matching has left the digest of an entry that came in unchanged in that entry. */
    const bool is_verbatim = value.data == entry_text(arrival->entry).data;
    const struct side ours = side_of(stored, AUTHOR_USER);
    const struct side theirs = {is_verbatim ? entry_digest(arrival->entry) : json_digest(value),
                                value,
                                merger->rules->replaces ? AUTHOR_IMPORT_REPLACING : AUTHOR_IMPORT};
    const enum resolution resolution = resolve(NULL, &ours, &theirs, type, NULL);
    merger->tally.stale += resolution == RESOLVED_OURS;
    if (resolution != RESOLVED_THEIRS)
        return 0;
    return collection_replace(collection, index, value, true, error) < 0
               ? incoming_locate(arrival->incoming, entry_text(arrival->entry).data, error)
               : 0;
}

static int collection_merge(struct merger *merger, const struct incoming *incoming,
                            const struct collection *source, struct error *error)
{
    struct collection *collection = NULL;
    if (placement_of_collection(merger->image, incoming, source, &collection, error) < 0)
        return error_in_file(error, incoming->name);
    CLEANUP(pointer_free) bool *is_stored = calloc(source->count, sizeof *is_stored);
    CLEANUP(arrival_release) struct arrival arrival = {.incoming = incoming, .source = source};
    if (!is_stored)
        return error_no_memory(error);
    for (size_t c = 0; c < merger->image->count; c++)
        if (merger->homes[c].collection)
            matching_begin_round(&merger->homes[c].matching);

    for (size_t i = 0; i < source->count; i++) {
        size_t index = MATCH_NONE;
        arrival.entry = source->items[i].entry;
        if (!arrival_route(&arrival, merger, collection) ||
            !matching_take_equal(&arrival.home->matching, &arrival.key, arrival.entry, &index))
            return error_no_memory(error);
        is_stored[i] = index != MATCH_NONE;
        meter_advance(merger->meter, 1);
    }
    for (size_t i = 0; i < source->count; i++) {
        meter_advance(merger->meter, 1);
        if (is_stored[i])
            continue;
        arrival.entry = source->items[i].entry;
        if (!arrival_route(&arrival, merger, collection))
            return error_no_memory(error);
        if (arrival_merge(merger, &arrival, error) < 0)
            return error->code;
    }
    return 0;
}

/* Counts by the outcome, since a later file may undo what an earlier one did. */
static void changes_count(struct merger *merger, const struct image *present)
{
    for (size_t c = 0; c < present->count; c++) {
        const struct collection *const before = &present->collections[c];
        const struct collection *const after = &merger->image->collections[c];
        merger->tally.added += after->count - before->count;
        for (size_t i = 0; i < before->count; i++) {
            if (entry_equal(before->items[i].entry, after->items[i].entry))
                entry_assign(&after->items[i].entry, before->items[i].entry);
            else
                merger->tally.updated++;
        }
    }
}

int import_merge(const struct image *present, const struct intake *intake,
                 const struct import_rules *rules, struct image **next, struct import_tally *tally,
                 struct error *error)
{
    CLEANUP(merger_release)
    struct merger merger = {.rules = rules, .meter = intake->meter, .image = image_copy(present)};
    merger.homes = merger.image ? calloc(present->count + 1, sizeof *merger.homes) : NULL;
    const struct text deleted = json_get(image_envelope(present), present->format->deleted_ids);
    for (struct json_cursor at = json_cursor(deleted); json_next(&at);)
        value_set_add(&merger.deleted, at.value);
    if (!merger.homes || merger.deleted.failed)
        return error_no_memory(error);

    size_t total = 0;
    for (size_t i = 0; i < intake->count; i++)
        total += image_count_entries(intake->files[i].image);
    meter_begin(merger.meter, "Merging", 2 * (uint64_t)total);
    for (size_t i = 0; i < intake->count; i++) {
        const struct image *const image = intake->files[i].image;
        for (size_t c = 0; c < image->count; c++)
            if (image->collections[c].count > 0 &&
                collection_merge(&merger, &intake->files[i], &image->collections[c], error) < 0)
                return error->code;
    }
    changes_count(&merger, present);
    if (merger.deleted.failed)
        return error_no_memory(error);
    if (image_settle(merger.image, NULL, error) < 0)
        return error->code;
    if (image_size(merger.image) > IMAGE_SIZE_MAX)
        return image_too_large(error);
    merger.tally.skipped = total - merger.tally.added - merger.tally.updated;
    *tally = merger.tally;
    if (tally->added + tally->updated > 0)
        *next = image_ref(merger.image);
    meter_begin(merger.meter, "Writing", 0);
    return 0;
}
