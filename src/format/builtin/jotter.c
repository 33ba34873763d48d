/* The Jotter MCP server's notes.json. One wrong type makes that server refuse the whole file. */
#include "format/builtin/builtin.h"
#include "format/common.h"
#include "json/string.h"

static const struct rule NOTE_RULES[] = {
    {"id", JSON_STRING, .presence = RULE_ID},
    {"title", JSON_STRING, .presence = RULE_REQUIRED},
    {"body", JSON_STRING, .presence = RULE_REQUIRED, .fresh = "\"\""},
    {"tags", JSON_ARRAY, JSON_STRING, .presence = RULE_REQUIRED, .fresh = "[]"},
    {"createdAt", JSON_STRING, .form = &FORM_TIME_ADVISED, .presence = RULE_REQUIRED,
     .make = common_make_now},
    {"updatedAt", JSON_STRING, .form = &FORM_TIME_ADVISED},
    {0},
};

static const struct rule ENVELOPE_RULES[] = {
    {"version", JSON_NUMBER, .presence = RULE_REQUIRED},
    {"notes", JSON_ARRAY, .presence = RULE_REQUIRED},
    {0},
};

static const struct entry_type NOTE = {
    .directory = "notes",
    .member = "notes",
    .fields =
        {.id = "id", .title = "title", .time = "createdAt", .updated = "updatedAt", .tags = "tags"},
    .rules = NOTE_RULES,
    .body = "body",
};

static bool has_other_array(struct text envelope)
{
    for (struct json_cursor at = json_cursor(envelope); json_next(&at);)
        if (json_type(at.value) == JSON_ARRAY && !json_string_is(at.key, TEXT("notes")))
            return true;
    return false;
}

/*
 * Many programs keep a "version" and "notes", so the first note must look like Jotter's too. It
 * need not be valid, since a store with a damaged note must still be recognised.
 */
static bool detect(const struct sample *sample)
{
    const struct text notes = json_get(sample->value, "notes");
    if (json_type(json_get(sample->value, "version")) != JSON_NUMBER ||
        json_type(notes) != JSON_ARRAY)
        return false;
    struct json_cursor first = json_cursor(notes);
    const struct text note = json_next(&first) ? first.value : TEXT_NONE;
    size_t known = 0;
    for (const struct rule *rule = NOTE_RULES; rule->key; rule++)
        known += json_get(note, rule->key).data != NULL;
    return (known >= 4 && json_get(note, "body").data) ||
           (known == json_count(note) && !has_other_array(sample->value));
}

const struct format FORMAT_JOTTER = {
    .name = "jotter",
    .shapes = SHAPE_OBJECT,
    .types = &NOTE,
    .type_count = 1,
    .detect = detect,
    .empty_store = "{\n  \"version\": 1,\n  \"notes\": []\n}\n",
    .newest_version = 2,
    .envelope_rules = ENVELOPE_RULES,
};
