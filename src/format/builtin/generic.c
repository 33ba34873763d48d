/* json and jsonl: any other file of objects. Nothing is required of an entry. */
#include "format/builtin/builtin.h"
#include "format/rule.h"
#include "format/transcript/members.h"
#include "format/transcript/message.h"
#include "format/transcript/tree.h"

static const struct fields USUAL_KEYS[] = {
    {.title = "name",
     .time = "created_at",
     .updated = "updated_at",
     .tags = "labels",
     .otherwise = &USUAL_KEYS[1]},
    {.title = "subject",
     .time = "createdAt",
     .updated = "updatedAt",
     .tags = "keywords",
     .otherwise = &USUAL_KEYS[2]},
    {.time = "create_time", .updated = "update_time", .otherwise = &USUAL_KEYS[3]},
    {.time = "created", .updated = "modified", .otherwise = &USUAL_KEYS[4]},
    {.time = "date"},
};

/* ShareGPT's "conversations", a fine-tuning set's "messages", or a list like them. */
static const struct chat_type CHAT = {
    .nodes = {"messages", "conversations", "conversation", "turns"},
    .id = "id",
    .make_node = message_make,
    .empty_chat = "{}",
};

static bool is_chat(struct text messages)
{
    struct json_cursor at = json_cursor(messages);
    bool is_empty = messages.data != NULL;
    for (; json_next(&at); is_empty = false)
        if (message_is_one(at.value))
            return true;
    return is_empty;
}

static bool entry_turns(struct text entry, struct turns *turns)
{
    static const char *const bodies[] = {"body", "content", "text"};
    bool has_body = false;
    for (size_t i = 0; i < COUNT_OF(bodies) && !has_body; i++)
        has_body = turns_add_body(turns, entry, bodies[i]);
    const struct text messages = tree_container(&CHAT, entry);
    const bool has_messages = is_chat(messages);
    if (!has_body && !has_messages)
        return false;
    members_add_unknown(turns, entry, has_messages ? messages : TEXT_NONE);
    return !has_messages || tree_add(turns, &CHAT, entry);
}

#define GENERIC_TYPE                                                                               \
    .fields = {.title = "title",                                                                   \
               .time = "timestamp",                                                                \
               .updated = "updated",                                                               \
               .tags = "tags",                                                                     \
               .session = "session_id",                                                            \
               .otherwise = USUAL_KEYS},                                                           \
    .has_loose_ids = true, .body = "body", .chat = &CHAT, .turns = entry_turns,                    \
    .example = {.text = "{'title':'Tides','body':'High water is at ten past six.'}"}

/* The type for each array of objects in an object, and for a file that is one array. */
static const struct entry_type ELEMENT = {GENERIC_TYPE};
static const struct entry_type LINE = {GENERIC_TYPE, .directory = "entries"};

static bool may_hold_entries(struct text value)
{
    if (json_type(value) != JSON_ARRAY)
        return false;
    for (struct json_cursor at = json_cursor(value); json_next(&at);)
        if (json_type(at.value) == JSON_OBJECT)
            return true;
    return json_count(value) == 0;
}

static bool detect(const struct sample *sample)
{
    if (sample->shape != SHAPE_OBJECT)
        return true;
    for (struct json_cursor at = json_cursor(sample->value); json_next(&at);)
        if (may_hold_entries(at.value))
            return true;
    return false;
}

const struct format FORMAT_JSON = {
    .name = "json",
    .shapes = SHAPE_OBJECT | SHAPE_ARRAY,
    .types = &ELEMENT,
    .type_count = 1,
    .is_generic = true,
    .detect = detect,
    .empty_store = "[]\n",
};

const struct format FORMAT_JSONL = {
    .name = "jsonl",
    .shapes = SHAPE_LINES,
    .types = &LINE,
    .type_count = 1,
    .is_generic = true,
    .detect = detect,
    .empty_store = "",
};
