#include "format/text_fields.h"

#include "json/string.h"
#include "json/token.h"
#include "json/value.h"

enum {
    KEY_MAX = 32
};

#define KEY(literal)                                                                               \
    {                                                                                              \
        literal, sizeof(literal) - 1                                                               \
    }

/* Members that programs keep for themselves, at any depth. */
static const struct {
    struct text key;
    const char *value; /* for a key that elsewhere holds people's words; null for any value */
} INTERNAL_FIELDS[] = {
    {KEY("id"), NULL},
    {KEY("uuid"), NULL},
    {KEY("current_node"), NULL},
    {KEY("childrenIds"), NULL},
    {KEY("timestamp"), NULL},
    {KEY("checksum"), NULL},
    {KEY("role"), "user"},
    {KEY("role"), "assistant"},
    {KEY("role"), "system"},
    {KEY("role"), "tool"},
    {KEY("sender"), "human"},
    {KEY("sender"), "assistant"},
    {KEY("from"), "human"},
    {KEY("from"), "gpt"},
    {KEY("recipient"), "all"},
    {KEY("status"), "finished_successfully"},
    {KEY("content_type"), NULL},
    {KEY("finish_details"), NULL},
    {KEY("message_type"), "next"},
    {KEY("model_slug"), NULL},
    {KEY("default_model_slug"), NULL},
    {KEY("timestamp_"), "absolute"},
    {KEY("type"), "text"},
    {KEY("type"), "entity"},
    {KEY("type"), "relation"},
    {KEY("choffDocument"), NULL}, /* a parsed copy of the content */
    {KEY("extractionMethod"), NULL},
    {KEY("env_vars"), NULL}, /* secrets, which an excerpt would show */
};

static const struct text INTERNAL_SUFFIXES[] = {KEY("_id"), KEY("Id"), KEY("_uuid"),
                                                KEY("_at"), KEY("At"), KEY("_timestamp")};

/* The links of a chat tree, which hold nothing but UUIDs. */
static const struct text LINK_KEYS[] = {KEY("parent"), KEY("children")};

/* The key as plain text, in `bytes`, with a ? for each other character. Empty if it is long. */
static struct text key_decode(struct text key, char bytes[KEY_MAX])
{
    struct text inside = json_string_inside(key);
    size_t size = 0;
    for (; inside.size > 0 && size < KEY_MAX; size++) {
        const int32_t point = json_string_next(&inside);
        bytes[size] = point > 0 && point < 0x80 ? (char)point : '?';
    }
    return (struct text){bytes, inside.size > 0 ? 0 : size};
}

/* Whether the text starts with a string that is shaped like a UUID, perhaps inside an array. */
static bool starts_with_uuid(struct text text)
{
    struct text token = json_token(&text);
    if (text_equal(token, TEXT("[")))
        token = json_token(&text);
    const struct text inside = json_string_inside(token);
    return inside.size == 36 && inside.data[8] == '-' && inside.data[13] == '-' &&
           inside.data[18] == '-' && inside.data[23] == '-';
}

/* `rest` starts with the member's value. */
static bool is_internal(struct text stored_key, struct text rest)
{
    char bytes[KEY_MAX];
    const struct text key = key_decode(stored_key, bytes);
    for (size_t i = 0; i < COUNT_OF(INTERNAL_FIELDS); i++) {
        if (key.size != INTERNAL_FIELDS[i].key.size || !text_equal(key, INTERNAL_FIELDS[i].key))
            continue;
        struct text ahead = rest;
        if (!INTERNAL_FIELDS[i].value ||
            json_string_is(json_token(&ahead), text_of(INTERNAL_FIELDS[i].value)))
            return true;
    }
    for (size_t i = 0; i < COUNT_OF(INTERNAL_SUFFIXES); i++)
        if (text_ends_with(key, INTERNAL_SUFFIXES[i]))
            return true;
    for (size_t i = 0; i < COUNT_OF(LINK_KEYS); i++)
        if (text_equal(key, LINK_KEYS[i]))
            return starts_with_uuid(rest);
    return false;
}

struct text text_fields_next(struct text *rest)
{
    const char *const end = text_end(*rest);
    for (const char *begin; rest->size > 0 && (begin = memchr(rest->data, '"', rest->size));) {
        const struct text string = text_between(begin, json_skip_string(begin, end));
        *rest = text_between(json_skip_space(text_end(string), end), end);
        if (rest->size == 0 || rest->data[0] != ':')
            return string;
        struct json_cursor member = {.rest = text_between(rest->data + 1, end)};
        if (is_internal(string, member.rest) && json_next(&member))
            *rest = member.rest;
    }
    return TEXT_NONE;
}
