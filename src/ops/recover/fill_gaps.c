/* Assembling the recovered store from the choices that fill_gaps_choose.c has made. */
#include "ops/recover/fill_gaps.h"

#include "base/clock.h"
#include "base/file.h"
#include "ops/recover/fill_gaps_internal.h"

#include <stdlib.h>

void filled_store_release(struct filled_store *filled)
{
    for (size_t i = 0; i < filled->count; i++)
        free(filled->provenances[i].path);
    free(filled->provenances);
    image_drop(&filled->image);
    *filled = (struct filled_store){0};
}

static void filler_release(struct filler *filler)
{
    for (size_t c = 0; filler->choices && c < filler->inventory.count; c++) {
        for (size_t i = 0; filler->choices[c] && i < filler->inventory.lists[c].count; i++)
            entry_drop(&filler->choices[c][i].entry);
        free(filler->choices[c]);
    }
    free(filler->choices);
    inventory_release(&filler->inventory);
    map_release(&filler->deleted_names);
    free(filler->deleted_storage);
    value_set_release(&filler->listed_as_deleted);
    free(filler->deleted.items);
    free(filler->present.items);
}

static void provenance_add(struct filler *filler, struct entry_key key,
                           struct provenance provenance)
{
    struct filled_store *const filled = filler->filled;
    provenance.path = ARRAY_RESERVE(filled->provenances, filled->capacity, filled->count + 1)
                          ? path_printf("%s/%s", key.directory, key.name)
                          : NULL;
    if (provenance.path)
        filled->provenances[filled->count++] = provenance;
    filler->failed |= !provenance.path;
}

static void id_note(struct filler *filler, struct id_list *ids, struct text id)
{
    filler->failed |= !ARRAY_APPEND(ids->items, ids->count, ids->capacity, id);
}

static void item_add(struct filler *filler, struct collection *collection, struct item item)
{
    filler->failed |= !collection_add_item(collection, item);
    if (!filler->filled->image->format->deleted_ids)
        return;
    const struct text id = identity_id(&collection->identity, entry_text(item.entry), NULL);
    if (id.data && value_set_has(&filler->listed_as_deleted, id))
        id_note(filler, &filler->present, id);
}

/* Adds the chosen version of a known entry. `found` is its item in the damaged file, if any. */
static void choice_apply(struct filler *filler, size_t c, const struct known *known,
                         struct item found)
{
    struct collection *const collection = &filler->filled->image->collections[c];
    const struct choice *const choice = &filler->choices[c][known->order];
    struct entry *const left_out = found.entry ? found.entry : known->copy;
    if (choice->entry)
        item_add(filler, collection, (struct item){choice->entry, found.line});
    const struct text id = identity_id(&collection->identity, entry_text(left_out), NULL);
    if (!choice->entry && known->is_trashed && id.data &&
        filler->filled->image->format->deleted_ids &&
        !value_set_has(&filler->listed_as_deleted, id))
        id_note(filler, &filler->deleted, id);
    /* An entry that is only in the trash is not worth reporting. */
    if (choice->entry || left_out || known->listed)
        provenance_add(filler, (struct entry_key){collection->directory.string, known->name},
                       choice->provenance);
}

/* Adds an entry that only the damaged file has, unless it is a repeat or was deleted. */
static void unknown_apply(struct filler *filler, struct collection *collection,
                          const struct pairing *pairing, struct item found, bool is_stale)
{
    enum provenance_type type = is_stale ? PROVENANCE_TAIL : PROVENANCE_FILE;
    if (pairing->is_repeat)
        type = PROVENANCE_SUPERSEDED;
    else if (is_stale && map_get(&filler->deleted_names, text_of(pairing->natural)))
        type = PROVENANCE_DELETED;
    else
        item_add(filler, collection, found);
    provenance_add(filler, (struct entry_key){collection->directory.string, pairing->natural},
                   (struct provenance){.type = type});
}

/*
 * Keeps the file's order. An entry that the file lacks goes after the entry that it used to follow.
 */
static bool collection_assemble(struct filler *filler, size_t c)
{
    const struct collection *const salvaged = &filler->salvage->image->collections[c];
    struct collection *const collection = &filler->filled->image->collections[c];
    const struct known_list *const list = &filler->inventory.lists[c];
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
            unknown_apply(filler, collection, pairing, salvaged->items[i],
                          filler->salvage->coverages[c].locations[i].is_stale);
    }
    return true;
}

/* Reports an entry that state.db lists in a collection that the result does not have. */
static void lost_collection_note(void *context, const struct remembered *record)
{
    struct filler *const filler = context;
    if (record->type == REMEMBERED_LISTED &&
        !map_get(&filler->inventory.by_directory, text_of(record->key.directory)))
        provenance_add(filler, record->key, (struct provenance){.type = PROVENANCE_LOST});
}

int fill_gaps(struct filled_store *filled, const struct salvage *salvage,
              const struct fill_sources *sources, struct error *error)
{
    CLEANUP(filler_release)
    struct filler filler = {.filled = filled, .salvage = salvage, .sources = sources};
    filled->image = image_copy_empty(salvage->image);
    if (!filled->image)
        return error_no_memory(error);
    if (filler_choose(&filler, error) < 0)
        return error->code;
    for (size_t c = 0; c < salvage->image->count && !filler.failed; c++)
        filler.failed |= !collection_assemble(&filler, c);
    state_reader_visit(sources->reader, lost_collection_note, &filler);
    if (filler.failed)
        return error_no_memory(error);
    const struct commit_summary summary = {.deleted = filler.deleted.items,
                                           .deleted_count = filler.deleted.count,
                                           .present = filler.present.items,
                                           .present_count = filler.present.count,
                                           .now = clock_now()};
    const bool needs_summary =
        filler.has_used_queue || summary.deleted_count + summary.present_count > 0;
    return image_settle(filled->image, needs_summary ? &summary : NULL, error);
}
