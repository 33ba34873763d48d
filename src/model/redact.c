#include "model/redact.h"

#include "model/keyed.h"
#include "json/edit.h"
#include "json/strict.h"
#include "json/value.h"

void redact_entry(struct secret *secret, const struct entry_type *type, struct text entry,
                  struct buffer *out)
{
    CLEANUP(buffer_release) struct buffer edited = {0};
    /*
     * A derived field, such as a summary, may be cut off in the middle of the secret, where no
     * search finds it. So its source is redacted first, and it is derived afresh from that.
     */
    const struct text source = type ? json_get(entry, type->derived.source) : TEXT_NONE;
    if (source.data && secret_occurs(secret, source)) {
        buffer_add(&edited, text_between(entry.data, source.data));
        secret_redact_json(secret, source, &edited);
        buffer_add(&edited, text_between(text_end(source), text_end(entry)));
        entry_type_derive(type, &edited, entry);
        entry = edited.failed ? entry : json_document(&edited);
    }
    secret_redact_json(secret, entry, out);
    if (type)
        entry_type_derive(type, out, entry);
    if (type && type->unsign && !out->failed)
        type->unsign(out, entry);
    secret->failed |= edited.failed || out->failed;
}

bool redact_cannot_reach(struct secret *secret, const struct entry_type *type, struct text text)
{
    return type && type->hides_secret && text.size > 0 &&
           json_check(text, &(struct error){0}) == 0 && type->hides_secret(secret, json_root(text));
}

struct name redact_name(struct secret *secret, const char *name)
{
    CLEANUP(buffer_release) struct buffer id = {0};
    CLEANUP(buffer_release) struct buffer redacted = {0};
    name_decode(&id, name);
    const struct text holder =
        secret_occurs(secret, buffer_text(&id)) ? buffer_text(&id) : name_stem(name);
    secret_redact_text(secret, holder, &redacted);
    secret->failed |= id.failed || redacted.failed;
    return text_equal(holder, buffer_text(&redacted))
               ? name_copy(name)
               : name_encode(buffer_text(&redacted), ".json");
}

static int structure_refuse(struct error *error)
{
    return error_set(error, -EINVAL,
                     "the secret is part of the store's structure, or spans several JSON values, "
                     "so nothing was changed; give only the text of one value");
}

/* An entry keeps its name unless the secret is in that name, or its id has changed. */
static bool keeps_name(struct secret *secret, const struct identity *identity,
                       const struct entry *entry, struct text value)
{
    const struct text old_id = identity_id(identity, entry_text(entry), NULL);
    if (!entry_name(entry) ||
        strcmp(redact_name(secret, entry_name(entry)).string, entry_name(entry)) != 0)
        return false;
    return !old_id.data || json_equal(old_id, identity_id(identity, value, NULL));
}

/* For an entry that has just been made, and has no name if its key holds the secret. */
static bool key_redact(struct secret *secret, const struct collection *collection,
                       struct entry *entry)
{
    CLEANUP(buffer_release) struct buffer key = {0};
    secret_redact_json(secret, entry_id(entry, &collection->identity), &key);
    return !key.failed && entry_set_key(entry, buffer_text(&key), &collection->layout);
}

static int collection_redact(struct secret *secret, struct collection *collection,
                             bool *has_changed, struct error *error)
{
    if (secret_occurs(secret, blob_text(collection->member)) ||
        secret_occurs(secret, blob_text(collection->pointer)))
        return structure_refuse(error);
    for (size_t i = 0; i < collection->count; i++) {
        CLEANUP(entry_drop) struct entry *entry = entry_ref(collection->items[i].entry);
        if (entry_pin(&entry, error) < 0)
            return error->code;
        const bool is_in_key = secret_occurs(secret, blob_text(entry_prefix(entry)));
        if (!is_in_key && !secret_occurs(secret, entry_text(entry)))
            continue;
        CLEANUP(buffer_release) struct buffer value = {0};
        redact_entry(secret, collection->identity.type, entry_text(entry), &value);
        if (secret->failed)
            return error_no_memory(error);
        const bool keep =
            !is_in_key && keeps_name(secret, &collection->identity, entry, buffer_text(&value));
        if (collection_replace(collection, i, buffer_text(&value), keep, error) < 0)
            return error->code;
        struct entry *const redacted = collection->items[i].entry;
        if (is_in_key && !key_redact(secret, collection, redacted))
            return error_no_memory(error);
        if (secret_occurs(secret, entry_text(redacted)) ||
            secret_occurs(secret, blob_text(entry_prefix(redacted))))
            return structure_refuse(error);
        *has_changed = true;
    }
    return 0;
}

int redact_image(struct secret *secret, const struct image *image, struct image **redacted,
                 struct error *error)
{
    CLEANUP(image_drop) struct image *copy = image_copy(image);
    if (!copy)
        return error_no_memory(error);
    bool has_changed = false;
    for (size_t c = 0; c < copy->count; c++)
        if (collection_redact(secret, &copy->collections[c], &has_changed, error) < 0)
            return error->code;
    if (secret_occurs(secret, blob_text(copy->envelope))) {
        CLEANUP(buffer_release) struct buffer envelope = {0};
        secret_redact_json(secret, blob_text(copy->envelope), &envelope);
        if (image_set_envelope(copy, &envelope, error) < 0)
            return error->code;
        if (secret_occurs(secret, blob_text(copy->envelope)))
            return structure_refuse(error);
        has_changed = true;
    }
    if (secret->failed)
        return error_no_memory(error);
    if (has_changed)
        *redacted = TAKE(copy);
    return 0;
}
