#include "format/entry_type.h"

#include "format/rule.h"
#include "format/transcript/tags.h"
#include "format/transcript/tree.h"
#include "json/diagnose.h"
#include "json/edit.h"
#include "json/marks/index.h"
#include "json/strict.h"

#include <assert.h>

void entry_type_inspect(const struct entry_type *type, struct text entry,
                        enum entry_type_stage stage, const struct reporter *reporter)
{
    if (json_type(entry) != JSON_OBJECT) {
        reporter_printf(reporter, entry.data, false, "the entry is %s; make it an object, {...}",
                        json_type_name(json_type(entry)));
        return;
    }
    CLEANUP(json_index_close) struct json_index index;
    json_index_open(&index, entry);
    struct error error;
    const char *at = entry.data;
    if (json_check_strict(entry, &at, &error) < 0)
        reporter->report(reporter->context,
                         &(struct problem){at, error.message, false, error.hint});
    rules_inspect(type->rules, entry, stage, reporter);
    if (type->validate)
        type->validate(entry, reporter);
    if (type->chat && !type->has_loose_ids && reporter->wants_warnings) {
        tree_inspect(type->chat, entry, reporter);
        tags_inspect(type, entry, reporter);
    }
}

struct earliest {
    const char *at;
    struct error *error;
};

static void keep_earliest(void *context, const struct problem *problem)
{
    struct earliest *const earliest = context;
    if (problem->is_warning || (earliest->at && earliest->at <= problem->at))
        return;
    earliest->at = problem->at;
    error_describe(earliest->error, ERROR_INVALID, "%s", problem->message);
}

const char *entry_type_find_problem(const struct entry_type *type, struct text entry,
                                    enum entry_type_stage stage, struct error *error)
{
    struct earliest earliest = {NULL, error};
    entry_type_inspect(type, entry, stage, &(struct reporter){keep_earliest, &earliest, false});
    return earliest.at;
}

int entry_type_validate(const struct entry_type *type, struct text text,
                        enum entry_type_stage stage, struct error *error)
{
    if (json_check(text, error) < 0)
        return error->code;
    const char *const at = entry_type_find_problem(type, json_root(text), stage, error);
    return at ? json_locate(error, text, at) : 0;
}

void entry_type_inspect_links(const struct entry_type *type, struct text entry,
                              const struct id_lookup *ids, const struct reporter *reporter)
{
    if (type->inspect_links && reporter->wants_warnings)
        type->inspect_links(entry, ids, reporter);
}

void entry_type_set_id(const struct entry_type *type, struct buffer *document, const char *key,
                       struct text id)
{
    if (!type->has_loose_ids && strchr(key, '.'))
        json_set(document, key, id);
    else
        json_set_first(document, text_of(key), id);
}

static bool is_editable(const struct buffer *document)
{
    return !document->failed && json_type(json_document(document)) == JSON_OBJECT;
}

void entry_type_complete(const struct entry_type *type, struct buffer *document,
                         const struct completion *completion)
{
    if (type->complete && is_editable(document))
        type->complete(document, completion);
    if (is_editable(document))
        rules_complete(type->rules, document, completion);
}

void entry_type_derive(const struct entry_type *type, struct buffer *document, struct text previous)
{
    if (type->derive && is_editable(document))
        type->derive(document, previous);
}

uint64_t entry_type_rebuilt_digest(const struct entry_type *type, struct text entry)
{
    if (!type->is_rebuilt || !entry.data)
        return 0;
    CLEANUP(buffer_release) struct buffer rebuilt = buffer_of(TEXT("{}"));
    for (const struct rule *rule = type->rules; rule->key && !rebuilt.failed; rule++) {
        const struct text value = json_get(entry, rule->key);
        if (value.data)
            json_set(&rebuilt, rule->key, value);
    }
    return rebuilt.failed ? 0 : json_digest(buffer_text(&rebuilt));
}

bool entry_type_time(const struct entry_type *type, struct text entry, int64_t *time)
{
    assert(type);
    for (const struct fields *fields = &type->fields; fields; fields = fields->otherwise)
        if (json_time(json_get(entry, fields->time), time))
            return true;
    return type->find_time && type->find_time(entry, false, time);
}

bool entry_type_updated(const struct entry_type *type, struct text entry, int64_t *time)
{
    assert(type);
    for (const struct fields *fields = &type->fields; fields; fields = fields->otherwise)
        if (json_time(json_get(entry, fields->updated), time))
            return true;
    return (type->find_time && type->find_time(entry, true, time)) ||
           entry_type_time(type, entry, time);
}

bool entry_type_is_newer(const struct entry_type *type, struct text entry, struct text than)
{
    int64_t time = INT64_MIN, other = INT64_MIN;
    entry_type_updated(type, entry, &time);
    entry_type_updated(type, than, &other);
    return time > other;
}

struct text entry_type_title(const struct entry_type *type, struct text entry)
{
    for (const struct fields *fields = &type->fields; fields; fields = fields->otherwise) {
        const struct text title = json_get(entry, fields->title);
        if (json_type(title) == JSON_STRING && title.size > 2)
            return title;
    }
    return TEXT_NONE;
}

struct text entry_type_tags(const struct entry_type *type, struct text entry)
{
    for (const struct fields *fields = &type->fields; fields; fields = fields->otherwise) {
        const struct text tags = json_get(entry, fields->tags);
        if (json_type(tags) == JSON_ARRAY)
            return tags;
    }
    return TEXT_NONE;
}
