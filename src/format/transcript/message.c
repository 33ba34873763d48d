#include "format/transcript/message.h"

#include "format/common.h"
#include "json/string.h"

static const char *const SPEAKER_PATHS[] = {"role",    "author.role", "sender", "from",
                                            "speaker", "author",      NULL};
static const char *const CONTENT_PATHS[] = {"content", "text", "value", "parts", NULL};
static const char *const NAME_PATHS[] = {
    "name", "file_name", "filename", "file.filename", "function.name", "author.name", NULL};
static const char *const TYPE_PATHS[] = {"type", "content_type", NULL};

/* Parts that are named and not shown, by how their type begins. */
static const struct {
    const char *prefix;
    enum part_type type;
} NAMED_PARTS[] = {
    {"tool_use", PART_TOOL_CALL},     {"server_tool_use", PART_TOOL_CALL},
    {"tool_call", PART_TOOL_CALL},    {"tool_result", PART_TOOL_RESULT},
    {"image", PART_ATTACHMENT},       {"input_image", PART_ATTACHMENT},
    {"audio_asset", PART_ATTACHMENT}, {"input_audio", PART_ATTACHMENT},
    {"file", PART_ATTACHMENT},        {"input_file", PART_ATTACHMENT},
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

static struct text first_string(struct text object, const char *const *paths)
{
    for (; *paths; paths++) {
        const struct text value = json_get(object, *paths);
        if (json_string_inside(value).size > 0)
            return value;
    }
    return TEXT_NONE;
}

/* An attachment without a name is shown by its type. */
static void add_named(struct turns *turns, enum part_type type, struct text object)
{
    const struct text name = first_string(object, NAME_PATHS);
    turns_add(turns, type,
              name.data || type != PART_ATTACHMENT ? name : first_string(object, TYPE_PATHS));
}

static void add_part(struct turns *turns, struct text part)
{
    if (json_type(part) != JSON_OBJECT) {
        turns_add(turns, PART_TEXT, part);
        return;
    }
    const struct text type = first_string(part, TYPE_PATHS);
    for (size_t i = 0; i < COUNT_OF(NAMED_PARTS); i++) {
        if (text_starts_with(json_string_inside(type), text_of(NAMED_PARTS[i].prefix))) {
            add_named(turns, NAMED_PARTS[i].type, part);
            return;
        }
    }
    const struct text text = json_get(part, "text");
    if (json_type(text) == JSON_STRING)
        turns_add(turns, PART_TEXT, text);
    else
        turns_add(turns, PART_OTHER, type);
}

/* A string, a part, an array of either, or an object with such an array as its "parts". */
static void add_content(struct turns *turns, struct text content)
{
    const struct text parts =
        json_type(content) == JSON_ARRAY ? content : json_get(content, "parts");
    if (json_type(parts) != JSON_ARRAY) {
        add_part(turns, content);
        return;
    }
    for (struct json_cursor at = json_cursor(parts); json_next(&at);)
        add_part(turns, at.value);
}

static void add_lists(struct turns *turns, struct text message)
{
    for (size_t i = 0; i < COUNT_OF(NAMED_LISTS); i++)
        for (struct json_cursor at = json_cursor(json_get(message, NAMED_LISTS[i].path));
             !at.is_object && json_next(&at);)
            add_named(turns, NAMED_LISTS[i].type, at.value);
    const struct text call = json_get(message, "function_call");
    if (json_type(call) == JSON_OBJECT)
        add_named(turns, PART_TOOL_CALL, call);
}

void message_add(struct turns *turns, struct text message)
{
    static const char *const tools[] = {"tool", "function", NULL};
    const struct text speaker = first_string(message, SPEAKER_PATHS);
    turns_begin(turns, speaker.data ? speaker : TEXT("\"unknown\""));
    if (common_is_one_of(speaker, tools)) {
        add_named(turns, PART_TOOL_RESULT, message);
        return;
    }
    /* Some messages hold their text twice, so the first path that has any is enough. */
    const size_t before = turns->text_count;
    for (const char *const *path = CONTENT_PATHS; *path && turns->text_count == before; path++)
        add_content(turns, json_get(message, *path));
    add_lists(turns, message);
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
