#include "format/builtin/forge/checksum.h"

#include "base/sha256.h"
#include "json/edit.h"
#include "json/layout.h"
#include "json/value.h"

const struct forge_field FORGE_METRICS[FORGE_METRIC_COUNT + 1] = {
    {"checkpoints_created", NULL},
    {"hypotheses_tested", NULL},
    {"verifications_run", NULL},
    {"gaps_filled", NULL},
    {0},
};

const struct forge_field FORGE_STATE[] = {
    {"session_id", NULL},
    {"started_at", NULL},
    {"checkpoint_timestamp", NULL},
    {"working_dir", NULL},
    {"env_vars", NULL},
    {"metrics", FORGE_METRICS},
    {"hypothesis_state", NULL},
    {0},
};

const struct forge_field FORGE_CHECKPOINT[] = {
    {"id", NULL},
    {"timestamp", NULL},
    {"sequence_number", NULL},
    {"message", NULL},
    {"tags", NULL},
    {"state", FORGE_STATE},
    {"trigger", NULL},
    {"session_id", NULL},
    {"checksum", NULL},
    {0},
};

/* The last field, which is the only one that is not hashed. */
#define CHECKSUM_FIELD (&FORGE_CHECKPOINT[COUNT_OF(FORGE_CHECKPOINT) - 2])

/* NOLINTNEXTLINE(misc-no-recursion): the tables above bound the depth. */
static void add_fields(struct buffer *out, const struct forge_field *fields, struct text object)
{
    CLEANUP(buffer_release) struct buffer scratch = {0};
    struct json_cursor at = json_cursor(object);
    for (const struct forge_field *field = fields; field->key && field != CHECKSUM_FIELD; field++) {
        /* The members mostly come in this order, which saves the search. */
        const struct text key = text_of(field->key);
        const struct text value = json_next(&at) && text_equal(json_key(&at, &scratch), key)
                                      ? at.value
                                      : json_member(object, key);
        buffer_add(out, field == fields ? TEXT("{\"") : TEXT(",\""));
        buffer_add(out, key);
        buffer_add(out, TEXT("\":"));
        if (field->fields)
            add_fields(out, field->fields, value);
        else
            json_compact(out, value.data ? value : TEXT("null"));
    }
    buffer_add_byte(out, '}');
}

void forge_checksum_add(struct buffer *out, struct text checkpoint)
{
    CLEANUP(buffer_release) struct buffer covered = {0};
    buffer_reserve(&covered, checkpoint.size);
    add_fields(&covered, FORGE_CHECKPOINT, checkpoint);
    out->failed |= covered.failed;
    json_quote(out, text_of(sha256_hex(buffer_text(&covered)).string));
}

void forge_checksum_refresh(struct buffer *document, struct text previous)
{
    if (!previous.data)
        return;
    CLEANUP(buffer_release) struct buffer before = {0};
    CLEANUP(buffer_release) struct buffer after = {0};
    forge_checksum_add(&before, previous);
    forge_checksum_add(&after, json_document(document));
    /*
     * When an editor saves twice without reloading, the second save has the stored fields but the
     * old checksum. So it is also set whenever the stored checksum was right.
     */
    if (before.failed || after.failed)
        document->failed = true;
    else if (!text_equal(buffer_text(&before), buffer_text(&after)) ||
             json_equal(json_get(previous, "checksum"), buffer_text(&after)))
        json_set(document, "checksum", buffer_text(&after));
}
