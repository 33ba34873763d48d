#include "model/twins.h"

#include "model/keyed.h"

#include <stdlib.h>

enum age {
    OLD,
    NEW
};

/* The entries that have one text. */
struct kin {
    size_t left[2]; /* by age: how many are still to be passed */
    bool are_twins;
};

/* Goes through both collections side by side, as diff does. */
struct walk {
    const struct collection *collections[2];
    struct kin *kins;
    struct kin **kin_of[2]; /* for each item */
};

static void walk_release(struct walk *walk)
{
    free(walk->kins);
    free(walk->kin_of[OLD]);
    free(walk->kin_of[NEW]);
}

static bool kins_count(struct walk *walk)
{
    CLEANUP(map_release) struct map by_text = {0};
    walk->kins =
        calloc(walk->collections[OLD]->count + walk->collections[NEW]->count, sizeof *walk->kins);
    for (enum age age = OLD; age <= NEW; age++) {
        const struct collection *const collection = walk->collections[age];
        walk->kin_of[age] = calloc(collection->count, sizeof(struct kin *));
        if (!walk->kins || !walk->kin_of[age])
            return false;
        for (size_t i = 0; i < collection->count; i++) {
            const struct text text = entry_text(collection->items[i].entry);
            struct kin *kin = map_get(&by_text, text);
            if (!kin && !map_put(&by_text, text, kin = &walk->kins[by_text.count]))
                return false;
            kin->are_twins |= ++kin->left[age] > 1;
            walk->kin_of[age][i] = kin;
        }
    }
    return true;
}

/* Where the two differ: whether the old entry was removed, rather than the new one put in. */
static bool was_removed(const struct kin *old, const struct kin *new)
{
    if (old->left[NEW] == 0 || new->left[OLD] == 0)
        return old->left[NEW] == 0;
    if (old->left[OLD] > old->left[NEW] || new->left[NEW] > new->left[OLD])
        return old->left[OLD] > old->left[NEW];
    return old->are_twins;
}

static bool twins_match(const struct collection *collection, const struct collection *earlier)
{
    CLEANUP(walk_release) struct walk walk = {.collections = {earlier, collection}};
    if (!kins_count(&walk))
        return false;
    for (size_t o = 0, n = 0; o < earlier->count && n < collection->count;) {
        struct kin *const old = walk.kin_of[OLD][o], *const new = walk.kin_of[NEW][n];
        struct entry *const entry = collection->items[n].entry;
        if (old == new && old->are_twins && !entry_name(entry) &&
            !entry_set_name(entry, entry_name(earlier->items[o].entry),
                            entry_natural_name(entry, &collection->identity).string))
            return false;
        const bool passes_old = old == new || was_removed(old, new);
        const bool passes_new = old == new || !passes_old;
        old->left[OLD] -= passes_old;
        o += passes_old;
        new->left[NEW] -= passes_new;
        n += passes_new;
    }
    return true;
}

/* Numbered names carry their order already. */
static bool may_have_twins(const struct collection *collection)
{
    const struct identity *const identity = &collection->identity;
    return collection->count > 0 && identity->type->has_loose_ids && !identity->usual_key &&
           !identity->is_keyed && !identity->is_numbered;
}

bool image_match_twins(struct image *image, const struct image *earlier)
{
    for (size_t c = 0; c < image->count; c++) {
        const struct collection *const collection = &image->collections[c];
        const struct collection *const old =
            image_collection(earlier, collection->directory.string);
        if (old && may_have_twins(collection) && may_have_twins(old) &&
            !twins_match(collection, old))
            return false;
    }
    return true;
}
