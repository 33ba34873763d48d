#include "json/merge.h"

#include "json/value.h"

#include <stdlib.h>

/*
 * Each level reads its members once more, so this bounds both the stack and the time. A container
 * further in that both sides changed is one conflict.
 */
enum {
    MERGE_LEVELS = 32
};

struct merger {
    struct buffer *out;
    const struct merge_plan *plan;
    const struct json_layout *layout;
    size_t conflicts;
};

/* The keys that lead to a value, last first. */
struct trail {
    struct text key;
    const struct trail *outer;
};

enum verdict {
    VERDICT_OURS,
    VERDICT_THEIRS,
    VERDICT_JOIN,
    VERDICT_CONFLICT,
};

void merge_add_marker(struct buffer *out, enum merge_marker marker, unsigned size)
{
    static const char *const labels[] = {" ours", "", " theirs"};
    for (unsigned i = 0; i < size; i++)
        buffer_add_byte(out, "<=>"[marker]);
    buffer_add_string(out, labels[marker]);
}

bool merge_can_join(struct sides values)
{
    return json_type(values.ours) & json_type(values.theirs) & (JSON_ARRAY | JSON_OBJECT);
}

static bool trail_is(const struct trail *trail, struct text path)
{
    for (; trail; trail = trail->outer) {
        const char *const dot = memrchr(path.data, '.', path.size);
        if (!json_string_is(trail->key, text_between(dot ? dot + 1 : path.data, text_end(path))))
            return false;
        if (!dot)
            return !trail->outer;
        path = text_between(path.data, dot);
    }
    return false;
}

static enum merge_remedy remedy_find(const struct merge_plan *plan, const struct trail *trail)
{
    for (size_t i = 0; i < plan->rule_count; i++)
        if (trail_is(trail, text_of(plan->rules[i].path)))
            return plan->rules[i].remedy;
    return MERGE_JOIN;
}

static enum verdict judge_times(struct sides values, bool wants_later)
{
    int64_t ours = 0, theirs = 0;
    const bool has_ours = json_time(values.ours, &ours);
    const bool has_theirs = json_time(values.theirs, &theirs);
    if (has_ours && has_theirs)
        return (wants_later ? theirs > ours : theirs < ours) ? VERDICT_THEIRS : VERDICT_OURS;
    if (has_ours && json_type(values.theirs) <= JSON_NULL)
        return VERDICT_OURS;
    return has_theirs && json_type(values.ours) <= JSON_NULL ? VERDICT_THEIRS : VERDICT_CONFLICT;
}

static enum verdict judge(const struct merger *merger, const struct aligned *row,
                          const struct trail *outer, size_t depth)
{
    const struct sides values = row->values;
    if (json_equal(values.ours, values.theirs))
        return VERDICT_OURS;
    if (merger->plan->joins_nothing)
        return VERDICT_CONFLICT;
    if (json_equal(values.base, values.theirs))
        return VERDICT_OURS;
    if (json_equal(values.base, values.ours))
        return VERDICT_THEIRS;
    const enum merge_remedy remedy =
        row->key.data ? remedy_find(merger->plan, &(struct trail){row->key, outer}) : MERGE_JOIN;
    if (remedy == MERGE_OURS || remedy == MERGE_THEIRS)
        return remedy == MERGE_OURS ? VERDICT_OURS : VERDICT_THEIRS;
    if (merge_can_join(values))
        return row->is_guess || depth >= MERGE_LEVELS ? VERDICT_CONFLICT : VERDICT_JOIN;
    if (remedy == MERGE_LATER || remedy == MERGE_EARLIER)
        return judge_times(values, remedy == MERGE_LATER);
    return VERDICT_CONFLICT;
}

static struct text value_for(const struct aligned *row, enum verdict verdict)
{
    return verdict == VERDICT_THEIRS ? row->values.theirs : row->values.ours;
}

static void add_key(const struct merger *merger, struct text key, bool follows, size_t depth)
{
    if (follows)
        buffer_add_byte(merger->out, ',');
    json_layout_break(merger->out, merger->layout, depth);
    buffer_add(merger->out, key);
    if (key.data)
        buffer_add_string(merger->out, merger->layout->colon);
}

/* Neighbouring members that conflict, and so share their markers. */
struct conflict {
    const struct aligned *rows;
    size_t count;
    bool is_last;
    struct buffer shared; /* a line that both sides begin with, and the break before it */
};

static void conflict_release(struct conflict *conflict)
{
    buffer_release(&conflict->shared);
}

static bool conflict_has(const struct conflict *conflict, enum verdict side)
{
    for (size_t i = 0; i < conflict->count; i++)
        if (value_for(&conflict->rows[i], side).data)
            return true;
    return false;
}

static void add_marker_line(const struct merger *merger, enum merge_marker marker)
{
    buffer_add_string(merger->out, merger->layout->newline);
    merge_add_marker(merger->out, marker, merger->plan->marker_size);
}

static void add_conflict_side(const struct merger *merger, const struct conflict *conflict,
                              enum verdict side, size_t depth)
{
    bool follows = conflict->shared.size > 0;
    buffer_add(merger->out, buffer_text(&conflict->shared));
    for (size_t i = 0; i < conflict->count; i++) {
        const struct text value = value_for(&conflict->rows[i], side);
        if (!value.data)
            continue;
        add_key(merger, conflict->rows[i].key, follows, depth);
        json_render(merger->out, value, merger->layout, depth);
        follows = true;
    }
    if (follows && !conflict->is_last)
        buffer_add_byte(merger->out, ',');
}

static void take_last_line(const struct merger *merger, struct buffer *line)
{
    const struct text written = buffer_text(merger->out);
    const char *const feed = memrchr(written.data, '\n', written.size);
    if (!feed)
        return;
    const char *const begin = feed + 1 - strlen(merger->layout->newline);
    buffer_add(line, text_between(begin, text_end(written)));
    buffer_resize(merger->out, (size_t)(begin - written.data));
    merger->out->failed |= line->failed;
}

static void add_conflict(struct merger *merger, struct conflict *conflict, bool follows,
                         size_t depth)
{
    merger->conflicts += conflict->count;
    if (!merger->layout->newline[0])
        return;
    /* Where only one side has more to come, the line before needs its comma on that side alone. */
    if (follows && conflict->is_last &&
        conflict_has(conflict, VERDICT_OURS) != conflict_has(conflict, VERDICT_THEIRS))
        take_last_line(merger, &conflict->shared);
    else if (follows)
        buffer_add_byte(merger->out, ',');
    add_marker_line(merger, CONFLICT_BEGIN);
    add_conflict_side(merger, conflict, VERDICT_OURS, depth);
    add_marker_line(merger, CONFLICT_MIDDLE);
    add_conflict_side(merger, conflict, VERDICT_THEIRS, depth);
    add_marker_line(merger, CONFLICT_END);
}

/* Judges each row, and drops those that end up removed. To free; null without memory. */
static enum verdict *judge_all(const struct merger *merger, struct alignment *alignment,
                               const struct trail *trail, size_t depth)
{
    enum verdict *const verdicts = calloc(alignment->count + 1, sizeof *verdicts);
    size_t kept = 0;
    for (size_t i = 0; verdicts && i < alignment->count; i++) {
        const struct aligned row = alignment->rows[i];
        verdicts[kept] = judge(merger, &row, trail, depth);
        if (verdicts[kept] == VERDICT_CONFLICT || value_for(&row, verdicts[kept]).data)
            alignment->rows[kept++] = row;
    }
    alignment->count = kept;
    return verdicts;
}

/* NOLINTNEXTLINE(misc-no-recursion): MERGE_LEVELS bounds the depth. */
static void add_joined(struct merger *merger, struct sides values, const struct trail *trail,
                       size_t depth)
{
    if (json_type(values.base) != json_type(values.ours))
        values.base = TEXT_NONE;
    CLEANUP(alignment_release) struct alignment alignment = {0};
    CLEANUP(pointer_free) enum verdict *verdicts = NULL;
    if (alignment_make(&alignment, values, remedy_find(merger->plan, trail) == MERGE_SET))
        verdicts = judge_all(merger, &alignment, trail, depth + 1);
    if (!verdicts) {
        merger->out->failed = true;
        return;
    }
    buffer_add_byte(merger->out, values.ours.data[0]);
    for (size_t i = 0, next = 1; i < alignment.count; i = next++) {
        const struct aligned *const row = &alignment.rows[i];
        const bool follows = i > 0 && verdicts[i - 1] != VERDICT_CONFLICT;
        if (verdicts[i] == VERDICT_CONFLICT) {
            while (next < alignment.count && verdicts[next] == VERDICT_CONFLICT)
                next++;
            CLEANUP(conflict_release)
            struct conflict conflict = {row, next - i, next == alignment.count, {0}};
            add_conflict(merger, &conflict, follows, depth + 1);
            continue;
        }
        const struct trail inner = {row->key, trail};
        add_key(merger, row->key, follows, depth + 1);
        if (verdicts[i] == VERDICT_JOIN)
            add_joined(merger, row->values, row->key.data ? &inner : trail, depth + 1);
        else
            json_render(merger->out, value_for(row, verdicts[i]), merger->layout, depth + 1);
    }
    if (alignment.count > 0)
        json_layout_break(merger->out, merger->layout, depth);
    buffer_add_byte(merger->out, text_end(values.ours)[-1]);
}

size_t merge_values(struct buffer *out, struct sides values, const struct merge_plan *plan,
                    const struct json_layout *layout)
{
    struct merger merger = {out, plan, layout, 0};
    add_joined(&merger, values, NULL, 0);
    return merger.conflicts;
}
