#include "ops/maintain/checkpoints.h"

#include "json/value.h"

bool checkpoint_is_in(const struct collection *checkpoints, size_t index, const char *session)
{
    CLEANUP(entry_drop)
    struct entry *entry = session ? entry_pinned(checkpoints->items[index].entry) : NULL;
    return !session ||
           json_get_is(entry_text(entry), checkpoints->identity.type->fields.session, session);
}

static bool is_checkpoint(const struct entry_type *type)
{
    return type->fields.sequence || type->fields.rank;
}

static bool has_checkpoints(const struct format *format)
{
    for (size_t i = 0; i < format->type_count; i++)
        if (is_checkpoint(&format->types[i]))
            return true;
    return false;
}

int checkpoints_find(const struct image *image, const char *session,
                     const struct collection **checkpoints, struct error *error)
{
    const struct collection *found = NULL;
    for (size_t c = 0; c < image->count && !found; c++)
        if (is_checkpoint(image->collections[c].identity.type))
            found = &image->collections[c];
    if (!found)
        return error_set(error, -ENOENT, "%s stores have no checkpoints; name an %s store",
                         image->format->name, format_names(has_checkpoints, " or ").string);
    bool is_known = !session;
    for (size_t i = 0; i < found->count && !is_known; i++)
        is_known = checkpoint_is_in(found, i, session);
    if (!is_known)
        return error_set(error, -ENOENT,
                         "no checkpoint is in the session '%.200s'; 'entryfs stats' lists the "
                         "sessions",
                         session);
    *checkpoints = found;
    return 0;
}
