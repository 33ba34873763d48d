/* The conversations.json of a ChatGPT export. */
#include "format/common.h"
#include "format/known.h"

static const struct rule RULES[] = {
    {"id", JSON_STRING | JSON_NUMBER, .presence = RULE_ID, .unless = "conversation_id"},
    {.key = "conversation_id"},
    {0},
};

static const struct kind CONVERSATION = {
    .directory = "conversations",
    .fields = {.id = "id",
               .other_id = "conversation_id",
               .title = "title",
               .time = "create_time",
               .updated = "update_time"},
    .rules = RULES,
};

static bool detect(const struct sample *sample)
{
    const struct text entry = sample->value;
    return json_type(json_get(entry, "mapping")) == JSON_OBJECT &&
           (json_get(entry, "current_node").data || json_get(entry, "conversation_id").data ||
            json_get(entry, "create_time").data);
}

const struct format FORMAT_CHATGPT = {
    .name = "chatgpt",
    .shapes = SHAPE_ARRAY,
    .kinds = &CONVERSATION,
    .kind_count = 1,
    .detect = detect,
    .create = common_create_array,
};
