/* A chat export of Open WebUI. */
#include "format/builtin/builtin.h"
#include "format/rule.h"
#include "format/transcript/markup.h"
#include "format/transcript/message.h"

static const struct rule RULES[] = {
    {"id", JSON_STRING | JSON_NUMBER, .presence = RULE_ID},
    {0},
};

/* Open WebUI writes reasoning, and a tool call with its result, into the answer's own text. */
static struct text find_details(struct mark_scan *scan)
{
    return markup_find_between(scan, TEXT("<details type=\""), TEXT("</details>"));
}

static void show_details(struct mark_scan *scan, struct text mark, struct buffer *out)
{
    (void)scan;
    const struct text type = markup_attribute(mark, "type"), name = markup_attribute(mark, "name");
    if (text_equal(type, TEXT("tool_calls")))
        markup_add_note(out, part_label(PART_TOOL_CALL), name);
    else
        markup_add_note(out, part_label(PART_OTHER), type);
}

static const struct markup DETAILS_MARKUP = {find_details, show_details, NULL};

/* Calls `add` for each text in the message's "output". False if there is none. */
static bool visit_output(struct turns *turns, struct text message,
                         void (*add)(struct turns *turns, struct text text))
{
    bool has_text = false;
    for (struct json_cursor item = json_cursor(json_get(message, "output")); json_next(&item);) {
        if (!json_get_is(item.value, "type", "message"))
            continue;
        for (struct json_cursor at = json_cursor(json_get(item.value, "content"));
             json_next(&at);) {
            const struct text text = json_get(at.value, "text");
            has_text |= json_type(text) == JSON_STRING;
            if (add)
                add(turns, text);
        }
    }
    return has_text;
}

/* Since 0.10 an answer is a list of items in "output", and "content" is empty or repeats them. */
static void add_output(struct turns *turns, struct text message)
{
    turns_begin_message(turns, json_get(message, "role"), message);
    for (struct json_cursor at = json_cursor(json_get(message, "output")); json_next(&at);)
        message_add_content(turns, json_get_is(at.value, "type", "message")
                                       ? json_get(at.value, "content")
                                       : at.value);
}

static void add_node(struct turns *turns, struct text message)
{
    const struct text content = json_get(message, "content");
    if (visit_output(turns, message, NULL)) {
        add_output(turns, message);
        message_add_lists(turns, message);
        turns_add_copy(turns, content);
    } else if (json_count(json_get(message, "output")) > 0) {
        add_output(turns, message);
        message_add_parts(turns, message);
    } else {
        message_add(turns, message);
    }
    turns_add_copy(turns, json_get(turns->copy, "content"));
    visit_output(turns, turns->copy, turns_add_copy);
}

/* Without "done", Open WebUI waits for the rest of an answer. */
static void make_node(struct buffer *out, const struct new_message *message)
{
    message_fill(out, "{'id':$i,'parentId':null,'childrenIds':[],'role':$r,'content':$t,", message);
    message_fill(out, message->is_from_user ? "'timestamp':$s}" : "'timestamp':$s,'done':true}",
                 message);
}

static const struct chat_type CHAT = {
    .nodes = {"chat.history.messages", "chat.messages"},
    .copy = "chat.messages",
    .current = "chat.history.currentId",
    .id = "id",
    .parent = "parentId",
    .children = "childrenIds",
    .add_node = add_node,
    .make_node = make_node,
    .roles = {"user", "assistant", "system"},
    .markup = &DETAILS_MARKUP,
    .title_copy = "chat.title",
    .empty_chat = "{'title':'','chat':{'title':'','models':[],'history':{'messages':{},"
                  "'currentId':null},'messages':[]},'created_at':$s,'updated_at':$s,"
                  "'meta':{'tags':[]}}",
};

static const struct entry_type CONVERSATION = {
    .directory = "conversations",
    .fields = {.id = "id",
               .title = "title",
               .time = "created_at",
               .updated = "updated_at",
               .tags = "meta.tags",
               .otherwise = &(const struct fields){.tags = "tags"}},
    .rules = RULES,
    .example = {.text =
                    "{'title':'Tides','created_at':1777630500,'chat':{'title':'Tides','history':{"
                    "'currentId':'m1','messages':{'m1':{'id':'m1','parentId':null,'childrenIds':[],"
                    "'role':'user','content':'When is high water?'}}}}}"},
    .trees = {{"chat.history.messages", "parentId", "childrenIds", "chat.history.currentId", NULL},
              {"chat.messages", "parentId", "childrenIds", NULL, NULL}},
    .chat = &CHAT,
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
    .types = &CONVERSATION,
    .type_count = 1,
    .detect = detect,
    .empty_store = "[]\n",
};
