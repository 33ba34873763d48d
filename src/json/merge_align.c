#include "json/merge_align.h"

#include "base/memory.h"
#include "json/value.h"

#include <stdlib.h>

/* Among more candidates than this, an edited element is not looked for. */
enum {
    CANDIDATES_MAX = 16
};

struct member {
    struct text key;
    struct text value;
    struct text name; /* what it is known by */
    uint64_t digest;  /* of the name */
    /* Its base version, or a base member's side version. If it is new: the other side's. */
    struct member *partner;
    bool is_named;  /* the name tells it from all others, wherever it stands */
    bool is_steady; /* it has a base version, and was not moved */
    bool is_new;
    bool is_guess;
};

struct run {
    struct member *begin;
    struct member *end;
};

/* One side's members, and its own copy of the base's. */
struct side {
    struct run base;
    struct run own;
};

struct aligner {
    struct side ours;
    struct side theirs;
    struct member **scratch; /* room for any two lists, or for a side twice */
    struct alignment *alignment;
};

typedef bool member_filter(const struct member *member);
typedef void gap_visitor(const struct aligner *aligner, struct run base, struct run own);

static void aligner_release(struct aligner *aligner)
{
    free(aligner->ours.base.begin);
    free(aligner->ours.own.begin);
    free(aligner->theirs.base.begin);
    free(aligner->theirs.own.begin);
    free(aligner->scratch);
}

void alignment_release(struct alignment *alignment)
{
    free(TAKE(alignment->rows));
    alignment->count = 0;
}

static size_t run_size(struct run run)
{
    return (size_t)(run.end - run.begin);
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

static bool run_read(struct run *run, struct text container, bool is_set)
{
    run->begin = run->end = calloc(json_count(container) + 1, sizeof *run->begin);
    if (!run->begin)
        return false;
    for (struct json_cursor at = json_cursor(container); json_next(&at);) {
        const struct text id = at.is_object ? at.key : element_id(at.value);
        const struct text name = id.data ? id : at.value;
        *run->end++ = (struct member){.key = at.key,
                                      .value = at.value,
                                      .name = name,
                                      .digest = json_digest(name),
                                      .is_named = id.data || is_set};
    }
    return true;
}

static bool can_pair(const struct member *a, const struct member *b)
{
    return !a->partner && !b->partner && a->digest == b->digest && json_equal(a->name, b->name);
}

static void pair(struct member *a, struct member *b, bool is_steady)
{
    a->partner = b;
    b->partner = a;
    a->is_steady = b->is_steady = is_steady;
}

/* Both pair what two runs have in common at one end, and take it off. */
static void pair_front(struct run *a, struct run *b, bool is_steady)
{
    while (a->begin < a->end && b->begin < b->end && can_pair(a->begin, b->begin))
        pair(a->begin++, b->begin++, is_steady);
}

static void pair_back(struct run *a, struct run *b, bool is_steady)
{
    while (a->begin < a->end && b->begin < b->end && can_pair(a->end - 1, b->end - 1))
        pair(--a->end, --b->end, is_steady);
}

static int member_compare(const void *left, const void *right)
{
    const struct member *const a = *(struct member *const *)left;
    const struct member *const b = *(struct member *const *)right;
    if (a->digest != b->digest)
        return a->digest < b->digest ? -1 : 1;
    return (a > b) - (a < b);
}

static size_t sort_unpaired(struct member **sorted, struct run run, member_filter *filter)
{
    size_t count = 0;
    for (struct member *member = run.begin; member < run.end; member++)
        if (!member->partner && (!filter || filter(member)))
            sorted[count++] = member;
    qsort(sorted, count, sizeof(struct member *), member_compare);
    return count;
}

static bool is_repeated(struct member *const *sorted, size_t count, size_t index)
{
    return (index > 0 && sorted[index - 1]->digest == sorted[index]->digest) ||
           (index + 1 < count && sorted[index + 1]->digest == sorted[index]->digest);
}

/* Pairs equal names wherever they stand. Repeated ones pair in turn, if at all. */
static void pair_by_name(const struct aligner *aligner, struct run a, struct run b,
                         member_filter *filter, bool takes_repeated)
{
    struct member **const left = aligner->scratch, **const right = left + run_size(a);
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

/* The longest chain of pairs that keeps the base's order is steady. The other pairs were moved. */
static void mark_steady(const struct aligner *aligner, struct run base, struct run own)
{
    struct member **const tails = aligner->scratch, **const before = tails + run_size(own);
    size_t length = 0;
    for (struct member *member = own.begin; member < own.end; member++) {
        if (!member->partner || member->partner < base.begin || member->partner >= base.end)
            continue;
        size_t low = 0;
        for (size_t high = length; low < high;) {
            const size_t middle = low + (high - low) / 2;
            if (tails[middle]->partner < member->partner)
                low = middle + 1;
            else
                high = middle;
        }
        before[member - own.begin] = low > 0 ? tails[low - 1] : NULL;
        tails[low] = member;
        length += low == length;
    }
    for (struct member *member = length > 0 ? tails[length - 1] : NULL; member;
         member = before[member - own.begin])
        pair(member, member->partner, true);
}

static void pair_equal(const struct aligner *aligner, struct run base, struct run own,
                       bool takes_repeated)
{
    pair_front(&base, &own, true);
    pair_back(&base, &own, true);
    pair_by_name(aligner, base, own, NULL, takes_repeated);
    mark_steady(aligner, base, own);
}

static void pair_unique(const struct aligner *aligner, struct run base, struct run own)
{
    pair_equal(aligner, base, own, false);
}

static void pair_repeated(const struct aligner *aligner, struct run base, struct run own)
{
    pair_equal(aligner, base, own, true);
}

static bool is_named(const struct member *member)
{
    return member->is_named;
}

static bool is_string(const struct member *member)
{
    return json_type(member->value) == JSON_STRING;
}

static size_t list_nameless(struct member **list, struct run run)
{
    size_t count = 0;
    for (struct member *member = run.begin; member < run.end; member++)
        if (!member->partner && !member->is_named)
            list[count++] = member;
    return count;
}

/* How many members two containers have alike, place for place. */
static size_t likeness(const struct member *a, const struct member *b)
{
    size_t count = 0;
    for (struct json_cursor left = json_cursor(a->value), right = json_cursor(b->value);
         json_next(&left) && json_next(&right);)
        count += json_equal(left.key, right.key) && json_equal(left.value, right.value);
    return count;
}

/* Whether no other candidate is as much like `member` as its partner is. */
static bool is_best_paired(const struct member *member, struct member *const *candidates,
                           size_t count)
{
    if (count > CANDIDATES_MAX)
        return false;
    const size_t best = likeness(member, member->partner);
    for (size_t i = 0; i < count; i++)
        if (candidates[i] != member->partner && likeness(member, candidates[i]) >= best)
            return false;
    return true;
}

/* An element that stands where another one went is taken for an edit of it. */
static void pair_by_place(const struct aligner *aligner, struct run base, struct run own)
{
    struct member **const gone = aligner->scratch, **const come = gone + run_size(base);
    const size_t gone_count = list_nameless(gone, base), come_count = list_nameless(come, own);
    for (size_t i = 0; i < gone_count && i < come_count; i++) {
        pair(gone[i], come[i], true);
        come[i]->is_guess =
            gone_count != come_count && !(is_best_paired(gone[i], come, come_count) &&
                                          is_best_paired(come[i], gone, gone_count));
    }
}

/* Visits what lies between each two steady members. */
static void visit_gaps(const struct aligner *aligner, const struct side *side, gap_visitor *visit)
{
    struct member *base = side->base.begin, *own = side->own.begin;
    for (struct member *member = own; member < side->own.end; member++) {
        if (!member->is_steady)
            continue;
        if (own < member)
            visit(aligner, (struct run){base, member->partner}, (struct run){own, member});
        base = member->partner + 1;
        own = member + 1;
    }
    visit(aligner, (struct run){base, side->base.end}, (struct run){own, side->own.end});
}

static void side_align(const struct aligner *aligner, const struct side *side)
{
    visit_gaps(aligner, side, pair_unique);
    visit_gaps(aligner, side, pair_repeated);
    pair_by_name(aligner, side->base, side->own, is_named, true);
    visit_gaps(aligner, side, pair_by_place);
    for (struct member *member = side->own.begin; member < side->own.end; member++)
        member->is_new = !member->partner;
}

/* Whether the longer run ends with the whole of the shorter. */
static bool ends_alike(struct run a, struct run b)
{
    while (a.begin < a.end && b.begin < b.end)
        if (!can_pair(--a.end, --b.end))
            return false;
    return true;
}

/*
 * Finds what both sides added to one place. Two exchanges that merely end in the same message are
 * still two, unless they are copies of one list with no base, which also begin alike.
 */
static void pair_additions(const struct aligner *aligner, struct run ours, struct run theirs)
{
    const struct member *const first = ours.begin;
    pair_front(&ours, &theirs, false);
    if (ends_alike(ours, theirs) || (run_size(aligner->ours.base) == 0 && ours.begin > first))
        pair_back(&ours, &theirs, false);
    pair_by_name(aligner, ours, theirs, is_string, true);
}

static struct text value_of(const struct member *member)
{
    return member ? member->value : TEXT_NONE;
}

static void add_row(const struct aligner *aligner, const struct member *base,
                    const struct member *ours, const struct member *theirs)
{
    const struct member *const present = ours ? ours : theirs;
    if (present)
        aligner->alignment->rows[aligner->alignment->count++] =
            (struct aligned){present->key,
                             {value_of(base), value_of(ours), value_of(theirs)},
                             (ours && ours->is_guess) || (theirs && theirs->is_guess)};
}

static void add_base_row(const struct aligner *aligner, ptrdiff_t index)
{
    const struct member *const base = &aligner->ours.base.begin[index];
    add_row(aligner, base, base->partner, aligner->theirs.base.begin[index].partner);
}

static bool was_moved(const struct member *base)
{
    return base->partner && !base->is_steady;
}

/* What both sides added or moved stands where ours has it. */
static void add_theirs(const struct aligner *aligner, struct run *run, const struct member *end)
{
    for (; run->begin < end; run->begin++) {
        const struct member *const member = run->begin;
        if (!member->partner) {
            add_row(aligner, NULL, NULL, member);
        } else if (!member->is_new) {
            const ptrdiff_t index = member->partner - aligner->theirs.base.begin;
            if (!was_moved(&aligner->ours.base.begin[index]))
                add_base_row(aligner, index);
        }
    }
}

static void add_arrivals(const struct aligner *aligner, struct run ours, struct run theirs)
{
    if (run_size(ours) > 0 && run_size(theirs) > 0)
        pair_additions(aligner, ours, theirs);
    for (const struct member *member = ours.begin; member < ours.end; member++) {
        if (!member->is_new) {
            add_base_row(aligner, member->partner - aligner->ours.base.begin);
            continue;
        }
        if (member->partner && member->partner < theirs.end)
            add_theirs(aligner, &theirs, member->partner);
        add_row(aligner, NULL, member, member->partner);
    }
    add_theirs(aligner, &theirs, theirs.end);
}

/* Takes the members that a side put just before `base`. */
static struct run take_arrivals(struct run *rest, const struct member *base)
{
    if (!base->is_steady)
        return (struct run){rest->begin, rest->begin};
    const struct run arrivals = {rest->begin, base->partner};
    rest->begin = base->partner + 1;
    return arrivals;
}

static void add_rows(const struct aligner *aligner)
{
    struct run ours = aligner->ours.own, theirs = aligner->theirs.own;
    for (size_t i = 0; i < run_size(aligner->ours.base); i++) {
        const struct member *const our_base = &aligner->ours.base.begin[i];
        const struct member *const their_base = &aligner->theirs.base.begin[i];
        add_arrivals(aligner, take_arrivals(&ours, our_base), take_arrivals(&theirs, their_base));
        if (!was_moved(our_base) && !was_moved(their_base))
            add_base_row(aligner, (ptrdiff_t)i);
    }
    add_arrivals(aligner, ours, theirs);
}

bool alignment_make(struct alignment *alignment, struct sides containers, bool is_set)
{
    CLEANUP(aligner_release) struct aligner aligner = {.alignment = alignment};
    if (!run_read(&aligner.ours.base, containers.base, is_set) ||
        !run_read(&aligner.theirs.base, containers.base, is_set) ||
        !run_read(&aligner.ours.own, containers.ours, is_set) ||
        !run_read(&aligner.theirs.own, containers.theirs, is_set))
        return false;
    const size_t most = run_size(aligner.ours.own) + run_size(aligner.theirs.own) + 1;
    aligner.scratch = calloc(2 * most + run_size(aligner.ours.base), sizeof(struct member *));
    alignment->rows = calloc(most, sizeof *alignment->rows);
    if (!aligner.scratch || !alignment->rows)
        return false;
    side_align(&aligner, &aligner.ours);
    side_align(&aligner, &aligner.theirs);
    pair_by_name(&aligner, aligner.ours.own, aligner.theirs.own, is_named, true);
    add_rows(&aligner);
    return true;
}
