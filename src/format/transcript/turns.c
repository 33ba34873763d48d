#include "format/transcript/turns.h"

#include "json/layout.h"
#include "json/value.h"

enum {
    ITEM_MAX = 100 /* bytes of a value that still reads well on a line with its key */
};

/* With only the escapes that JSON needs: Go writes < as \u003c, and PHP / as \/. */
static void data_add(struct buffer *out, struct text value, const struct json_layout *layout)
{
    CLEANUP(buffer_release) struct buffer plain = {0};
    json_compact(&plain, value);
    out->failed |= plain.failed;
    if (!out->failed)
        json_render(out, buffer_text(&plain), layout, 0);
}

static void emit(struct turns *turns, enum part_type type, const struct buffer *text)
{
    const struct listener *const listener = turns->listener;
    CLEANUP(buffer_release) struct buffer speaker = {0};
    if (!turns->is_announced)
        json_decode(&speaker, turns->speaker);
    turns->failed |= text->failed || speaker.failed;
    if (turns->failed || (type <= PART_DATA && !json_root(buffer_text(text)).data))
        return;
    if (!turns->is_announced)
        listener->turn(listener->context, buffer_text(&speaker));
    turns->is_announced = true;
    turns->text_count += type == PART_TEXT;
    listener->part(listener->context, type, buffer_text(text));
}

void turns_begin(struct turns *turns, struct text speaker)
{
    turns->speaker = speaker;
    turns->is_announced = false;
}

void turns_add(struct turns *turns, enum part_type type, struct text value)
{
    CLEANUP(buffer_release) struct buffer scratch = {0};
    CLEANUP(buffer_release) struct buffer text = {0};
    if (type == PART_DATA)
        data_add(&text, value, &JSON_LAYOUT_READABLE);
    else if (type == PART_TEXT && turns->clean)
        turns->clean(&text, json_string(value, &scratch));
    else
        json_decode(&text, value);
    text.failed |= scratch.failed;
    emit(turns, type, &text);
}

/* Adds the value to an item that holds its key. */
static void emit_field(struct turns *turns, struct buffer *item, struct text value)
{
    static const struct json_layout one_line = {
        .comma = ", ", .colon = ": ", .spelling = JSON_SPELLING_READABLE};
    buffer_add(item, TEXT(": "));
    if (json_type(value) == JSON_STRING)
        json_decode(item, value);
    else
        data_add(item, value, &one_line);
    emit(turns, PART_ITEM, item);
}

void turns_add_field(struct turns *turns, struct text object, const char *path)
{
    const struct text value = json_get(object, path);
    if (!value.data || json_type(value) == JSON_NULL)
        return;
    const char *const dot = strrchr(path, '.');
    CLEANUP(buffer_release) struct buffer item = buffer_of(text_of(dot ? dot + 1 : path));
    emit_field(turns, &item, value);
}

bool turns_add_body(struct turns *turns, struct text entry, const char *path)
{
    const struct text body = json_get(entry, path);
    turns_begin(turns, TEXT_NONE);
    turns_add(turns, PART_TEXT, body);
    return json_type(body) == JSON_STRING;
}

/* Measured as it would be shown, so that the store's own layout makes no difference. */
static bool is_short(struct text value)
{
    if (value.size > 16 * (size_t)ITEM_MAX)
        return false;
    CLEANUP(buffer_release) struct buffer shown = {0};
    if (json_type(value) == JSON_STRING)
        json_decode(&shown, value);
    else
        data_add(&shown, value, &JSON_LAYOUT_COMPACT);
    return shown.size <= ITEM_MAX && !text_find(buffer_text(&shown), TEXT("\n"));
}

static void add_whole(struct turns *turns, struct text speaker, struct text value)
{
    turns_begin(turns, speaker);
    turns_add(turns, json_type(value) == JSON_STRING ? PART_TEXT : PART_DATA, value);
}

/* The short members as a list, and then each long one under its key. */
static void add_members(struct turns *turns, struct text entry, struct text title)
{
    if (json_type(entry) != JSON_OBJECT) {
        add_whole(turns, TEXT_NONE, entry);
        return;
    }
    turns_begin(turns, TEXT_NONE);
    for (struct json_cursor at = json_cursor(entry); json_next(&at);) {
        if (at.value.data == title.data || !is_short(at.value))
            continue;
        CLEANUP(buffer_release) struct buffer item = {0};
        json_decode(&item, at.key);
        emit_field(turns, &item, at.value);
    }
    for (struct json_cursor at = json_cursor(entry); json_next(&at);)
        if (!is_short(at.value))
            add_whole(turns, at.key, at.value);
}

int turns_walk(const struct entry_type *type, struct text entry, const struct listener *listener)
{
    struct turns turns = {.listener = listener};
    if (!(type->turns ? type->turns(entry, &turns) : turns_add_body(&turns, entry, type->body)))
        add_members(&turns, entry, entry_type_title(type, entry));
    return turns.failed ? -ENOMEM : 0;
}
