#include "format/transcript/members.h"

#include "format/rule.h"
#include "format/text_fields.h"
#include "json/layout.h"
#include "json/token.h"

enum {
    ITEM_MAX = 100 /* bytes of a value that still reads well on a line with its key */
};

/* Measured as it would be shown, so that the store's own layout makes no difference. */
static bool is_short(struct text value)
{
    if (value.size > 16 * (size_t)ITEM_MAX)
        return false;
    CLEANUP(buffer_release) struct buffer shown = {0};
    if (json_type(value) == JSON_STRING)
        json_decode(&shown, value);
    else
        json_compact(&shown, value);
    return shown.size <= ITEM_MAX && !text_find(buffer_text(&shown), TEXT("\n"));
}

static void add_item(struct turns *turns, struct text key, struct text value)
{
    CLEANUP(buffer_release) struct buffer scratch = {0};
    turns_add_item(turns, json_string(key, &scratch), value);
    turns->failed |= scratch.failed;
}

static void add_whole(struct turns *turns, struct text speaker, struct text value)
{
    turns_begin(turns, speaker);
    turns_add(turns, json_type(value) == JSON_STRING ? PART_TEXT : PART_DATA, value);
}

void members_add_all(struct turns *turns, struct text entry)
{
    const struct entry_type *const type = turns->transcript->type;
    turns->transcript->is_by_member = true;
    if (json_type(entry) != JSON_OBJECT) {
        add_whole(turns, TEXT_NONE, entry);
        return;
    }
    const struct text title = entry_type_title(type, entry);
    turns_begin(turns, TEXT_NONE);
    for (struct json_cursor at = json_cursor(entry); json_next(&at);)
        if (at.value.data != title.data && is_short(at.value))
            add_item(turns, at.key, at.value);
    for (struct json_cursor at = json_cursor(entry); json_next(&at);)
        if (!is_short(at.value))
            add_whole(turns, at.key, at.value);
}

void members_add_unknown(struct turns *turns, struct text entry, struct text shown)
{
    const struct entry_type *const type = turns->transcript->type;
    const struct text title = entry_type_title(type, entry);
    const struct text body =
        turns->has_body && !turns->failed ? turns->transcript->parts->stored : TEXT_NONE;
    const struct text tags = entry_type_tags(type, entry);
    for (struct json_cursor at = json_cursor(entry); at.is_object && json_next(&at);) {
        if (at.value.data == shown.data || at.value.data == body.data ||
            at.value.data == tags.data || rules_have(type->rules, at.key) ||
            (at.value.data == title.data && is_short(title)))
            continue;
        if (is_short(at.value))
            add_item(turns, at.key, at.value);
        else
            turns_add_named(turns, PART_DOCUMENT, at.key, at.value);
    }
}

/* The last key in some JSON that begins between tokens, or else `earlier`. */
static struct text last_key(struct text json, struct text earlier)
{
    struct text previous = TEXT_NONE;
    for (struct text token; (token = json_token(&json)).size > 0; previous = token)
        if (token.data[0] == ':' && previous.data)
            earlier = previous;
    return earlier;
}

void members_add_uncovered(struct turns *turns, struct text entry)
{
    const struct text title = entry_type_title(turns->transcript->type, entry);
    if (is_short(title))
        turns_cover(turns, title);
    turns->id = turns->node = TEXT_NONE;
    turns->starts_branch = false;
    turns_begin(turns, TEXT("\"other fields\""));
    struct text key = TEXT("\"text\""), rest = entry;
    const char *passed = entry.data;
    for (struct text string; (string = text_fields_next(&rest)).data; passed = text_end(string)) {
        key = last_key(text_between(passed, string.data), key);
        if (string.size > 2 && !map_get(&turns->shown, string))
            add_item(turns, key, string);
    }
}
