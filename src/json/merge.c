/*
 * merge_align.c lines up the children of three containers in rows. This file decides each row,
 * recurses into containers that both sides changed, and writes the result.
 */
#include "json/merge.h"

#include "json/merge_lines.h"
#include "json/value.h"

#include <assert.h>
#include <stdlib.h>

/*
 * Each level parses its members again, so this bounds both the stack and the time. A deeper
 * container that both sides changed is one conflict.
 */
enum {
    MERGE_LEVELS = 32
};

struct merge_writer {
    struct buffer *out;
    const struct json_merge_plan *plan;
    const struct json_layout *layout;
    size_t conflicts;
};

/* The keys that lead to a value, as a list from the innermost outwards. */
struct key_path {
    struct text key;
    const struct key_path *outer;
};

enum decision {
    DECISION_OURS,
    DECISION_THEIRS,
    DECISION_JOIN,
    DECISION_JOIN_LINES,
    DECISION_CONFLICT,
};

void json_merge_add_marker(struct buffer *out, enum json_merge_marker marker, unsigned size)
{
    static const char *const labels[] = {" ours", "", " theirs"};
    for (unsigned i = 0; i < size; i++)
        buffer_add_byte(out, "<=>"[marker]);
    buffer_add_string(out, labels[marker]);
}

bool json_merge_can_join(struct json_sides values)
{
    return json_type(values.ours) & json_type(values.theirs) & (JSON_ARRAY | JSON_OBJECT);
}

static bool key_path_is(const struct key_path *keys, struct text path)
{
    for (; keys; keys = keys->outer) {
        const char *const dot = memrchr(path.data, '.', path.size);
        if (!json_string_is(keys->key, text_between(dot ? dot + 1 : path.data, text_end(path))))
            return false;
        if (!dot)
            return !keys->outer;
        path = text_between(path.data, dot);
    }
    return false;
}

static enum json_merge_strategy strategy_find(const struct json_merge_plan *plan,
                                              const struct key_path *keys)
{
    for (size_t i = 0; i < plan->rule_count; i++)
        if (key_path_is(keys, text_of(plan->rules[i].path)))
            return plan->rules[i].strategy;
    return JSON_MERGE_JOIN;
}

/* For JSON_MERGE_LATER and JSON_MERGE_EARLIER. A time wins over null or a missing value. */
static enum decision decide_times(struct json_sides values, bool wants_later)
{
    int64_t ours = 0, theirs = 0;
    const bool has_ours = json_time(values.ours, &ours);
    const bool has_theirs = json_time(values.theirs, &theirs);
    if (has_ours && has_theirs)
        return (wants_later ? theirs > ours : theirs < ours) ? DECISION_THEIRS : DECISION_OURS;
    if (has_ours && json_type(values.theirs) <= JSON_NULL)
        return DECISION_OURS;
    return has_theirs && json_type(values.ours) <= JSON_NULL ? DECISION_THEIRS : DECISION_CONFLICT;
}

static bool has_lines(const struct json_aligned *row)
{
    return !row->is_guess && json_lines_can_merge(row->values);
}

/* With a winner, contested lines do not keep the others from joining. */
static enum decision decide_lines(const struct merge_writer *writer, const struct json_aligned *row)
{
    if (writer->plan->winner != JSON_MERGE_JOIN)
        return DECISION_JOIN_LINES;
    CLEANUP(buffer_release) struct buffer trial = {0};
    const bool is_clean = json_lines_merge(&trial, row->values, false);
    writer->out->failed |= trial.failed;
    return is_clean ? DECISION_JOIN_LINES : DECISION_CONFLICT;
}

static enum decision decide(const struct merge_writer *writer, const struct json_aligned *row,
                            const struct key_path *outer, size_t depth)
{
    const struct json_sides values = row->values;
    if (json_equal(values.ours, values.theirs))
        return DECISION_OURS;
    if (writer->plan->joins_nothing)
        return DECISION_CONFLICT;
    if (json_equal(values.base, values.theirs))
        return DECISION_OURS;
    if (json_equal(values.base, values.ours))
        return DECISION_THEIRS;
    const enum json_merge_strategy strategy =
        row->key.data ? strategy_find(writer->plan, &(struct key_path){row->key, outer})
                      : JSON_MERGE_JOIN;
    if (strategy == JSON_MERGE_OURS || strategy == JSON_MERGE_THEIRS)
        return strategy == JSON_MERGE_OURS ? DECISION_OURS : DECISION_THEIRS;
    if (json_merge_can_join(values))
        return row->is_guess || depth >= MERGE_LEVELS ? DECISION_CONFLICT : DECISION_JOIN;
    if (strategy == JSON_MERGE_LATER || strategy == JSON_MERGE_EARLIER)
        return decide_times(values, strategy == JSON_MERGE_LATER);
    return has_lines(row) ? decide_lines(writer, row) : DECISION_CONFLICT;
}

static struct text value_for(const struct json_aligned *row, enum decision decision)
{
    return decision == DECISION_THEIRS ? row->values.theirs : row->values.ours;
}

static void add_key(const struct merge_writer *writer, struct text key, bool follows, size_t depth)
{
    if (follows)
        buffer_add_byte(writer->out, ',');
    json_layout_break(writer->out, writer->layout, depth);
    buffer_add(writer->out, key);
    if (key.data)
        buffer_add_string(writer->out, writer->layout->colon);
}

/* Neighbouring members that conflict, and so share their markers. */
struct conflict {
    const struct json_aligned *rows;
    size_t count;
    bool is_last;
    struct buffer shared; /* a line that both sides begin with, and the break before it */
};

static bool conflict_has(const struct conflict *conflict, enum decision side)
{
    for (size_t i = 0; i < conflict->count; i++)
        if (value_for(&conflict->rows[i], side).data)
            return true;
    return false;
}

static void add_marker_line(const struct merge_writer *writer, enum json_merge_marker marker)
{
    buffer_add_string(writer->out, writer->layout->newline);
    json_merge_add_marker(writer->out, marker, writer->plan->marker_size);
}

static void add_conflict_side(const struct merge_writer *writer, const struct conflict *conflict,
                              enum decision side, size_t depth)
{
    bool follows = conflict->shared.size > 0;
    buffer_add(writer->out, buffer_text(&conflict->shared));
    for (size_t i = 0; i < conflict->count; i++) {
        const struct text value = value_for(&conflict->rows[i], side);
        if (!value.data)
            continue;
        add_key(writer, conflict->rows[i].key, follows, depth);
        /* Either side has the lines that do not conflict, so choosing one loses none of those. */
        if (has_lines(&conflict->rows[i]))
            json_lines_merge(writer->out, conflict->rows[i].values, side == DECISION_THEIRS);
        else
            json_render(writer->out, value, writer->layout, depth);
        follows = true;
    }
    if (follows && !conflict->is_last)
        buffer_add_byte(writer->out, ',');
}

static void take_last_line(const struct merge_writer *writer, struct buffer *line)
{
    const struct text written = buffer_text(writer->out);
    const char *const feed = memrchr(written.data, '\n', written.size);
    if (!feed)
        return;
    const char *const begin = feed + 1 - strlen(writer->layout->newline);
    buffer_add(line, text_between(begin, text_end(written)));
    buffer_resize(writer->out, (size_t)(begin - written.data));
    writer->out->failed |= line->failed;
}

static void add_conflict(struct merge_writer *writer, struct conflict *conflict, bool follows,
                         size_t depth)
{
    writer->conflicts += conflict->count;
    if (!writer->layout->newline[0])
        return;
    /*
     * If one side ends the container here and the other has more members, the line before needs a
     * comma on one side only. So that line moves inside the markers.
     */
    if (follows && conflict->is_last &&
        conflict_has(conflict, DECISION_OURS) != conflict_has(conflict, DECISION_THEIRS))
        take_last_line(writer, &conflict->shared);
    else if (follows)
        buffer_add_byte(writer->out, ',');
    add_marker_line(writer, JSON_MARKER_BEGIN);
    add_conflict_side(writer, conflict, DECISION_OURS, depth);
    add_marker_line(writer, JSON_MARKER_MIDDLE);
    add_conflict_side(writer, conflict, DECISION_THEIRS, depth);
    add_marker_line(writer, JSON_MARKER_END);
}

/*
 * Decides each row, and drops those whose outcome is a removal. The caller frees the result, which
 * is null without memory.
 */
static enum decision *decide_all(struct merge_writer *writer, struct json_alignment *alignment,
                                 const struct key_path *keys, size_t depth)
{
    enum decision *const decisions = calloc(alignment->count + 1, sizeof *decisions);
    size_t kept = 0;
    for (size_t i = 0; decisions && i < alignment->count; i++) {
        const struct json_aligned row = alignment->rows[i];
        decisions[kept] = decide(writer, &row, keys, depth);
        if (decisions[kept] == DECISION_CONFLICT && writer->plan->winner != JSON_MERGE_JOIN) {
            decisions[kept] =
                writer->plan->winner == JSON_MERGE_OURS ? DECISION_OURS : DECISION_THEIRS;
            writer->conflicts++;
        }
        if (decisions[kept] == DECISION_CONFLICT || value_for(&row, decisions[kept]).data)
            alignment->rows[kept++] = row;
    }
    alignment->count = kept;
    return decisions;
}

/* NOLINTNEXTLINE(misc-no-recursion): MERGE_LEVELS bounds the depth. */
static void add_joined(struct merge_writer *writer, struct json_sides values,
                       const struct key_path *keys, size_t depth)
{
    if (json_type(values.base) != json_type(values.ours))
        values.base = TEXT_NONE;
    CLEANUP(json_alignment_release) struct json_alignment alignment = {0};
    CLEANUP(pointer_free) enum decision *decisions = NULL;
    if (json_align(&alignment, values, strategy_find(writer->plan, keys) == JSON_MERGE_SET))
        decisions = decide_all(writer, &alignment, keys, depth + 1);
    if (!decisions) {
        writer->out->failed = true;
        return;
    }
    buffer_add_byte(writer->out, values.ours.data[0]);
    for (size_t i = 0, next = 1; i < alignment.count; i = next++) {
        const struct json_aligned *const row = &alignment.rows[i];
        const bool follows = i > 0 && decisions[i - 1] != DECISION_CONFLICT;
        if (decisions[i] == DECISION_CONFLICT) {
            while (next < alignment.count && decisions[next] == DECISION_CONFLICT)
                next++;
            struct conflict conflict = {row, next - i, next == alignment.count, {0}};
            add_conflict(writer, &conflict, follows, depth + 1);
            buffer_release(&conflict.shared);
            continue;
        }
        const struct key_path inner = {row->key, keys};
        add_key(writer, row->key, follows, depth + 1);
        if (decisions[i] == DECISION_JOIN)
            add_joined(writer, row->values, row->key.data ? &inner : keys, depth + 1);
        else if (decisions[i] == DECISION_JOIN_LINES)
            writer->conflicts += !json_lines_merge(writer->out, row->values,
                                                   writer->plan->winner == JSON_MERGE_THEIRS);
        else
            json_render(writer->out, value_for(row, decisions[i]), writer->layout, depth + 1);
    }
    if (alignment.count > 0)
        json_layout_break(writer->out, writer->layout, depth);
    buffer_add_byte(writer->out, text_end(values.ours)[-1]);
}

size_t json_merge(struct buffer *out, struct json_sides values, const struct json_merge_plan *plan,
                  const struct json_layout *layout)
{
    assert(json_merge_can_join(values));
    struct merge_writer writer = {out, plan, layout, 0};
    add_joined(&writer, values, NULL, 0);
    return writer.conflicts;
}
