/* The conversations.json of a DeepSeek export. */
#include "format/builtin/builtin.h"
#include "format/rule.h"
#include "format/transcript/message.h"

static const struct rule RULES[] = {
    {"id", JSON_STRING | JSON_NUMBER, .presence = RULE_ID},
    {0},
};

static bool is_request(struct text fragments)
{
    for (struct json_cursor at = json_cursor(fragments); json_next(&at);)
        if (json_get_is(at.value, "type", "REQUEST"))
            return true;
    return false;
}

static void add_fragment(struct turns *turns, struct text fragment)
{
    const struct text content = json_get(fragment, "content");
    if (json_get_is(fragment, "type", "REQUEST") || json_get_is(fragment, "type", "RESPONSE"))
        turns_add(turns, PART_TEXT, content);
    else if (json_get_is(fragment, "type", "THINK"))
        turns_add_named(turns, PART_OTHER, TEXT("\"thinking\""), content);
    else if (json_get_is(fragment, "type", "FILE"))
        message_add_lists(turns, fragment);
    else
        turns_add_named(turns, PART_OTHER, json_get(fragment, "type"), fragment);
}

/* A message has no role: the type of its fragments tells who wrote it. */
static void add_node(struct turns *turns, struct text node)
{
    const struct text message = json_get(node, "message");
    const struct text fragments = json_get(message, "fragments");
    if (json_type(fragments) != JSON_ARRAY) {
        message_add(turns, message);
        return;
    }
    turns_begin_message(turns, is_request(fragments) ? TEXT("\"user\"") : TEXT("\"assistant\""),
                        message);
    for (struct json_cursor at = json_cursor(fragments); json_next(&at);)
        add_fragment(turns, at.value);
    message_add_lists(turns, message);
}

static void make_node(struct buffer *out, const struct new_message *message)
{
    message_fill(out,
                 "{'id':$i,'parent':null,'children':[],'message':{'files':[],'inserted_at':$T,",
                 message);
    message_fill(out,
                 message->is_from_user ? "'fragments':[{'type':'REQUEST','content':$t}]}}"
                                       : "'fragments':[{'type':'RESPONSE','content':$t}]}}",
                 message);
}

static const struct chat_type CHAT = {
    .nodes = {"mapping"},
    .id = "id",
    .parent = "parent",
    .children = "children",
    .add_node = add_node,
    .make_node = make_node,
    .roles = {"user", "assistant"},
    .empty_chat = "{'title':'','inserted_at':$T,'updated_at':$T,'mapping':{'root':{'id':'root',"
                  "'parent':null,'children':[],'message':null}}}",
};

static const struct entry_type CONVERSATION = {
    .directory = "conversations",
    .fields = {.id = "id",
               .title = "title",
               .time = "inserted_at",
               .updated = "updated_at",
               .tags = "tags"},
    .rules = RULES,
    .example = {.text = "{'title':'Tides','inserted_at':'2026-05-01T10:15:00Z','mapping':{"
                        "'root':{'id':'root','parent':null,'children':['1'],'message':null},"
                        "'1':{'id':'1','parent':'root','children':[],'message':{'fragments':["
                        "{'type':'REQUEST','content':'When is high water?'}]}}}}"},
    .trees = {{"mapping", "parent", "children", NULL, NULL}},
    .chat = &CHAT,
};

static bool detect(const struct sample *sample)
{
    return json_type(json_get(sample->value, "mapping")) == JSON_OBJECT &&
           json_get(sample->value, "inserted_at").data;
}

const struct format FORMAT_DEEPSEEK = {
    .name = "deepseek",
    .shapes = SHAPE_ARRAY,
    .types = &CONVERSATION,
    .type_count = 1,
    .was_generic = true,
    .detect = detect,
    .empty_store = "[]\n",
    .export_stem = "conversations",
};
