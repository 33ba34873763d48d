/* Finding the collection of a run that has lost its key. */
#include "ops/recover/salvage_internal.h"
#include "ops/transfer/likeness.h"

/* A run without a key is compared with this many collections at most, which bounds the time. */
#define CANDIDATES_MAX 64

struct candidate {
    struct member *member;
    const struct entry_type *type;
    struct likeness likeness;
};

struct candidates {
    struct candidate items[CANDIDATES_MAX];
    size_t count;
};

static void candidates_release(struct candidates *candidates)
{
    for (size_t i = 0; i < candidates->count; i++)
        likeness_release(&candidates->items[i].likeness);
}

static void collection_teach(const struct collection *collection, struct likeness *likeness)
{
    for (size_t i = 0; collection && i < collection->count; i++)
        likeness_learn(likeness, entry_text(collection->items[i].entry));
}

static bool candidates_gather(const struct builder *builder, struct candidates *candidates)
{
    bool fits = true;
    for (size_t c = 0; c < builder->image->count && candidates->count < CANDIDATES_MAX; c++) {
        const struct collection *const collection = &builder->image->collections[c];
        struct member *const member = builder_find_member(builder, blob_text(collection->member));
        if (!member)
            continue;
        struct candidate *const candidate = &candidates->items[candidates->count++];
        *candidate = (struct candidate){.member = member, .type = collection->identity.type};
        collection_teach(collection, &candidate->likeness);
        if (builder->model)
            collection_teach(image_collection(builder->model, collection->directory.string),
                             &candidate->likeness);
        likeness_conclude(&candidate->likeness);
        fits = fits && !candidate->likeness.failed;
    }
    return fits;
}

/* 0 unless the run may belong to the candidate. `interrupted` is the array that was left open. */
static unsigned run_score(const struct builder *builder, const struct run *run,
                          const struct candidate *candidate, const struct member *interrupted)
{
    const struct text entry = builder->runs.values[run->first];
    const struct likeness *const likeness = &candidate->likeness;
    if (run->key.data && !text_equal(run->key, candidate->member->key))
        return 0;
    const bool is_certain = likeness_is_certain(likeness, entry);
    if (run->proof == PROOF_NONE && !is_certain)
        return 0;
    const unsigned score = likeness_score(likeness, entry);
    const bool is_valid =
        candidate->type->member &&
        entry_type_validate(candidate->type, entry, STAGE_STORED, &(struct error){0}) == 0;
    const bool is_next = candidate->member == interrupted;
    const bool has_no_rival = builder->shape != SHAPE_OBJECT || run->proof == PROOF_PLACE ||
                              (is_next && !run->after_hole && !run->is_stale);
    if (!is_certain && !is_valid && score <= 50 && !has_no_rival)
        return 0;
    return 1 + is_next + 2 * score + 400U * is_valid + 200U * is_certain +
           800U * (has_no_rival && is_next);
}

int builder_adopt_runs(const struct builder *builder)
{
    CLEANUP(candidates_release) struct candidates candidates = {0};
    const struct member *interrupted = NULL;
    bool has_adopted = false;
    for (size_t i = 0; i < builder->runs.count; i++) {
        const struct run *const run = &builder->runs.items[i];
        struct link *const link = &builder->links[i];
        const bool is_loose = !builder_has_place(builder, run) && run->is_array && run->count > 0;
        if (is_loose && candidates.count == 0 && !candidates_gather(builder, &candidates))
            return -ENOMEM;
        unsigned best = 0;
        for (size_t c = 0; is_loose && c < candidates.count; c++) {
            const unsigned score = run_score(builder, run, &candidates.items[c], interrupted);
            if (score > best)
                link->member = candidates.items[c].member;
            best = score > best ? score : best;
        }
        has_adopted |= best > 0;
        if (link->member)
            interrupted = run->is_array && !run->is_closed ? link->member : NULL;
    }
    return has_adopted;
}
