/*
 * This is diff3 with finer edits. Each side is compared with the base, and what differs is split
 * into edits of single lines wherever it is clear which line became which. The two sides' edits are
 * then applied together, and only those that cover the same line of the base can conflict.
 */
#include "json/merge_lines.h"

#include "json/edit.h"
#include "json/string.h"
#include "json/value.h"

#include <ctype.h>
#include <stdlib.h>

/* Consecutive lines. Each is a JSON string without its line break. */
struct lines {
    const struct text *begin;
    const struct text *end;
};

/* A side has `own` in place of `base`. Either may be empty. */
struct edit {
    struct lines base;
    struct lines own;
};

struct version {
    struct buffer list; /* the lines as a JSON array, which `items` point into */
    struct text *items;
    size_t count;
    bool ends_in_break;

    /* For the two sides: the edits in order, and how many of them have been applied. */
    struct edit *edits;
    size_t edit_count;
    size_t applied;
};

struct line_merger {
    struct version base;
    struct version ours;
    struct version theirs;
    const char *line_break; /* as it is written in a JSON string */
    struct buffer *out;
    bool has_line;
};

static void line_merger_release(struct line_merger *merger)
{
    struct version *const versions[] = {&merger->base, &merger->ours, &merger->theirs};
    for (size_t i = 0; i < COUNT_OF(versions); i++) {
        buffer_release(&versions[i]->list);
        free(versions[i]->items);
        free(versions[i]->edits);
    }
}

struct break_counts {
    size_t all;
    size_t bare; /* with no CR before the LF */
};

static struct break_counts breaks_count(struct text string)
{
    struct break_counts counts = {0};
    int32_t previous = 0;
    for (struct text rest = json_string_inside(string); rest.size > 0;) {
        const int32_t point = json_string_next(&rest);
        counts.all += point == '\n';
        counts.bare += point == '\n' && previous != '\r';
        previous = point;
    }
    return counts;
}

bool json_lines_can_merge(struct json_sides strings)
{
    if (!(json_type(strings.base) & json_type(strings.ours) & json_type(strings.theirs) &
          JSON_STRING))
        return false;
    const size_t base = breaks_count(strings.base).all, ours = breaks_count(strings.ours).all,
                 theirs = breaks_count(strings.theirs).all;
    return base + ours + theirs > 0 && base <= JSON_MERGE_LINES_MAX &&
           ours <= JSON_MERGE_LINES_MAX && theirs <= JSON_MERGE_LINES_MAX;
}

/* False without memory. */
static bool version_read(struct version *version, struct text string, struct text line_break)
{
    CLEANUP(buffer_release) struct buffer plain = {0};
    json_decode(&plain, string);
    struct text rest = buffer_text(&plain);
    version->ends_in_break = text_ends_with(rest, line_break);
    for (; rest.size > 0; version->count++) {
        const char *const end = text_find(rest, line_break);
        list_next(&version->list);
        json_quote(&version->list, end ? text_between(rest.data, end) : rest);
        rest = end ? text_between(end + line_break.size, text_end(rest)) : TEXT_NONE;
    }
    const struct text list = list_close(&version->list);
    version->items = calloc(version->count + 1, sizeof *version->items);
    if (plain.failed || version->list.failed || !version->items)
        return false;
    struct text *item = version->items;
    for (struct json_cursor at = json_cursor(list); json_next(&at);)
        *item++ = at.value;
    return true;
}

static size_t lines_count(struct lines lines)
{
    return (size_t)(lines.end - lines.begin);
}

/* ---- Finding one side's edits ---- */

/* Moves the first lines of `rest` into an edit of their own. */
static void edit_split_off(struct version *side, struct edit *rest, size_t base_count,
                           size_t own_count)
{
    const struct edit edit = {{rest->base.begin, rest->base.begin + base_count},
                              {rest->own.begin, rest->own.begin + own_count}};
    if (base_count + own_count > 0 &&
        !(base_count == 1 && own_count == 1 && text_equal(*edit.base.begin, *edit.own.begin)))
        side->edits[side->edit_count++] = edit;
    rest->base.begin = edit.base.end;
    rest->own.begin = edit.own.end;
}

/*
 * Adds the edits for a run of changed lines. If their number has changed, similar lines are paired
 * from both ends, and what is left between them stays one edit.
 */
static void edits_add(struct version *side, struct edit rest)
{
    size_t base_count = lines_count(rest.base), own_count = lines_count(rest.own), at_end = 0;
    for (; base_count > 0 && own_count > 0 &&
           (base_count == own_count || json_string_likeness(*rest.base.begin, *rest.own.begin) > 0);
         base_count--, own_count--)
        edit_split_off(side, &rest, 1, 1);
    for (; base_count > 0 && own_count > 0 &&
           json_string_likeness(rest.base.begin[base_count - 1], rest.own.begin[own_count - 1]) > 0;
         base_count--, own_count--)
        at_end++;
    for (; own_count == 0 && base_count > 0; base_count--)
        edit_split_off(side, &rest, 1, 0);
    edit_split_off(side, &rest, base_count, own_count);
    for (; at_end > 0; at_end--)
        edit_split_off(side, &rest, 1, 1);
}

/* False without memory. */
static bool edits_find(struct version *side, const struct version *base)
{
    CLEANUP(pointer_free)
    size_t *kept = json_align_kept(buffer_text(&base->list), buffer_text(&side->list));
    side->edits = calloc(base->count + side->count + 1, sizeof *side->edits);
    if (!kept || !side->edits)
        return false;
    const struct text *from = base->items, *own = side->items;
    for (size_t i = 0; i < base->count; i++) {
        if (kept[i] == SIZE_MAX)
            continue;
        edits_add(side, (struct edit){{from, base->items + i}, {own, side->items + kept[i]}});
        from = base->items + i + 1;
        own = side->items + kept[i] + 1;
    }
    edits_add(side,
              (struct edit){{from, base->items + base->count}, {own, side->items + side->count}});
    return true;
}

/* ---- Applying both sides' edits ---- */

static void add_lines(struct line_merger *merger, struct lines lines)
{
    for (const struct text *line = lines.begin; line < lines.end; line++) {
        if (merger->has_line)
            buffer_add_string(merger->out, merger->line_break);
        buffer_add(merger->out, json_string_inside(*line));
        merger->has_line = true;
    }
}

static size_t common_start(struct lines a, struct lines b)
{
    size_t count = 0;
    while (count < lines_count(a) && count < lines_count(b) &&
           text_equal(a.begin[count], b.begin[count]))
        count++;
    return count;
}

/* Whether `whole` has all the lines of `part`, in order. */
static bool lines_include(struct lines whole, struct lines part)
{
    for (; whole.begin < whole.end && part.begin < part.end; whole.begin++)
        part.begin += text_equal(*whole.begin, *part.begin);
    return part.begin == part.end;
}

static bool has_words(struct text line)
{
    for (struct text rest = json_string_inside(line); rest.size > 0;) {
        const int32_t point = json_string_next(&rest);
        if (point > 0x7f || isalnum(point))
            return true;
    }
    return false;
}

/*
 * What both insertions start with is added once. Blank lines and rules at the end of that are added
 * twice, since each side put them there to set its own text apart.
 */
static void add_insertions(struct line_merger *merger, struct lines ours, struct lines theirs)
{
    if (lines_include(theirs, ours) || lines_include(ours, theirs)) {
        add_lines(merger, lines_count(ours) > lines_count(theirs) ? ours : theirs);
        return;
    }
    size_t shared = common_start(ours, theirs);
    while (shared > 0 && !has_words(ours.begin[shared - 1]))
        shared--;
    add_lines(merger, ours);
    add_lines(merger, (struct lines){theirs.begin + shared, theirs.end});
}

static const struct edit *edit_next(const struct version *side)
{
    return side->applied < side->edit_count ? &side->edits[side->applied] : NULL;
}

/* An insertion comes before a change to the line that follows it. */
static const struct edit *edit_earlier(const struct edit *a, const struct edit *b)
{
    if (!a || !b)
        return a ? a : b;
    if (a->base.begin != b->base.begin)
        return a->base.begin < b->base.begin ? a : b;
    return a->base.end <= b->base.end ? a : b;
}

/* Applies the side's next edit if it overlaps `region`, which then grows to cover it. */
static bool edit_take(struct version *side, struct lines *region)
{
    const struct edit *const edit = edit_next(side);
    if (!edit || (edit->base.begin >= region->end &&
                  !(lines_count(*region) == 0 && edit->base.end == region->end)))
        return false;
    region->end = edit->base.end > region->end ? edit->base.end : region->end;
    side->applied++;
    return true;
}

/* What a side has for `region`, given that its edits from `first` on lie in it. */
static struct lines side_lines(const struct version *side, size_t first, struct lines region)
{
    const struct edit *const from = &side->edits[first], *const to =
                                                             &side->edits[side->applied - 1];
    return (struct lines){from->own.begin - (from->base.begin - region.begin),
                          to->own.end + (region.end - to->base.end)};
}

/* Adds what becomes of a region in which both sides have edits. False for a conflict. */
static bool add_contested(struct line_merger *merger, struct lines region, struct lines ours,
                          struct lines theirs, bool theirs_wins)
{
    /* Both may have made the same change, and then added different lines after it. */
    const size_t shared = common_start(ours, theirs), count = lines_count(region);
    if (shared >= count) {
        add_lines(merger, (struct lines){ours.begin, ours.begin + count});
        add_insertions(merger, (struct lines){ours.begin + count, ours.end},
                       (struct lines){theirs.begin + count, theirs.end});
        return true;
    }
    add_lines(merger, theirs_wins ? theirs : ours);
    return shared == lines_count(ours) && shared == lines_count(theirs);
}

static bool add_edited(struct line_merger *merger, bool theirs_wins)
{
    struct version *const ours = &merger->ours, *const theirs = &merger->theirs;
    const struct text *copied = merger->base.items;
    bool is_clean = true;
    for (const struct edit *first; (first = edit_earlier(edit_next(ours), edit_next(theirs)));) {
        const size_t our_first = ours->applied, their_first = theirs->applied;
        struct lines region = first->base;
        while (edit_take(ours, &region) || edit_take(theirs, &region))
            continue;
        add_lines(merger, (struct lines){copied, region.begin});
        copied = region.end;
        if (ours->applied == our_first || theirs->applied == their_first)
            add_lines(merger, first->own);
        else
            is_clean &= add_contested(merger, region, side_lines(ours, our_first, region),
                                      side_lines(theirs, their_first, region), theirs_wins);
    }
    add_lines(merger, (struct lines){copied, merger->base.items + merger->base.count});
    return is_clean;
}

bool json_lines_merge(struct buffer *out, struct json_sides strings, bool theirs_wins)
{
    const bool is_crlf = breaks_count(strings.base).bare + breaks_count(strings.ours).bare +
                             breaks_count(strings.theirs).bare ==
                         0;
    const struct text line_break = is_crlf ? TEXT("\r\n") : TEXT("\n");
    CLEANUP(line_merger_release)
    struct line_merger merger = {.line_break = is_crlf ? "\\r\\n" : "\\n", .out = out};
    if (!version_read(&merger.base, strings.base, line_break) ||
        !version_read(&merger.ours, strings.ours, line_break) ||
        !version_read(&merger.theirs, strings.theirs, line_break) ||
        !edits_find(&merger.ours, &merger.base) || !edits_find(&merger.theirs, &merger.base)) {
        out->failed = true;
        return false;
    }
    buffer_add_byte(out, '"');
    const bool is_clean = add_edited(&merger, theirs_wins);
    const bool ends_in_break = merger.ours.ends_in_break == merger.base.ends_in_break
                                   ? merger.theirs.ends_in_break
                                   : merger.ours.ends_in_break;
    if (ends_in_break && merger.has_line)
        buffer_add_string(out, merger.line_break);
    buffer_add_byte(out, '"');
    return is_clean;
}
