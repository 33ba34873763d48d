/* The conversations.json of a ChatGPT export. */
#include "format/builtin/builtin.h"
#include "format/builtin/chatgpt/citation.h"
#include "format/rule.h"
#include "format/transcript/branch.h"
#include "format/transcript/message.h"
#include "json/string.h"

static const struct rule RULES[] = {
    {"id", JSON_STRING | JSON_NUMBER, .presence = RULE_ID, .unless = "conversation_id"},
    {.key = "conversation_id"},
    {0},
};

static void add_node(struct turns *turns, struct text node)
{
    const struct text message = json_get(node, "message");
    const struct text recipient = json_get(message, "recipient");
    if (json_equal(json_get(message, "metadata.is_visually_hidden_from_conversation"),
                   TEXT("true")))
        return;
    if (json_type(recipient) == JSON_STRING && !json_string_is(recipient, TEXT("all")) &&
        json_get_is(message, "author.role", "assistant")) {
        turns_begin(turns, json_get(message, "author.role"));
        turns_add(turns, PART_TOOL_CALL, recipient);
    } else {
        message_add(turns, message);
    }
}

static bool conversation_turns(struct text entry, struct turns *turns)
{
    const struct text nodes = json_get(entry, "mapping");
    turns->clean = citation_strip;
    branch_add(turns, nodes, json_get(entry, "current_node"), "parent", add_node);
    return json_type(nodes) == JSON_OBJECT;
}

static const struct entry_type CONVERSATION = {
    .directory = "conversations",
    .fields = {.id = "id",
               .other_id = "conversation_id",
               .title = "title",
               .time = "create_time",
               .updated = "update_time"},
    .rules = RULES,
    .trees = {{"mapping", "parent", "children", "current_node"}},
    .turns = conversation_turns,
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
    .types = &CONVERSATION,
    .type_count = 1,
    .detect = detect,
    .empty_store = "[]\n",
    .export_stem = "conversations",
};
