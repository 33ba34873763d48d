/* The conversations.json of a ChatGPT export. */
#include "format/builtin/builtin.h"
#include "format/builtin/chatgpt/citation.h"
#include "format/common.h"
#include "format/transcript/message.h"
#include "json/strict.h"
#include "json/string.h"

static const struct rule RULES[] = {
    {"id", JSON_STRING | JSON_NUMBER, .presence = RULE_ID, .unless = "conversation_id"},
    {.key = "conversation_id"},
    {0},
};

/* The text of a message that has one: a tool call's arguments, or a system prompt. */
static struct text first_text(struct text message)
{
    struct json_cursor first = json_cursor(json_get(message, "content.parts"));
    return json_next(&first) ? first.value : json_get(message, "content.text");
}

/* A call of "canmore" writes a canvas, or replaces passages in one. False if it does neither. */
static bool add_canvas(struct turns *turns, struct text arguments)
{
    CLEANUP(buffer_release) struct buffer scratch = {0};
    const struct text plain = json_string(arguments, &scratch);
    turns->failed |= scratch.failed;
    if (!plain.data || scratch.failed || json_check(plain, &(struct error){0}) < 0)
        return false;
    const struct text call = json_root(plain), content = json_get(call, "content");
    if (json_type(content) == JSON_STRING) {
        turns_add_named(turns, PART_DOCUMENT, json_get(call, "name"), content);
        turns_cover(turns, arguments);
        return true;
    }
    const struct text updates = json_get(call, "updates");
    for (struct json_cursor at = json_cursor(updates); json_next(&at);)
        turns_add_named(turns, PART_DOCUMENT, TEXT("\"update\""),
                        json_get(at.value, "replacement"));
    return json_count(updates) > 0;
}

static void add_call(struct turns *turns, struct text message, struct text recipient)
{
    turns_begin_message(turns, json_get(message, "author.role"), message);
    if (!common_starts_with(recipient, "canmore.") || !add_canvas(turns, first_text(message)))
        turns_add_named(turns, PART_TOOL_CALL, recipient, first_text(message));
}

/* A picture that the model made comes as the result of a tool. */
static void add_pictures(struct turns *turns, struct text message)
{
    for (struct json_cursor at = json_cursor(json_get(message, "content.parts")); json_next(&at);)
        if (json_get(at.value, "asset_pointer").data)
            message_add_content(turns, at.value);
}

static void add_node(struct turns *turns, struct text node)
{
    const struct text message = json_get(node, "message");
    const struct text role = json_get(message, "author.role");
    const struct text recipient = json_get(message, "recipient");
    const bool is_hidden = json_equal(
        json_get(message, "metadata.is_visually_hidden_from_conversation"), TEXT("true"));
    if (json_string_is(role, TEXT("system")) && text_equal(first_text(message), TEXT("\"\"")))
        return;
    if (is_hidden && !turns->is_full) {
        if (json_get_is(message, "content.content_type", "user_editable_context"))
            turns_add_remark(turns, TEXT("custom instructions"));
    } else if (json_type(recipient) == JSON_STRING && !json_string_is(recipient, TEXT("all")) &&
               json_string_is(role, TEXT("assistant"))) {
        add_call(turns, message, recipient);
    } else {
        message_add(turns, message);
        if (json_string_is(role, TEXT("tool")))
            add_pictures(turns, message);
    }
}

static void make_node(struct buffer *out, const struct new_message *message)
{
    message_fill(out,
                 "{'id':$i,'message':{'id':$i,'author':{'role':$r,'name':null,'metadata':{}},"
                 "'create_time':$s,'content':{'content_type':'text','parts':[$t]},"
                 "'status':'finished_successfully','recipient':'all','metadata':{}}}",
                 message);
}

static const struct chat_type CHAT = {
    .nodes = {"mapping"},
    .current = "current_node",
    .id = "id",
    .parent = "parent",
    .children = "children",
    .add_node = add_node,
    .make_node = make_node,
    .roles = {"user", "assistant", "system"},
    .markup = &CITATION_MARKUP,
    .empty_chat = "{'title':'','create_time':$s,'update_time':$s,'mapping':{$i:{'id':$i,"
                  "'message':null,'parent':null,'children':[]}},'current_node':$i}",
};

static const struct entry_type CONVERSATION = {
    .directory = "conversations",
    .fields = {.id = "id",
               .other_id = "conversation_id",
               .title = "title",
               .time = "create_time",
               .updated = "update_time",
               .tags = "tags"},
    .rules = RULES,
    .example =
        {.text =
             "{'title':'Tides','create_time':1777630500,'current_node':'m1','mapping':{'m1':{"
             "'id':'m1','parent':null,'children':[],'message':{'id':'m1','author':{'role':'user'},"
             "'content':{'content_type':'text','parts':['When is high water?']}}}}}"},
    .trees = {{"mapping", "parent", "children", "current_node", NULL}},
    .chat = &CHAT,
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
