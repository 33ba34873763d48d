/* A chat export of Open WebUI. */
#include "format/common.h"
#include "format/known.h"

static const struct rule RULES[] = {
    {"id", JSON_STRING | JSON_NUMBER, .presence = RULE_ID},
    {0},
};

static const struct kind CONVERSATION = {
    .directory = "conversations",
    .fields = {.id = "id",
               .title = "title",
               .time = "created_at",
               .updated = "updated_at",
               .tags = "meta.tags"},
    .rules = RULES,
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
