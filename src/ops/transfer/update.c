#include "ops/transfer/update.h"

#include "format/value_set.h"
#include "model/merge_file.h"
#include "json/diff.h"
#include "json/edit.h"
#include "json/outline.h"
#include "json/value.h"

static bool is_edited(const struct update *update)
{
    return update->base->digest != entry_digest(update->stored);
}

/*
 * Whether the incoming version is taken for a change to the base. If not, the newer version stands
 * whole. A base that is only a guess is used only for a version that is clearly a later one.
 */
static bool should_merge(const struct update *update, struct text base)
{
    const struct text ours = entry_text(update->stored), theirs = entry_text(update->incoming);
    if (!update->may_merge || update->author == AUTHOR_IMPORT_REPLACING)
        return false;
    if (update->type->facts)
        return true;
    if (!is_edited(update))
        return false;
    const struct text start = base.data ? base : ours;
    if (update->base->is_guess)
        return entry_type_is_newer(update->type, theirs, start) &&
               !entry_type_is_newer(update->type, ours, theirs);
    return !entry_type_is_newer(update->type, start, theirs);
}

static void set_add_all(struct value_set *set, struct text list)
{
    for (struct json_cursor at = json_cursor(list); json_next(&at);)
        value_set_add(set, at.value);
}

/*
 * Adds `theirs` with the base's facts in front of its own, since an import removes none. Unless
 * `ours` is missing, leaves out those that neither it nor theirs has.
 */
static void facts_widen(struct buffer *out, const char *path, struct json_sides sides)
{
    CLEANUP(value_set_release) struct value_set present = {0}, listed = {0};
    CLEANUP(buffer_release) struct buffer list = {0};
    const struct text own = json_get(sides.theirs, path);
    buffer_add(out, sides.theirs);
    if (json_type(own) != JSON_ARRAY || !sides.base.data)
        return;
    set_add_all(&present, json_get(sides.ours, path));
    set_add_all(&present, own);
    for (struct json_cursor at = json_cursor(json_get(sides.base, path)); json_next(&at);) {
        if (sides.ours.data && !value_set_has(&present, at.value))
            continue;
        value_set_add(&listed, at.value);
        list_add(&list, at.value);
    }
    for (struct json_cursor at = json_cursor(own); json_next(&at);)
        if (!value_set_has(&listed, at.value))
            list_add(&list, at.value);
    list.failed |= present.failed || listed.failed;
    list_store(&list, out, path);
}

/* The versions to merge. Each holds a reference, and the base may be null. */
struct versions {
    struct entry *base;
    struct entry *theirs;
    struct entry *next_base;
};

static void versions_release(struct versions *versions)
{
    entry_drop(&versions->base);
    entry_drop(&versions->theirs);
    entry_drop(&versions->next_base);
}

/* Replaces `*entry` by one with the buffer's text, and empties that. False without memory. */
static bool entry_take(struct entry **entry, struct buffer *text)
{
    entry_drop(entry);
    *entry = text->failed ? NULL : entry_new(buffer_text(text));
    buffer_release(text);
    return *entry != NULL;
}

/* False without memory. */
static bool base_prepare(const struct update *update, struct versions *versions)
{
    /* Facts that nobody saw come in may as well be the user's own. */
    if (!update->base->entry || (update->base->is_guess && !is_edited(update)))
        return true;
    versions->base = entry_ref(update->base->entry);
    if (!is_edited(update) || !json_is_outline(entry_text(versions->base)))
        return true;
    struct buffer filled = {0};
    const struct text sides[] = {entry_text(update->stored), entry_text(update->incoming)};
    json_outline_fill(&filled, entry_text(versions->base), sides, COUNT_OF(sides));
    return entry_take(&versions->base, &filled);
}

/* The next base has every fact that ever came in, so that one that was removed stays so. */
static bool facts_prepare(const struct update *update, struct versions *versions)
{
    const struct text base = entry_text(versions->base), theirs = entry_text(update->incoming);
    struct buffer text = {0};
    facts_widen(&text, update->type->facts,
                (struct json_sides){base, entry_text(update->stored), theirs});
    if (!entry_take(&versions->theirs, &text))
        return false;
    facts_widen(&text, update->type->facts, (struct json_sides){base, TEXT_NONE, theirs});
    return entry_take(&versions->next_base, &text);
}

/*
 * A service gives each of its versions a time of its own. One with the base's time is more likely a
 * copy with edits, and the service's next version will not have those.
 */
static bool is_edited_copy(const struct update *update, const struct versions *versions)
{
    const char *const path = update->type->fields.updated;
    const struct text time = json_get(entry_text(versions->base), path);
    return time.data && json_equal(time, json_get(entry_text(update->incoming), path));
}

static void path_note(void *context, const struct json_change *change)
{
    buffer_add(context, change->path);
    buffer_add_byte(context, '\0');
}

/*
 * The disputed fields are those that would be different had theirs won. The conflict gets a base
 * that differs from theirs only there, so settling it takes back nothing of a later import.
 */
static void conflict_note(const struct update *update, const struct versions *versions,
                          struct text result, struct arrival *arrival)
{
    const struct json_sides sides = {entry_text(versions->base), entry_text(update->stored),
                                     entry_text(versions->theirs)};
    CLEANUP(buffer_release) struct buffer other = {0}, base = {0};
    const bool joins = merge_entry(sides, update->type, JSON_MERGE_THEIRS, &other) != MERGE_REFUSED;
    entry_assign(&arrival->loser, versions->theirs);
    entry_drop(&arrival->loser_base);
    arrival->disputed.size = 0;
    if (other.failed || !json_diff(result, joins ? buffer_text(&other) : sides.theirs, path_note,
                                   &arrival->disputed))
        arrival->disputed.failed = true;
    const struct json_sides backwards = {buffer_text(&other), result, sides.theirs};
    if (joins && merge_entry(backwards, update->type, JSON_MERGE_OURS, &base) != MERGE_REFUSED)
        arrival->disputed.failed |= !entry_take(&arrival->loser_base, &base);
    arrival->disputed.failed |= base.failed;
}

int update_resolve(const struct update *update, struct buffer *value, struct arrival *arrival,
                   struct error *error)
{
    CLEANUP(versions_release)
    struct versions versions = {NULL, entry_ref(update->incoming), entry_ref(update->incoming)};
    if (!base_prepare(update, &versions))
        return error_no_memory(error);
    const bool merges = should_merge(update, entry_text(versions.base));
    if (merges && update->type->facts && !facts_prepare(update, &versions))
        return error_no_memory(error);

    const struct side ours = side_of(update->stored, AUTHOR_USER);
    const struct side theirs = side_of(versions.theirs, update->author);
    struct side base = side_of(versions.base, AUTHOR_IMPORT);
    if (is_edited(update))
        base.digest = update->base->digest;
    const enum resolution resolution =
        resolve(merges ? &base : NULL, &ours, &theirs, update->type, merges ? value : NULL);
    if (resolution != RESOLVED_MERGED && resolution != CONFLICT_MERGED) {
        value->size = 0;
        buffer_add(value, resolution == RESOLVED_THEIRS ? theirs.text : TEXT_NONE);
    }
    /* Exports do not keep to one order of keys. */
    if (merges && value->size > 0 && !value->failed &&
        json_digest_unordered(buffer_text(value)) == json_digest_unordered(ours.text))
        value->size = 0;
    if (resolution == CONFLICT_MERGED || resolution == CONFLICT_OURS_WINS)
        conflict_note(update, &versions, value->size > 0 ? buffer_text(value) : ours.text, arrival);
    else if (merges && is_edited_copy(update, &versions))
        entry_assign(&versions.next_base, update->base->entry);
    if (merges || resolution == RESOLVED_THEIRS)
        entry_assign(&arrival->base, versions.next_base);
    if (value->size > 0)
        arrival->is_merged =
            merges && !json_equal(buffer_text(value), entry_text(update->incoming));
    return value->failed || arrival->disputed.failed ? error_no_memory(error) : (int)resolution;
}
