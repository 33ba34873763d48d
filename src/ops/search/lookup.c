/* Comparing what the user typed with the name and the id of every entry. */
#include "ops/search/lookup.h"

#include "model/keyed.h"
#include "json/value.h"

/* How well an entry fits what was typed, from worst to best. */
enum fit {
    FIT_NONE,
    FIT_PREFIX,
    FIT_ID,
    FIT_NAME,
};

static enum fit fit_of(struct text wanted, struct text id, const char *name)
{
    if (!wanted.data)
        return FIT_NONE;
    if (text_equal(wanted, text_of(name)))
        return FIT_NAME;
    if ((id.data && text_equal(wanted, id)) || text_equal(wanted, name_stem(name)))
        return FIT_ID;
    return text_starts_with(id, wanted) || text_starts_with(name_stem(name), wanted) ? FIT_PREFIX
                                                                                     : FIT_NONE;
}

/* What follows the collection's directory in `wanted`, or TEXT_NONE. */
static struct text within(const struct collection *collection, struct text wanted)
{
    const struct text directory = text_of(collection->directory.string);
    if (text_starts_with(wanted, directory) && wanted.size > directory.size &&
        wanted.data[directory.size] == '/')
        return text_between(wanted.data + directory.size + 1, text_end(wanted));
    const char *const slash = memrchr(wanted.data, '/', wanted.size);
    if (!slash || !text_ends_with(wanted, TEXT(".json")))
        return TEXT_NONE;
    const struct text parent = text_between(wanted.data, slash);
    return text_ends_with(parent, directory) && slash[-1 - (ptrdiff_t)directory.size] == '/'
               ? text_between(slash + 1, text_end(wanted))
               : TEXT_NONE;
}

int lookup_entries(const struct image *image, struct text wanted, struct hits *hits)
{
    CLEANUP(buffer_release) struct buffer scratch = {0};
    enum fit best = FIT_PREFIX;
    for (size_t i = 0; i < image->count; i++) {
        const struct collection *const collection = &image->collections[i];
        const struct text inner = within(collection, wanted);
        for (size_t index = 0; index < collection->count; index++) {
            CLEANUP(entry_drop) struct entry *entry = entry_pinned(collection->items[index].entry);
            if (!entry)
                return -ENOMEM;
            struct text id = entry_id(entry, &collection->identity);
            if (json_type(id) == JSON_STRING)
                id = json_string(id, &scratch);
            const enum fit whole = fit_of(wanted, id, entry_name(entry));
            const enum fit part = fit_of(inner, id, entry_name(entry));
            const enum fit fit = whole > part ? whole : part;
            if (fit > best) {
                best = fit;
                hits->count = 0;
            }
            if (scratch.failed || (fit == best && !hits_add(hits, hit_of(collection, index))))
                return -ENOMEM;
        }
    }
    return 0;
}
