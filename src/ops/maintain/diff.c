/* Comparing two images entry by entry. json/diff.h compares the fields of one entry. */
#include "ops/maintain/diff.h"

#include "base/map.h"
#include "store/lookup.h"
#include "store/rewrite.h"
#include "store/snapshots.h"

/*
 * Visits the entries of `side`: those that were removed if `is_before`, else those that were added
 * or changed.
 */
static bool side_visit(const struct image *side, const struct image *other, bool is_before,
                       entry_change_visitor *visit, void *context)
{
    for (size_t c = 0; c < side->count; c++) {
        const struct collection *const collection = &side->collections[c];
        CLEANUP(map_release) struct map names = {0};
        if (!collection_index(image_collection(other, collection->directory.string), &names))
            return false;
        for (size_t i = 0; i < collection->count; i++) {
            struct entry *const entry = collection->items[i].entry;
            struct entry *const counterpart = map_get(&names, text_of(entry_name(entry)));
            const struct entry_key key = {collection->directory.string, entry_name(entry)};
            if (is_before && !counterpart)
                visit(context, &(struct entry_change){key, entry_text(entry), TEXT_NONE});
            else if (!is_before && !entry_equal(entry, counterpart))
                visit(context,
                      &(struct entry_change){key, entry_text(counterpart), entry_text(entry)});
        }
    }
    return true;
}

bool diff_visit(const struct image *before, const struct image *after, entry_change_visitor *visit,
                void *context)
{
    return side_visit(after, before, false, visit, context) &&
           side_visit(before, after, true, visit, context);
}

int diff_snapshot(struct store *store, const char *name, struct name *found,
                  entry_change_visitor *visit, void *context, struct error *error)
{
    CLEANUP(snapshots_release) struct snapshots snapshots = {0};
    CLEANUP(image_drop) struct image *before = NULL;
    const struct snapshot *snapshot = NULL;
    if (snapshots_list(store_info(store), &snapshots, error) < 0 ||
        snapshots_find(&snapshots, name, &snapshot, error) < 0)
        return error->code;
    if (store_load_like(store, snapshot->path, &before, error) < 0)
        return error_append(error, ", or name another snapshot");
    *found = snapshot->name;
    CLEANUP(image_drop) struct image *after = store_image(store);
    return after && diff_visit(before, after, visit, context) ? 0 : error_no_memory(error);
}
