#include "ops/transfer/import.h"

#include "backend/file/serialize.h"
#include "format/session_export.h"
#include "format/value_set.h"
#include "model/keyed.h"
#include "ops/transfer/complete.h"
#include "ops/transfer/matching.h"
#include "ops/transfer/purged.h"
#include "ops/transfer/route.h"
#include "ops/transfer/update.h"
#include "json/value.h"

#include <stdlib.h>

/* A collection of the new image. It is set up when the first entry is routed to it. */
struct destination {
    struct collection *collection;
    struct completer completer;
    struct matching matching;
};

struct merger {
    const struct import_rules *rules;
    struct meter *meter;
    struct image *image;
    struct destination *destinations;
    struct value_set deleted; /* the ids that the format lists as deleted */
    struct import_result *result;
};

/* The entry that is being imported. */
struct imported_entry {
    const struct import_source *source;
    const struct collection *entries;
    struct entry *entry;
    struct destination *destination;
    struct buffer *id; /* the id to give it; empty if it has one or needs none */
    struct match_key key;
};

void import_result_release(struct import_result *result)
{
    for (size_t c = 0; c < result->count; c++)
        arrivals_release(&result->arrivals[c]);
    free(result->arrivals);
    *result = (struct import_result){0};
}

/* False without memory. */
static bool result_begin(struct import_result *result, const struct image *image)
{
    import_result_release(result);
    result->arrivals = calloc(image->count + 1, sizeof *result->arrivals);
    result->count = result->arrivals ? image->count : 0;
    for (size_t c = 0; c < result->count; c++)
        result->arrivals[c].directory = image->collections[c].directory;
    return result->arrivals != NULL;
}

/* Null without memory. Valid until the next call. */
static struct arrival *arrival_at(struct arrivals *arrivals, size_t index)
{
    if (!ARRAY_RESERVE(arrivals->items, arrivals->capacity, index + 1))
        return NULL;
    while (arrivals->count <= index)
        arrivals->items[arrivals->count++] = (struct arrival){0};
    return &arrivals->items[index];
}

/* Notes an entry that came in whole. False without memory. */
static bool arrival_add(struct arrivals *arrivals, size_t index, struct entry *entry)
{
    struct arrival *const arrival = arrival_at(arrivals, index);
    if (arrival)
        *arrival = (struct arrival){.result = entry_ref(entry), .base = entry_ref(entry)};
    return arrival != NULL;
}

bool import_result_of_image(struct import_result *result, const struct image *image)
{
    bool fits = result_begin(result, image);
    for (size_t c = 0; fits && c < image->count; c++)
        for (size_t i = 0; fits && i < image->collections[c].count; i++)
            fits = arrival_add(&result->arrivals[c], i, image->collections[c].items[i].entry);
    return fits;
}

static struct arrivals *arrivals_of(const struct merger *merger,
                                    const struct collection *collection)
{
    return &merger->result->arrivals[collection - merger->image->collections];
}

static void merger_release(struct merger *merger)
{
    for (size_t c = 0; merger->destinations && c < merger->image->count; c++) {
        session_counter_release(&merger->destinations[c].completer.sessions);
        matching_release(&merger->destinations[c].matching);
    }
    free(merger->destinations);
    value_set_release(&merger->deleted);
    image_drop(&merger->image);
}

/* Works out where `imported->entry` goes, and under what key. False without memory. */
static bool imported_route(struct imported_entry *imported, struct merger *merger,
                           struct collection *collection)
{
    const struct text text = entry_text(imported->entry);
    collection = collection ? collection : route_entry(merger->image, text);
    struct destination *const destination =
        &merger->destinations[collection - merger->image->collections];
    if (!destination->collection) {
        destination->collection = collection;
        destination->completer = (struct completer){
            .target = merger->image, .collection = collection, .now = merger->rules->now};
        if (!matching_init(&destination->matching, collection))
            return false;
        matching_begin_round(&destination->matching);
    }
    imported->destination = destination;
    imported->id->size = 0;
    completer_add_id(imported->id, collection, imported->source, text);
    imported->key = matching_key(collection, text,
                                 collection->identity.is_keyed
                                     ? entry_id(imported->entry, &collection->identity)
                                     : buffer_text(imported->id));
    return !imported->id->failed;
}

static bool was_deleted(struct merger *merger, const struct imported_entry *imported,
                        struct text value)
{
    const struct import_rules *const rules = merger->rules;
    const struct collection *const collection = imported->destination->collection;
    const struct text id = identity_id(&collection->identity, value, NULL);
    if (id.data && value_set_has(&merger->deleted, id))
        return true;
    if (!rules->is_trashed)
        return false;
    const char *const directory = collection->directory.string;
    const char *const name = imported->key.name.string;
    const struct name twin = name_variant(name, entry_digest(imported->entry), 1);
    return rules->is_trashed(rules->context, directory, name) ||
           rules->is_trashed(rules->context, directory, twin.string);
}

static bool layout_equal(const struct json_layout *a, const struct json_layout *b)
{
    return strcmp(a->newline, b->newline) == 0 && strcmp(a->indent, b->indent) == 0 &&
           strcmp(a->margin, b->margin) == 0 && strcmp(a->comma, b->comma) == 0 &&
           strcmp(a->colon, b->colon) == 0;
}

static int imported_add(struct merger *merger, const struct imported_entry *imported,
                        struct text value, struct error *error)
{
    struct collection *const collection = imported->destination->collection;
    struct entry *const entry = imported->entry;
    /* Sharing the source's entry keeps its bytes, and halves the memory for a large export. */
    const bool can_share = value.data == entry_text(entry).data && !entry_name(entry) &&
                           !entry_gap(entry) && imported->source->origin != SOURCE_ENTRY &&
                           imported->source->image->shape == merger->image->shape &&
                           layout_equal(&imported->entries->layout, &collection->layout);
    if (can_share && !collection_add_item(collection, (struct item){entry, 0}))
        return error_no_memory(error);
    if (!can_share && collection_add(collection, value, error) < 0)
        return import_source_locate(imported->source, entry_text(entry).data, error);
    const size_t index = collection->count - 1;
    if (!can_share && collection->identity.is_keyed &&
        !entry_set_key(collection->items[index].entry, entry_id(entry, &collection->identity),
                       &collection->layout))
        return error_no_memory(error);
    return matching_add(&imported->destination->matching, &imported->key) &&
                   arrival_add(arrivals_of(merger, collection), index,
                               collection->items[index].entry)
               ? 0
               : error_no_memory(error);
}

/* What an earlier file of this import brought, or else what the state knows. */
static int base_find(const struct merger *merger, const struct collection *collection,
                     struct entry *stored, struct arrival *arrival, struct import_base *base,
                     struct error *error)
{
    const struct import_rules *const rules = merger->rules;
    const struct entry_key key = {collection->directory.string, entry_name(stored)};
    if (arrival->base) {
        *base = (struct import_base){entry_digest(arrival->base), entry_ref(arrival->base), false};
        return 0;
    }
    *base = (struct import_base){entry_digest(stored), NULL, true};
    if (rules->find_base && key.name &&
        rules->find_base(rules->context, key, stored, base, error) < 0)
        return error->code;
    import_base_release(&arrival->former);
    arrival->former = (struct import_base){base->digest, entry_ref(base->entry), base->is_guess};
    return 0;
}

static int stored_update(struct merger *merger, const struct imported_entry *imported, size_t index,
                         struct text value, struct error *error)
{
    const struct import_rules *const rules = merger->rules;
    struct collection *const collection = imported->destination->collection;
    CLEANUP(entry_drop) struct entry *stored = entry_pinned(collection->items[index].entry);
    struct arrival *const arrival = arrival_at(arrivals_of(merger, collection), index);
    /* An entry that was not completed already has its digest, from matching. */
    CLEANUP(entry_drop)
    struct entry *incoming = value.data == entry_text(imported->entry).data
                                 ? entry_ref(imported->entry)
                                 : entry_new(value);
    if (!stored || !arrival || !incoming)
        return error_no_memory(error);
    if (entry_equal(stored, incoming))
        return 0;
    CLEANUP(import_base_release) struct import_base base = {0};
    if (base_find(merger, collection, stored, arrival, &base, error) < 0 ||
        (rules->secrets && base.is_guess &&
         purged_discover(entry_text(base.entry), value, rules->secrets, error) < 0))
        return error->code;

    const struct update update = {.type = collection->identity.type,
                                  .stored = stored,
                                  .incoming = incoming,
                                  .base = &base,
                                  .author =
                                      rules->replaces ? AUTHOR_IMPORT_REPLACING : AUTHOR_IMPORT,
                                  .may_merge = !rules->never_merges};
    CLEANUP(buffer_release) struct buffer updated = {0};
    const int resolution = update_resolve(&update, &updated, arrival, error);
    if (resolution < 0)
        return resolution;
    merger->result->tally.stale += resolution == RESOLVED_OURS;
    if (updated.size > 0 &&
        collection_replace(collection, index, buffer_text(&updated), true, error) < 0)
        return import_source_locate(imported->source, entry_text(imported->entry).data, error);
    return 0;
}

static int imported_merge(struct merger *merger, const struct imported_entry *imported,
                          struct error *error)
{
    struct destination *const destination = imported->destination;
    struct collection *const collection = destination->collection;
    const struct entry_type *const type = collection->identity.type;
    const size_t index = matching_take_next(&destination->matching, &imported->key);
    CLEANUP(entry_drop)
    struct entry *stored = index == MATCH_NONE ? NULL : entry_ref(collection->items[index].entry);
    if (entry_pin(&stored, error) < 0)
        return error->code;

    CLEANUP(buffer_release) struct buffer completed = {0}, restored = {0};
    struct text value = entry_text(imported->entry);
    if (completer_run(&destination->completer, imported->source, value, buffer_text(imported->id),
                      entry_text(stored), &completed, error) < 0)
        return error->code;
    value = completed.size > 0 ? buffer_text(&completed) : value;
    if (!stored && !was_deleted(merger, imported, value))
        return imported_add(merger, imported, value, error);
    if (!stored) {
        merger->result->tally.deleted++;
        return 0;
    }
    if (entry_name(stored) && type->fields.sequence) {
        format_for_sessions()->session_export->restore(&restored, entry_text(stored),
                                                       entry_name(stored), value);
        if (restored.failed)
            return error_no_memory(error);
        value = buffer_text(&restored);
    }
    return stored_update(merger, imported, index, value, error);
}

static int collection_merge(struct merger *merger, const struct import_source *source,
                            const struct collection *entries, struct error *error)
{
    struct collection *collection = NULL;
    if (route_collection(merger->image, source, entries, &collection, error) < 0)
        return error_in_file(error, source->name);
    CLEANUP(pointer_free) bool *is_stored = calloc(entries->count, sizeof *is_stored);
    CLEANUP(buffer_release) struct buffer id = {0};
    struct imported_entry imported = {.source = source, .entries = entries, .id = &id};
    if (!is_stored)
        return error_no_memory(error);
    for (size_t c = 0; c < merger->image->count; c++)
        if (merger->destinations[c].collection)
            matching_begin_round(&merger->destinations[c].matching);

    /* Equal entries are paired first, so that a changed one cannot take the match of another. */
    for (size_t i = 0; i < entries->count; i++) {
        size_t index = MATCH_NONE;
        imported.entry = entries->items[i].entry;
        if (!imported_route(&imported, merger, collection) ||
            !matching_take_equal(&imported.destination->matching, &imported.key, imported.entry,
                                 &index))
            return error_no_memory(error);
        is_stored[i] = index != MATCH_NONE;
        meter_advance(merger->meter, 1);
    }
    for (size_t i = 0; i < entries->count; i++) {
        meter_advance(merger->meter, 1);
        if (is_stored[i])
            continue;
        imported.entry = entries->items[i].entry;
        if (!imported_route(&imported, merger, collection))
            return error_no_memory(error);
        if (imported_merge(merger, &imported, error) < 0)
            return error->code;
    }
    return 0;
}

/* `before` is null for an entry that was added. */
static void arrival_settle(struct arrival *arrival, struct entry *before, struct entry *after,
                           struct import_tally *tally)
{
    const bool has_changed = before && before != after;
    if (!arrival->base ||
        (before == after && entry_digest(arrival->base) == arrival->former.digest)) {
        arrival_release(arrival);
        return;
    }
    entry_assign(&arrival->result, after);
    arrival->replaced = has_changed ? entry_digest(before) : 0;
    tally->merged += has_changed && arrival->is_merged;
}

/* Counts by comparing the result with `present`, since a later file may undo an earlier one. */
static void changes_count(struct merger *merger, const struct image *present)
{
    struct import_tally *const tally = &merger->result->tally;
    for (size_t c = 0; c < present->count; c++) {
        const struct collection *const before = &present->collections[c];
        const struct collection *const after = &merger->image->collections[c];
        const struct arrivals *const arrivals = &merger->result->arrivals[c];
        tally->added += after->count - before->count;
        for (size_t i = 0; i < before->count; i++) {
            if (entry_equal(before->items[i].entry, after->items[i].entry))
                entry_assign(&after->items[i].entry, before->items[i].entry);
            else
                tally->updated++;
        }
        for (size_t i = 0; i < arrivals->count; i++)
            arrival_settle(&arrivals->items[i], i < before->count ? before->items[i].entry : NULL,
                           after->items[i].entry, tally);
    }
}

int import_merge(const struct image *present, const struct import_sources *sources,
                 const struct import_rules *rules, struct image **next,
                 struct import_result *result, struct error *error)
{
    CLEANUP(merger_release)
    struct merger merger = {
        .rules = rules, .meter = sources->meter, .image = image_copy(present), .result = result};
    merger.destinations =
        merger.image ? calloc(present->count + 1, sizeof *merger.destinations) : NULL;
    const struct text deleted = json_get(image_envelope(present), present->format->deleted_ids);
    for (struct json_cursor at = json_cursor(deleted); json_next(&at);)
        value_set_add(&merger.deleted, at.value);
    if (!merger.destinations || merger.deleted.failed || !result_begin(result, present))
        return error_no_memory(error);

    size_t total = 0;
    for (size_t i = 0; i < sources->count; i++)
        total += image_count_entries(sources->files[i].image);
    meter_begin(merger.meter, "Merging", 2 * (uint64_t)total);
    for (size_t i = 0; i < sources->count; i++) {
        const struct image *const image = sources->files[i].image;
        for (size_t c = 0; c < image->count; c++)
            if (image->collections[c].count > 0 &&
                collection_merge(&merger, &sources->files[i], &image->collections[c], error) < 0)
                return error->code;
    }
    changes_count(&merger, present);
    if (image_settle(merger.image, NULL, error) < 0)
        return error->code;
    if (!rules->has_no_size_limit && image_size(merger.image) > IMAGE_SIZE_MAX)
        return image_too_large(error);
    struct import_tally *const tally = &result->tally;
    tally->skipped = total - tally->added - tally->updated;
    if (tally->added + tally->updated > 0)
        *next = image_ref(merger.image);
    meter_begin(merger.meter, "Writing", 0);
    return 0;
}
