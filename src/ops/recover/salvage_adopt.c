/*
 * Finding the collection of an orphan: a fragment of an array whose key was lost in the damage. Its
 * first value is compared with the known entries of each collection, and the best match adopts it.
 */
#include "ops/recover/likeness.h"
#include "ops/recover/salvage_internal.h"

/* An orphan is compared with this many collections at most, which bounds the time. */
#define CANDIDATES_MAX 64

/* A collection that might adopt orphans, and what its entries look like. */
struct adopter {
    struct root_member *member;
    const struct entry_type *type;
    struct likeness likeness;
};

struct adopters {
    struct adopter items[CANDIDATES_MAX];
    size_t count;
};

static void candidates_release(struct adopters *candidates)
{
    for (size_t i = 0; i < candidates->count; i++)
        likeness_release(&candidates->items[i].likeness);
}

static void collection_learn(const struct collection *collection, struct likeness *likeness)
{
    for (size_t i = 0; collection && i < collection->count; i++)
        likeness_learn(likeness, entry_text(collection->items[i].entry));
}

static bool candidates_gather(const struct builder *builder, struct adopters *candidates)
{
    bool has_memory = true;
    for (size_t c = 0; c < builder->image->count && candidates->count < CANDIDATES_MAX; c++) {
        const struct collection *const collection = &builder->image->collections[c];
        struct root_member *const member =
            builder_find_member(builder, blob_text(collection->member));
        if (!member)
            continue;
        struct adopter *const candidate = &candidates->items[candidates->count++];
        *candidate = (struct adopter){.member = member, .type = collection->identity.type};
        collection_learn(collection, &candidate->likeness);
        if (builder->reference)
            collection_learn(image_collection(builder->reference, collection->directory.string),
                             &candidate->likeness);
        likeness_conclude(&candidate->likeness);
        has_memory = has_memory && !candidate->likeness.failed;
    }
    return has_memory;
}

/*
 * How well an orphan fits a collection; 0 if it cannot belong there. `interrupted` is the array
 * that was still open where the damage began.
 */
static unsigned fragment_score(const struct builder *builder, const struct fragment *fragment,
                               const struct adopter *candidate,
                               const struct root_member *interrupted)
{
    const struct text entry = builder->found.values[fragment->first];
    const struct likeness *const likeness = &candidate->likeness;
    if (fragment->key.data && !text_equal(fragment->key, candidate->member->key))
        return 0;
    const bool is_certain = likeness_is_certain(likeness, entry);
    if (fragment->proof == PROOF_NONE && !is_certain)
        return 0;
    const unsigned score = likeness_score(likeness, entry);
    const bool is_valid =
        candidate->type->member &&
        entry_type_validate(candidate->type, entry, STAGE_STORED, &(struct error){0}) == 0;
    const bool is_next = candidate->member == interrupted;
    const bool has_no_rival = builder->shape != SHAPE_OBJECT || fragment->proof == PROOF_MEMBER ||
                              (is_next && !fragment->after_hole && !fragment->is_stale);
    if (!is_certain && !is_valid && score <= 50 && !has_no_rival)
        return 0;
    return 1 + is_next + 2 * score + 400U * is_valid + 200U * is_certain +
           800U * (has_no_rival && is_next);
}

bool builder_adopt_orphans(const struct builder *builder, bool *has_adopted)
{
    CLEANUP(candidates_release) struct adopters candidates = {0};
    const struct root_member *interrupted = NULL;
    for (size_t i = 0; i < builder->found.count; i++) {
        const struct fragment *const fragment = &builder->found.items[i];
        struct assignment *const link = &builder->links[i];
        const bool is_orphan =
            !builder_knows_member(builder, fragment) && fragment->is_array && fragment->count > 0;
        if (is_orphan && candidates.count == 0 && !candidates_gather(builder, &candidates))
            return false;
        unsigned best = 0;
        for (size_t c = 0; is_orphan && c < candidates.count; c++) {
            const unsigned score =
                fragment_score(builder, fragment, &candidates.items[c], interrupted);
            if (score > best)
                link->member = candidates.items[c].member;
            best = score > best ? score : best;
        }
        *has_adopted |= best > 0;
        if (link->member)
            interrupted = fragment->is_array && !fragment->is_closed ? link->member : NULL;
    }
    return true;
}
