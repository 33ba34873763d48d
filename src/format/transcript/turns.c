#include "format/transcript/turns.h"

#include "format/transcript/markup.h"
#include "json/layout.h"
#include "json/token.h"

#include <stdlib.h>

static const char *const TIME_PATHS[] = {"create_time", "created_at",
                                         "createdAt",   "timestamp",
                                         "inserted_at", "create_time.$date.$numberLong"};

static bool is_in_entry(const struct turns *turns, struct text text)
{
    const struct text entry = turns->transcript->entry;
    return text.data && (uintptr_t)text.data - (uintptr_t)entry.data < entry.size;
}

/* The transcript takes over the buffer's bytes. */
static struct text keep_buffer(struct turns *turns, struct buffer *buffer)
{
    struct transcript *const transcript = turns->transcript;
    const size_t size = buffer->size;
    turns->failed |= buffer->failed;
    if (size == 0 || turns->failed)
        return TEXT("");
    char *const string = buffer_take(buffer);
    if (string &&
        ARRAY_APPEND(transcript->strings, transcript->string_count, turns->string_capacity, string))
        return (struct text){string, size};
    free(string);
    turns->failed = true;
    return TEXT("");
}

static struct text keep_plain(struct turns *turns, struct text plain)
{
    if (is_in_entry(turns, plain))
        return plain;
    CLEANUP(buffer_release) struct buffer copy = buffer_of(plain);
    return keep_buffer(turns, &copy);
}

static struct text keep_decoded(struct turns *turns, struct text string)
{
    CLEANUP(buffer_release) struct buffer scratch = {0};
    const struct text plain = json_string(string, &scratch);
    turns_cover(turns, json_type(string) == JSON_STRING ? string : TEXT_NONE);
    return scratch.data || scratch.failed ? keep_buffer(turns, &scratch) : keep_plain(turns, plain);
}

/* With only the escapes that JSON needs: Go writes < as \u003c, and PHP / as \/. */
static void data_add(struct buffer *out, struct text value, const struct json_layout *layout)
{
    CLEANUP(buffer_release) struct buffer plain = {0};
    json_compact(&plain, value);
    out->failed |= plain.failed;
    if (!out->failed)
        json_render(out, buffer_text(&plain), layout, 0);
}

static struct text keep_data(struct turns *turns, struct text value)
{
    CLEANUP(buffer_release) struct buffer text = {0};
    data_add(&text, value, &JSON_LAYOUT_READABLE);
    turns_cover(turns, value);
    return keep_buffer(turns, &text);
}

static void append_part(struct turns *turns, struct part part)
{
    struct transcript *const transcript = turns->transcript;
    if (turns->failed ||
        !ARRAY_APPEND(transcript->parts, transcript->part_count, turns->part_capacity, part))
        turns->failed = true;
    else
        transcript->turns[transcript->turn_count - 1].part_count++;
}

static void add_part(struct turns *turns, struct part part)
{
    struct transcript *const transcript = turns->transcript;
    if (!turns->is_open && !turns->failed) {
        struct turn turn = turns->next;
        turn.starts_branch = turns->starts_branch;
        turn.branch_after = turns->branch_after;
        turns->failed =
            !ARRAY_APPEND(transcript->turns, transcript->turn_count, turns->turn_capacity, turn);
        turns->is_open = true;
        turns->starts_branch = false;
    }
    append_part(turns, part);
}

void turns_begin(struct turns *turns, struct text speaker)
{
    turns->next =
        (struct turn){.role = keep_decoded(turns, speaker), .id = turns->id, .node = turns->node};
    turns->is_open = false;
}

void turns_begin_message(struct turns *turns, struct text speaker, struct text message)
{
    turns_begin(turns, speaker);
    turns->next.message = is_in_entry(turns, message) ? message : TEXT_NONE;
    for (size_t i = 0; i < COUNT_OF(TIME_PATHS); i++)
        if (json_time(json_get(message, TIME_PATHS[i]), &turns->next.time))
            break;
}

static void add_text(struct turns *turns, struct text string)
{
    struct part part = {PART_TEXT, keep_decoded(turns, string),
                        .stored = is_in_entry(turns, string) ? string : TEXT_NONE,
                        .markup = turns->markup};
    struct mark_scan scan = {part.text, turns->next.message, .is_full = turns->is_full};
    if (part.markup && part.text.size > 0 && part.markup->find(&scan).data) {
        CLEANUP(buffer_release) struct buffer shown = {0};
        markup_show(part.markup,
                    (struct mark_scan){part.text, turns->next.message, .is_full = turns->is_full},
                    &shown);
        part.text = keep_buffer(turns, &shown);
    }
    add_part(turns, part);
}

void turns_add(struct turns *turns, enum part_type type, struct text value)
{
    if (type > PART_DATA) {
        turns_add_named(turns, type, value, TEXT_NONE);
    } else if (type == PART_TEXT) {
        if (json_type(value) == JSON_STRING)
            add_text(turns, value);
    } else {
        const struct text text =
            type == PART_DATA ? keep_data(turns, value) : keep_decoded(turns, value);
        if (json_root(text).data)
            add_part(turns, (struct part){type, .text = text});
    }
}

void turns_add_named(struct turns *turns, enum part_type type, struct text name,
                     struct text content)
{
    struct part part = {type, TEXT(""), .name = keep_decoded(turns, name)};
    if (type == PART_DOCUMENT || turns->is_full) {
        part.is_data = json_type(content) & (JSON_ARRAY | JSON_OBJECT);
        part.text = part.is_data ? keep_data(turns, content) : keep_decoded(turns, content);
    }
    add_part(turns, part);
}

void turns_add_file(struct turns *turns, struct text name, struct text file_id)
{
    add_part(turns, (struct part){PART_ATTACHMENT, TEXT(""), .name = keep_decoded(turns, name),
                                  .file_id = keep_decoded(turns, file_id)});
}

void turns_add_plain(struct turns *turns, enum part_type type, struct text name, struct text text)
{
    const bool is_wanted = type <= PART_DOCUMENT || turns->is_full;
    add_part(turns, (struct part){type, is_wanted ? keep_plain(turns, text) : TEXT(""),
                                  .name = keep_plain(turns, name)});
}

void turns_add_remark(struct turns *turns, struct text name)
{
    const struct part part = {PART_OTHER, TEXT(""), .name = keep_plain(turns, name)};
    if (turns->transcript->turn_count > 0) {
        append_part(turns, part);
        return;
    }
    turns_begin(turns, TEXT_NONE);
    add_part(turns, part);
}

void turns_add_copy(struct turns *turns, struct text copy)
{
    struct transcript *const transcript = turns->transcript;
    if (!turns->is_open || turns->failed || json_type(copy) != JSON_STRING ||
        !is_in_entry(turns, copy))
        return;
    if (ARRAY_APPEND(transcript->copies, transcript->copy_count, turns->copy_capacity, copy))
        transcript->turns[transcript->turn_count - 1].copy_count++;
    else
        turns->failed = true;
}

void turns_add_item(struct turns *turns, struct text key, struct text value)
{
    static const struct json_layout one_line = {
        .comma = ", ", .colon = ": ", .spelling = JSON_SPELLING_READABLE};
    CLEANUP(buffer_release) struct buffer item = buffer_of(key);
    buffer_add(&item, TEXT(": "));
    if (json_type(value) == JSON_STRING)
        json_decode(&item, value);
    else
        data_add(&item, value, &one_line);
    turns_cover(turns, value);
    add_part(turns, (struct part){PART_ITEM, .text = keep_buffer(turns, &item)});
}

void turns_add_field(struct turns *turns, struct text object, const char *path)
{
    const struct text value = json_get(object, path);
    const char *const dot = strrchr(path, '.');
    if (value.data && json_type(value) != JSON_NULL)
        turns_add_item(turns, text_of(dot ? dot + 1 : path), value);
}

bool turns_add_body(struct turns *turns, struct text entry, const char *path)
{
    const struct text body = json_get(entry, path);
    turns_begin(turns, TEXT_NONE);
    if (json_type(body) != JSON_STRING)
        return false;
    if (turns->transcript->part_count == 0)
        turns->has_body = true;
    add_text(turns, body);
    return true;
}

void turns_cover(struct turns *turns, struct text value)
{
    if (!turns->is_full || !is_in_entry(turns, value))
        return;
    for (struct text token; (token = json_token(&value)).size > 0;)
        if (token.data[0] == '"' && !map_put(&turns->shown, token, turns))
            turns->failed = true;
}
