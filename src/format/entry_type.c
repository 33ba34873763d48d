#include "format/entry_type.h"

#include "format/rule.h"
#include "json/diagnose.h"
#include "json/edit.h"
#include "json/strict.h"

void kind_inspect(const struct kind *kind, struct text entry, enum kind_stage stage,
                  const struct reporter *reporter)
{
    if (json_type(entry) != JSON_OBJECT) {
        reporter_printf(reporter, entry.data, false, "the entry is %s; make it an object, {...}",
                        json_type_name(json_type(entry)));
        return;
    }
    struct error error;
    const char *at = entry.data;
    if (json_check_strict(entry, &at, &error) < 0)
        reporter->report(reporter->context, &(struct problem){at, error.message, false});
    rules_inspect(kind->rules, entry, stage, reporter);
    if (kind->validate)
        kind->validate(entry, reporter);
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
    error_describe(earliest->error, -EBADMSG, "%s", problem->message);
}

int kind_validate(const struct kind *kind, struct text text, enum kind_stage stage,
                  struct error *error)
{
    const int result = json_check(text, error);
    if (result < 0)
        return result;
    struct earliest earliest = {NULL, error};
    kind_inspect(kind, json_root(text), stage, &(struct reporter){keep_earliest, &earliest, false});
    return earliest.at ? json_locate(error, text, earliest.at) : 0;
}

void kind_inspect_links(const struct kind *kind, struct text entry, const struct roster *roster,
                        const struct reporter *reporter)
{
    if (kind->inspect_links && reporter->wants_warnings)
        kind->inspect_links(entry, roster, reporter);
}

static bool is_editable(const struct buffer *document)
{
    return !document->failed && json_type(json_document(document)) == JSON_OBJECT;
}

void kind_complete(const struct kind *kind, struct buffer *document,
                   const struct completion *completion)
{
    if (kind->complete && is_editable(document))
        kind->complete(document, completion);
    if (is_editable(document))
        rules_complete(kind->rules, document, completion);
}

void kind_derive(const struct kind *kind, struct buffer *document, struct text previous)
{
    if (kind->derive && is_editable(document))
        kind->derive(document, previous);
}

uint64_t kind_rebuilt_digest(const struct kind *kind, struct text entry)
{
    if (!kind->is_rebuilt || !entry.data)
        return 0;
    CLEANUP(buffer_release) struct buffer rebuilt = {0};
    buffer_add(&rebuilt, TEXT("{}"));
    for (const struct rule *rule = kind->rules; rule->key && !rebuilt.failed; rule++) {
        const struct text value = json_get(entry, rule->key);
        if (value.data)
            json_set(&rebuilt, rule->key, value);
    }
    return rebuilt.failed ? 0 : json_digest(buffer_text(&rebuilt));
}

bool kind_time(const struct kind *kind, struct text entry, int64_t *moment)
{
    for (const struct fields *fields = &kind->fields; fields; fields = fields->otherwise)
        if (json_moment(json_get(entry, fields->time), moment))
            return true;
    return false;
}

bool kind_updated(const struct kind *kind, struct text entry, int64_t *moment)
{
    for (const struct fields *fields = &kind->fields; fields; fields = fields->otherwise)
        if (json_moment(json_get(entry, fields->updated), moment))
            return true;
    return kind_time(kind, entry, moment);
}

struct text kind_title(const struct kind *kind, struct text entry)
{
    for (const struct fields *fields = &kind->fields; fields; fields = fields->otherwise) {
        const struct text title = json_get(entry, fields->title);
        if (json_type(title) == JSON_STRING && title.size > 2)
            return title;
    }
    return TEXT_NONE;
}

struct text kind_tags(const struct kind *kind, struct text entry)
{
    for (const struct fields *fields = &kind->fields; fields; fields = fields->otherwise) {
        const struct text tags = json_get(entry, fields->tags);
        if (json_type(tags) == JSON_ARRAY)
            return tags;
    }
    return TEXT_NONE;
}
