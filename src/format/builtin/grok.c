/* The prod-grok-backend.json of a Grok export. */
#include "format/builtin/builtin.h"
#include "format/common.h"
#include "format/transcript/markup.h"
#include "format/transcript/message.h"
#include "json/string.h"

static const struct rule HEAD_RULES[] = {
    {"id", JSON_STRING | JSON_NUMBER, .presence = RULE_ID},
    {0},
};

static const struct rule RULES[] = {
    {"conversation", JSON_OBJECT, .members = HEAD_RULES, .presence = RULE_REQUIRED},
    {0},
};

/* A card is a citation or a picture, and stands in the text as an element. */
static struct text find_card(struct mark_scan *scan)
{
    return markup_find_between(scan, TEXT("<grok:render "), TEXT("</grok:render>"));
}

static void show_card(struct mark_scan *scan, struct text mark, struct buffer *out)
{
    (void)scan;
    const struct text type = markup_attribute(mark, "card_type");
    if (!text_equal(type, TEXT("citation_card")))
        markup_add_note(out, part_label(PART_OTHER), type);
}

static const struct markup CARD_MARKUP = {find_card, show_card, NULL};

static void add_hidden(struct turns *turns, struct text name, struct text content)
{
    if (json_string_inside(content).size > 0 || json_count(content) > 0)
        turns_add_named(turns, PART_OTHER, name, content);
}

/* The model is "assistant" in either case, or goes by its own name. */
static void add_node(struct turns *turns, struct text node)
{
    static const char *const humans[] = {"human", "HUMAN", "Human", "user", "USER", NULL};
    const struct text response = json_get(node, "response"), sender = json_get(response, "sender");
    const bool is_human = common_is_one_of(sender, humans);
    turns_begin_message(turns, is_human ? TEXT("\"human\"") : TEXT("\"assistant\""), response);
    add_hidden(turns, TEXT("\"thinking\""), json_get(response, "thinking_trace"));
    add_hidden(turns, TEXT("\"thinking\""), json_get(response, "agent_thinking_traces"));
    add_hidden(turns, TEXT("\"search results\""), json_get(response, "web_search_results"));
    turns_add(turns, PART_TEXT, json_get(response, "message"));
    static const char *const lists[] = {"file_attachments", "generated_image_urls"};
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        for (struct json_cursor at = json_cursor(json_get(response, lists[i])); json_next(&at);)
            turns_add_file(turns, at.value, at.value);
}

static void make_node(struct buffer *out, const struct new_message *message)
{
    const struct text chat = json_get(message->entry, "conversation.id");
    message_fill(out, "{'response':{'_id':$i,'conversation_id':", message);
    buffer_add(out, chat.data ? chat : TEXT("null"));
    message_fill(out,
                 ",'message':$t,'sender':$r,'create_time':{'$$date':{'$$numberLong':'$m'}}},"
                 "'share_link':null}",
                 message);
}

static const struct chat_type CHAT = {
    .nodes = {"responses"},
    .current = "conversation.leaf_response_id",
    .id = "response._id",
    .parent = "response.parent_response_id",
    .add_node = add_node,
    .make_node = make_node,
    .roles = {"human", "assistant"},
    .markup = &CARD_MARKUP,
    .empty_chat = "{'conversation':{'title':'','create_time':$T,'modify_time':$T},'responses':[]}",
};

static const struct fields AS_MONGODB = {.time = "conversation.create_time.$date.$numberLong",
                                         .updated = "conversation.modify_time.$date.$numberLong"};

static const struct entry_type TYPES[] = {
    {
        .directory = "conversations",
        .member = "conversations",
        .fields = {.id = "conversation.id",
                   .title = "conversation.title",
                   .time = "conversation.create_time",
                   .updated = "conversation.modify_time",
                   .tags = "tags",
                   .otherwise = &AS_MONGODB},
        .rules = RULES,
        .example = {.text =
                        "{'conversation':{'title':'Tides','create_time':'2026-05-01T10:15:00Z'},"
                        "'responses':[{'response':{'_id':'m1','sender':'human',"
                        "'message':'When is high water?'}}]}"},
        .chat = &CHAT,
    },
    /* Every other array, such as "projects". */
    {.fields = {.title = "name", .time = "create_time"},
     .has_loose_ids = true,
     .example = {.text = "{'name':'Tides','create_time':'2026-05-01T10:15:00Z'}"}},
};

static bool is_conversation(struct text value)
{
    return json_type(json_get(value, "conversation")) == JSON_OBJECT &&
           json_type(json_get(value, "responses")) == JSON_ARRAY;
}

static bool detect(const struct sample *sample)
{
    if (sample->shape != SHAPE_OBJECT)
        return is_conversation(sample->value);
    const struct text conversations = json_get(sample->value, "conversations");
    struct json_cursor first = json_cursor(conversations);
    return json_type(conversations) == JSON_ARRAY &&
           (json_next(&first) ? is_conversation(first.value)
                              : json_get(sample->value, "media_posts").data != NULL);
}

const struct format FORMAT_GROK = {
    .name = "grok",
    .shapes = SHAPE_OBJECT,
    .types = TYPES,
    .type_count = COUNT_OF(TYPES),
    .was_generic = true,
    .detect = detect,
    .empty_store = "{\n"
                   "  \"conversations\": [],\n"
                   "  \"projects\": [],\n"
                   "  \"tasks\": [],\n"
                   "  \"media_posts\": []\n"
                   "}\n",
    .export_stem = "prod-grok-backend",
};
