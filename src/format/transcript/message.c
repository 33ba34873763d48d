#include "format/transcript/message.h"

#include "base/time.h"
#include "format/common.h"
#include "json/string.h"

#include <inttypes.h>

static const char *const SPEAKER_PATHS[] = {"role",    "author.role", "sender", "from",
                                            "speaker", "author",      NULL};
static const char *const CONTENT_PATHS[] = {"content", "text", "value", "parts", NULL};
static const char *const NAME_PATHS[] = {
    "name",          "file_name",      "filename",    "file.filename",
    "function.name", "tool_call.name", "author.name", NULL};
static const char *const FILE_ID_PATHS[] = {"asset_pointer", "file_uuid", "file_id", "id", NULL};
static const char *const TYPE_PATHS[] = {"type", "content_type", NULL};
/* Where a part that is not a text has what it says. Otherwise the whole part stands for that. */
static const char *const DETAIL_PATHS[] = {
    "input", "arguments", "function.arguments", "thinking", "think", "thoughts", "content", "text",
    "parts", NULL};

/* Parts that are named and not shown, by how their type begins. */
static const struct {
    const char *prefix;
    enum part_type type;
} NAMED_PARTS[] = {
    {"tool_use", PART_TOOL_CALL},
    {"server_tool_use", PART_TOOL_CALL},
    {"tool_call", PART_TOOL_CALL},
    {"tool_result", PART_TOOL_RESULT},
    {"function_call_output", PART_TOOL_RESULT},
    {"function_call", PART_TOOL_CALL},
    {"image", PART_ATTACHMENT},
    {"input_image", PART_ATTACHMENT},
    {"audio_asset", PART_ATTACHMENT},
    {"input_audio", PART_ATTACHMENT},
    {"file", PART_ATTACHMENT},
    {"input_file", PART_ATTACHMENT},
    {"document", PART_ATTACHMENT},
};

/* Arrays in a message, other than its content, whose elements are named and not shown. */
static const struct {
    const char *path;
    enum part_type type;
} NAMED_LISTS[] = {
    {"attachments", PART_ATTACHMENT},
    {"files", PART_ATTACHMENT},
    {"metadata.attachments", PART_ATTACHMENT},
    {"tool_calls", PART_TOOL_CALL},
};

static const char *first_string_path(struct text object, const char *const *paths)
{
    while (*paths && json_string_inside(json_get(object, *paths)).size == 0)
        paths++;
    return *paths;
}

static struct text first_string(struct text object, const char *const *paths)
{
    return json_get(object, first_string_path(object, paths));
}

/* A tool's result is often a list with one text in it, or an object with such a list. */
static struct text detail_of(struct text part)
{
    for (size_t depth = 0; depth < 3; depth++) {
        struct text inner = TEXT_NONE;
        struct json_cursor only = json_cursor(part);
        if (!only.is_object && json_count(part) == 1 && json_next(&only))
            inner = only.value;
        const char *const *path = DETAIL_PATHS;
        for (; *path && json_type(inner) <= JSON_NULL; path++)
            inner = json_get(part, *path);
        if (json_type(inner) <= JSON_NULL)
            break;
        /* A tool's input has keys of its own. */
        if (path > DETAIL_PATHS && path <= DETAIL_PATHS + 3)
            return inner;
        part = inner;
    }
    return part;
}

/* An attachment without a name is shown by its type. */
static void add_attachment(struct turns *turns, struct text file)
{
    const struct text name = json_type(file) == JSON_STRING ? file : first_string(file, NAME_PATHS);
    const struct text pasted = json_get(file, "extracted_content");
    if (json_string_inside(pasted).size > 0)
        turns_add_named(turns, PART_DOCUMENT, name, pasted);
    else
        turns_add_file(turns, name.data ? name : first_string(file, TYPE_PATHS),
                       first_string(file, FILE_ID_PATHS));
}

static void add_named(struct turns *turns, enum part_type type, struct text object)
{
    if (type == PART_ATTACHMENT)
        add_attachment(turns, object);
    else
        turns_add_named(turns, type, first_string(object, NAME_PATHS),
                        turns->is_full ? detail_of(object) : TEXT_NONE);
}

static enum part_type type_of_part(struct text part)
{
    const struct text type = first_string(part, TYPE_PATHS);
    for (size_t i = 0; i < COUNT_OF(NAMED_PARTS); i++)
        if (common_starts_with(type, NAMED_PARTS[i].prefix))
            return NAMED_PARTS[i].type;
    return PART_OTHER;
}

/* The string that a part says, if it is a text. */
static struct text text_of_part(struct text part)
{
    if (json_type(part) != JSON_OBJECT)
        return json_type(part) == JSON_STRING ? part : TEXT_NONE;
    struct text text = json_get(part, "text");
    if (json_type(text) == JSON_OBJECT)
        text = json_get(text, "value");
    return json_type(text) == JSON_STRING && type_of_part(part) == PART_OTHER ? text : TEXT_NONE;
}

static void add_part(struct turns *turns, struct text part, bool wants_text)
{
    const struct chat_type *const chat = turns->transcript->type->chat;
    const struct text text = text_of_part(part);
    if (text.data && wants_text)
        turns_add(turns, PART_TEXT, text);
    if (text.data || json_type(part) != JSON_OBJECT ||
        (chat && chat->add_part && chat->add_part(turns, part)))
        return;
    const enum part_type type = type_of_part(part);
    if (type != PART_OTHER)
        add_named(turns, type, part);
    else
        turns_add_named(turns, PART_OTHER, first_string(part, TYPE_PATHS),
                        turns->is_full ? detail_of(part) : TEXT_NONE);
}

/* A cursor over the parts of some content. One that is no list is its own only part. */
static struct json_cursor parts_of(struct text content)
{
    const struct text parts =
        json_type(content) == JSON_ARRAY ? content : json_get(content, "parts");
    return json_type(parts) == JSON_ARRAY ? json_cursor(parts)
                                          : (struct json_cursor){.rest = content};
}

static void add_content(struct turns *turns, struct text content, bool wants_text)
{
    for (struct json_cursor at = parts_of(content); json_next(&at);)
        add_part(turns, at.value, wants_text);
}

void message_add_content(struct turns *turns, struct text content)
{
    add_content(turns, content, true);
}

void message_add_lists(struct turns *turns, struct text message)
{
    for (size_t i = 0; i < COUNT_OF(NAMED_LISTS); i++)
        for (struct json_cursor at = json_cursor(json_get(message, NAMED_LISTS[i].path));
             !at.is_object && json_next(&at);)
            add_named(turns, NAMED_LISTS[i].type, at.value);
    const struct text call = json_get(message, "function_call");
    if (json_type(call) == JSON_OBJECT)
        add_named(turns, PART_TOOL_CALL, call);
}

/*
 * Some messages hold their text twice, so one path is enough: the first that has a text that is not
 * empty, or else the first that has any. Null if there is none.
 */
static const char *const *find_said(struct text message)
{
    const char *const *empty = NULL;
    for (const char *const *path = CONTENT_PATHS; *path; path++) {
        for (struct json_cursor at = parts_of(json_get(message, *path)); json_next(&at);) {
            const struct text text = text_of_part(at.value);
            if (text.size > 2)
                return path;
            empty = empty || !text.data ? empty : path;
        }
    }
    return empty;
}

void message_add_parts(struct turns *turns, struct text message)
{
    const char *const *const said = find_said(message);
    for (const char *const *path = CONTENT_PATHS; *path && (!said || path <= said); path++)
        add_content(turns, json_get(message, *path), path == said);
    message_add_lists(turns, message);
    /* Beside a content that is one string, a different "text" means something else. */
    const struct text content = json_get(message, "content"), text = json_get(message, "text");
    if (said == CONTENT_PATHS && (json_type(content) != JSON_STRING || json_equal(content, text)))
        turns_add_copy(turns, text);
}

void message_add(struct turns *turns, struct text message)
{
    static const char *const tools[] = {"tool", "function", NULL};
    const struct text speaker = first_string(message, SPEAKER_PATHS);
    turns_begin_message(turns, speaker.data ? speaker : TEXT("\"unknown\""), message);
    if (common_is_one_of(speaker, tools))
        add_named(turns, PART_TOOL_RESULT, message);
    else
        message_add_parts(turns, message);
}

bool message_add_all(struct turns *turns, struct text messages)
{
    for (struct json_cursor at = json_cursor(messages); !at.is_object && json_next(&at);)
        message_add(turns, at.value);
    return json_type(messages) == JSON_ARRAY;
}

bool message_is_one(struct text value)
{
    for (const char *const *path = CONTENT_PATHS; *path; path++)
        if (json_get(value, *path).data)
            return first_string(value, SPEAKER_PATHS).data != NULL;
    return false;
}

void message_make(struct buffer *out, const struct new_message *message)
{
    const char *const speaker = first_string_path(message->neighbour, SPEAKER_PATHS);
    const char *const *content = CONTENT_PATHS;
    while (*content && json_type(json_get(message->neighbour, *content)) != JSON_STRING)
        content++;
    buffer_printf(out, "{\"%s\":", speaker && !strchr(speaker, '.') ? speaker : "role");
    buffer_add(out, message->role);
    buffer_printf(out, ",\"%s\":", *content ? *content : "content");
    buffer_add(out, message->text);
    buffer_add_byte(out, '}');
}

static void add_placeholder(struct buffer *out, char letter, const struct new_message *message)
{
    switch (letter) {
    case 'i':
        buffer_add(out, message->id);
        break;
    case 'r':
        buffer_add(out, message->role);
        break;
    case 't':
        buffer_add(out, message->text);
        break;
    case 'u':
        buffer_add_string(out, message->is_from_user ? "true" : "false");
        break;
    case 'T':
        json_quote(out, text_of(time_rfc3339(message->now).string));
        break;
    case 's':
    case 'm':
        buffer_printf(out, "%" PRId64, message->now / (letter == 's' ? SECOND : MILLISECOND));
        break;
    default:
        buffer_add_byte(out, letter);
    }
}

void message_fill(struct buffer *out, const char *pattern, const struct new_message *message)
{
    for (; *pattern; pattern++) {
        if (*pattern == '$' && pattern[1])
            add_placeholder(out, *++pattern, message);
        else
            buffer_add_byte(out, *pattern == '\'' ? (char)'"' : *pattern);
    }
}
