/* The conversations.json of a Claude export. */
#include "format/builtin/builtin.h"
#include "format/rule.h"
#include "format/transcript/message.h"

static const struct rule RULES[] = {
    {"uuid", JSON_STRING | JSON_NUMBER, .presence = RULE_ID},
    {0},
};

static bool conversation_turns(struct text entry, struct turns *turns)
{
    return message_add_all(turns, json_get(entry, "chat_messages"));
}

static const struct entry_type CONVERSATION = {
    .directory = "conversations",
    .fields = {.id = "uuid", .title = "name", .time = "created_at", .updated = "updated_at"},
    .rules = RULES,
    .turns = conversation_turns,
};

static bool detect(const struct sample *sample)
{
    return json_get(sample->value, "uuid").data && json_get(sample->value, "chat_messages").data;
}

static bool lists_downloads(struct text object)
{
    struct json_cursor first = json_cursor(json_get(object, "data_files"));
    return json_next(&first) && json_get(first.value, "export_url").data;
}

const struct format FORMAT_CLAUDE = {
    .name = "claude",
    .shapes = SHAPE_ARRAY,
    .types = &CONVERSATION,
    .type_count = 1,
    .detect = detect,
    .empty_store = "[]\n",
    .export_stem = "conversations",
    .lists_downloads = lists_downloads,
};
