#include "format/builtin/forge/shape.h"

#include "base/time.h"
#include "format/builtin/builtin.h"
#include "format/builtin/forge/checksum.h"
#include "format/builtin/forge/forms.h"
#include "json/edit.h"
#include "json/string.h"

#include <sha1.h>
#include <stdio.h>

const char *const FORGE_CHECKPOINT_KEYS[] = {
    "id",    "timestamp", "sequence_number", "message",  "tags",
    "state", "trigger",   "session_id",      "checksum", NULL};
static const char *const STATE_KEYS[] = {"session_id",       "started_at", "checkpoint_timestamp",
                                         "working_dir",      "env_vars",   "metrics",
                                         "hypothesis_state", NULL};
static const char *const METRICS_KEYS[] = {"checkpoints_created", "hypotheses_tested",
                                           "verifications_run", "gaps_filled", NULL};

static void member_add(struct buffer *out, size_t start, struct text key, struct text value)
{
    if (!value.data)
        return;
    buffer_add_string(out, out->size > start + 1 ? ",\"" : "\"");
    buffer_add(out, key);
    buffer_add_string(out, "\":");
    buffer_add(out, value);
}

void forge_shape_add(struct buffer *out, struct text object, const char *const *keys,
                     const struct forge_override *overrides)
{
    const size_t start = out->size;
    buffer_add_byte(out, '{');
    for (const char *const *key = keys; *key; key++) {
        const struct forge_override *override = overrides;
        while (override->key && strcmp(override->key, *key) != 0)
            override++;
        member_add(out, start, text_of(*key),
                   override->key ? override->value : json_get(object, *key));
    }
    for (struct json_cursor at = json_cursor(object); json_next(&at);) {
        bool is_done = false;
        for (const char *const *key = keys; *key; key++)
            is_done |= json_string_is(at.key, text_of(*key));
        for (const struct forge_override *override = overrides; override->key; override++)
            is_done |= json_string_is(at.key, text_of(override->key));
        if (!is_done)
            member_add(out, start, json_string_inside(at.key), at.value);
    }
    buffer_add_byte(out, '}');
}

struct text forge_shape_trigger(struct text trigger)
{
    if (json_string_is(trigger, TEXT("manual")))
        return TEXT("\"Manual\"");
    if (json_string_is(trigger, TEXT("scheduled")))
        return TEXT("\"Scheduled\"");
    /* The kind is not stored, and this is what the producer reads back. */
    if (json_string_is(trigger, TEXT("auto")))
        return TEXT("{\"Automatic\":\"VerificationComplete\"}");
    return trigger;
}

struct uuid forge_shape_uuid(struct text plain)
{
    /* RFC 9562's namespace for URLs, in which the name is "entryfs:" and the text. */
    static const uint8_t space[] = {0x6b, 0xa7, 0xb8, 0x11, 0x9d, 0xad, 0x11, 0xd1,
                                    0x80, 0xb4, 0x00, 0xc0, 0x4f, 0xd4, 0x30, 0xc8};
    static const char scheme[] = "entryfs:";
    uint8_t bytes[SHA1_DIGEST_LENGTH];
    SHA1_CTX hash;
    SHA1Init(&hash);
    SHA1Update(&hash, space, sizeof space);
    SHA1Update(&hash, (const uint8_t *)scheme, strlen(scheme));
    SHA1Update(&hash, (const uint8_t *)(plain.data ? plain.data : ""), plain.size);
    SHA1Final(bytes, &hash);
    bytes[6] = (bytes[6] & 0x0f) | 0x50;
    bytes[8] = (bytes[8] & 0x3f) | 0x80;
    struct uuid uuid = {"\"xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx\""};
    unsigned digit = 0;
    for (char *at = uuid.string; (at = strchr(at, 'x')); digit++)
        *at = "0123456789abcdef"[digit % 2 ? bytes[digit / 2] & 0xf : bytes[digit / 2] >> 4];
    return uuid;
}

void forge_shape_add_session(struct buffer *out, struct text session)
{
    CLEANUP(buffer_release) struct buffer scratch = {0};
    const struct uuid made = forge_shape_uuid(json_string(session, &scratch));
    buffer_add(out, FORGE_UUID.accepts(session) ? session : text_of(made.string));
    out->failed |= scratch.failed;
}

/* As the producer writes a time, since its checksum covers that: UTC, with 0, 3, 6 or 9 digits. */
static void time_add(struct buffer *out, struct text value)
{
    int64_t moment = 0;
    if (!json_time(value, &moment)) {
        buffer_add(out, value.data ? value : TEXT("null"));
        return;
    }
    long fraction = time_to_timespec(moment).tv_nsec;
    int digits = 9;
    for (; digits > 0 && fraction % 1000 == 0; digits -= 3)
        fraction /= 1000;
    buffer_printf(out, "\"%s", time_format(moment, "%Y-%m-%dT%H:%M:%S").string);
    if (digits > 0)
        buffer_printf(out, ".%0*ld", digits, fraction);
    buffer_add_string(out, "Z\"");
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
    struct forge_override counters[COUNT_OF(METRICS_KEYS)] = {0};
    for (size_t i = 0; METRICS_KEYS[i]; i++)
        counters[i] =
            (struct forge_override){METRICS_KEYS[i], value_or(given, METRICS_KEYS[i], TEXT("0"))};
    if (json_type(given) == JSON_OBJECT)
        forge_shape_add(&metrics, given, METRICS_KEYS, counters);
    else
        buffer_add(&metrics, given);
    forge_shape_add_session(&own_session, value_or(state, "session_id", session));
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
        forge_shape_add(out, state, STATE_KEYS, overrides);
    else
        buffer_add(out, state);
    out->failed |= metrics.failed || own_session.failed || started.failed || taken.failed;
}

int forge_shape_fill(struct buffer *out, struct text checkpoint, const char *name,
                     struct error *error)
{
    const struct entry_type *const type = FORMAT_FORGE.types;
    struct error ignored = {0};
    if (entry_type_validate(type, checkpoint, STAGE_STORED, &ignored) == 0) {
        buffer_add(out, checkpoint);
        return out->failed ? error_no_memory(error) : 0;
    }
    CLEANUP(buffer_release)
    struct buffer session = {0}, time = {0}, state = {0}, filled = {0}, checksum = {0};
    const struct text id = json_get(checkpoint, "id");
    const struct uuid made = forge_shape_uuid(text_of(name));
    const struct text trigger = forge_shape_trigger(json_get(checkpoint, "trigger"));
    forge_shape_add_session(&session, json_get(checkpoint, "session_id"));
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
    forge_shape_add(&filled, checkpoint, FORGE_CHECKPOINT_KEYS, overrides);
    if (state.failed || filled.failed)
        return error_no_memory(error);
    if (entry_type_validate(type, buffer_text(&filled), STAGE_STORED, error) < 0)
        return error_set(error, ERROR_INVALID, "forge cannot hold the checkpoint %s: %s", name,
                         error->message);
    forge_checksum_add(&checksum, buffer_text(&filled));
    if (checksum.failed)
        return error_no_memory(error);
    json_set(&filled, "checksum", buffer_text(&checksum));
    buffer_add(out, buffer_text(&filled));
    return filled.failed || out->failed ? error_no_memory(error) : 0;
}
