#include "ops/transfer/route.h"

#include "format/rule.h"

static bool is_valid_draft(const struct entry_type *type, struct text entry)
{
    return entry_type_validate(type, entry, STAGE_DRAFT, &(struct error){0}) == 0;
}

static size_t known_keys_count(const struct entry_type *type, struct text entry)
{
    size_t count = 0;
    for (const struct rule *rule = type->rules; rule && rule->key; rule++)
        count += json_member(entry, text_of(rule->key)).data != NULL;
    return count;
}

/* A format that is an array or lines has no envelope, so only its entries identify it. */
static bool is_known_by_entries(const struct format *format)
{
    return !format->is_generic && !(format->shapes & SHAPE_OBJECT);
}

static bool format_claims(const struct format *format, struct text entry)
{
    const enum shape shape = format->shapes & SHAPE_ARRAY ? SHAPE_ARRAY : SHAPE_LINES;
    return format->detect(&(struct sample){.shape = shape, .value = entry});
}

const struct format *route_format_of(struct text entry)
{
    size_t cursor = 0;
    for (const struct format *format; (format = format_next(&cursor));)
        if (is_known_by_entries(format) && format_claims(format, entry))
            return format;
    const struct format *const fallback = format_default();
    for (size_t i = 0; i < fallback->type_count; i++)
        if (is_valid_draft(&fallback->types[i], entry))
            return fallback;
    return NULL;
}

static const struct format *new_store_format(const struct import_source *source, bool wants_lines)
{
    const struct image *const image = source->image;
    if (source->origin == SOURCE_ENTRY) {
        const struct format *const own =
            route_format_of(entry_text(image->collections->items[0].entry));
        if (own && (!wants_lines || (own->shapes & SHAPE_LINES)))
            return own;
    }
    if (image->format->is_generic)
        return format_generic(wants_lines ? SHAPE_LINES : SHAPE_ARRAY);
    return is_known_by_entries(image->format) ? image->format : format_default();
}

int route_new_store(const struct import_sources *sources, const struct format *forced,
                    bool wants_lines, struct image **image, struct error *error)
{
    const struct import_source *first = NULL;
    for (size_t i = 0; i < sources->count && !first; i++)
        if (image_count_entries(sources->files[i].image) > 0)
            first = &sources->files[i];
    first = first ? first : sources->files;
    const struct format *const format = forced ? forced : new_store_format(first, wants_lines);
    if (first->origin == SOURCE_ENTRY || first->image->format != format)
        return image_create(format, image, error);
    *image = image_copy_empty(first->image);
    return *image ? 0 : error_no_memory(error);
}

/* Detection sees only the first entry, which may be untypical, so this looks at them all. */
static bool has_entry_of(const struct collection *entries, const struct format *format)
{
    for (size_t i = 0; i < entries->count; i++)
        if (format_claims(format, entry_text(entries->items[i].entry)))
            return true;
    return false;
}

/* Whether entries that come without a collection's name may go into the target at all. */
static bool takes_nameless(const struct image *target, const struct collection *entries)
{
    if (target->format->is_generic)
        return target->count == 1;
    /* Chat formats require only an id, which would let anything in. */
    return target->shape != SHAPE_ARRAY || has_entry_of(entries, target->format);
}

int route_collection(const struct image *target, const struct import_source *source,
                     const struct collection *entries, struct collection **destination,
                     struct error *error)
{
    const struct image *const image = source->image;
    const struct format *const from = image->format, *const to = target->format;
    struct collection *found = image_collection(target, entries->directory.string);
    if (from->is_generic && image->shape != SHAPE_OBJECT) {
        if (takes_nameless(target, entries)) {
            *destination = target->count == 1 ? target->collections : NULL;
            return 0;
        }
        if (to->is_generic)
            return error_set(error, -EMEDIUMTYPE,
                             "nothing says which of the store's collections these entries are "
                             "for; wrap them as {\"COLLECTION\": [...]}");
        found = NULL;
    } else if (to->is_generic && target->shape != SHAPE_OBJECT) {
        found = entries->count == image_count_entries(image) ? target->collections : NULL;
    } else if (from->is_generic && is_known_by_entries(to)) {
        found = takes_nameless(target, entries) ? found : NULL;
    } else if (from != to && !to->is_generic &&
               (is_known_by_entries(from) || is_known_by_entries(to))) {
        found = NULL;
    }
    if (!found)
        return error_set(error, -EMEDIUMTYPE,
                         "the store is of the format %s and cannot hold this file's %s (format "
                         "%s); import the file into a new store",
                         to->name, entries->directory.string, from->name);
    *destination = found;
    return 0;
}

struct collection *route_entry(const struct image *target, struct text entry)
{
    struct collection *best = target->collections;
    size_t best_score = 0;
    for (size_t c = 0; c < target->count; c++) {
        const struct entry_type *const type = target->collections[c].identity.type;
        const size_t score =
            known_keys_count(type, entry) + (is_valid_draft(type, entry) ? RULES_MAX : 0);
        if (score > best_score) {
            best = &target->collections[c];
            best_score = score;
        }
    }
    return best;
}
