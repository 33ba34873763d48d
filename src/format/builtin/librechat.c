/* Chats that LibreChat exported. It writes one to a file, and `entryfs import` collects them. */
#include "format/builtin/builtin.h"
#include "format/rule.h"
#include "format/transcript/message.h"
#include "format/transcript/tree.h"

static const struct rule RULES[] = {
    {"conversationId", JSON_STRING | JSON_NUMBER, .presence = RULE_ID},
    {0},
};

/* "sender" is a name to show, such as a model's. */
static void add_node(struct turns *turns, struct text message)
{
    const struct text is_from_user = json_get(message, "isCreatedByUser");
    if (json_type(is_from_user) != JSON_BOOLEAN) {
        message_add(turns, message);
        return;
    }
    turns_begin_message(
        turns, json_equal(is_from_user, TEXT("true")) ? TEXT("\"user\"") : TEXT("\"assistant\""),
        message);
    message_add_parts(turns, message);
}

static void make_node(struct buffer *out, const struct new_message *message)
{
    message_fill(out,
                 message->is_from_user ? "{'messageId':$i,'sender':'User',"
                                       : "{'messageId':$i,'sender':'Assistant',",
                 message);
    message_fill(out, "'isCreatedByUser':$u,'text':$t,'createdAt':$T}", message);
}

static const struct chat_type CHAT = {
    .nodes = {"messages", "messagesTree"},
    .id = "messageId",
    .parent = "parentMessageId",
    .nested = "children",
    .no_parent = "\"00000000-0000-0000-0000-000000000000\"",
    .add_node = add_node,
    .make_node = make_node,
    .roles = {"user", "assistant"},
    .empty_chat = "{'endpoint':'openAI','title':'','branches':false,'recursive':false,"
                  "'options':{'createdAt':$T},'messages':[]}",
};

/* "exportAt" is only a time of day, so the messages date the chat. */
static bool find_time(struct text entry, bool wants_latest, int64_t *time)
{
    bool is_found = false;
    for (struct json_cursor at = json_cursor(tree_container(&CHAT, entry));
         (wants_latest || !is_found) && json_next(&at);) {
        int64_t made = 0;
        if (json_time(json_get(at.value, "createdAt"), &made) && (!is_found || made > *time)) {
            *time = made;
            is_found = true;
        }
    }
    return is_found;
}

static const struct entry_type CONVERSATION = {
    .directory = "conversations",
    .fields = {.id = "conversationId",
               .title = "title",
               .time = "options.createdAt",
               .tags = "tags"},
    .rules = RULES,
    .example = {.text = "{'title':'Tides','endpoint':'openAI','messages':[{'messageId':'m1',"
                        "'sender':'User','isCreatedByUser':true,'text':'When is high water?'}]}"},
    .trees = {{"messages", "parentMessageId", NULL, NULL, "messageId"}},
    .chat = &CHAT,
    .find_time = find_time,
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
    .was_generic = true,
    .detect = detect,
    .empty_store = "[]\n",
};
