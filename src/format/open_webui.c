/* A chat export of Open WebUI. */
#include "format/branch.h"
#include "format/common.h"
#include "format/known.h"
#include "format/message.h"

static const struct rule RULES[] = {
    {"id", JSON_STRING | JSON_NUMBER, .presence = RULE_ID},
    {0},
};

static bool conversation_turns(struct text entry, struct turns *turns)
{
    const struct text history = json_get(entry, "chat.history");
    const struct text nodes = json_get(history, "messages");
    return branch_add(turns, nodes, json_get(history, "currentId"), "parentId", message_add) ||
           message_add_all(turns, json_get(entry, "chat.messages")) ||
           json_type(nodes) == JSON_OBJECT;
}

static const struct kind CONVERSATION = {
    .directory = "conversations",
    .fields = {.id = "id",
               .title = "title",
               .time = "created_at",
               .updated = "updated_at",
               .tags = "meta.tags"},
    .rules = RULES,
    .turns = conversation_turns,
};

static bool detect(const struct sample *sample)
{
    const struct text chat = json_get(sample->value, "chat");
    return json_get(sample->value, "id").data &&
           (json_type(json_get(chat, "history")) == JSON_OBJECT ||
            json_type(json_get(chat, "messages")) == JSON_ARRAY);
}

const struct format FORMAT_OPEN_WEBUI = {
    .name = "open-webui",
    .shapes = SHAPE_ARRAY,
    .kinds = &CONVERSATION,
    .kind_count = 1,
    .detect = detect,
    .create = common_create_array,
};
