/* Comparing two images entry by entry. json/diff.h compares the fields of one entry. */
#include "ops/maintain/diff.h"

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
            if (is_before ? counterpart != NULL : entry_equal(entry, counterpart))
                continue;
            CLEANUP(entry_drop)
            struct entry *own = entry_pinned(entry), *theirs = entry_pinned(counterpart);
            if (!own || (counterpart && !theirs))
                return false;
            visit(context, is_before
                               ? &(struct entry_change){key, entry_text(own), TEXT_NONE}
                               : &(struct entry_change){key, entry_text(theirs), entry_text(own)});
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
