/*
 * Finding the collection of an orphan: a fragment of an array whose key was lost in the damage. Its
 * first value is compared with the known entries of each collection, and the best match adopts it.
 */
#include "ops/recover/salvage_internal.h"

#include "json/token.h"
#include "json/value.h"

#include <stdlib.h>

/* Start from {0}. It points into the examples, the entries that it has learnt from. */
struct likeness {
    struct map keys;
    size_t examples;
    size_t common;        /* keys that every example has */
    size_t common_nested; /* those of them that also occur further in */
    bool failed;
};

/* Without a limit, entries that use ids as keys would fill the memory. */
#define KEYS_MAX 4096

struct key_use {
    size_t examples; /* how many examples have it as an outermost key */
    size_t last_example;
    bool is_nested;
};

static struct key_use *key_use(struct likeness *likeness, struct text key)
{
    struct key_use *use = map_get(&likeness->keys, key);
    if (use || likeness->keys.count >= KEYS_MAX)
        return use;
    use = map_reserve(&likeness->keys, 1) ? calloc(1, sizeof *use) : NULL;
    if (use)
        map_put(&likeness->keys, key, use);
    likeness->failed |= !use;
    return use;
}

static void likeness_learn(struct likeness *likeness, struct text entry)
{
    if (json_type(entry) != JSON_OBJECT)
        return;
    likeness->examples++;
    for (struct json_cursor at = json_cursor(entry); json_next(&at);) {
        struct key_use *const use = key_use(likeness, at.key);
        if (use && use->last_example != likeness->examples) {
            use->last_example = likeness->examples;
            use->examples++;
        }
    }
    size_t depth = 0;
    for (struct text token, previous = {0}; (token = json_token(&entry)).size > 0;
         previous = token) {
        depth += *token.data == '{';
        depth -= *token.data == '}';
        struct key_use *const use =
            *token.data == ':' && depth > 1 ? map_get(&likeness->keys, previous) : NULL;
        if (use)
            use->is_nested = true;
    }
}

/* Call once, after the last example. */
static void likeness_conclude(struct likeness *likeness)
{
    size_t cursor = 0;
    for (const struct key_use *use; (use = map_next(&likeness->keys, &cursor));) {
        likeness->common += use->examples == likeness->examples;
        likeness->common_nested += use->examples == likeness->examples && use->is_nested;
    }
}

/* How many of the object's keys are known, in percent. */
static unsigned likeness_score(const struct likeness *likeness, struct text object)
{
    size_t known = 0, all = 0;
    for (struct json_cursor at = json_cursor(object); at.is_object && json_next(&at); all++)
        known += map_get(&likeness->keys, at.key) != NULL;
    return all > 0 ? (unsigned)(known * 100 / all) : 0;
}

/*
 * Whether the keys alone show that this is an entry: it has all that the examples share, and
 * nothing inside the examples could pass for one.
 */
static bool likeness_is_certain(const struct likeness *likeness, struct text object)
{
    size_t common = 0;
    for (struct json_cursor at = json_cursor(object); at.is_object && json_next(&at);) {
        const struct key_use *const use = map_get(&likeness->keys, at.key);
        common += use && use->examples == likeness->examples;
    }
    return likeness->common > likeness->common_nested && common >= likeness->common &&
           likeness_score(likeness, object) >= 50;
}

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
    for (size_t i = 0; i < candidates->count; i++) {
        struct map *const keys = &candidates->items[i].likeness.keys;
        size_t cursor = 0;
        for (struct key_use *use; (use = map_next(keys, &cursor));)
            free(use);
        map_release(keys);
    }
}

static void collection_learn(const struct collection *collection, struct likeness *likeness)
{
    for (size_t i = 0; collection && i < collection->count; i++)
        likeness_learn(likeness, entry_text(collection->items[i].entry));
}

static bool candidates_gather(const struct builder *builder, struct adopters *candidates)
{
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
        if (candidate->likeness.failed)
            return false;
    }
    return true;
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
