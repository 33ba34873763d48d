/* The CHOFF memory server's conversations.json. */
#include "base/time.h"
#include "format/builtin/builtin.h"
#include "format/builtin/choff/derive.h"
#include "format/builtin/choff/document.h"
#include "format/builtin/choff/utf16.h"
#include "format/common.h"
#include "format/value_set.h"
#include "json/edit.h"
#include "json/string.h"

/* Decodes the entry's content, for a value that is made from it. */
static struct text content_for(struct buffer *value, struct text entry, struct buffer *content)
{
    json_decode(content, json_get(entry, "content"));
    value->failed |= content->failed;
    return buffer_text(content);
}

static void make_document(struct buffer *value, struct text entry,
                          const struct completion *completion)
{
    (void)completion;
    CLEANUP(buffer_release) struct buffer content = {0};
    choff_document_add(value, content_for(value, entry, &content));
}

static void make_states(struct buffer *value, struct text entry,
                        const struct completion *completion)
{
    (void)completion;
    CLEANUP(buffer_release) struct buffer content = {0};
    choff_document_add_markers(value, content_for(value, entry, &content), MARKER_STATE);
}

static void make_contexts(struct buffer *value, struct text entry,
                          const struct completion *completion)
{
    (void)completion;
    CLEANUP(buffer_release) struct buffer content = {0};
    choff_document_add_markers(value, content_for(value, entry, &content), MARKER_CONTEXT);
}

static void make_token_count(struct buffer *value, struct text entry,
                             const struct completion *completion)
{
    (void)completion;
    CLEANUP(buffer_release) struct buffer content = {0};
    buffer_printf(value, "%zu", utf16_count_pieces(content_for(value, entry, &content)));
}

static void make_anchor_count(struct buffer *value, struct text entry,
                              const struct completion *completion)
{
    (void)completion;
    buffer_printf(value, "%zu", json_count(json_get(entry, "metadata.anchors")));
}

static const struct form ANCHOR_TYPE = {
    "a type of anchor", "use \"decision\", \"blocker\", \"breakthrough\" or \"question\"",
    .choices = (const char *const[]){"decision", "blocker", "breakthrough", "question", NULL}};

static const struct rule ANCHOR_RULES[] = {
    {"type", .form = &ANCHOR_TYPE, .presence = RULE_REQUIRED},
    {"text", JSON_STRING, .presence = RULE_REQUIRED},
    {0},
};

/* The owner's search walks these lists, and lowers the case of what is in them. */
static const struct rule PCHOFF_RULES[] = {
    {"types", JSON_ARRAY, .element_types = JSON_STRING},
    {"insights", JSON_ARRAY, .element_types = JSON_STRING},
    {"levels", JSON_ARRAY, .element_types = JSON_STRING},
    {"patterns", JSON_ARRAY, .element_types = JSON_STRING},
    {"sources", JSON_ARRAY, .element_types = JSON_STRING},
    {"resonance", JSON_ARRAY, .element_types = JSON_STRING},
    {"temporal", JSON_ARRAY, .element_types = JSON_STRING},
    {0},
};

static const struct rule METADATA_RULES[] = {
    {"tokensProcessed", JSON_NUMBER, .presence = RULE_REQUIRED, .make = make_token_count,
     .source = "content"},
    {"anchorsExtracted", JSON_NUMBER, .presence = RULE_REQUIRED, .make = make_anchor_count,
     .source = "metadata.anchors"},
    {"checkpointId", .types = JSON_STRING},
    {"anchors", JSON_ARRAY, JSON_OBJECT, .members = ANCHOR_RULES},
    {"pchoff", JSON_OBJECT, .members = PCHOFF_RULES},
    {0},
};

static const struct rule CONTEXT_RULES[] = {
    {"value", JSON_STRING, .presence = RULE_REQUIRED},
    {0},
};

/* The owner's search reads the value of each simple state. A blended state has none. */
static const struct rule STATE_RULES[] = {
    {"value", JSON_STRING, .presence = RULE_REQUIRED, .only_if = {"type", "simple"}},
    {0},
};

/* The owner's search crashes without the states or the contexts. */
static const struct rule DOCUMENT_RULES[] = {
    {"text", .types = JSON_STRING},
    {"states", JSON_ARRAY, JSON_OBJECT, .members = STATE_RULES, .presence = RULE_REQUIRED,
     .make = make_states, .source = "content"},
    {"contexts", JSON_ARRAY, JSON_OBJECT, .members = CONTEXT_RULES, .presence = RULE_REQUIRED,
     .make = make_contexts, .source = "content"},
    {"patterns", .types = JSON_ARRAY},
    {"directionals", .types = JSON_ARRAY},
    {"branches", .types = JSON_ARRAY},
    {"socialLayers", .types = JSON_ARRAY},
    {"errors", .types = JSON_ARRAY},
    {0},
};

static const struct rule ENTRY_RULES[] = {
    {"id", JSON_STRING, .presence = RULE_ID},
    {"timestamp", JSON_STRING | JSON_NUMBER, .form = &FORM_TIME_ADVISED, .presence = RULE_REQUIRED,
     .make = common_make_now},
    {"content", JSON_STRING, .presence = RULE_REQUIRED},
    {"choffDocument", JSON_OBJECT, .members = DOCUMENT_RULES, .presence = RULE_REQUIRED,
     .make = make_document},
    {"summary", .types = JSON_STRING},
    {"tags", JSON_ARRAY, .element_types = JSON_STRING},
    {"metadata", JSON_OBJECT, .members = METADATA_RULES, .presence = RULE_REQUIRED, .fresh = "{}"},
    {0},
};

static const struct rule RECORD_RULES[] = {
    {"totalWrites", JSON_NUMBER, .presence = RULE_REQUIRED},
    {0},
};

static const struct rule ENVELOPE_RULES[] = {
    {"version", JSON_STRING, .presence = RULE_REQUIRED},
    {"entries", JSON_ARRAY, .presence = RULE_REQUIRED},
    {"deletedEntries", JSON_ARRAY, JSON_STRING, .presence = RULE_REQUIRED},
    {"metadata", JSON_OBJECT, .members = RECORD_RULES, .presence = RULE_REQUIRED},
    {0},
};

static const struct entry_type CONVERSATION = {
    .directory = "conversations",
    .member = "entries",
    .fields = {.id = "id",
               .title = "summary",
               .time = "timestamp",
               .tags = "tags",
               .otherwise = &(const struct fields){.title = "content"}},
    .rules = ENTRY_RULES,
    .example =
        {.text = "{'content':'[context:sailing] High water is at ten past six.','tags':['boat']}"},
    .body = "content",
    .complete = choff_derive_first_tags,
    .derive = choff_derive,
    .derived = {"content",
                {"choffDocument", "metadata.tokensProcessed", "metadata.anchorsExtracted",
                 "metadata.anchors.position", "metadata.pchoff"}},
};

static bool has_document(const struct sample *sample, struct text entry)
{
    (void)sample;
    return json_get(entry, "choffDocument").data != NULL;
}

static bool detect(const struct sample *sample)
{
    const struct text entries = json_get(sample->value, "entries");
    if (json_type(entries) != JSON_ARRAY)
        return false;
    return sample_agrees(sample, entries, has_document) ||
           (json_get(sample->value, "version").data &&
            (json_get(sample->value, "deletedEntries").data ||
             json_get(sample->value, "metadata.totalWrites").data));
}

static void create(struct buffer *out, int64_t now)
{
    const struct time_text time = time_rfc3339(now);
    buffer_printf(out,
                  "{\n"
                  "  \"version\": \"1.0.0\",\n"
                  "  \"created\": \"%s\",\n"
                  "  \"lastModified\": \"%s\",\n"
                  "  \"entries\": [],\n"
                  "  \"deletedEntries\": [],\n"
                  "  \"metadata\": {\n"
                  "    \"totalWrites\": 0\n"
                  "  }\n"
                  "}",
                  time.string, time.string);
}

/* ---- The server's own records in its envelope: times, a count of writes and deleted ids ---- */

static void set_time(struct buffer *envelope, const char *path, int64_t now)
{
    json_set_string(envelope, path, text_of(time_rfc3339(now).string));
}

static void count_writes(struct buffer *envelope, int64_t additions)
{
    const struct text recorded = json_get(json_document(envelope), "metadata.totalWrites");
    uint64_t total = 0;
    if (additions == 0 || (recorded.data && !json_unsigned(recorded, &total)))
        return;
    if (__builtin_add_overflow(total, additions, &total))
        total = additions < 0 ? 0 : UINT64_MAX;
    json_set_unsigned(envelope, "metadata.totalWrites", total);
}

static void record_deletions(struct buffer *envelope, const struct commit_summary *summary)
{
    const struct text recorded = json_get(json_document(envelope), "deletedEntries");
    if (summary->deleted_count + summary->present_count == 0 ||
        (recorded.data && json_type(recorded) != JSON_ARRAY))
        return;
    CLEANUP(value_set_release) struct value_set present = {0};
    CLEANUP(value_set_release) struct value_set listed = {0};
    CLEANUP(buffer_release) struct buffer list = {0};
    for (size_t i = 0; i < summary->present_count; i++)
        value_set_add(&present, summary->present[i]);
    for (struct json_cursor at = json_cursor(recorded); json_next(&at);) {
        if (value_set_has(&present, at.value))
            continue;
        value_set_add(&listed, at.value);
        list_add(&list, at.value);
    }
    for (size_t i = 0; i < summary->deleted_count; i++) {
        const struct text id = summary->deleted[i];
        if (id.size > 0 && !value_set_has(&present, id) && value_set_add(&listed, id))
            list_add(&list, id);
    }
    envelope->failed |= present.failed || listed.failed || list.failed;
    if (recorded.data || list.size > 0)
        list_store(&list, envelope, "deletedEntries");
}

/* An id that is both deleted and present is present. */
static void bookkeep(struct buffer *envelope, const struct commit_summary *summary)
{
    set_time(envelope, "lastModified", summary->now);
    count_writes(envelope, summary->additions);
    record_deletions(envelope, summary);
}

static void vacuum(struct buffer *envelope, int64_t now)
{
    json_set(envelope, "deletedEntries", TEXT("[]"));
    set_time(envelope, "metadata.lastVacuum", now);
}

static void mark_rotation(struct buffer *envelope, int64_t now)
{
    set_time(envelope, "metadata.lastRotation", now);
}

const struct format FORMAT_CHOFF = {
    .name = "choff",
    .shapes = SHAPE_OBJECT,
    .types = &CONVERSATION,
    .type_count = 1,
    .detect = detect,
    .create = create,
    .newest_version = 1,
    .envelope_rules = ENVELOPE_RULES,
    .bookkeep = bookkeep,
    .vacuum = vacuum,
    .mark_rotation = mark_rotation,
    .deleted_ids = "deletedEntries",
    .owner_backup_prefix = "conversations-backup-",
    .lock_suffix = ".lock",
    .rotate_size = 10 * 1024 * 1024,
};
