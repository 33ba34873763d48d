#include "model/keyed.h"

#include "json/token.h"

struct text entry_id(const struct entry *entry, const struct identity *identity)
{
    struct text prefix = blob_text(entry_prefix(entry));
    return prefix.data ? json_token(&prefix) : identity_id(identity, entry_text(entry), NULL);
}

struct name entry_natural_name(const struct entry *entry, const struct identity *identity)
{
    return entry_prefix(entry) ? name_of_id(entry_id(entry, identity))
                               : identity_name(identity, entry_text(entry));
}

void key_of_name(struct buffer *out, const char *name)
{
    CLEANUP(buffer_release) struct buffer plain = {0};
    if (strcmp(name, name_encode(TEXT(""), ".json").string) != 0)
        name_decode(&plain, name);
    json_quote(out, buffer_text(&plain));
    out->failed |= plain.failed;
}

bool entry_set_key(struct entry *entry, struct text key, const struct json_layout *layout)
{
    CLEANUP(buffer_release) struct buffer text = {0};
    json_respell(&text, key, layout->spelling);
    buffer_add_string(&text, layout->colon);
    CLEANUP(blob_drop) struct blob *prefix = text.failed ? NULL : blob_new(buffer_text(&text));
    entry_set_prefix(entry, prefix);
    return prefix != NULL;
}

bool entry_name_as(struct entry *entry, const char *name, const struct entry *namesake,
                   const struct identity *identity, const struct json_layout *layout)
{
    if (identity->is_keyed && entry_prefix(namesake)) {
        entry_set_prefix(entry, entry_prefix(namesake));
    } else if (identity->is_keyed) {
        CLEANUP(buffer_release) struct buffer key = {0};
        key_of_name(&key, name);
        if (key.failed || !entry_set_key(entry, buffer_text(&key), layout))
            return false;
    }
    return entry_set_name(entry, name, entry_natural_name(entry, identity).string);
}
