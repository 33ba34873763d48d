#include "model/resolve.h"

#include "model/merge_file.h"
#include "json/value.h"

struct side side_of(struct entry *entry, enum author author)
{
    const struct text text = entry_is_loaded(entry) ? entry_text(entry) : TEXT_NONE;
    return (struct side){entry_digest(entry), text, author};
}

/* Whether theirs is the base, as it is or in the form that the owner gives all that it writes. */
static bool is_unchanged(const struct side *base, const struct side *theirs,
                         const struct entry_type *type)
{
    return base &&
           (theirs->digest == base->digest ||
            (theirs->digest != 0 && theirs->digest == entry_type_rebuilt_digest(type, base->text)));
}

/* Merges field by field. False if that gives no valid entry. */
static bool fields_resolve(const struct side *base, const struct side *ours,
                           const struct side *theirs, const struct entry_type *type,
                           struct buffer *merged, enum resolution *resolution)
{
    /* Where both added to one list, the first side's items come first: it is the earlier one. */
    const bool ours_is_later = ours->author == AUTHOR_SAVING;
    const struct json_sides sides = {base->text, ours_is_later ? theirs->text : ours->text,
                                     ours_is_later ? ours->text : theirs->text};
    /* Between two writes of the owner's the later one wins, and that is no conflict. */
    const bool are_owners = ours->author == AUTHOR_OWNER;
    const enum merge_outcome outcome = merge_entry(
        sides, type, ours_is_later || are_owners ? JSON_MERGE_THEIRS : JSON_MERGE_OURS, merged);
    if (outcome == MERGE_REFUSED)
        return false;
    const bool is_conflict = outcome == MERGE_CONFLICT && !are_owners;
    if (json_equal(buffer_text(merged), ours->text))
        *resolution = is_conflict ? CONFLICT_OURS_WINS : RESOLVED_OURS;
    else if (!is_conflict && json_equal(buffer_text(merged), theirs->text))
        *resolution = RESOLVED_THEIRS;
    else
        *resolution = is_conflict ? CONFLICT_MERGED : RESOLVED_MERGED;
    return true;
}

enum resolution resolve(const struct side *base, const struct side *ours, const struct side *theirs,
                        const struct entry_type *type, struct buffer *merged)
{
    if (ours->digest == theirs->digest)
        return RESOLVED_EQUAL;
    if (theirs->author == AUTHOR_OWNER_STALE)
        return RESOLVED_OURS;
    if (base && ours->digest == base->digest)
        return RESOLVED_THEIRS;
    if (theirs->author == AUTHOR_OWNER_UNDOING || is_unchanged(base, theirs, type))
        return RESOLVED_OURS;

    /* Both sides changed the entry, or nobody knows which did. */
    if (theirs->author == AUTHOR_IMPORT_REPLACING)
        return RESOLVED_THEIRS;
    enum resolution resolution = RESOLVED_MERGED;
    /* An import can do without the base's text: whatever differs then counts as changed by both. */
    const bool is_import = theirs->author == AUTHOR_IMPORT;
    if (merged && base && (base->text.data || is_import) && ours->text.data && theirs->text.data &&
        fields_resolve(base, ours, theirs, type, merged, &resolution))
        return resolution;
    if (ours->author == AUTHOR_OWNER)
        return RESOLVED_THEIRS;
    if (is_import && !base)
        return entry_type_is_newer(type, theirs->text, ours->text) ? RESOLVED_THEIRS
                                                                   : RESOLVED_OURS;
    return theirs->author == AUTHOR_OWNER_UNWATCHED ? CONFLICT_THEIRS_WINS : CONFLICT_OURS_WINS;
}
