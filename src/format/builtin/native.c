/* The store that entryfs itself makes. */
#include "format/builtin/builtin.h"
#include "format/common.h"
#include "format/transcript/members.h"
#include "format/transcript/message.h"
#include "format/transcript/tree.h"

static const struct rule MESSAGE_RULES[] = {
    {"role", JSON_STRING, .presence = RULE_REQUIRED},
    {"content", JSON_STRING | JSON_ARRAY | JSON_OBJECT | JSON_NULL, .presence = RULE_REQUIRED},
    {0},
};

static const struct rule CONVERSATION_RULES[] = {
    {"id", JSON_STRING, .presence = RULE_ID},
    {"timestamp", JSON_STRING | JSON_NUMBER, .form = &FORM_TIME, .presence = RULE_REQUIRED,
     .make = common_make_now},
    {"content", JSON_STRING, .presence = RULE_REQUIRED, .unless = "messages"},
    {"messages", JSON_ARRAY, JSON_OBJECT, .members = MESSAGE_RULES},
    {"title", .types = JSON_STRING},
    {"summary", .types = JSON_STRING},
    {"tags", JSON_ARRAY, .element_types = JSON_STRING},
    {"metadata", .types = JSON_OBJECT},
    {0},
};

static const struct rule CHECKPOINT_RULES[] = {
    {"id", JSON_STRING, .presence = RULE_ID},
    {"timestamp", JSON_STRING | JSON_NUMBER, .form = &FORM_TIME, .presence = RULE_REQUIRED,
     .make = common_make_now},
    {"session_id", JSON_STRING, .presence = RULE_REQUIRED, .fresh = "\"default\""},
    {"sequence_number", JSON_NUMBER, .form = &FORM_UNSIGNED, .presence = RULE_REQUIRED,
     .make = common_make_sequence},
    {"message", JSON_STRING, .presence = RULE_REQUIRED},
    {"tags", JSON_ARRAY, .element_types = JSON_STRING},
    {"state", .types = JSON_OBJECT},
    {"trigger", .types = JSON_STRING | JSON_OBJECT},
    {"checksum", .types = JSON_STRING},
    {0},
};

static const struct rule NOTE_RULES[] = {
    {"id", JSON_STRING, .presence = RULE_ID},
    {"title", JSON_STRING, .presence = RULE_REQUIRED},
    {"body", JSON_STRING, .presence = RULE_REQUIRED, .fresh = "\"\""},
    {"tags", JSON_ARRAY, JSON_STRING, .presence = RULE_REQUIRED, .fresh = "[]"},
    {"createdAt", JSON_STRING | JSON_NUMBER, .form = &FORM_TIME, .presence = RULE_REQUIRED,
     .make = common_make_now},
    {"updatedAt", JSON_STRING | JSON_NUMBER, .form = &FORM_TIME},
    {0},
};

static const struct rule ENVELOPE_RULES[] = {
    {"format", JSON_STRING, .presence = RULE_REQUIRED},
    {"version", JSON_NUMBER, .form = &FORM_UNSIGNED, .presence = RULE_REQUIRED},
    {"conversations", .types = JSON_ARRAY},
    {"checkpoints", .types = JSON_ARRAY},
    {"notes", .types = JSON_ARRAY},
    {0},
};

static const struct chat_type CHAT = {
    .nodes = {"messages"},
    .id = "id",
    .make_node = message_make,
    .empty_chat = "{'title':'','messages':[]}",
};

static bool conversation_turns(struct text entry, struct turns *turns)
{
    const bool has_content = turns_add_body(turns, entry, "content");
    if (!has_content && !tree_container(&CHAT, entry).data)
        return false;
    turns_add_field(turns, entry, "summary");
    members_add_unknown(turns, entry, TEXT_NONE);
    tree_add(turns, &CHAT, entry);
    return true;
}

static bool checkpoint_turns(struct text entry, struct turns *turns)
{
    turns_add_body(turns, entry, "message");
    turns_add_field(turns, entry, "session_id");
    turns_add_field(turns, entry, "sequence_number");
    turns_add_field(turns, entry, "trigger");
    members_add_unknown(turns, entry, TEXT_NONE);
    /* A state that came from forge holds a whole environment, secrets included. */
    const struct text state = json_get(entry, "state");
    if (json_get(state, "env_vars").data)
        turns_add_field(turns, entry, "state.working_dir");
    else
        turns_add(turns, PART_DATA, state);
    return true;
}

static const struct entry_type TYPES[] = {
    {
        .directory = "conversations",
        .member = "conversations",
        .fields = {.id = "id", .title = "title", .time = "timestamp", .tags = "tags"},
        .rules = CONVERSATION_RULES,
        .example =
            {.text = "{'title':'Tides','messages':[{'role':'user','content':'When is high water?'},"
                     "{'role':'assistant','content':'At ten past six.'}]}"},
        .body = "content",
        .chat = &CHAT,
        .turns = conversation_turns,
    },
    {
        .directory = "checkpoints",
        .member = "checkpoints",
        .fields = {.id = "id",
                   .title = "message",
                   .time = "timestamp",
                   .tags = "tags",
                   .session = "session_id",
                   .sequence = "sequence_number"},
        .rules = CHECKPOINT_RULES,
        .example =
            {.text =
                 "{'message':'Parsed the tide tables','session_id':'tides','state':{'rows':12}}"},
        .body = "message",
        .turns = checkpoint_turns,
    },
    {
        .directory = "notes",
        .member = "notes",
        .fields = {.id = "id",
                   .title = "title",
                   .time = "createdAt",
                   .updated = "updatedAt",
                   .tags = "tags"},
        .rules = NOTE_RULES,
        .example =
            {.text = "{'title':'Tides','body':'High water is at ten past six.','tags':['boat']}"},
        .body = "body",
    },
};

static bool detect(const struct sample *sample)
{
    return json_get_is(sample->value, "format", "entryfs");
}

const struct format FORMAT_NATIVE = {
    .name = "entryfs",
    .alias = "native",
    .shapes = SHAPE_OBJECT,
    .types = TYPES,
    .type_count = COUNT_OF(TYPES),
    .detect = detect,
    .empty_store = "{\n"
                   "  \"format\": \"entryfs\",\n"
                   "  \"version\": 1,\n"
                   "  \"conversations\": [],\n"
                   "  \"checkpoints\": [],\n"
                   "  \"notes\": []\n"
                   "}\n",
    .newest_version = 1,
    .envelope_rules = ENVELOPE_RULES,
};
