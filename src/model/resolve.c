#include "model/resolve.h"

#include "json/value.h"

struct side side_of(struct entry *entry, enum author author)
{
    const struct text text = entry_is_loaded(entry) ? entry_text(entry) : TEXT_NONE;
    return (struct side){entry_digest(entry), text, author};
}

/* Both versions are the owner's, and the later may lack the earlier one's change. */
static enum resolution lost_update_resolve(const struct side *base, const struct side *ours,
                                           const struct side *theirs, const struct entry_type *type,
                                           struct buffer *merged)
{
    if (!base || !type->catch_up || json_type(theirs->text) != JSON_OBJECT)
        return RESOLVED_THEIRS;
    buffer_add(merged, theirs->text);
    if (!merged->failed)
        type->catch_up(merged, base->text, ours->text);
    const bool is_of_use = merged->failed || (merged->size <= ENTRY_SIZE_MAX &&
                                              !json_equal(buffer_text(merged), theirs->text));
    return is_of_use ? RESOLVED_MERGED : RESOLVED_THEIRS;
}

static bool is_newer(const struct entry_type *type, struct text entry, struct text than)
{
    int64_t time = INT64_MIN, other = INT64_MIN;
    entry_type_updated(type, entry, &time);
    entry_type_updated(type, than, &other);
    return time > other;
}

/* Whether theirs is the base, as it is or in the form that the owner gives all that it writes. */
static bool is_unchanged(const struct side *base, const struct side *theirs,
                         const struct entry_type *type)
{
    return base &&
           (theirs->digest == base->digest ||
            (theirs->digest != 0 && theirs->digest == entry_type_rebuilt_digest(type, base->text)));
}

enum resolution resolve(const struct side *base, const struct side *ours, const struct side *theirs,
                        const struct entry_type *type, struct buffer *merged)
{
    if (ours->author == AUTHOR_OWNER_OVERWRITTEN)
        return lost_update_resolve(base, ours, theirs, type, merged);
    if (ours->digest == theirs->digest)
        return RESOLVED_EQUAL;
    if (theirs->author == AUTHOR_OWNER_STALE)
        return RESOLVED_OURS;
    if (base && ours->digest == base->digest)
        return RESOLVED_THEIRS;
    if (theirs->author == AUTHOR_OWNER_UNDOING || is_unchanged(base, theirs, type))
        return RESOLVED_OURS;

    /* Both sides changed the entry, or nobody knows which did. */
    if (ours->author == AUTHOR_OWNER || theirs->author == AUTHOR_IMPORT_REPLACING)
        return RESOLVED_THEIRS;
    if (theirs->author == AUTHOR_IMPORT)
        return is_newer(type, theirs->text, ours->text) ? RESOLVED_THEIRS : RESOLVED_OURS;
    return theirs->author == AUTHOR_OWNER_UNWATCHED ? CONFLICT_THEIRS_WINS : CONFLICT_OURS_WINS;
}
