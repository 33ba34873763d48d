/* Chats that LibreChat exported. It writes one to a file, and `entryfs import` collects them. */
#include "format/builtin/builtin.h"
#include "format/rule.h"
#include "format/transcript/message.h"

static const struct rule RULES[] = {
    {"conversationId", JSON_STRING | JSON_NUMBER, .presence = RULE_ID},
    {0},
};

static bool conversation_turns(struct text entry, struct turns *turns)
{
    return message_add_all(turns, json_get(entry, "messages"));
}

static const struct entry_type CONVERSATION = {
    .directory = "conversations",
    .fields = {.id = "conversationId", .title = "title"},
    .rules = RULES,
    .turns = conversation_turns,
};

/* An export made with the option "recursive" has a tree in place of the list. */
static bool detect(const struct sample *sample)
{
    const struct text chat = sample->value;
    return json_get(chat, "conversationId").data &&
           (json_get(chat, "exportAt").data || json_get(chat, "endpoint").data) &&
           (json_get(chat, "messages").data || json_get(chat, "messagesTree").data);
}

const struct format FORMAT_LIBRECHAT = {
    .name = "librechat",
    .shapes = SHAPE_ARRAY,
    .types = &CONVERSATION,
    .type_count = 1,
    .detect = detect,
    .empty_store = "[]\n",
};
