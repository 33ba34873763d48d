/* The conversations.json of a Claude export. */
#include "format/builtin/builtin.h"
#include "format/rule.h"
#include "format/transcript/message.h"

static const struct rule RULES[] = {
    {"uuid", JSON_STRING | JSON_NUMBER, .presence = RULE_ID},
    {0},
};

/* A call of the tool that writes an artifact or a file holds what the user was shown. */
static bool add_document(struct turns *turns, struct text part)
{
    static const struct {
        const char *tool, *name, *text;
    } writers[] = {
        {"artifacts", "input.title", "input.content"},
        {"artifacts", "input.id", "input.new_str"},
        {"create_file", "input.path", "input.file_text"},
    };
    for (size_t i = 0; i < COUNT_OF(writers); i++) {
        if (!json_get_is(part, "name", writers[i].tool))
            continue;
        const struct text text = json_get(part, writers[i].text);
        if (json_type(text) == JSON_STRING) {
            turns_add_named(turns, PART_DOCUMENT, json_get(part, writers[i].name), text);
            return true;
        }
    }
    return false;
}

static void make_node(struct buffer *out, const struct new_message *message)
{
    message_fill(out,
                 "{'uuid':$i,'text':$t,'content':[{'type':'text','text':$t}],'sender':$r,"
                 "'created_at':$T,'updated_at':$T,'attachments':[],'files':[]}",
                 message);
}

static const struct chat_type CHAT = {
    .nodes = {"chat_messages"},
    .current = "current_leaf_message_uuid",
    .id = "uuid",
    .parent = "parent_message_uuid",
    .no_parent = "\"00000000-0000-4000-8000-000000000000\"",
    .make_node = make_node,
    .roles = {"human", "assistant"},
    .add_part = add_document,
    .empty_chat = "{'name':'','created_at':$T,'updated_at':$T,'chat_messages':[]}",
};

static const struct entry_type CONVERSATION = {
    .directory = "conversations",
    .fields = {.id = "uuid",
               .title = "name",
               .time = "created_at",
               .updated = "updated_at",
               .tags = "tags"},
    .rules = RULES,
    .example = {.text = "{'name':'Tides','created_at':'2026-05-01T10:15:00Z','chat_messages':["
                        "{'uuid':'m1','sender':'human','text':'When is high water?'}]}"},
    .trees = {{"chat_messages", "parent_message_uuid", NULL, "current_leaf_message_uuid", "uuid"}},
    .chat = &CHAT,
};

static bool detect(const struct sample *sample)
{
    return json_get(sample->value, "uuid").data && json_get(sample->value, "chat_messages").data;
}

static bool lists_downloads(struct text object)
{
    struct json_cursor first = json_cursor(json_get(object, "data_files"));
    return json_next(&first) && json_get(first.value, "export_url").data;
}

const struct format FORMAT_CLAUDE = {
    .name = "claude",
    .shapes = SHAPE_ARRAY,
    .types = &CONVERSATION,
    .type_count = 1,
    .detect = detect,
    .empty_store = "[]\n",
    .export_stem = "conversations",
    .lists_downloads = lists_downloads,
};
