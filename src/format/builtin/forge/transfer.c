#include "format/builtin/forge/transfer.h"

#include "format/builtin/builtin.h"
#include "format/builtin/forge/forms.h"
#include "format/builtin/forge/shape.h"
#include "json/edit.h"
#include "json/strict.h"
#include "json/string.h"

#define ENVIRONMENT_PATH "state.env_vars"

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
    const int result = forge_shape_fill(&converted, stored, name, &(struct error){0});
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
    .convert = forge_shape_fill,
    .exported_id = forge_uuid_of_name,
    .restore = restore,
    .environment_path = ENVIRONMENT_PATH,
    .strip_environment = strip_environment,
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
static int row_to_entry(struct buffer *out, struct text data, struct error *error)
{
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
        {"trigger", forge_shape_trigger(json_get(row, "trigger"))},
        {"state_data", TEXT_NONE},
        {0},
    };
    forge_shape_add(out, row, FORGE_CHECKPOINT, overrides);
    /* Unquoting the state may have taken it past the limit on nesting. */
    return out->failed ? error_no_memory(error) : json_check(buffer_text(out), error);
}

const struct database_table FORGE_TABLE = {
    .name = "graph_entities",
    .filter_column = "kind",
    .filter_value = "Checkpoint",
    .order_column = "id",
    .key_column = "name",
    .data_column = "data",
    .row_to_entry = row_to_entry,
};
