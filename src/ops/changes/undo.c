#include "ops/changes/undo.h"

#include "model/merge_file.h"
#include "ops/changes/edges.h"
#include "store/lookup.h"
#include "json/value.h"

#include <inttypes.h>

#define IS_GONE "its versions of then are no longer kept, so it stays as it is"

static int problem(struct revision *revision, const struct cell *cell, const char *text,
                   struct error *error)
{
    return revision_remark(revision, cell->key, true, text, error);
}

/* The name that the cell's entry is to have, as planned so far. */
static struct entry_key planned_key(const struct cell *cell)
{
    return cell->to ? cell->to->key : cell->key;
}

static bool keys_equal(struct entry_key a, struct entry_key b)
{
    return strcmp(a.directory, b.directory) == 0 && strcmp(a.name, b.name) == 0;
}

static int deletion_undo(struct revision *revision, struct effect effect, struct error *error)
{
    struct cell *const cell = revision_cell(revision, effect.first);
    CLEANUP(entry_drop) struct entry *old = NULL;
    if (!cell)
        return error_no_memory(error);
    if (past_before(&revision->past, effect.first, &old, error) < 0)
        return error->code;
    if (!old)
        return problem(revision, cell, "the deleted version is no longer kept", error);
    if (!cell->planned)
        return revision_plan(revision, cell, cell->key, old, error);
    CLEANUP(entry_drop) struct entry *present = entry_ref(cell->planned);
    if (entry_pin(&present, error) < 0)
        return error->code;
    return json_equal(entry_text(present), entry_text(old))
               ? 0
               : problem(revision, cell,
                         "it has been made anew since, and stays; the deleted one is in .history",
                         error);
}

/*
 * Sets `*is_same` if the cell still has what the effect left. Otherwise `*base` is that, if kept.
 */
static int base_find(struct revision *revision, struct effect effect, const struct cell *cell,
                     struct entry **base, bool *is_same, struct error *error)
{
    const uint64_t digest = entry_digest(cell->planned);
    *is_same = digest == effect.last->after ||
               digest == timeline_settle(&revision->timeline, effect.last)->after;
    if (*is_same)
        return 0;
    CLEANUP(entry_drop) struct entry *present = entry_ref(cell->planned);
    if (past_after(&revision->past, effect.last, base, error) < 0 || entry_pin(&present, error) < 0)
        return error->code;
    *is_same = *base && json_equal(entry_text(*base), entry_text(present));
    return 0;
}

/* Swaps `*old` for the present entry without what was changed between `*old` and `base`. */
static int edit_merge(struct revision *revision, const struct cell *cell, const struct entry *base,
                      struct entry **old, struct error *error)
{
    CLEANUP(entry_drop) struct entry *present = entry_ref(cell->planned);
    struct identity identity = {0};
    if (entry_pin(&present, error) < 0)
        return error->code;
    store_describe(revision->store, cell->key.directory, &identity, NULL);
    CLEANUP(buffer_release) struct buffer merged = {0};
    const struct json_sides sides = {entry_text(base), entry_text(*old), entry_text(present)};
    const enum merge_outcome outcome =
        merge_entry(sides, identity.type, JSON_MERGE_THEIRS, &merged);
    entry_drop(old);
    if (merged.failed || (outcome != MERGE_REFUSED && !(*old = entry_new(buffer_text(&merged)))))
        return error_no_memory(error);
    if (outcome == MERGE_CLEAN)
        return 0;
    return problem(
        revision, cell,
        outcome == MERGE_REFUSED
            ? "without this change its later edits would not be valid, so it stays as it is"
            : "a later edit changed the same text, and stays; the old text is in .history",
        error);
}

/* `base` is null if the cell has just what the effect left. */
static int edit_undo(struct revision *revision, struct effect effect, struct cell *cell,
                     const struct entry *base, struct error *error)
{
    struct cell *to = cell->to;
    if (effect_action(effect) == ACTION_RENAMED) {
        if (!keys_equal(planned_key(cell), effect.last->key))
            return problem(revision, cell, "it has been renamed again since, and stays", error);
        if (!(to = revision_cell(revision, effect.first)))
            return error_no_memory(error);
    }
    CLEANUP(entry_drop) struct entry *old = NULL;
    if (past_before(&revision->past, effect.first, &old, error) < 0)
        return error->code;
    if (!old)
        return problem(revision, cell, IS_GONE, error);
    if (base && edit_merge(revision, cell, base, &old, error) < 0)
        return error->code;
    const int planned =
        old ? revision_plan(revision, cell, to ? to->key : cell->key, old, error) : 0;
    if (planned > 0)
        cell->to = to == cell ? NULL : to;
    return planned;
}

static int effect_undo(struct revision *revision, struct effect effect, struct error *error)
{
    const enum action action = effect_action(effect);
    if (action == ACTION_DELETED)
        return deletion_undo(revision, effect, error);
    struct cell *const cell =
        revision_cell(revision, timeline_follow(&revision->timeline, effect.last));
    if (!cell)
        return error_no_memory(error);
    if (!cell->planned)
        return action == ACTION_CREATED
                   ? 0
                   : revision_remark(revision, cell->key, false,
                                     "it has been deleted since, and stays so", error);
    CLEANUP(entry_drop) struct entry *base = NULL;
    bool is_same = false;
    if (base_find(revision, effect, cell, &base, &is_same, error) < 0)
        return error->code;
    if (action == ACTION_CREATED)
        return is_same ? revision_plan(revision, cell, cell->key, NULL, error)
                       : problem(revision, cell, "it has been changed since, and stays", error);
    if (!is_same && timeline_is_replaced(&revision->timeline, effect.last))
        return problem(revision, cell, "it has been deleted and made anew since, and stays", error);
    return is_same || base ? edit_undo(revision, effect, cell, is_same ? NULL : base, error)
                           : problem(revision, cell, IS_GONE, error);
}

/* Calls off each rename to a name that is taken. That keeps its own name taken, so it repeats. */
static int renames_check(struct revision *revision, struct error *error)
{
    for (bool is_settled = false; !is_settled;) {
        is_settled = true;
        for (size_t i = 0; i < revision->cell_count; i++) {
            struct cell *const cell = revision->cells[i], *const to = cell->to;
            if (!to)
                continue;
            if ((!to->planned || to->to) && (!to->from || to->from == cell)) {
                to->from = cell;
                continue;
            }
            if (to->from == cell)
                to->from = NULL;
            cell->to = NULL;
            entry_assign(&cell->planned, cell->present.entry);
            is_settled = false;
            if (problem(revision, cell, "another entry has its old name now, so it stays", error) <
                0)
                return error->code;
        }
    }
    return 0;
}

static void renames_carry_out(struct revision *revision)
{
    for (size_t i = 0; i < revision->cell_count; i++)
        if (revision->cells[i]->to)
            revision->cells[i]->leaving = TAKE(revision->cells[i]->planned);
    for (size_t i = 0; i < revision->cell_count; i++)
        if (revision->cells[i]->from)
            revision->cells[i]->planned = TAKE(revision->cells[i]->from->leaving);
}

static int effects_undo(struct revision *revision, const struct effects *effects,
                        struct error *error)
{
    revision_clear(revision);
    /* The cells are listed in the order of the change, though it is undone from its end. */
    for (size_t i = 0; i < effects->count; i++)
        if (!revision_cell(revision, effects->items[i].first))
            return error_no_memory(error);
    for (size_t i = effects->count; i-- > 0;)
        if (effect_undo(revision, effects->items[i], error) < 0)
            return error->code;
    if (renames_check(revision, error) < 0)
        return error->code;
    renames_carry_out(revision);
    return revision_check_edges(revision, error);
}

/* The last change is the last that has come to anything, as in the log. */
static int change_find(const struct revision *revision, int64_t number,
                       const struct logged_change **found, struct error *error)
{
    const struct timeline *const timeline = &revision->timeline;
    for (size_t i = timeline->change_count; i-- > 0;) {
        const struct logged_change *const change = *found = &timeline->changes[i];
        CLEANUP(effects_release) struct effects effects = {0};
        if (number == 0 && effects_find(timeline, change, false, &effects, error) < 0)
            return error->code;
        if (change->note.change == number || effects.count > 0)
            return 0;
    }
    if (number == 0)
        return error_set(error, -ENOENT, "the log has no change to undo");
    return error_set(error, -ENOENT, "%s change %" PRId64 "; 'entryfs log' lists them",
                     number > revision->mark.change ? "there is no" : "the log no longer has",
                     number);
}

int undo_plan(struct revision *revision, int64_t number, const struct logged_change **change,
              struct error *error)
{
    if (change_find(revision, number, change, error) < 0)
        return error->code;
    const struct event_note *const note = &(*change)->note;
    if (note->source == SOURCE_COMMAND && strcmp(note->program, "purge") == 0)
        return error_set(error, -EPERM,
                         "change %" PRId64 " is a purge, which cannot be undone; name another",
                         note->change);
    if (!(*change)->is_whole)
        return error_set(error, -ENOENT,
                         "the log has only the end of change %" PRId64
                         "; restore a snapshot instead",
                         note->change);
    CLEANUP(effects_release) struct effects effects = {0};
    if (effects_find(&revision->timeline, *change, true, &effects, error) < 0 ||
        effects_undo(revision, &effects, error) < 0)
        return error->code;
    const int salvaged = past_salvage(&revision->past, error);
    return salvaged > 0 ? effects_undo(revision, &effects, error) : salvaged;
}
