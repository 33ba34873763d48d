/* The checkpoints that LangGraph's SqliteSaver keeps. As JSON, they are what `export` writes. */
#include "base/base64.h"
#include "format/builtin/builtin.h"
#include "format/builtin/langgraph/rows.h"
#include "format/common.h"
#include "format/rule.h"
#include "format/transcript/chat_type.h"
#include "format/transcript/message.h"
#include "json/edit.h"
#include "json/string.h"
#include "json/value.h"

#define MESSAGES "checkpoint.channel_values.messages"

static bool is_index(struct text value)
{
    uint64_t magnitude = 0;
    const bool is_negative = text_take_any(&value, "-");
    return json_unsigned(value, &magnitude) && magnitude <= INT64_MAX &&
           (magnitude > 0 || !is_negative);
}

static const struct form INDEX = {
    "a whole number", "write it with digits only", .accepts = is_index,
    .schema = "'multipleOf':1,'minimum':-9223372036854775807,'maximum':9223372036854775807"};

static const struct other_members NO_COLUMN = {"the database has no column for",
                                               "remove it, or move it into \"metadata\""};

/* The value under `key` fits the "type" beside it, or is opaque: see value_set in rows.c. */
#define FITS_TYPE(key)                                                                             \
    "'anyOf':[{'properties':{'type':{'enum':['json','msgpack',null]}}},"                           \
    "{'properties':{'" key "':{'type':'object','required':['$opaque'],'maxProperties':1,"          \
    "'properties':{'$opaque':{'type':'string'}}}}},"                                               \
    "{'properties':{'type':{'const':'null'},'" key "':{'type':'null'}}},"                          \
    "{'properties':{'type':{'enum':['bytes','bytearray']},'" key "':{'type':'object',"             \
    "'required':['$bin'],'maxProperties':1,'properties':{'$bin':{'type':'string'}}}}}]"

static const struct rule WRITE_RULES[] = {
    {"task_id", JSON_STRING, .presence = RULE_REQUIRED},
    {"idx", JSON_NUMBER, .form = &INDEX, .presence = RULE_REQUIRED},
    {"channel", JSON_STRING, .presence = RULE_REQUIRED},
    {"type", JSON_STRING | JSON_NULL, .presence = RULE_REQUIRED},
    {"value", .presence = RULE_REQUIRED},
    {.refuses = &NO_COLUMN, .schema = FITS_TYPE("value")},
};

static const struct rule RULES[] = {
    {"thread_id", JSON_STRING, .presence = RULE_REQUIRED},
    {"checkpoint_ns", JSON_STRING, .presence = RULE_REQUIRED, .fresh = "\"\""},
    {"checkpoint_id", JSON_STRING, .presence = RULE_ID},
    {"parent_checkpoint_id", JSON_STRING | JSON_NULL, .presence = RULE_REQUIRED, .fresh = "null"},
    {"type", JSON_STRING | JSON_NULL, .presence = RULE_REQUIRED},
    {"checkpoint", JSON_OBJECT, .presence = RULE_REQUIRED},
    {"metadata", JSON_OBJECT | JSON_NULL, .presence = RULE_REQUIRED, .fresh = "{}"},
    {"writes", JSON_ARRAY, JSON_OBJECT, .members = WRITE_RULES, .presence = RULE_REQUIRED,
     .fresh = "[]"},
    {.refuses = &NO_COLUMN, .schema = FITS_TYPE("checkpoint")},
};

static void validate(struct text entry, const struct reporter *reporter)
{
    langgraph_inspect_rows(entry, reporter);
    const struct text own = json_get(entry, "checkpoint.id"), id = json_get(entry, "checkpoint_id");
    if (own.data && id.data && !json_equal(own, id))
        reporter_printf(reporter, own.data, true,
                        "the checkpoint's \"id\" differs from \"checkpoint_id\"; make them agree");
}

/* A checkpoint repeats its id, so a copy or a rename changes both. */
static void derive(struct buffer *document, struct text previous)
{
    const struct text entry = json_document(document), id = json_get(entry, "checkpoint_id");
    if (previous.data && id.data && json_get(entry, "checkpoint.id").data &&
        !json_equal(id, json_get(previous, "checkpoint_id")))
        json_set(document, "checkpoint.id", id);
}

/* The value of a DeltaChannel is replayed from the writes of earlier checkpoints. */
static bool needs_ancestors(struct text entry)
{
    const struct text metadata = json_get(entry, "metadata");
    return json_get(metadata, "counters_since_delta_snapshot").data ||
           langgraph_is_opaque(metadata);
}

/* NOLINTNEXTLINE(misc-no-recursion): JSON_DEPTH_MAX bounds the depth. */
static bool hides_secret(struct secret *secret, struct text value)
{
    static const char *const binary_keys[] = {"$opaque", "$bin", "$str", "bytes", NULL};
    for (struct json_cursor at = json_cursor(value); json_next(&at);) {
        CLEANUP(buffer_release) struct buffer scratch = {0}, bytes = {0};
        const bool is_binary = at.is_object && common_is_one_of(at.key, binary_keys) &&
                               json_type(at.value) == JSON_STRING &&
                               base64_decode(&bytes, json_string(at.value, &scratch));
        secret->failed |= scratch.failed || bytes.failed;
        if (is_binary ? secret_occurs(secret, buffer_text(&bytes)) : hides_secret(secret, at.value))
            return true;
    }
    return false;
}

/* ---- Messages ---- */

/* Counts from 0. Missing past the end. */
static struct text element_at(struct text array, size_t index)
{
    for (struct json_cursor at = json_cursor(array); !at.is_object && json_next(&at);)
        if (index-- == 0)
            return at.value;
    return TEXT_NONE;
}

/* `kind` is a class, a message's "type" or its "role". */
static struct text speaker_of(struct text kind)
{
    static const struct {
        const char *speaker;
        const char *kinds[4];
    } speakers[] = {{"\"user\"", {"human", "HumanMessage", "HumanMessageChunk"}},
                    {"\"assistant\"", {"ai", "AIMessage", "AIMessageChunk"}},
                    {"\"system\"", {"SystemMessage", "SystemMessageChunk"}},
                    {"\"tool\"", {"ToolMessage", "ToolMessageChunk", "FunctionMessage"}}};
    for (size_t i = 0; i < COUNT_OF(speakers); i++)
        if (common_is_one_of(kind, speakers[i].kinds))
            return text_of(speakers[i].speaker);
    return json_type(kind) == JSON_STRING ? kind : TEXT("\"unknown\"");
}

/* A message is an object of Python's or of JavaScript's, or else plain data. */
static void add_node(struct turns *turns, struct text node)
{
    struct text fields = node, kind = json_get(node, "type");
    if (json_get(node, "$ext").data) {
        fields = element_at(json_get(node, "value"), 2);
        kind = element_at(json_get(node, "value"), 1);
    } else if (json_get(node, "lc").data) {
        fields = json_get(node, "kwargs");
        kind = element_at(json_get(node, "id"), json_count(json_get(node, "id")) - 1);
    } else if (json_type(node) != JSON_OBJECT) {
        /* LangGraph takes a pair for a role and a text, and a string for the user's text. */
        const bool is_pair = json_type(node) == JSON_ARRAY;
        turns_begin(turns, speaker_of(is_pair ? element_at(node, 0) : TEXT("\"user\"")));
        message_add_content(turns, is_pair ? element_at(node, 1) : node);
        return;
    }
    const struct text role = json_get(fields, "role"), id = json_get(fields, "id");
    const struct text speaker = speaker_of(role.data ? role : kind);
    turns->id = json_type(id) == JSON_STRING ? id : TEXT_NONE;
    turns_begin_message(turns, speaker, fields);
    if (json_string_is(speaker, TEXT("tool")))
        turns_add_named(turns, PART_TOOL_RESULT, json_get(fields, "name"),
                        json_get(fields, "content"));
    else
        message_add_parts(turns, fields);
}

/* Plain data names no class. LangGraph makes a message of it when it next adds to the list. */
static void make_node(struct buffer *out, const struct new_message *message)
{
    message_fill(out, "{'role':$r,'content':$t,'id':$i}", message);
}

static const struct chat_type CHAT = {
    .nodes = {MESSAGES},
    .add_node = add_node,
    .make_node = make_node,
    .roles = {"user", "assistant", "system"},
};

static const struct entry_type CHECKPOINT = {
    .directory = "checkpoints",
    .member = "checkpoints",
    .fields = {.id = "checkpoint_id",
               .time = "checkpoint.ts",
               .session = "thread_id",
               .rank = "checkpoint_id",
               .scope = "checkpoint_ns"},
    .rules = RULES,
    .example =
        {.text =
             "{'thread_id':'example','type':'json','checkpoint':{'v':4,'id':'" EXAMPLE_UUID "',"
             "'ts':'2026-05-01T10:15:00Z','channel_values':{'port':'Example Quay'},"
             "'channel_versions':{},'versions_seen':{}},'metadata':{'source':'update','step':0,'"
             "parents':{}}}",
         .id = EXAMPLE_UUID},
    .validate = validate,
    .derive = derive,
    .hides_secret = hides_secret,
    .needs_ancestors = needs_ancestors,
    .chat = &CHAT,
};

static bool detect(const struct sample *sample)
{
    return json_get_is(sample->value, "format", "langgraph") &&
           json_type(json_get(sample->value, "checkpoints")) == JSON_ARRAY;
}

const struct format FORMAT_LANGGRAPH = {
    .name = "langgraph",
    .shapes = SHAPE_OBJECT,
    .types = &CHECKPOINT,
    .type_count = 1,
    .detect = detect,
    .empty_store = "{\n  \"format\": \"langgraph\",\n  \"checkpoints\": []\n}",
    .database = &LANGGRAPH_DATABASE,
};
