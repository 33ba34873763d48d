#include "ops/transfer/route.h"

#include "format/rule.h"
#include "format/transcript/message.h"

static bool is_valid_draft(const struct entry_type *type, struct text entry)
{
    return entry_type_validate(type, entry, STAGE_DRAFT, &(struct error){0}) == 0;
}

/* Whether a member of the entry is a list of messages, or a tree of nodes that hold them. */
static bool has_messages(struct text entry)
{
    for (struct json_cursor member = json_cursor(entry); json_next(&member);)
        for (struct json_cursor at = json_cursor(member.value); json_next(&at);)
            if (message_is_one(at.value) || json_type(json_get(at.value, "message")) == JSON_OBJECT)
                return true;
    return false;
}

/* A note needs only a title, so a chat of an unknown kind would pass for an empty one. */
static bool is_chat_as_note(const struct entry_type *type, struct text entry)
{
    return type->body && !type->turns && !json_get(entry, type->body).data && has_messages(entry);
}

static bool entry_fits(const struct entry_type *type, struct text entry)
{
    return is_valid_draft(type, entry) && !is_chat_as_note(type, entry);
}

static size_t known_keys_count(const struct entry_type *type, struct text entry)
{
    size_t count = 0;
    for (const struct rule *rule = type->rules; rule && rule->key; rule++)
        count += json_member(entry, text_of(rule->key)).data != NULL;
    return count;
}

/*
 * A format that is an array or lines has no envelope, so only its entries identify it. An
 * export's entries do so too, whatever its shape.
 */
static bool is_known_by_entries(const struct format *format)
{
    return !format->is_generic && (!(format->shapes & SHAPE_OBJECT) || format->export_stem);
}

static bool format_claims(const struct format *format, struct text entry)
{
    const enum shape shape = format->shapes & SHAPE_ARRAY ? SHAPE_ARRAY : SHAPE_LINES;
    return format->detect && format->detect(&(struct sample){.shape = shape, .value = entry});
}

/* The chat or memory format that the entry comes from, or null. */
static const struct format *format_claiming(struct text entry)
{
    size_t cursor = 0;
    for (const struct format *format; (format = format_next(&cursor));)
        if (is_known_by_entries(format) && format_claims(format, entry))
            return format;
    return NULL;
}

bool route_is_at_home(const struct format *format, const struct entry_type *type, struct text entry)
{
    return is_valid_draft(type, entry) &&
           (format->shapes != SHAPE_ARRAY || format_claims(format, entry));
}

const struct format *route_format_of(struct text entry)
{
    const struct format *const claiming = format_claiming(entry);
    if (claiming)
        return claiming;
    const struct format *const fallback = format_default();
    for (size_t i = 0; i < fallback->type_count; i++)
        if (entry_fits(&fallback->types[i], entry))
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
    /* The default format takes checkpoints that have sequence numbers, and no others. */
    const bool keeps_format =
        is_known_by_entries(image->format) || image->format->types->fields.rank;
    return keeps_format ? image->format : format_default();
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

/* Refuses entries without a collection's name that are chats, and would become empty notes. */
static int chats_refuse(const struct image *target, const struct collection *entries,
                        struct error *error)
{
    if (target->format->is_generic || target->shape != SHAPE_OBJECT)
        return 0;
    for (size_t i = 0; i < entries->count; i++) {
        const struct text entry = entry_text(entries->items[i].entry);
        bool is_note = false, fits = false;
        for (size_t c = 0; c < target->count; c++)
            is_note |= is_chat_as_note(target->collections[c].identity.type, entry);
        for (size_t c = 0; is_note && c < target->count; c++)
            fits |= entry_fits(target->collections[c].identity.type, entry);
        const struct format *const own = is_note ? format_claiming(entry) : NULL;
        /* With several collections, the one for conversations says what the entry lacks. */
        if (is_note && !fits && (own || target->count == 1))
            return error_set(error, -EMEDIUMTYPE,
                             "the store is of the format %s and cannot hold this file's chat "
                             "(format %s); import the file into a new store",
                             target->format->name, (own ? own : format_generic(SHAPE_ARRAY))->name);
    }
    return 0;
}

static int destination_find(const struct image *target, const struct import_source *source,
                            const struct collection *entries, struct collection **destination,
                            struct error *error)
{
    const struct image *const image = source->image;
    const struct format *const from = image->format, *const to = target->format;
    struct collection *found = image_collection(target, entries->directory.string);
    /* Conversations come as they were exported or copied, and the backend refuses any others. */
    if (to->directory && from->is_generic) {
        *destination = found ? found : target->collections;
        return 0;
    }
    if (from->is_generic && image->shape != SHAPE_OBJECT) {
        if (chats_refuse(target, entries, error) < 0)
            return error->code;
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

int route_collection(const struct image *target, const struct import_source *source,
                     const struct collection *entries, struct collection **destination,
                     struct error *error)
{
    if (destination_find(target, source, entries, destination, error) < 0)
        return error->code;
    if (entries->identity.is_keyed == (*destination && (*destination)->identity.is_keyed))
        return 0;
    if (entries->identity.is_keyed)
        return error_set(error, -EMEDIUMTYPE,
                         "the store has no place for the keys of this file's %s; import the file "
                         "into a new store",
                         entries->directory.string);
    return error_set(error, -EMEDIUMTYPE,
                     "the store's %s is keyed, and these entries come without keys; write them as "
                     "the store does, or copy each into a mount as KEY.json",
                     (*destination)->directory.string);
}

struct collection *route_entry(const struct image *target, struct text entry)
{
    struct collection *best = target->collections;
    size_t best_score = 0;
    for (size_t c = 0; c < target->count; c++) {
        const struct entry_type *const type = target->collections[c].identity.type;
        if (is_chat_as_note(type, entry))
            continue;
        const size_t score =
            known_keys_count(type, entry) + (is_valid_draft(type, entry) ? RULES_MAX : 0);
        if (score > best_score) {
            best = &target->collections[c];
            best_score = score;
        }
    }
    return best;
}
