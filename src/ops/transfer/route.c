#include "ops/transfer/route.h"

#include "format/rule.h"

static bool is_valid_draft(const struct entry_type *type, struct text entry)
{
    struct error ignored = {0};
    return entry_type_validate(type, entry, STAGE_DRAFT, &ignored) == 0;
}

static size_t known_keys_count(const struct entry_type *type, struct text entry)
{
    size_t count = 0;
    for (const struct rule *rule = type->rules; rule && rule->key; rule++)
        count += json_member(entry, text_of(rule->key)).data != NULL;
    return count;
}

/* Formats without an envelope are known by their entries. */
static bool is_known_by_entries(const struct format *format)
{
    return !format->is_generic && !(format->shapes & SHAPE_OBJECT);
}

static bool format_claims(const struct format *format, struct text entry)
{
    const enum shape shape = format->shapes & SHAPE_ARRAY ? SHAPE_ARRAY : SHAPE_LINES;
    return format->detect(&(struct sample){.shape = shape, .value = entry});
}

const struct format *placement_format_of(struct text entry)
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

static const struct format *format_suiting(const struct incoming *incoming, bool wants_lines)
{
    const struct image *const image = incoming->image;
    if (incoming->form == INCOMING_ENTRY) {
        const struct format *const own =
            placement_format_of(entry_text(image->collections->items[0].entry));
        if (own && (!wants_lines || (own->shapes & SHAPE_LINES)))
            return own;
    }
    if (image->format->is_generic)
        return format_generic(wants_lines ? SHAPE_LINES : SHAPE_ARRAY);
    return is_known_by_entries(image->format) ? image->format : format_default();
}

int placement_new_store(const struct intake *intake, const struct format *forced, bool wants_lines,
                        struct image **image, struct error *error)
{
    const struct incoming *first = NULL;
    for (size_t i = 0; i < intake->count && !first; i++)
        if (image_count_entries(intake->files[i].image) > 0)
            first = &intake->files[i];
    first = first ? first : intake->files;
    const struct format *const format = forced ? forced : format_suiting(first, wants_lines);
    if (first->form == INCOMING_ENTRY || first->image->format != format)
        return image_create(format, image, error);
    struct image *const empty = image_copy_empty(first->image);
    if (!empty)
        return error_no_memory(error);
    *image = empty;
    return 0;
}

/* An odd first entry hides the format of a file, so any entry may show it. */
static bool has_entry_of(const struct collection *source, const struct format *format)
{
    for (size_t i = 0; i < source->count; i++)
        if (format_claims(format, entry_text(source->items[i].entry)))
            return true;
    return false;
}

/* Whether entries that come without a collection's name may go into the target at all. */
static bool takes_nameless(const struct image *target, const struct collection *source)
{
    if (target->format->is_generic)
        return target->count == 1;
    /* Chat formats require only an id, which would let anything in. */
    return target->shape != SHAPE_ARRAY || has_entry_of(source, target->format);
}

int placement_of_collection(const struct image *target, const struct incoming *incoming,
                            const struct collection *source, struct collection **home,
                            struct error *error)
{
    const struct image *const image = incoming->image;
    const struct format *const from = image->format, *const to = target->format;
    struct collection *found = image_collection(target, source->directory.string);
    if (from->is_generic && image->shape != SHAPE_OBJECT) {
        if (takes_nameless(target, source)) {
            *home = target->count == 1 ? target->collections : NULL;
            return 0;
        }
        if (to->is_generic)
            return error_set(error, -EMEDIUMTYPE,
                             "nothing says which of the store's collections these entries are "
                             "for; wrap them as {\"COLLECTION\": [...]}");
        found = NULL;
    } else if (to->is_generic && target->shape != SHAPE_OBJECT) {
        found = source->count == image_count_entries(image) ? target->collections : NULL;
    } else if (from->is_generic && is_known_by_entries(to)) {
        found = takes_nameless(target, source) ? found : NULL;
    } else if (from != to && !to->is_generic &&
               (is_known_by_entries(from) || is_known_by_entries(to))) {
        found = NULL;
    }
    if (!found)
        return error_set(error, -EMEDIUMTYPE,
                         "the store is of the format %s and cannot hold this file's %s (format "
                         "%s); import the file into a new store",
                         to->name, source->directory.string, from->name);
    *home = found;
    return 0;
}

struct collection *placement_of_entry(const struct image *target, struct text entry)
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
