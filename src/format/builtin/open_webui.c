/* A chat export of Open WebUI. */
#include "format/builtin/builtin.h"
#include "format/rule.h"
#include "format/transcript/branch.h"
#include "format/transcript/message.h"

static const struct rule RULES[] = {
    {"id", JSON_STRING | JSON_NUMBER, .presence = RULE_ID},
    {0},
};

/* Open WebUI writes a tool call, with its arguments and result, into the answer's own text. */
static void tool_calls_shorten(struct buffer *out, struct text text)
{
    const struct text opening = TEXT("<details type=\"tool_calls\""), closing = TEXT("</details>");
    const struct text attribute = TEXT(" name=\"");
    const char *const end = text_end(text);
    for (const char *begin, *close; (begin = text_find(text, opening)) &&
                                    (close = text_find(text_between(begin, end), closing));) {
        buffer_add(out, text_between(text.data, begin));
        buffer_add(out, TEXT("*[tool call"));
        const char *const name = text_find(text_between(begin, close), attribute);
        const char *const quote =
            name ? text_find(text_between(name + attribute.size, close), TEXT("\"")) : NULL;
        if (quote) {
            buffer_add(out, TEXT(": "));
            buffer_add(out, text_between(name + attribute.size, quote));
        }
        buffer_add(out, TEXT("]*"));
        text = text_between(close + closing.size, end);
    }
    buffer_add(out, text);
}

static bool conversation_turns(struct text entry, struct turns *turns)
{
    turns->clean = tool_calls_shorten;
    const struct text history = json_get(entry, "chat.history");
    const struct text nodes = json_get(history, "messages");
    return branch_add(turns, nodes, json_get(history, "currentId"), "parentId", message_add) ||
           message_add_all(turns, json_get(entry, "chat.messages")) ||
           json_type(nodes) == JSON_OBJECT;
}

static const struct entry_type CONVERSATION = {
    .directory = "conversations",
    .fields = {.id = "id",
               .title = "title",
               .time = "created_at",
               .updated = "updated_at",
               .tags = "meta.tags"},
    .rules = RULES,
    .trees = {{"chat.history.messages", "parentId", "childrenIds", "chat.history.currentId"},
              {"chat.messages", "parentId", "childrenIds", NULL}},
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
    .types = &CONVERSATION,
    .type_count = 1,
    .detect = detect,
    .empty_store = "[]\n",
};
