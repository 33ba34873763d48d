#include "save/label.h"

#include "format/rule.h"
#include "store/lookup.h"
#include "json/edit.h"
#include "json/string.h"
#include "json/value.h"

/* Stands for a field's value, to show where in the label that goes. */
#define PLACEHOLDER "\x01"

/* The value that `key` would need for the entry to have this label. Missing if none would do. */
static struct text value_for_label(const struct entry_type *type, struct text entry,
                                   struct text key, struct text label)
{
    CLEANUP(buffer_release) struct buffer probe = buffer_of(entry), pattern = {0};
    json_set_first(&probe, key, TEXT("\"\\u0001\""));
    if (!probe.failed)
        type->label(json_document(&probe), &pattern);
    const struct text whole = buffer_text(&pattern);
    const char *const place = text_find(whole, TEXT(PLACEHOLDER));
    if (!place || label.size < whole.size)
        return TEXT_NONE;
    const struct text before = text_between(whole.data, place);
    const struct text after = text_between(place + strlen(PLACEHOLDER), text_end(whole));
    return text_starts_with(label, before) && text_ends_with(label, after)
               ? text_between(label.data + before.size, text_end(label) - after.size)
               : TEXT_NONE;
}

/* False, with nothing changed, unless exactly one field can account for the name. */
static bool label_take_from_name(const struct entry_type *type, struct text entry, const char *name,
                                 struct buffer *document)
{
    CLEANUP(buffer_release) struct buffer label = {0}, quoted = {0};
    name_decode(&label, name);
    struct text key = TEXT_NONE;
    for (struct json_cursor at = json_cursor(entry); at.is_object && json_next(&at);) {
        const struct text value =
            value_for_label(type, entry, json_string_inside(at.key), buffer_text(&label));
        if (!value.data)
            continue;
        if (key.data)
            return false;
        key = json_string_inside(at.key);
        json_quote(&quoted, value);
    }
    document->failed |= label.failed || quoted.failed;
    if (key.data && !document->failed)
        json_set_first(document, key, buffer_text(&quoted));
    return key.data != NULL;
}

/* Different fields can give one label, as "a b", "c" and "a", "b c" do. */
static bool fields_are_same(const struct entry_type *type, struct text entry, struct text other)
{
    for (const struct rule *rule = type->rules; rule && rule->key; rule++) {
        const struct text value = json_get(entry, rule->key);
        if (value.data && !json_equal(value, json_get(other, rule->key)))
            return false;
    }
    return true;
}

int label_assign(struct store *store, const struct identity *identity,
                 const struct candidate *candidate, struct buffer *document, struct error *error)
{
    const struct entry_type *const type = identity->type;
    const struct entry_key key = candidate->key;
    const struct text entry = json_root(candidate->text);
    const struct name natural = identity_name(identity, entry);
    if (name_fits(key.name, natural.string))
        return 0;
    CLEANUP(file_release) struct file holder = {0};
    (void)store_find(store, (struct entry_key){key.directory, natural.string}, &holder);
    const bool is_moved =
        candidate->renamed && holder.entry && entry_equal(holder.entry, candidate->renamed);
    if (entry_pin(&holder.entry, error) < 0)
        return error->code;
    if (!holder.entry || !fields_are_same(type, entry, entry_text(holder.entry)) ||
        (is_moved && candidate->keeps_label))
        return 0;
    /* An edit that makes one entry the same as another must not be turned back by the name. */
    if ((is_moved || !candidate->previous) && label_take_from_name(type, entry, key.name, document))
        return document->failed ? error_no_memory(error) : 0;
    if (!is_moved && candidate->previous)
        return error_set(error, ERROR_INVALID,
                         "%s says this already; remove one of the two instead", natural.string);
    return error_set(error, ERROR_INVALID,
                     "the new name must differ from %s in exactly one field; edit the text "
                     "instead, and the name follows",
                     natural.string);
}
