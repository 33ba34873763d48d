#include "model/merge_file.h"

#include "model/entry.h"
#include "model/merge_log.h"
#include "model/merge_tree.h"
#include "model/name.h"
#include "json/edit.h"
#include "json/merge_lines.h"
#include "json/splice.h"
#include "json/strict.h"
#include "json/value.h"

#include <assert.h>

/* The values to merge, and how. Values that had to be changed first live in the buffers. */
struct job {
    const struct merge *merge;
    struct json_sides values;
    struct json_merge_plan plan;
    struct buffer pruned[3];
    struct buffer copies[3];
    size_t settled; /* conflicts that went to the winner before the merge itself */
};

static void job_release(struct job *job)
{
    for (size_t i = 0; i < COUNT_OF(job->copies); i++) {
        buffer_release(&job->pruned[i]);
        buffer_release(&job->copies[i]);
    }
}

static void plan_add(struct json_merge_plan *plan, const char *path,
                     enum json_merge_strategy strategy)
{
    if (path && plan->rule_count < COUNT_OF(plan->rules))
        plan->rules[plan->rule_count++] = (struct json_merge_rule){path, strategy};
}

static void plan_fields(struct job *job)
{
    for (const struct fields *at = &job->merge->type->fields; at; at = at->otherwise) {
        plan_add(&job->plan, at->updated, JSON_MERGE_LATER);
        plan_add(&job->plan, at->tags, JSON_MERGE_SET);
        /* If both sides created the entry, each was given its own time. Keep the earlier. */
        if (!json_get(job->values.base, at->time).data)
            plan_add(&job->plan, at->time, JSON_MERGE_EARLIER);
    }
    plan_add(&job->plan, job->merge->type->facts, JSON_MERGE_SET);
}

/* False without memory. */
static bool plan_trees(struct job *job)
{
    const struct message_tree *tree = job->merge->type->trees;
    if (!tree->nodes)
        return true;
    if (!job->values.base.data) {
        /* Theirs is the later version, so the branch that it shows has the new messages. */
        if (job->plan.winner != JSON_MERGE_JOIN)
            plan_add(&job->plan, tree->current, JSON_MERGE_THEIRS);
        return true;
    }
    struct text *const values[] = {&job->values.base, &job->values.ours, &job->values.theirs};
    for (size_t i = 0; i < COUNT_OF(values); i++)
        buffer_add(&job->pruned[i], *values[i]);
    for (size_t i = 0; i < COUNT_OF(job->merge->type->trees) && tree[i].nodes; i++)
        job->settled += merge_tree_prune(&tree[i], job->pruned, job->plan.winner);
    for (size_t i = 0; i < COUNT_OF(values); i++) {
        if (job->pruned[i].failed)
            return false;
        *values[i] = json_document(&job->pruned[i]);
    }
    return true;
}

/*
 * Recomputes a version's derived fields as if its source field were `source`, and then puts its own
 * source field back. Once all three versions are treated so, any difference left in their derived
 * fields is an edit made by hand.
 */
static bool rederive(const struct entry_type *type, struct text *value, struct buffer *copy,
                     const char *path, struct text source)
{
    const struct text own = json_get(*value, path);
    if (!own.data || !source.data || json_equal(own, source))
        return true;
    buffer_add(copy, *value);
    json_set(copy, path, source);
    entry_type_derive(type, copy, *value);
    json_set(copy, path, own);
    *value = json_document(copy);
    return !copy->failed;
}

/* What the merge will make of a source field. It may be built in `joined`. */
static struct text source_merge(const struct job *job, struct json_sides source,
                                struct buffer *joined)
{
    const bool theirs_wins = job->plan.winner == JSON_MERGE_THEIRS;
    if (json_equal(source.base, source.theirs) || json_equal(source.ours, source.theirs))
        return source.ours;
    if (json_equal(source.base, source.ours))
        return source.theirs;
    if (!json_lines_can_merge(source))
        return theirs_wins ? source.theirs : source.ours;
    json_lines_merge(joined, source, theirs_wins);
    return buffer_text(joined);
}

/* Derived fields follow the merged source. They come from theirs if that is their source alone. */
static bool plan_derived(struct job *job)
{
    const struct derived_fields *const derived = &job->merge->type->derived;
    const char *const path = derived->source;
    const struct json_sides sources = {json_get(job->values.base, path),
                                       json_get(job->values.ours, path),
                                       json_get(job->values.theirs, path)};
    CLEANUP(buffer_release) struct buffer joined = {0};
    const struct text source = source_merge(job, sources, &joined);
    if (joined.failed)
        return false;
    const bool is_theirs = json_equal(source, sources.theirs) && !json_equal(source, sources.ours);
    for (size_t i = 0; i < COUNT_OF(derived->paths); i++)
        plan_add(&job->plan, derived->paths[i], is_theirs ? JSON_MERGE_THEIRS : JSON_MERGE_OURS);
    struct text *const values[] = {&job->values.base, &job->values.ours, &job->values.theirs};
    for (size_t i = 0; i < COUNT_OF(values); i++)
        if (!rederive(job->merge->type, values[i], &job->copies[i], path, source))
            return false;
    return true;
}

/* False without memory. */
static bool plan_make(struct job *job)
{
    plan_fields(job);
    return plan_trees(job) && plan_derived(job);
}

static void add_lines(struct buffer *out, struct text text)
{
    buffer_add(out, text);
    if (text.size > 0 && text_end(text)[-1] != '\n')
        buffer_add_byte(out, '\n');
}

static void add_whole_conflict(const struct job *job, struct buffer *out)
{
    const struct text parts[] = {job->merge->texts.ours, job->merge->texts.theirs, TEXT_NONE};
    for (enum json_merge_marker marker = JSON_MARKER_BEGIN; marker <= JSON_MARKER_END; marker++) {
        json_merge_add_marker(out, marker, job->plan.marker_size);
        buffer_add_byte(out, '\n');
        add_lines(out, parts[marker]);
    }
}

/* Adds a value with the BOM and the white space that surround the value in our file. */
static void add_framed(const struct job *job, struct buffer *out, const struct buffer *value)
{
    const struct text file = job->merge->texts.ours, root = json_root(file);
    buffer_add(out, text_between(file.data, root.data));
    buffer_add(out, buffer_text(value));
    buffer_add(out, text_between(text_end(root), text_end(file)));
    out->failed |= value->failed;
}

static struct json_layout our_layout(const struct job *job)
{
    return json_layout_detect(json_root(job->merge->texts.ours), &JSON_LAYOUT_INDENTED);
}

static void add_clean(const struct job *job, struct buffer *out, struct text value)
{
    CLEANUP(buffer_release) struct buffer spliced = {0};
    const struct json_layout layout = our_layout(job);
    json_splice(&spliced, json_root(job->merge->texts.ours), value, &layout, 0);
    add_framed(job, out, &spliced);
}

static void add_marked(const struct job *job, struct buffer *out)
{
    CLEANUP(buffer_release) struct buffer marked = {0};
    struct json_layout layout = our_layout(job);
    if (!strchr(layout.newline, '\n'))
        layout = JSON_LAYOUT_INDENTED;
    if (json_merge_can_join(job->values) &&
        json_merge(&marked, job->values, &job->plan, &layout) > 0)
        add_framed(job, out, &marked);
    else
        add_whole_conflict(job, out);
    out->failed |= marked.failed;
}

/* Leaves the choice between the two sides to the user, member by member. */
static int refuse(struct job *job, struct buffer *out)
{
    const struct json_sides texts = job->merge->texts;
    job->values = (struct json_sides){TEXT_NONE, json_root(texts.ours), json_root(texts.theirs)};
    job->plan.joins_nothing = true;
    add_marked(job, out);
    return MERGE_REFUSED;
}

/*
 * git may pair two different entries as a rename. A true rename changes the id and keeps the time
 * of creation. For an entry without a time, it must change nothing but the id.
 */
static bool may_be_other_entry(const struct entry_type *type, struct text base, struct text side)
{
    const struct identity identity = {.type = type};
    const char *key = NULL;
    const struct text id = identity_id(&identity, base, &key);
    if (!id.data || json_equal(id, identity_id(&identity, side, NULL)))
        return false;
    int64_t before = 0, after = 0;
    if (entry_type_time(type, base, &before) && entry_type_time(type, side, &after))
        return before != after;
    CLEANUP(buffer_release) struct buffer renamed_back = buffer_of(side);
    json_set(&renamed_back, key, id);
    return renamed_back.failed || !json_equal(base, json_document(&renamed_back));
}

/* False if there are conflicts. */
static bool join(const struct job *job, struct buffer *joined)
{
    const struct json_sides values = job->values;
    if (json_equal(values.ours, values.theirs) || json_equal(values.base, values.theirs))
        buffer_add(joined, values.ours);
    else if (json_equal(values.base, values.ours))
        buffer_add(joined, values.theirs);
    else
        return json_merge_can_join(values) &&
               json_merge(joined, values, &job->plan, &JSON_LAYOUT_COMPACT) == 0;
    return true;
}

static int job_run(struct job *job, struct buffer *out, struct error *error)
{
    const struct entry_type *const type = job->merge->type;
    const struct json_sides given = job->values;
    if (type && (may_be_other_entry(type, given.base, given.ours) ||
                 may_be_other_entry(type, given.base, given.theirs))) {
        error_describe(error, ERROR_INVALID,
                       "git took this for a rename, but the two sides may be different entries; "
                       "keep the side whose id fits the file's name");
        return refuse(job, out);
    }
    if (type && !plan_make(job))
        return error_no_memory(error);

    CLEANUP(buffer_release) struct buffer joined = {0};
    const bool is_clean = join(job, &joined);
    if (is_clean && type)
        entry_type_derive(type, &joined, given.base.data ? given.base : given.ours);
    if (joined.failed)
        return error_no_memory(error);
    if (!is_clean) {
        add_marked(job, out);
        return MERGE_CONFLICT;
    }
    struct error fault = {0};
    if (type && entry_type_validate(type, buffer_text(&joined), STAGE_STORED, &fault) < 0) {
        error_describe(error, ERROR_INVALID, "the two sides do not join to a valid entry: %s",
                       fault.message);
        return refuse(job, out);
    }
    add_clean(job, out, buffer_text(&joined));
    return MERGE_CLEAN;
}

static bool is_valid(const struct entry_type *type, struct text value, enum entry_type_stage stage)
{
    return value.data &&
           (!type || entry_type_validate(type, value, stage, &(struct error){0}) == 0);
}

enum merge_outcome merge_entry(struct json_sides values, const struct entry_type *type,
                               enum json_merge_strategy winner, struct buffer *out)
{
    assert(type);
    if (merge_log(values, type->fields.log, out))
        return out->failed ? MERGE_REFUSED : MERGE_CLEAN;
    CLEANUP(job_release)
    struct job job = {
        .merge = &(struct merge){.type = type}, .values = values, .plan.winner = winner};
    const struct text other = json_equal(values.base, values.theirs) ? values.ours
                              : json_equal(values.base, values.ours) ? values.theirs
                                                                     : TEXT_NONE;
    if (is_valid(type, other, STAGE_DRAFT)) {
        buffer_add(out, other);
        return out->failed ? MERGE_REFUSED : MERGE_CLEAN;
    }
    out->failed |= !plan_make(&job);
    if (out->failed || !json_merge_can_join(values))
        return MERGE_REFUSED;
    const bool is_clean = join(&job, out);
    if (!out->failed)
        entry_type_derive(type, out, values.base);
    if (out->failed || out->size > ENTRY_SIZE_MAX || !is_valid(type, buffer_text(out), STAGE_DRAFT))
        return MERGE_REFUSED;
    return is_clean && job.settled == 0 ? MERGE_CLEAN : MERGE_CONFLICT;
}

static struct text value_read(struct text file)
{
    struct error ignored;
    return json_check(file, &ignored) == 0 ? json_root(file) : TEXT_NONE;
}

int merge_file(const struct merge *merge, struct buffer *out, struct error *error)
{
    const struct json_sides texts = merge->texts;
    CLEANUP(job_release)
    struct job job = {
        .merge = merge,
        .values = {value_read(texts.base), value_read(texts.ours), value_read(texts.theirs)},
        .plan.marker_size =
            merge->marker_size > MERGE_MARKER_SIZE ? merge->marker_size : MERGE_MARKER_SIZE};
    int outcome = MERGE_REFUSED;
    const bool is_ours_untouched = text_equal(texts.base, texts.ours);
    if ((is_ours_untouched || text_equal(texts.base, texts.theirs)) && job.values.base.data &&
        is_valid(merge->type, is_ours_untouched ? job.values.theirs : job.values.ours,
                 STAGE_STORED)) {
        buffer_add(out, is_ours_untouched ? texts.theirs : texts.ours);
        outcome = MERGE_CLEAN;
    } else if (job.values.ours.data && job.values.theirs.data) {
        outcome = job_run(&job, out, error);
    } else {
        error_describe(error, ERROR_INVALID, "%s version is not JSON; keep the other, or repair it",
                       job.values.ours.data ? "their" : "our");
        add_whole_conflict(&job, out);
    }
    return out->failed ? error_no_memory(error) : outcome;
}
