/* The Jotter MCP server's notes.json. One wrong type makes that server refuse the whole file. */
#include "format/builtin/builtin.h"
#include "format/common.h"
#include "json/string.h"

static bool is_own_id(struct text value)
{
    CLEANUP(buffer_release) struct buffer scratch = {0};
    const struct text id = json_string(value, &scratch);
    for (size_t i = 0; i < id.size; i++)
        if (!(id.data[i] >= '0' && id.data[i] <= '9') && !(id.data[i] >= 'a' && id.data[i] <= 'f'))
            return false;
    return id.size == 8;
}

static bool is_one(struct text value)
{
    const bool has_fraction = text_starts_with(value, TEXT("1."));
    for (size_t i = 2; has_fraction && i < value.size; i++)
        if (value.data[i] != '0')
            return false;
    return has_fraction || text_equal(value, TEXT("1"));
}

static const struct form OWN_ID = {"8 hex digits, so Jotter cannot open or delete the note",
                                   "rename it with mv, to a name like 3f9a1c2e.json",
                                   .accepts = is_own_id, .only_warns = true};
static const struct form OWN_VERSION = {"1, the only version that Jotter reads",
                                        "make it 1 to use the file with Jotter", .accepts = is_one,
                                        .only_warns = true};

static const struct rule NOTE_RULES[] = {
    {"id", JSON_STRING, .form = &OWN_ID, .presence = RULE_ID},
    {"title", JSON_STRING, .presence = RULE_REQUIRED},
    {"body", JSON_STRING, .presence = RULE_REQUIRED, .fresh = "\"\""},
    {"tags", JSON_ARRAY, JSON_STRING, .presence = RULE_REQUIRED, .fresh = "[]"},
    {"createdAt", JSON_STRING, .form = &FORM_TIME_ADVISED, .presence = RULE_REQUIRED,
     .make = common_make_now},
    {"updatedAt", JSON_STRING, .form = &FORM_TIME_ADVISED},
    {0},
};

static const struct rule ENVELOPE_RULES[] = {
    {"version", JSON_NUMBER, .form = &OWN_VERSION, .presence = RULE_REQUIRED},
    {"notes", JSON_ARRAY, .presence = RULE_REQUIRED},
    {0},
};

static const struct entry_type NOTE = {
    .directory = "notes",
    .member = "notes",
    .fields =
        {.id = "id", .title = "title", .time = "createdAt", .updated = "updatedAt", .tags = "tags"},
    .id_digits = 8,
    .rules = NOTE_RULES,
    .example = {.text = "{'title':'Tides','body':'High water is at ten past six.','tags':['boat']}",
                .id = "0e7a3b1c"},
    .body = "body",
};

static bool has_other_array(struct text envelope)
{
    for (struct json_cursor at = json_cursor(envelope); json_next(&at);)
        if (json_type(at.value) == JSON_ARRAY && !json_string_is(at.key, TEXT("notes")))
            return true;
    return false;
}

/* A note need not be valid, since a store with a damaged note must still be recognised. */
static bool looks_like_note(const struct sample *sample, struct text note)
{
    size_t known = 0;
    for (const struct rule *rule = NOTE_RULES; rule->key; rule++)
        known += json_get(note, rule->key).data != NULL;
    return (known >= 4 && json_get(note, "body").data) ||
           (known == json_count(note) && !has_other_array(sample->value));
}

/* Many programs keep a "version" and "notes", so the notes must look like Jotter's too. */
static bool detect(const struct sample *sample)
{
    const struct text notes = json_get(sample->value, "notes");
    return json_type(json_get(sample->value, "version")) == JSON_NUMBER &&
           json_type(notes) == JSON_ARRAY && sample_agrees(sample, notes, looks_like_note);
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
