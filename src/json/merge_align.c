/*
 * Lining up the children, that is, the members or elements, of three containers.
 *
 * Each side is first paired with the base, much as patience diff does. The longest series of pairs
 * that keeps the base's order is "stable", and the other pairs count as moves. The gaps between
 * stable children are then paired by weaker evidence. Last, the rows are written in the base's
 * order, with each side's insertions and moves in between.
 */
#include "json/merge_align.h"

#include "base/memory.h"
#include "json/string.h"
#include "json/value.h"

#include <stdlib.h>

/* Among more candidates than this, an edited element is not looked for. */
enum {
    CANDIDATES_MAX = 16
};

struct child {
    struct text key;
    struct text value;
    struct text name; /* what identifies it: its key, its id or else its value */
    uint64_t digest;  /* of the name */
    /*
     * The child that it is paired with. That links a side and the base, or, for a child that both
     * sides added, the two sides.
     */
    struct child *partner;
    bool is_named;  /* the name identifies it wherever it stands */
    bool is_stable; /* it has a base version, and was not moved */
    bool is_new;
    bool is_guess;
};

struct range {
    struct child *begin;
    struct child *end;
};

/* One side's children, and that side's own copy of the base's, to pair them with. */
struct pair_lists {
    struct range base;
    struct range own;
};

struct aligner {
    struct pair_lists ours;
    struct pair_lists theirs;
    struct child **scratch; /* room for any two lists, or for a side twice */
    struct json_alignment *alignment;
};

typedef bool child_filter(const struct child *child);
typedef void gap_visitor(const struct aligner *aligner, struct range base, struct range own);

static void aligner_release(struct aligner *aligner)
{
    free(aligner->ours.base.begin);
    free(aligner->ours.own.begin);
    free(aligner->theirs.base.begin);
    free(aligner->theirs.own.begin);
    free(aligner->scratch);
}

void json_alignment_release(struct json_alignment *alignment)
{
    free(TAKE(alignment->rows));
    alignment->count = 0;
}

static size_t range_size(struct range range)
{
    return (size_t)(range.end - range.begin);
}

static struct text element_id(struct text element)
{
    for (const char *const *key = JSON_ID_KEYS; *key; key++) {
        const struct text id = json_get(element, *key);
        if (json_type(id) & (JSON_STRING | JSON_NUMBER))
            return id;
    }
    return TEXT_NONE;
}

static bool range_read(struct range *range, struct text container, bool is_set)
{
    range->begin = range->end = calloc(json_count(container) + 1, sizeof *range->begin);
    if (!range->begin)
        return false;
    for (struct json_cursor at = json_cursor(container); json_next(&at);) {
        const struct text id = at.is_object ? at.key : element_id(at.value);
        const struct text name = id.data ? id : at.value;
        *range->end++ = (struct child){.key = at.key,
                                       .value = at.value,
                                       .name = name,
                                       .digest = json_digest(name),
                                       .is_named = id.data || is_set};
    }
    return true;
}

static bool can_pair(const struct child *a, const struct child *b)
{
    return !a->partner && !b->partner && a->digest == b->digest && json_equal(a->name, b->name);
}

static void pair(struct child *a, struct child *b, bool is_stable)
{
    a->partner = b;
    b->partner = a;
    a->is_stable = b->is_stable = is_stable;
}

/* These two pair the children that two ranges share at one end, and take them off the ranges. */
static void pair_front(struct range *a, struct range *b)
{
    while (a->begin < a->end && b->begin < b->end && can_pair(a->begin, b->begin))
        pair(a->begin++, b->begin++, true);
}

static void pair_back(struct range *a, struct range *b)
{
    while (a->begin < a->end && b->begin < b->end && can_pair(a->end - 1, b->end - 1))
        pair(--a->end, --b->end, true);
}

static int child_compare(const void *left, const void *right)
{
    const struct child *const a = *(struct child *const *)left;
    const struct child *const b = *(struct child *const *)right;
    if (a->digest != b->digest)
        return a->digest < b->digest ? -1 : 1;
    return (a > b) - (a < b);
}

static size_t sort_unpaired(struct child **sorted, struct range range, child_filter *filter)
{
    size_t count = 0;
    for (struct child *child = range.begin; child < range.end; child++)
        if (!child->partner && (!filter || filter(child)))
            sorted[count++] = child;
    qsort(sorted, count, sizeof(struct child *), child_compare);
    return count;
}

static bool is_repeated(struct child *const *sorted, size_t count, size_t index)
{
    return (index > 0 && sorted[index - 1]->digest == sorted[index]->digest) ||
           (index + 1 < count && sorted[index + 1]->digest == sorted[index]->digest);
}

/*
 * Pairs equal names wherever they stand. A name that occurs several times is paired in order if
 * `takes_repeated`, and otherwise not at all.
 */
static void pair_by_name(const struct aligner *aligner, struct range a, struct range b,
                         child_filter *filter, bool takes_repeated)
{
    struct child **const left = aligner->scratch, **const right = left + range_size(a);
    const size_t left_count = sort_unpaired(left, a, filter);
    const size_t right_count = sort_unpaired(right, b, filter);
    for (size_t i = 0, j = 0; i < left_count && j < right_count;) {
        const uint64_t first = left[i]->digest, second = right[j]->digest;
        if (can_pair(left[i], right[j]) &&
            (takes_repeated ||
             !(is_repeated(left, left_count, i) || is_repeated(right, right_count, j))))
            pair(left[i], right[j], false);
        i += first <= second;
        j += second <= first;
    }
}

/*
 * Marks the longest series of pairs that keeps the base's order as stable (a longest increasing
 * subsequence). The other pairs were moved.
 */
static void mark_stable(const struct aligner *aligner, struct range base, struct range own)
{
    struct child **const tails = aligner->scratch, **const before = tails + range_size(own);
    size_t length = 0;
    for (struct child *child = own.begin; child < own.end; child++) {
        if (!child->partner || child->partner < base.begin || child->partner >= base.end)
            continue;
        size_t low = 0;
        for (size_t high = length; low < high;) {
            const size_t middle = low + (high - low) / 2;
            if (tails[middle]->partner < child->partner)
                low = middle + 1;
            else
                high = middle;
        }
        before[child - own.begin] = low > 0 ? tails[low - 1] : NULL;
        tails[low] = child;
        length += low == length;
    }
    for (struct child *child = length > 0 ? tails[length - 1] : NULL; child;
         child = before[child - own.begin])
        pair(child, child->partner, true);
}

static void pair_equal(const struct aligner *aligner, struct range base, struct range own,
                       bool takes_repeated)
{
    pair_front(&base, &own);
    pair_back(&base, &own);
    pair_by_name(aligner, base, own, NULL, takes_repeated);
    mark_stable(aligner, base, own);
}

static void pair_unique(const struct aligner *aligner, struct range base, struct range own)
{
    pair_equal(aligner, base, own, false);
}

static void pair_repeated(const struct aligner *aligner, struct range base, struct range own)
{
    pair_equal(aligner, base, own, true);
}

static bool is_named(const struct child *child)
{
    return child->is_named;
}

static bool is_string(const struct child *child)
{
    return json_type(child->value) == JSON_STRING;
}

static size_t list_nameless(struct child **list, struct range range)
{
    size_t count = 0;
    for (struct child *child = range.begin; child < range.end; child++)
        if (!child->partner && !child->is_named)
            list[count++] = child;
    return count;
}

size_t json_string_likeness(struct text a, struct text b)
{
    a = json_string_inside(a);
    b = json_string_inside(b);
    const size_t shorter = a.size < b.size ? a.size : b.size;
    size_t shared = 0;
    while (shared < shorter && a.data[shared] == b.data[shared])
        shared++;
    for (size_t i = 1; shared < shorter && a.data[a.size - i] == b.data[b.size - i]; i++)
        shared++;
    return 2 * shared >= shorter ? shared : 0;
}

/*
 * For containers, how many members they have in common at the same positions. 0 means that one
 * element is probably no edit of the other. Numbers and literals give no sign of that.
 */
static size_t similarity(const struct child *a, const struct child *b)
{
    if (is_string(a) && is_string(b))
        return json_string_likeness(a->value, b->value);
    if (!(json_type(a->value) & (JSON_STRING | JSON_ARRAY | JSON_OBJECT)))
        return 1;
    size_t count = 0;
    for (struct json_cursor left = json_cursor(a->value), right = json_cursor(b->value);
         json_next(&left) && json_next(&right);)
        count += json_equal(left.key, right.key) && json_equal(left.value, right.value);
    return count;
}

/* Whether no other candidate is as much like `child` as its partner is. */
static bool is_best_paired(const struct child *child, struct child *const *candidates, size_t count)
{
    if (count > CANDIDATES_MAX)
        return false;
    const size_t best = similarity(child, child->partner);
    for (size_t i = 0; i < count; i++)
        if (candidates[i] != child->partner && similarity(child, candidates[i]) >= best)
            return false;
    return true;
}

/* The index of the candidate that is most like `child`, or `count` if none is. */
static size_t most_similar(const struct child *child, struct child *const *candidates, size_t count)
{
    size_t best = count, most = 0;
    for (size_t i = 0; i < count; i++) {
        const size_t score = similarity(child, candidates[i]);
        if (score > most) {
            best = i;
            most = score;
        }
    }
    return best;
}

/*
 * An element that appears where another disappeared is taken to be an edit of it. If more or fewer
 * appear, the edit is the most similar one.
 */
static void pair_by_index(const struct aligner *aligner, struct range base, struct range own)
{
    struct child **const removed = aligner->scratch, **const added = removed + range_size(base);
    const size_t removed_count = list_nameless(removed, base),
                 added_count = list_nameless(added, own);
    const bool is_uneven = removed_count != added_count;
    const bool searches =
        is_uneven && removed_count <= CANDIDATES_MAX && added_count <= CANDIDATES_MAX;
    for (size_t i = 0, next = 0; i < removed_count && next < added_count; i++) {
        const size_t j =
            next + (searches ? most_similar(removed[i], added + next, added_count - next) : 0);
        if (j == added_count ||
            (searches && most_similar(added[j], removed + i, removed_count - i) != 0))
            continue;
        pair(removed[i], added[j], true);
        added[j]->is_guess = is_uneven && !(is_best_paired(removed[i], added, added_count) &&
                                            is_best_paired(added[j], removed, removed_count));
        next = j + 1;
    }
}

/* Visits the gaps between stable children, and those at both ends. */
static void visit_gaps(const struct aligner *aligner, const struct pair_lists *side,
                       gap_visitor *visit)
{
    struct child *base = side->base.begin, *own = side->own.begin;
    for (struct child *child = own; child < side->own.end; child++) {
        if (!child->is_stable)
            continue;
        if (own < child)
            visit(aligner, (struct range){base, child->partner}, (struct range){own, child});
        base = child->partner + 1;
        own = child + 1;
    }
    visit(aligner, (struct range){base, side->base.end}, (struct range){own, side->own.end});
}

static void side_align(const struct aligner *aligner, const struct pair_lists *side)
{
    visit_gaps(aligner, side, pair_unique);
    visit_gaps(aligner, side, pair_repeated);
    pair_by_name(aligner, side->base, side->own, is_named, true);
    visit_gaps(aligner, side, pair_by_index);
}

/*
 * Where the other side has removed an element, what this side has in its place is an addition
 * unless it is clearly an edit. So it is kept, with no conflict.
 */
static void unpair_replacements(const struct pair_lists *side, const struct pair_lists *other)
{
    for (size_t i = 0; i < range_size(side->base); i++) {
        struct child *const base = &side->base.begin[i], *const own = base->partner;
        if (!own || own->is_named || other->base.begin[i].partner ||
            json_equal(base->value, own->value) || (!own->is_guess && similarity(base, own) > 0))
            continue;
        base->partner = own->partner = NULL;
        base->is_stable = own->is_stable = own->is_guess = false;
    }
}

static void mark_new(const struct pair_lists *side)
{
    for (struct child *child = side->own.begin; child < side->own.end; child++)
        child->is_new = !child->partner;
}

/*
 * Whether both sides inserted the same child. It may be paired already: with the base if both moved
 * it here, or with the other side's by its id.
 */
static bool is_same_insertion(const struct aligner *aligner, const struct child *ours,
                              const struct child *theirs)
{
    if (ours->is_new || theirs->is_new)
        return ours->partner == theirs || can_pair(ours, theirs);
    return ours->partner - aligner->ours.base.begin == theirs->partner - aligner->theirs.base.begin;
}

/* These two count the insertions that the sides share at one end. */
static size_t common_start(const struct aligner *aligner, struct range ours, struct range theirs)
{
    size_t count = 0;
    while (ours.begin < ours.end && theirs.begin < theirs.end &&
           is_same_insertion(aligner, ours.begin++, theirs.begin++))
        count++;
    return count;
}

static size_t common_end(const struct aligner *aligner, struct range ours, struct range theirs)
{
    size_t count = 0;
    while (ours.begin < ours.end && theirs.begin < theirs.end &&
           is_same_insertion(aligner, --ours.end, --theirs.end))
        count++;
    return count;
}

static void pair_run(struct child *ours, struct child *theirs, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (!ours[i].partner)
            pair(&ours[i], &theirs[i], false);
}

/*
 * Pairs what both sides inserted at one position. A common start is paired. A common end is paired
 * only if it is all that is left of one side, or if there is no base and the start was common too:
 * two different conversations may well end in the same message.
 */
static void pair_additions(const struct aligner *aligner, struct range ours, struct range theirs)
{
    const size_t start = common_start(aligner, ours, theirs);
    pair_run(ours.begin, theirs.begin, start);
    ours.begin += start;
    theirs.begin += start;
    const size_t end = common_end(aligner, ours, theirs);
    if (end == range_size(ours) || end == range_size(theirs) ||
        (range_size(aligner->ours.base) == 0 && start > 0))
        pair_run(ours.end - end, theirs.end - end, end);
    pair_by_name(aligner, ours, theirs, is_string, true);
}

static struct text value_of(const struct child *child)
{
    return child ? child->value : TEXT_NONE;
}

static void add_row(const struct aligner *aligner, const struct child *base,
                    const struct child *ours, const struct child *theirs)
{
    const struct child *const present = ours ? ours : theirs;
    if (present)
        aligner->alignment->rows[aligner->alignment->count++] =
            (struct json_aligned){present->key,
                                  {value_of(base), value_of(ours), value_of(theirs)},
                                  (ours && ours->is_guess) || (theirs && theirs->is_guess)};
}

static void add_base_row(const struct aligner *aligner, ptrdiff_t index)
{
    const struct child *const base = &aligner->ours.base.begin[index];
    add_row(aligner, base, base->partner, aligner->theirs.base.begin[index].partner);
}

static bool was_moved(const struct child *base)
{
    return base->partner && !base->is_stable;
}

/*
 * Adds rows for their insertions up to `end`. What both sides added or moved is left out here,
 * since it goes where ours has it.
 */
static void add_theirs(const struct aligner *aligner, struct range *range, const struct child *end)
{
    for (; range->begin < end; range->begin++) {
        const struct child *const child = range->begin;
        if (!child->partner) {
            add_row(aligner, NULL, NULL, child);
        } else if (!child->is_new) {
            const ptrdiff_t index = child->partner - aligner->theirs.base.begin;
            if (!was_moved(&aligner->ours.base.begin[index]))
                add_base_row(aligner, index);
        }
    }
}

static void add_insertions(const struct aligner *aligner, struct range ours, struct range theirs)
{
    if (range_size(ours) > 0 && range_size(theirs) > 0)
        pair_additions(aligner, ours, theirs);
    for (const struct child *child = ours.begin; child < ours.end; child++) {
        if (!child->is_new) {
            add_base_row(aligner, child->partner - aligner->ours.base.begin);
            continue;
        }
        if (child->partner && child->partner < theirs.end)
            add_theirs(aligner, &theirs, child->partner);
        add_row(aligner, NULL, child, child->partner);
    }
    add_theirs(aligner, &theirs, theirs.end);
}

/* Takes the children that a side inserted, or moved to, just before `base`. */
static struct range take_insertions(struct range *rest, const struct child *base)
{
    if (!base->is_stable)
        return (struct range){rest->begin, rest->begin};
    const struct range insertions = {rest->begin, base->partner};
    rest->begin = base->partner + 1;
    return insertions;
}

static void add_rows(const struct aligner *aligner)
{
    struct range ours = aligner->ours.own, theirs = aligner->theirs.own;
    for (size_t i = 0; i < range_size(aligner->ours.base); i++) {
        const struct child *const our_base = &aligner->ours.base.begin[i];
        const struct child *const their_base = &aligner->theirs.base.begin[i];
        add_insertions(aligner, take_insertions(&ours, our_base),
                       take_insertions(&theirs, their_base));
        if (!was_moved(our_base) && !was_moved(their_base))
            add_base_row(aligner, (ptrdiff_t)i);
    }
    add_insertions(aligner, ours, theirs);
}

bool json_align(struct json_alignment *alignment, struct json_sides containers, bool is_set)
{
    CLEANUP(aligner_release) struct aligner aligner = {.alignment = alignment};
    if (!range_read(&aligner.ours.base, containers.base, is_set) ||
        !range_read(&aligner.theirs.base, containers.base, is_set) ||
        !range_read(&aligner.ours.own, containers.ours, is_set) ||
        !range_read(&aligner.theirs.own, containers.theirs, is_set))
        return false;
    const size_t most = range_size(aligner.ours.own) + range_size(aligner.theirs.own) + 1;
    aligner.scratch = calloc(2 * most + range_size(aligner.ours.base), sizeof(struct child *));
    alignment->rows = calloc(most, sizeof *alignment->rows);
    if (!aligner.scratch || !alignment->rows)
        return false;
    side_align(&aligner, &aligner.ours);
    side_align(&aligner, &aligner.theirs);
    unpair_replacements(&aligner.ours, &aligner.theirs);
    unpair_replacements(&aligner.theirs, &aligner.ours);
    mark_new(&aligner.ours);
    mark_new(&aligner.theirs);
    pair_by_name(&aligner, aligner.ours.own, aligner.theirs.own, is_named, true);
    add_rows(&aligner);
    return true;
}

size_t *json_align_kept(struct text base, struct text side)
{
    CLEANUP(aligner_release) struct aligner aligner = {0};
    struct pair_lists *const lists = &aligner.ours;
    if (!range_read(&lists->base, base, false) || !range_read(&lists->own, side, false))
        return NULL;
    const size_t count = range_size(lists->base);
    aligner.scratch = calloc(2 * range_size(lists->own) + count + 1, sizeof(struct child *));
    size_t *const kept = aligner.scratch ? calloc(count + 1, sizeof *kept) : NULL;
    if (!kept)
        return NULL;
    /* An element that is repeated in the whole may be unique in the gap where it stands. */
    visit_gaps(&aligner, lists, pair_unique);
    visit_gaps(&aligner, lists, pair_unique);
    visit_gaps(&aligner, lists, pair_repeated);
    for (size_t i = 0; i < count; i++) {
        const struct child *const child = &lists->base.begin[i];
        kept[i] = child->is_stable ? (size_t)(child->partner - lists->own.begin) : SIZE_MAX;
    }
    return kept;
}
