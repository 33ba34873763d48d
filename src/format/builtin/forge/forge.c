/* A session export of forge-reasoning. */
#include "base/time.h"
#include "format/builtin/builtin.h"
#include "format/builtin/forge/checksum.h"
#include "format/builtin/forge/forms.h"
#include "format/builtin/forge/transfer.h"
#include "format/common.h"
#include "format/transcript/turns.h"
#include "json/string.h"

static void make_time(struct buffer *value, struct text entry, const struct completion *completion)
{
    (void)entry;
    forge_time_add(value, completion->now - completion->now % MILLISECOND);
}

static void make_session(struct buffer *value, struct text entry,
                         const struct completion *completion)
{
    struct text session = json_get(entry, "state.session_id");
    if (!FORGE_UUID.accepts(session))
        session = json_get(completion->envelope, "session_id");
    if (FORGE_UUID.accepts(session))
        buffer_add(value, session);
    else
        forge_uuid_add_random(value);
}

static void make_state(struct buffer *value, struct text entry, const struct completion *completion)
{
    (void)completion;
    buffer_add_string(value, "{\"session_id\":");
    buffer_add(value, json_get(entry, "session_id"));
    buffer_add_string(value, ",\"started_at\":");
    buffer_add(value, json_get(entry, "timestamp"));
    buffer_add_string(value, ",\"checkpoint_timestamp\":");
    buffer_add(value, json_get(entry, "timestamp"));
    buffer_add_string(value, ",\"working_dir\":null,\"env_vars\":{},\"metrics\":{"
                             "\"checkpoints_created\":0,\"hypotheses_tested\":0,"
                             "\"verifications_run\":0,\"gaps_filled\":0},"
                             "\"hypothesis_state\":null}");
}

static void make_checksum(struct buffer *value, struct text entry,
                          const struct completion *completion)
{
    (void)completion;
    forge_checksum_add(value, entry);
}

static const struct rule METRICS_RULES[] = {
    {"checkpoints_created", JSON_NUMBER, .form = &FORM_UNSIGNED, .presence = RULE_REQUIRED},
    {"hypotheses_tested", JSON_NUMBER, .form = &FORM_UNSIGNED, .presence = RULE_REQUIRED},
    {"verifications_run", JSON_NUMBER, .form = &FORM_UNSIGNED, .presence = RULE_REQUIRED},
    {"gaps_filled", JSON_NUMBER, .form = &FORM_UNSIGNED, .presence = RULE_REQUIRED},
    {0},
};

static const struct rule HYPOTHESIS_RULES[] = {
    {"id", JSON_STRING, .form = &FORGE_UUID, .presence = RULE_REQUIRED},
    {"statement", JSON_STRING, .presence = RULE_REQUIRED},
    {"prior", JSON_NUMBER, .form = &FORGE_REAL, .presence = RULE_REQUIRED},
    {"posterior", JSON_NUMBER, .form = &FORGE_REAL, .presence = RULE_REQUIRED},
    {"status", .form = &FORGE_STATUS, .presence = RULE_REQUIRED},
    {"created_at", JSON_STRING, .form = &FORGE_TIME, .presence = RULE_REQUIRED},
    {"updated_at", JSON_STRING, .form = &FORGE_TIME, .presence = RULE_REQUIRED},
    {0},
};

static const struct rule HYPOTHESIS_STATE_RULES[] = {
    {"hypotheses", JSON_ARRAY, JSON_OBJECT, .members = HYPOTHESIS_RULES, .presence = RULE_REQUIRED},
    {"dependencies", JSON_ARRAY, .form = &FORGE_UUID_PAIRS, .presence = RULE_REQUIRED},
    {"captured_at", JSON_STRING, .form = &FORGE_TIME, .presence = RULE_REQUIRED},
    {"sequence", JSON_NUMBER, .form = &FORM_UNSIGNED, .presence = RULE_REQUIRED},
    {0},
};

/*
 * No member of a state is completed from the previous entry, since that would bring back an
 * environment that was removed on purpose.
 */
static const struct rule STATE_RULES[] = {
    {"session_id", JSON_STRING, .form = &FORGE_UUID, .presence = RULE_REQUIRED},
    {"started_at", JSON_STRING, .form = &FORGE_TIME, .presence = RULE_REQUIRED},
    {"checkpoint_timestamp", JSON_STRING, .form = &FORGE_TIME, .presence = RULE_REQUIRED},
    {"working_dir", .types = JSON_STRING | JSON_NULL},
    {"env_vars", JSON_OBJECT, JSON_STRING, .presence = RULE_REQUIRED},
    {"metrics", JSON_OBJECT, .members = METRICS_RULES, .presence = RULE_REQUIRED},
    {"hypothesis_state", JSON_OBJECT | JSON_NULL, .members = HYPOTHESIS_STATE_RULES},
    {0},
};

/*
 * The order matters: the sequence number and the state are made from the members above them, and
 * the checksum from all.
 */
static const struct rule CHECKPOINT_RULES[] = {
    {"id", JSON_STRING, .form = &FORGE_UUID, .presence = RULE_ID},
    {"timestamp", JSON_STRING, .form = &FORGE_TIME, .presence = RULE_REQUIRED, .make = make_time},
    {"session_id", JSON_STRING, .form = &FORGE_UUID, .presence = RULE_REQUIRED,
     .make = make_session},
    {"sequence_number", JSON_NUMBER, .form = &FORM_UNSIGNED, .presence = RULE_REQUIRED,
     .make = common_make_sequence},
    {"message", JSON_STRING, .presence = RULE_REQUIRED},
    {"tags", JSON_ARRAY, JSON_STRING, .presence = RULE_REQUIRED, .fresh = "[]"},
    {"state", JSON_OBJECT, .members = STATE_RULES, .presence = RULE_REQUIRED, .make = make_state},
    {"trigger", .form = &FORGE_TRIGGER, .presence = RULE_REQUIRED, .fresh = "\"Manual\""},
    {"checksum", JSON_STRING, .presence = RULE_REQUIRED, .make = make_checksum},
    {0},
};

static const struct rule ENVELOPE_RULES[] = {
    {"version", JSON_STRING, .presence = RULE_REQUIRED},
    {"session_id", JSON_STRING, .form = &FORGE_UUID, .presence = RULE_REQUIRED},
    {"exported_at", JSON_STRING, .form = &FORGE_TIME, .presence = RULE_REQUIRED},
    {"checkpoints", JSON_ARRAY, .presence = RULE_REQUIRED},
    {0},
};

static void validate(struct text entry, const struct reporter *reporter)
{
    forge_inspect_strings(entry, reporter);
    const struct text checksum = reporter->wants_warnings ? json_get(entry, "checksum") : TEXT_NONE;
    if (json_type(checksum) != JSON_STRING)
        return;
    CLEANUP(buffer_release) struct buffer expected = {0};
    forge_checksum_add(&expected, entry);
    if (!expected.failed && !json_string_equal(checksum, buffer_text(&expected)))
        reporter_printf(reporter, checksum.data, true,
                        "\"checksum\" does not match the other fields, as is common in forge's "
                        "own exports; any edit of the checkpoint refreshes it");
}

/* Never returns false, since the fallback would print every member, secrets included. */
static bool checkpoint_turns(struct text entry, struct turns *turns)
{
    turns_add_body(turns, entry, "message");
    turns_add_field(turns, entry, "session_id");
    turns_add_field(turns, entry, "sequence_number");
    turns_add_field(turns, entry, "trigger");
    turns_add_field(turns, entry, "state.working_dir");
    return true;
}

static const struct entry_type CHECKPOINT = {
    .directory = "checkpoints",
    .member = "checkpoints",
    .fields = {.id = "id",
               .title = "message",
               .time = "timestamp",
               .tags = "tags",
               .session = "session_id",
               .sequence = "sequence_number"},
    .rules = CHECKPOINT_RULES,
    .example = {.text = "{'message':'Parsed the tide tables','tags':['boat']}", .id = EXAMPLE_UUID},
    .body = "message",
    .turns = checkpoint_turns,
    .validate = validate,
    .make_id = forge_uuid_add,
    .derive = forge_checksum_refresh,
    .derived = {.paths = {"checksum"}},
};

static bool detect(const struct sample *sample)
{
    return json_type(json_get(sample->value, "checkpoints")) == JSON_ARRAY &&
           json_get(sample->value, "session_id").data &&
           json_get(sample->value, "exported_at").data;
}

static void create(struct buffer *out, int64_t now)
{
    buffer_add_string(out, "{\n  \"version\": \"1.0\",\n  \"session_id\": ");
    forge_uuid_add_random(out);
    buffer_add_string(out, ",\n  \"exported_at\": ");
    forge_time_add(out, now - now % MILLISECOND);
    buffer_add_string(out, ",\n  \"checkpoints\": []\n}");
}

const struct format FORMAT_FORGE = {
    .name = "forge",
    .shapes = SHAPE_OBJECT,
    .types = &CHECKPOINT,
    .type_count = 1,
    .detect = detect,
    .create = create,
    .newest_version = 1,
    .envelope_rules = ENVELOPE_RULES,
    .session_export = &FORGE_SESSION_EXPORT,
    .database = &FORGE_DATABASE,
};
