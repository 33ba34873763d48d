#include "format/schema.h"

#include "format/directory/members.h"
#include "json/layout.h"

/* Adds JSON in which ' stands for ". */
static void add(struct buffer *out, const char *json)
{
    for (; *json; json++)
        buffer_add_byte(out, *json == '\'' ? (char)'"' : *json);
}

/* The same for the next member or element of the container that is being written. */
static void add_next(struct buffer *out, const char *json)
{
    const struct text before = buffer_text(out);
    if (!text_ends_with(before, TEXT("{")) && !text_ends_with(before, TEXT("[")))
        buffer_add_byte(out, ',');
    add(out, json);
}

static void add_next_string(struct buffer *out, const char *plain)
{
    add_next(out, "");
    json_quote(out, text_of(plain));
}

static void add_indented(struct buffer *out, const struct buffer *json)
{
    out->failed |= json->failed;
    if (!json->failed)
        json_render(out, buffer_text(json), &JSON_LAYOUT_READABLE, 0);
    buffer_add_byte(out, '\n');
}

void example_add(struct buffer *out, const struct entry_type *type)
{
    CLEANUP(buffer_release) struct buffer json = {0};
    add(&json, type->example.text ? type->example.text : "{}");
    add_indented(out, &json);
}

static void add_types(struct buffer *out, unsigned types)
{
    static const struct {
        enum json_type type;
        const char *name;
    } names[] = {{JSON_STRING, "string"}, {JSON_NUMBER, "number"},   {JSON_ARRAY, "array"},
                 {JSON_OBJECT, "object"}, {JSON_BOOLEAN, "boolean"}, {JSON_NULL, "null"}};
    if (!types)
        return;
    const bool is_list = types & (types - 1);
    add_next(out, is_list ? "'type':[" : "'type':");
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (types & names[i].type && is_list)
            add_next(out, "");
        if (types & names[i].type)
            json_quote(out, text_of(names[i].name));
    }
    add(out, is_list ? "]" : "");
}

static void add_form(struct buffer *out, const struct form *form)
{
    if (!form || form->only_warns)
        return;
    if (form->schema)
        add_next(out, form->schema);
    if (!form->choices)
        return;
    add_next(out, "'enum':[");
    for (const char *const *choice = form->choices; *choice; choice++)
        add_next_string(out, *choice);
    add(out, "]");
}

/* What an editor shows beside the member. */
static void add_remarks(struct buffer *out, const struct rule *rule)
{
    CLEANUP(buffer_release) struct buffer text = {0};
    if (rule->form && !rule->form->only_warns)
        buffer_printf(&text, " Must be %s.", rule->form->name);
    if (rule->presence == RULE_ID)
        buffer_add_string(&text, " If it is left out, the file's name gives it.");
    else if (rule->presence == RULE_REQUIRED && !rule_is_due(rule, STAGE_DRAFT))
        buffer_add_string(&text, " Filled in if it is left out.");
    out->failed |= text.failed;
    if (text.size == 0)
        return;
    add_next(out, "'description':");
    json_quote(out, text_of(buffer_string(&text) + 1));
}

static bool is_conditional(const struct rule *rule)
{
    return rule->unless || rule->only_if.key;
}

/* The member is there, or something excuses it. */
static void add_condition(struct buffer *out, const struct rule *rule)
{
    add_next(out, "{'anyOf':[");
    buffer_printf(out, "{\"required\":[\"%s\"]}", rule->key);
    if (rule->unless)
        buffer_printf(out, ",{\"required\":[\"%s\"]}", rule->unless);
    if (rule->only_if.key)
        buffer_printf(
            out, ",{\"not\":{\"required\":[\"%s\"],\"properties\":{\"%s\":{\"const\":\"%s\"}}}}",
            rule->only_if.key, rule->only_if.key, rule->only_if.string);
    add(out, "]}");
}

/* The members that a save must have: always, or else those that it must have on a condition. */
static void add_required(struct buffer *out, const struct rule *rules, bool on_condition)
{
    bool is_open = false;
    for (const struct rule *rule = rules; rule->key; rule++) {
        if (!rule_is_due(rule, STAGE_DRAFT) || is_conditional(rule) != on_condition)
            continue;
        if (!is_open)
            add_next(out, on_condition ? "'allOf':[" : "'required':[");
        is_open = true;
        if (on_condition)
            add_condition(out, rule);
        else
            add_next_string(out, rule->key);
    }
    add(out, is_open ? "]" : "");
}

/* NOLINTBEGIN(misc-no-recursion): the tables bound the depth. */

static void add_members(struct buffer *out, const struct rule *rules, const char *free_key);

/* The counterpart of inspect_value in rule.c. */
static void add_value(struct buffer *out, const struct rule *rule)
{
    const bool may_be_object = !rule->types || rule->types & JSON_OBJECT;
    const bool may_be_array = !rule->types || rule->types & JSON_ARRAY;
    add_types(out, rule->types);
    add_form(out, rule->form);
    if (may_be_object && rule->members) {
        add_members(out, rule->members, NULL);
    } else if (may_be_object && rule->element_types) {
        add_next(out, "'additionalProperties':{");
        add_types(out, rule->element_types);
        add(out, "}");
    }
    if (may_be_array && (rule->members || rule->element_types)) {
        add_next(out, "'items':{");
        add_types(out, rule->element_types);
        if (rule->members)
            add_members(out, rule->members, NULL);
        add(out, "}");
    }
}

/* The member `free_key`, if that is not null, may hold anything. */
static void add_members(struct buffer *out, const struct rule *rules, const char *free_key)
{
    add_next(out, "'properties':{");
    for (const struct rule *rule = rules; rule->key; rule++) {
        add_next_string(out, rule->key);
        add(out, ":{");
        add_remarks(out, rule);
        if (!free_key || strcmp(rule->key, free_key) != 0)
            add_value(out, rule);
        add(out, "}");
    }
    add(out, "}");
    add_required(out, rules, false);
    add_required(out, rules, true);
    const struct rule *const end = rules_end(rules);
    if (end->refuses)
        add_next(out, "'additionalProperties':false");
    if (end->schema)
        add_next(out, end->schema);
}

/* NOLINTEND(misc-no-recursion) */

static void add_description(struct buffer *out, const struct format *format,
                            const struct entry_type *type)
{
    CLEANUP(buffer_release) struct buffer text = {0};
    buffer_printf(
        &text,
        "What a saved file must hold, in the format %s. A save also checks what this schema "
        "cannot state: that the text is UTF-8, repeats no key and is within the limits "
        "of size and depth; that %s",
        format->name,
        type->label ? "the entry fits the file's name, and repeats no other entry"
                    : "an id agrees with the file's name");
    if (type->rules)
        buffer_add_string(
            &text,
            "; that a whole number is written with digits only, and a time is in the calendar");
    if (format->directory)
        buffer_add_string(&text, "; that the id, the project and the path give a file within the "
                                 "store, and the records a conversation that its owner can resume");
    else if (type->validate)
        buffer_add_string(&text, "; that the owner can decode each value, at any depth, and tell "
                                 "the items of a list apart");
    if (format->database)
        buffer_add_string(
            &text,
            "; in a database, that the change from the previous version is safe for the owner");
    buffer_add_string(&text, ". An entry that another program wrote may break these rules. It can "
                             "be saved unchanged, or put back from its history.");
    out->failed |= text.failed;
    add_next(out, "'description':");
    json_quote(out, buffer_text(&text));
}

void schema_add(struct buffer *out, const struct format *format, const struct entry_type *type,
                const char *collection)
{
    CLEANUP(buffer_release) struct buffer json = {0};
    add(&json, "{'$schema':'http://json-schema.org/draft-07/schema#','title':");
    json_quote(&json, text_of(collection));
    add_description(&json, format, type);
    add_types(&json, JSON_OBJECT);
    /* The backend checks those rules after a save has replaced an unusable id with the name's. */
    if (format->directory)
        add_members(&json, DIRECTORY_ENTRY_RULES, type->fields.id);
    else if (type->rules)
        add_members(&json, type->rules, NULL);
    add(&json, "}");
    add_indented(out, &json);
}
