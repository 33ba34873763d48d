#include "format/builtin/forge/transfer.h"

#include "format/builtin/builtin.h"
#include "format/builtin/forge/checksum.h"
#include "format/builtin/forge/forms.h"
#include "json/edit.h"
#include "json/strict.h"
#include "json/string.h"

#define ENVIRONMENT_PATH "state.env_vars"

/* ---- Giving other checkpoints the shape that forge's importer needs ---- */

/* A missing value leaves the member out. A list ends with a null key. */
struct forge_override {
    const char *key;
    struct text value;
};

static void member_add(struct buffer *out, size_t start, struct text key, struct text value)
{
    if (!value.data)
        return;
    buffer_add_string(out, out->size > start + 1 ? ",\"" : "\"");
    buffer_add(out, key);
    buffer_add_string(out, "\":");
    buffer_add(out, value);
}

/* Adds `object` with `overrides` applied: first the members in `fields`, then the rest. */
static void shape_add(struct buffer *out, struct text object, const struct forge_field *fields,
                      const struct forge_override *overrides)
{
    const size_t start = out->size;
    buffer_add_byte(out, '{');
    for (const struct forge_field *field = fields; field->key; field++) {
        const struct forge_override *override = overrides;
        while (override->key && strcmp(override->key, field->key) != 0)
            override++;
        member_add(out, start, text_of(field->key),
                   override->key ? override->value : json_get(object, field->key));
    }
    for (struct json_cursor at = json_cursor(object); json_next(&at);) {
        bool is_done = false;
        for (const struct forge_field *field = fields; field->key; field++)
            is_done |= json_string_is(at.key, text_of(field->key));
        for (const struct forge_override *override = overrides; override->key; override++)
            is_done |= json_string_is(at.key, text_of(override->key));
        if (!is_done)
            member_add(out, start, json_string_inside(at.key), at.value);
    }
    buffer_add_byte(out, '}');
}

/* The trigger for the database's "manual", "auto" and "scheduled". Others come back unchanged. */
static struct text shape_trigger(struct text trigger)
{
    if (json_string_is(trigger, TEXT("manual")))
        return TEXT("\"Manual\"");
    if (json_string_is(trigger, TEXT("scheduled")))
        return TEXT("\"Scheduled\"");
    /* The database omits which automatic trigger it was, and forge reads it back as this one. */
    if (json_string_is(trigger, TEXT("auto")))
        return TEXT("{\"Automatic\":\"VerificationComplete\"}");
    return trigger;
}

/* A value that is no time is added as it is, for validation to refuse. */
static void time_add(struct buffer *out, struct text value)
{
    int64_t time = 0;
    if (json_time(value, &time))
        forge_time_add(out, time);
    else
        buffer_add(out, value.data ? value : TEXT("null"));
}

static struct text value_or(struct text object, const char *key, struct text fresh)
{
    const struct text value = json_get(object, key);
    return value.data ? value : fresh;
}

static void state_add(struct buffer *out, struct text state, struct text session, struct text time)
{
    CLEANUP(buffer_release)
    struct buffer metrics = {0}, own_session = {0}, started = {0}, taken = {0};
    const struct text given = value_or(state, "metrics", TEXT("{}"));
    struct forge_override counters[FORGE_METRIC_COUNT + 1] = {0};
    for (size_t i = 0; i < FORGE_METRIC_COUNT; i++) {
        const char *const key = FORGE_METRICS[i].key;
        counters[i] = (struct forge_override){key, value_or(given, key, TEXT("0"))};
    }
    if (json_type(given) == JSON_OBJECT)
        shape_add(&metrics, given, FORGE_METRICS, counters);
    else
        buffer_add(&metrics, given);
    forge_uuid_add(&own_session, value_or(state, "session_id", session));
    time_add(&started, value_or(state, "started_at", time));
    time_add(&taken, value_or(state, "checkpoint_timestamp", time));
    const struct forge_override overrides[] = {
        {"session_id", buffer_text(&own_session)},
        {"started_at", buffer_text(&started)},
        {"checkpoint_timestamp", buffer_text(&taken)},
        {"working_dir", value_or(state, "working_dir", TEXT("null"))},
        {"env_vars", value_or(state, "env_vars", TEXT("{}"))},
        {"metrics", buffer_text(&metrics)},
        {"hypothesis_state", value_or(state, "hypothesis_state", TEXT("null"))},
        {0},
    };
    if (json_type(state) == JSON_OBJECT)
        shape_add(out, state, FORGE_STATE, overrides);
    else
        buffer_add(out, state);
    out->failed |= metrics.failed || own_session.failed || started.failed || taken.failed;
}

/*
 * Adds a checkpoint as forge can load it: unchanged if it can already, otherwise filled out and
 * with a fresh checksum. An id that is no UUID becomes the UUID of `name`, the entry's file name.
 * Fails with ERROR_INVALID, naming the member, where filling out is not enough.
 */
static int shape_fill(struct buffer *out, struct text checkpoint, const char *name,
                      struct error *error)
{
    const struct entry_type *const type = FORMAT_FORGE.types;
    if (entry_type_validate(type, checkpoint, STAGE_STORED, &(struct error){0}) == 0) {
        buffer_add(out, checkpoint);
        return out->failed ? error_no_memory(error) : 0;
    }
    CLEANUP(buffer_release)
    struct buffer session = {0}, time = {0}, state = {0}, filled = {0}, checksum = {0};
    const struct text id = json_get(checkpoint, "id");
    const struct exported_id made = forge_uuid_of_name(name);
    const struct text trigger = shape_trigger(json_get(checkpoint, "trigger"));
    forge_uuid_add(&session, json_get(checkpoint, "session_id"));
    time_add(&time, json_get(checkpoint, "timestamp"));
    if (session.failed || time.failed)
        return error_no_memory(error);
    state_add(&state, value_or(checkpoint, "state", TEXT("{}")), buffer_text(&session),
              buffer_text(&time));
    const struct forge_override overrides[] = {
        {"id", FORGE_UUID.accepts(id) ? id : text_of(made.string)},
        {"timestamp", buffer_text(&time)},
        {"tags", value_or(checkpoint, "tags", TEXT("[]"))},
        {"state", buffer_text(&state)},
        {"trigger", FORGE_TRIGGER.accepts(trigger) ? trigger : TEXT("\"Manual\"")},
        {"session_id", buffer_text(&session)},
        {"checksum", TEXT("\"\"")},
        {0},
    };
    shape_add(&filled, checkpoint, FORGE_CHECKPOINT, overrides);
    if (state.failed || filled.failed)
        return error_no_memory(error);
    if (entry_type_validate(type, buffer_text(&filled), STAGE_STORED, error) < 0)
        return error_set(error, ERROR_INVALID, "forge cannot hold the checkpoint %s: %s", name,
                         error->message);
    forge_checksum_add(&checksum, buffer_text(&filled));
    json_set_built(&filled, "checksum", &checksum);
    buffer_add(out, buffer_text(&filled));
    return filled.failed || out->failed ? error_no_memory(error) : 0;
}

/* ---- The session export and the database ---- */

static void set_session(struct buffer *envelope, const char *session)
{
    CLEANUP(buffer_release) struct buffer given = {0}, uuid = {0};
    json_quote(&given, text_of(session));
    if (!given.failed)
        forge_uuid_add(&uuid, buffer_text(&given));
    envelope->failed |= given.failed || uuid.failed;
    if (!envelope->failed)
        json_set(envelope, "session_id", buffer_text(&uuid));
}

static void restore(struct buffer *out, struct text stored, const char *name, struct text returned)
{
    CLEANUP(buffer_release) struct buffer converted = {0};
    const int result = shape_fill(&converted, stored, name, &(struct error){0});
    const struct text exported = buffer_text(&converted);
    out->failed |= result == -ENOMEM;
    if (result == 0 && json_equal(exported, returned)) {
        buffer_add(out, stored);
        return;
    }
    buffer_add(out, returned);
    static const char *const keys[] = {"id", "session_id"};
    for (size_t i = 0; result == 0 && i < COUNT_OF(keys); i++)
        if (json_get(stored, keys[i]).data &&
            json_equal(json_get(exported, keys[i]), json_get(returned, keys[i])))
            json_set(out, keys[i], json_get(stored, keys[i]));
}

/*
 * forge requires the member, so it is emptied and not removed. The checksum is refreshed only in a
 * valid forge checkpoint: that of any other may be computed in a way that we do not know.
 */
static void strip_environment(struct buffer *out, struct text checkpoint)
{
    buffer_add(out, checkpoint);
    json_set(out, ENVIRONMENT_PATH, TEXT("{}"));
    if (!out->failed && entry_type_validate(FORMAT_FORGE.types, buffer_text(out), STAGE_STORED,
                                            &(struct error){0}) == 0)
        forge_checksum_refresh(out, checkpoint);
}

const struct session_export FORGE_SESSION_EXPORT = {
    .set_session = set_session,
    .convert = shape_fill,
    .exported_id = forge_uuid_of_name,
    .restore = restore,
    .environment_path = ENVIRONMENT_PATH,
    .strip_environment = strip_environment,
};

/* The columns of its table. */
enum {
    NAME,
    DATA
};

static int object_check(struct text text, const char *what, struct error *error)
{
    if (json_check(text, error) < 0)
        return error_set(error, ERROR_INVALID, "%s is not valid JSON: %s", what, error->message);
    if (json_type(json_root(text)) != JSON_OBJECT)
        return error_set(error, ERROR_INVALID, "%s is not an object; repair or delete the row",
                         what);
    return 0;
}

/* A row differs from an export in its trigger's spelling, and has its state quoted in a string. */
static int row_to_entry(struct buffer *out, struct entry_rows rows, struct error *error)
{
    const struct text data = buffer_text(&rows.row->cells[DATA].bytes);
    if (object_check(data, "its data", error) < 0)
        return error->code;
    const struct text row = json_root(data);
    CLEANUP(buffer_release) struct buffer state = {0};
    json_decode(&state, json_get(row, "state_data"));
    if (state.failed)
        return error_no_memory(error);
    if (object_check(buffer_text(&state), "\"state_data\"", error) < 0)
        return error->code;
    const struct forge_override overrides[] = {
        {"state", json_root(buffer_text(&state))},
        {"trigger", shape_trigger(json_get(row, "trigger"))},
        {"state_data", TEXT_NONE},
        {0},
    };
    shape_add(out, row, FORGE_CHECKPOINT, overrides);
    /* Unquoting the state may have taken it past the limit on nesting. */
    return out->failed ? error_no_memory(error) : json_check(buffer_text(out), error);
}

/* The reverse of shape_trigger. */
static struct text row_trigger(struct text trigger)
{
    if (json_string_is(trigger, TEXT("Manual")))
        return TEXT("\"manual\"");
    if (json_string_is(trigger, TEXT("Scheduled")))
        return TEXT("\"scheduled\"");
    return json_get(trigger, "Automatic").data ? TEXT("\"auto\"") : trigger;
}

/* The state as a string, in the bytes of the `old` one. */
static void state_data_add(struct buffer *out, struct text state, struct text old)
{
    CLEANUP(buffer_release) struct buffer before = {0};
    CLEANUP(row_release) struct row scratch = {0};
    json_decode(&before, old);
    cell_splice_json(scratch.cells, state.data ? state : TEXT("{}"), buffer_text(&before));
    json_quote(out, buffer_text(&scratch.cells->bytes));
    out->failed |= before.failed || row_has_failed(&scratch);
}

/* forge sorts a row's keys. A row that has another order keeps it. */
static void data_add(struct buffer *out, struct text entry, struct text old)
{
    static const struct forge_field sorted[] = {{"checksum", NULL},   {"id", NULL},
                                                {"message", NULL},    {"sequence_number", NULL},
                                                {"session_id", NULL}, {"state_data", NULL},
                                                {"tags", NULL},       {"timestamp", NULL},
                                                {"trigger", NULL},    {0}};
    CLEANUP(buffer_release) struct buffer state = {0}, fresh = {0};
    state_data_add(&state, json_get(entry, "state"), json_get(old, "state_data"));
    const struct forge_override overrides[] = {
        {"state_data", buffer_text(&state)},
        {"trigger", row_trigger(json_get(entry, "trigger"))},
        {"state", TEXT_NONE},
        {0},
    };
    shape_add(&fresh, entry, sorted, overrides);
    out->failed |= state.failed || fresh.failed;
    const struct text members = out->failed ? TEXT_NONE : buffer_text(&fresh);
    buffer_add_byte(out, '{');
    for (struct json_cursor at = json_cursor(old); json_next(&at);)
        member_add(out, 0, json_string_inside(at.key),
                   json_member(members, json_string_inside(at.key)));
    for (struct json_cursor at = json_cursor(members); json_next(&at);)
        if (!json_member(old, json_string_inside(at.key)).data)
            member_add(out, 0, json_string_inside(at.key), at.value);
    buffer_add_byte(out, '}');
}

static int entry_to_row(struct row *row, struct row_list *children, struct text entry,
                        struct entry_rows old, struct error *error)
{
    (void)children;
    const struct text before = old.row ? cell_text(&old.row->cells[DATA]) : TEXT_NONE;
    const struct text root = old.row ? json_root(before) : TEXT_NONE, id = json_get(entry, "id");
    struct cell *const name = &row->cells[NAME];
    if (old.row && json_equal(json_get(root, "id"), id))
        *name =
            (struct cell){old.row->cells[NAME].type, buffer_of(cell_text(&old.row->cells[NAME]))};
    else
        cell_set_json(name, json_type(id) == JSON_STRING ? id : TEXT("\"\""));

    CLEANUP(buffer_release) struct buffer data = {0};
    data_add(&data, entry, root);
    if (data.failed)
        return error_no_memory(error);
    row->cells[DATA].type = old.row ? old.row->cells[DATA].type : CELL_TEXT;
    cell_splice_json(&row->cells[DATA], buffer_text(&data), before);
    return 0;
}

const struct database_schema FORGE_DATABASE = {
    .entries = {"graph_entities",
                {"name", "data"},
                .key_count = 1,
                .filter_column = "kind",
                .filter_value = "Checkpoint"},
    .keys_repeat = true,
    .to_entry = row_to_entry,
    .to_rows = entry_to_row,
};
