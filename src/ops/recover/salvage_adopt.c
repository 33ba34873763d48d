/*
 * Finding the collection of an orphan: a fragment of an array whose key was lost in the damage. It
 * is compared with the known entries of each collection, and the best match adopts it. The weaker
 * its proof, the more it must resemble those entries, and the less the objects inside them.
 */
#include "ops/recover/salvage_internal.h"

#include "ops/recover/likeness.h"
#include "json/token.h"

/* An orphan is compared with this many collections at most, which bounds the time. */
#define CANDIDATES_MAX 64

/* A collection that might adopt orphans, and what its entries look like. */
struct adopter {
    struct root_member *member;
    const struct entry_type *type;
    struct likeness likeness;
    bool has_start; /* the text still has its key */
};

struct adopters {
    struct adopter items[CANDIDATES_MAX];
    size_t count;
    size_t startless; /* how many lack their start */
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
    for (size_t c = 0;
         builder->image && c < builder->image->count && candidates->count < CANDIDATES_MAX; c++) {
        const struct collection *const collection = &builder->image->collections[c];
        struct root_member *const member =
            builder_find_member(builder, blob_text(collection->member));
        if (!member)
            continue;
        struct adopter *const candidate = &candidates->items[candidates->count++];
        *candidate = (struct adopter){.member = member, .type = collection->identity.type};
        candidate->has_start = member->first && member->first->fragment->is_opened;
        candidates->startless += !candidate->has_start;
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

/* Whether the proof of a fragment, and the looks of one value in it, make that an entry. */
static bool is_convincing(const struct fragment *fragment, const struct likeness *likeness,
                          struct text value)
{
    if (fragment->proof >= PROOF_DEPTH ||
        (likeness_is_certain(likeness, value) && likeness_score(likeness, value) > 50))
        return true;
    const unsigned places = likeness_places(likeness, value);
    if (places == PLACE_ENTRY || places == PLACE_NESTED)
        return places == PLACE_ENTRY;
    if (fragment->proof != PROOF_NONE)
        return fragment->proof == PROOF_COUNT;
    if (places != 0)
        return fragment->is_adrift;
    return likeness->examples == 0 || fragment->is_adrift || likeness_score(likeness, value) > 50;
}

/* What the place of an orphan says about one collection. */
enum position {
    POSITION_ELSEWHERE, /* the collection starts later, or another has started since */
    POSITION_OPEN,      /* its start is lost, or another's, so the orphan may lie in either */
    POSITION_NEXT,      /* the same, but its entries were the last before the orphan */
    POSITION_INSIDE,    /* no other collection can lie here */
};

static enum position position_of(const struct builder *builder, const struct adopters *candidates,
                                 const struct adopter *candidate, const struct fragment *fragment,
                                 const struct root_member *current)
{
    if (builder->shape != SHAPE_OBJECT || fragment->key.data)
        return POSITION_INSIDE;
    if (fragment->is_stale)
        return POSITION_OPEN;
    if (candidate->member != current)
        return candidate->has_start ? POSITION_ELSEWHERE : POSITION_OPEN;
    return candidates->startless > !candidate->has_start ? POSITION_NEXT : POSITION_INSIDE;
}

/* How well a value fits a collection; 0 if it cannot belong there. */
static unsigned value_score(const struct fragment *fragment, struct text entry,
                            const struct adopter *candidate, enum position position)
{
    const struct likeness *const likeness = &candidate->likeness;
    const bool is_same = likeness_places(likeness, entry) == PLACE_ENTRY;
    if (!is_convincing(fragment, likeness, entry) || (position == POSITION_ELSEWHERE && !is_same))
        return 0;
    const bool is_certain = likeness_is_certain(likeness, entry);
    const unsigned score = likeness_score(likeness, entry);
    const bool is_valid =
        candidate->type->member &&
        entry_type_validate(candidate->type, entry, STAGE_STORED, &(struct error){0}) == 0;
    const bool is_placed =
        position == POSITION_INSIDE || (position == POSITION_NEXT && !fragment->after_hole);
    if (!is_certain && !is_valid && score <= 50 && !is_placed)
        return 0;
    return 1 + position + 2 * score + 400U * is_valid + 200U * (is_certain || is_same) +
           800U * (position == POSITION_INSIDE);
}

/* Whether the entries of some collection hold such objects, and no entry is one. */
static bool is_known_part(const struct adopters *candidates, struct text value)
{
    unsigned places = 0;
    for (size_t c = 0; c < candidates->count; c++)
        places |= likeness_places(&candidates->items[c].likeness, value);
    return places == PLACE_NESTED;
}

/* An orphan is judged by the best of its first values, since any one of them may be untypical. */
#define JUDGED_MAX 8

/* `current` is the collection that the last fragment before this one went to. */
static const struct adopter *adopter_find(const struct builder *builder,
                                          const struct adopters *candidates,
                                          const struct fragment *fragment,
                                          const struct root_member *current)
{
    const struct adopter *adopter = NULL;
    unsigned best = 0;
    for (size_t i = 0; i < fragment->count && i < JUDGED_MAX; i++) {
        const struct text value = builder->found.values[fragment->first + i];
        if (fragment->proof < PROOF_DEPTH && is_known_part(candidates, value))
            continue;
        for (size_t c = 0; c < candidates->count; c++) {
            const struct adopter *const candidate = &candidates->items[c];
            if (fragment->key.data && !text_equal(fragment->key, candidate->member->key))
                continue;
            const unsigned score =
                value_score(fragment, value, candidate,
                            position_of(builder, candidates, candidate, fragment, current));
            adopter = score > best ? candidate : adopter;
            best = score > best ? score : best;
        }
    }
    return adopter;
}

/* Whether an object is the first element of an array that a key introduces. */
static bool opens_array(const struct builder *builder, const struct fragment *fragment)
{
    const char *const bracket = json_space_before(builder->text, fragment->span.data).data;
    if (bracket == builder->text.data || bracket[-1] != '[')
        return false;
    const char *const colon = json_space_before(builder->text, bracket - 1).data;
    return colon > builder->text.data && colon[-1] == ':';
}

/* Whether only a comma lies between a fragment and the one before it. */
static bool follows_directly(const struct fragment *fragment)
{
    const char *const end = fragment->span.data;
    const char *const comma = json_skip_space(text_end(fragment[-1].span), end);
    return comma < end && *comma == ',' && json_skip_space(comma + 1, end) == end;
}

static bool is_orphan(const struct builder *builder, size_t index, enum proof least)
{
    const struct fragment *const fragment = &builder->found.items[index];
    return !builder->links[index].member && !builder_knows_member(builder, fragment) &&
           fragment->is_array && fragment->count > 0 && fragment->proof >= least;
}

bool builder_adopt_orphans(const struct builder *builder, enum proof least, bool *has_adopted)
{
    CLEANUP(candidates_release) struct adopters candidates = {0};
    const struct root_member *current = NULL;
    /* An inner array that starts with a likeness of an entry is a tree's, and swallowed nothing. */
    bool in_tree = false;
    for (size_t i = 0; i < builder->found.count; i++) {
        const struct fragment *const fragment = &builder->found.items[i];
        struct assignment *const link = &builder->links[i];
        if (is_orphan(builder, i, least)) {
            if (candidates.count == 0 && !candidates_gather(builder, &candidates))
                return false;
            const struct adopter *const adopter =
                adopter_find(builder, &candidates, fragment, current);
            const bool starts_tree = adopter && opens_array(builder, fragment) &&
                                     (adopter->has_start || builder->shape != SHAPE_OBJECT);
            in_tree = fragment->proof == PROOF_AGAINST &&
                      (starts_tree || (in_tree && follows_directly(fragment)));
            link->member = adopter && !in_tree ? adopter->member : NULL;
            *has_adopted |= link->member != NULL;
        }
        if (link->member && fragment->is_array)
            current = link->member;
    }
    return true;
}

/* Whether `}],` or `[],` comes before a key, as it does where a collection has just ended. */
static bool follows_collection(const struct builder *builder, struct text key)
{
    static const char *const wanted[] = {",", "]", "}["};
    const char *at = key.data;
    for (size_t i = 0; i < COUNT_OF(wanted); i++) {
        const struct text space = json_space_before(builder->text, at);
        if (space.data == builder->text.data)
            return false;
        at = space.data - 1;
        if (*at == '\0' || (i == 2 && text_find(space, TEXT("\n"))))
            return i > 0;
        if (!strchr(wanted[i], *at))
            return false;
    }
    return true;
}

/* Whether a member in doubt belongs to the outermost object, rather than to a broken entry. */
static bool is_outermost(const struct builder *builder, const struct adopters *candidates,
                         const struct fragment *fragment)
{
    const char *const end = text_end(builder->text);
    const char *const first = json_skip_space(text_end(fragment->head) + 1, end);
    const bool holds_objects = fragment->is_array && first < end && *first == '{';
    const struct root_member *const member = builder_find_member(builder, fragment->key);
    bool is_in_entries = false;
    for (size_t c = 0; c < candidates->count; c++)
        is_in_entries |= likeness_knows_key(&candidates->items[c].likeness, fragment->key);
    if (is_in_entries)
        return fragment->proof == PROOF_COUNT && holds_objects &&
               (member || follows_collection(builder, fragment->key)) &&
               !(fragment->count > 0 &&
                 is_known_part(candidates, builder->found.values[fragment->first]));
    return fragment->proof == PROOF_COUNT ||
           (holds_objects && (member || follows_collection(builder, fragment->key)));
}

bool builder_confirm_members(struct builder *builder, bool *has_confirmed)
{
    CLEANUP(candidates_release) struct adopters candidates = {0};
    for (size_t i = 0; i < builder->found.count; i++) {
        struct fragment *const fragment = &builder->found.items[i];
        if (!fragment->key.data || fragment->proof == PROOF_MEMBER || fragment->is_stale)
            continue;
        if (candidates.count == 0 && !candidates_gather(builder, &candidates))
            return false;
        if (is_outermost(builder, &candidates, fragment)) {
            fragment->proof = PROOF_MEMBER;
            *has_confirmed = true;
        }
    }
    return true;
}
