#include "format/rule.h"

#include "base/utf8.h"
#include "format/common.h"
#include "json/edit.h"
#include "json/string.h"

#include <stdio.h>

enum {
    QUOTED_MAX = 60 /* bytes of the user's text in a message */
};

/*
 * The path from the entry to a value, as a list from the innermost step outwards. It is turned into
 * text only when there is a problem to report.
 */
struct value_path {
    const struct value_path *parent;
    struct text key; /* missing in an array */
    size_t index;
};

struct inspection {
    enum entry_type_stage stage;
    const struct reporter *reporter;
};

void reporter_printf(const struct reporter *reporter, const char *at, bool is_warning,
                     const char *format, ...)
{
    if (is_warning && !reporter->wants_warnings)
        return;
    char message[512];
    va_list arguments;
    va_start(arguments, format);
    const size_t hint = message_format(message, sizeof message, format, arguments);
    va_end(arguments);
    reporter->report(reporter->context, &(struct problem){at, message, is_warning, hint});
}

/* Writes a path as text, such as metadata.anchors[0].type. */
static const char *path_spell(const struct value_path *location, struct buffer *out)
{
    for (const struct value_path *done = NULL; done != location;) {
        const struct value_path *step = location;
        while (step->parent != done)
            step = step->parent;
        if (step->key.data) {
            buffer_add_string(out, done ? "." : "");
            buffer_add(out, utf8_cut(step->key, QUOTED_MAX));
        } else {
            buffer_printf(out, "[%zu]", step->index);
        }
        done = step;
    }
    return buffer_string(out);
}

static const char *types_spell(unsigned types, struct buffer *out)
{
    static const enum json_type order[] = {JSON_STRING, JSON_NUMBER,  JSON_ARRAY,
                                           JSON_OBJECT, JSON_BOOLEAN, JSON_NULL};
    for (size_t i = 0; i < COUNT_OF(order); i++) {
        if (!(types & order[i]))
            continue;
        types &= ~(unsigned)order[i];
        if (out->size > 0)
            buffer_add_string(out, types ? ", " : " or ");
        buffer_add_string(out, json_type_name(order[i]));
    }
    return buffer_string(out);
}

static void report_type(const struct inspection *inspection, unsigned types, struct text value,
                        const struct value_path *location)
{
    CLEANUP(buffer_release) struct buffer path = {0};
    CLEANUP(buffer_release) struct buffer wanted = {0};
    reporter_printf(inspection->reporter, value.data, false, "\"%s\" is %s; make it %s",
                    path_spell(location, &path), json_type_name(json_type(value)),
                    types_spell(types, &wanted));
}

static inline bool inspect_type(const struct inspection *inspection, unsigned types,
                                struct text value, const struct value_path *location)
{
    const bool fits = !types || (json_type(value) & types);
    if (!fits)
        report_type(inspection, types, value, location);
    return fits;
}

static void report_missing(const struct inspection *inspection, const struct rule *rule,
                           struct text object, const struct value_path *parent)
{
    CLEANUP(buffer_release) struct buffer path = {0};
    CLEANUP(buffer_release) struct buffer advice = {0};
    if (rule->form && !rule->form->only_warns)
        buffer_add_string(&advice, rule->form->name);
    else
        types_spell(rule->types, &advice);
    if (rule->unless)
        buffer_printf(&advice, ", or add \"%s\"", rule->unless);
    reporter_printf(inspection->reporter, object.data, false, "\"%s\" is missing; add it%s%s",
                    path_spell(&(struct value_path){parent, text_of(rule->key), 0}, &path),
                    advice.size > 0 ? " as " : "", buffer_string(&advice));
}

/* Keys are short, so this is quicker than measuring the rule's and comparing then. */
static bool rule_has_key(const struct rule *rule, struct text key)
{
    size_t same = 0;
    while (same < key.size && rule->key[same] && rule->key[same] == key.data[same])
        same++;
    return same == key.size && !rule->key[same];
}

static inline const struct rule *rules_find(const struct rule *rules, struct text key)
{
    for (const struct rule *rule = rules; rule->key && key.size > 0; rule++)
        if (rule->key[0] == key.data[0] && rule_has_key(rule, key))
            return rule;
    return NULL;
}

static uint64_t rule_bit(const struct rule *rules, const struct rule *rule)
{
    return rule && rule - rules < RULES_MAX ? UINT64_C(1) << (rule - rules) : 0;
}

static bool rule_is_completed(const struct rule *rule)
{
    return rule->presence == RULE_REQUIRED && (rule->fresh || rule->make);
}

bool rule_is_due(const struct rule *rule, enum entry_type_stage stage)
{
    if (stage == STAGE_STORED)
        return rule->presence != RULE_OPTIONAL;
    return rule->presence == RULE_REQUIRED && !rule_is_completed(rule);
}

const struct rule *rules_end(const struct rule *rules)
{
    while (rules->key)
        rules++;
    return rules;
}

static void inspect_other(const struct inspection *inspection, const struct rule *rules,
                          struct text key)
{
    const struct other_members *const refusal = rules_end(rules)->refuses;
    if (!refusal)
        return;
    const struct text shown = utf8_cut(json_string_inside(key), QUOTED_MAX);
    reporter_printf(inspection->reporter, key.data, false, "%s \"%.*s\"; %s", refusal->cause,
                    (int)shown.size, shown.data, refusal->advice);
}

/* NOLINTBEGIN(misc-no-recursion): the tables bound the depth, whatever the entry holds. */

static void inspect_members(const struct inspection *inspection, const struct rule *rules,
                            struct text object, const struct value_path *parent);

static void inspect_value(const struct inspection *inspection, const struct rule *rule,
                          struct text value, const struct value_path *location)
{
    if (!inspect_type(inspection, rule->types, value, location))
        return;
    const struct form *const form = rule->form;
    if (form && (!form->only_warns || inspection->reporter->wants_warnings) &&
        !(form->choices ? common_is_one_of(value, form->choices) : form->accepts(value))) {
        CLEANUP(buffer_release) struct buffer path = {0};
        reporter_printf(inspection->reporter, value.data, form->only_warns, "\"%s\" is not %s; %s",
                        path_spell(location, &path), form->name, form->advice);
    }
    if (rule->members && json_type(value) == JSON_OBJECT) {
        inspect_members(inspection, rule->members, value, location);
        return;
    }
    if (!rule->members && !rule->element_types)
        return;
    struct value_path step = {.parent = location};
    for (struct json_cursor at = json_cursor(value); json_next(&at); step.index++) {
        step.key = json_string_inside(at.key);
        if (inspect_type(inspection, rule->element_types, at.value, &step) && rule->members &&
            json_type(at.value) == JSON_OBJECT)
            inspect_members(inspection, rule->members, at.value, &step);
    }
}

static void inspect_members(const struct inspection *inspection, const struct rule *rules,
                            struct text object, const struct value_path *parent)
{
    CLEANUP(buffer_release) struct buffer scratch = {0};
    uint64_t seen = 0;
    const struct rule *likely = rules; /* members mostly come in the order of their rules */
    for (struct json_cursor at = json_cursor(object); at.is_object && json_next(&at);) {
        const struct text key = json_key(&at, &scratch);
        const struct rule *const rule =
            likely->key && rule_has_key(likely, key) ? likely : rules_find(rules, key);
        likely = rule ? rule + 1 : likely;
        seen |= rule_bit(rules, rule);
        if (rule)
            inspect_value(inspection, rule, at.value, &(struct value_path){parent, key, 0});
        else
            inspect_other(inspection, rules, at.key);
    }
    for (const struct rule *rule = rules; rule->key; rule++) {
        if (!(seen & rule_bit(rules, rule)) && rule_is_due(rule, inspection->stage) &&
            !(seen & rule_bit(rules, rules_find(rules, text_of(rule->unless)))) &&
            (!rule->only_if.key || json_get_is(object, rule->only_if.key, rule->only_if.string)))
            report_missing(inspection, rule, object, parent);
    }
}

static void note_problem(void *context, const struct problem *problem)
{
    (void)problem;
    *(bool *)context = true;
}

/* The previous entry's value for a missing member, if it can be used. */
static struct text inherit(const struct rule *rule, const char *path, struct text entry,
                           struct text previous)
{
    const struct text value = json_get(previous, path);
    if (!value.data || !json_equal(json_get(previous, rule->source), json_get(entry, rule->source)))
        return TEXT_NONE;
    bool is_faulty = false;
    const struct reporter reporter = {note_problem, &is_faulty, false};
    inspect_value(&(struct inspection){STAGE_DRAFT, &reporter}, rule, value,
                  &(struct value_path){.key = text_of(path)});
    return is_faulty ? TEXT_NONE : value;
}

static void supply(const struct rule *rule, const char *path, struct buffer *document,
                   const struct completion *completion)
{
    CLEANUP(buffer_release) struct buffer value = {0};
    const struct text entry = json_document(document);
    const struct text inherited = inherit(rule, path, entry, completion->previous);
    if (inherited.data)
        buffer_add(&value, inherited);
    else if (rule->make)
        rule->make(&value, entry, completion);
    else
        buffer_add_string(&value, rule->fresh);
    if (value.failed)
        document->failed = true;
    else if (rule->goes_first)
        json_set_first(document, text_of(rule->key), buffer_text(&value));
    else
        json_set(document, path, buffer_text(&value));
}

/* A quick test in one pass over the object. Completing it takes a pass for each rule. */
static bool lacks_members(const struct rule *rules, struct text object)
{
    CLEANUP(buffer_release) struct buffer scratch = {0};
    uint64_t seen = 0;
    for (struct json_cursor at = json_cursor(object); at.is_object && json_next(&at);) {
        const struct rule *const rule = rules_find(rules, json_string(at.key, &scratch));
        seen |= rule_bit(rules, rule);
        if (rule && rule->members && json_type(at.value) == JSON_OBJECT &&
            lacks_members(rule->members, at.value))
            return true;
    }
    for (const struct rule *rule = rules; rule->key; rule++)
        if (rule_is_completed(rule) && !(seen & rule_bit(rules, rule)))
            return true;
    return false;
}

static void complete_members(const struct rule *rules, const char *parent, struct buffer *document,
                             const struct completion *completion)
{
    for (const struct rule *rule = rules; rule->key && !document->failed; rule++) {
        char path[128];
        (void)snprintf(path, sizeof path, "%s%s%s", parent, *parent ? "." : "", rule->key);
        if (rule_is_completed(rule) && !json_get(json_document(document), path).data)
            supply(rule, path, document, completion);
        if (rule->members && (rule->types & JSON_OBJECT) &&
            json_type(json_get(json_document(document), path)) == JSON_OBJECT)
            complete_members(rule->members, path, document, completion);
    }
}

/* NOLINTEND(misc-no-recursion) */

void rules_inspect(const struct rule *rules, struct text object, enum entry_type_stage stage,
                   const struct reporter *reporter)
{
    if (rules)
        inspect_members(&(struct inspection){stage, reporter}, rules, object, NULL);
}

void rules_complete(const struct rule *rules, struct buffer *document,
                    const struct completion *completion)
{
    if (rules && lacks_members(rules, json_document(document)))
        complete_members(rules, "", document, completion);
}

bool rules_have(const struct rule *rules, struct text key)
{
    for (; rules && rules->key; rules++)
        if (json_string_is(key, text_of(rules->key)))
            return true;
    return false;
}
