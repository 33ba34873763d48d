#include "format/builtin/langgraph/guard.h"

#include "base/map.h"
#include "base/memory.h"
#include "base/utf8.h"
#include "format/builtin/langgraph/rows.h"
#include "json/string.h"
#include "json/value.h"

#include <stdlib.h>

/* The codes of LangGraph's MessagePack extensions. Up to EXTENSION_LAST_CLASS they name a class. */
enum {
    EXTENSION_LAST_CLASS = 5, /* [module, class, arguments, method?] */
    EXTENSION_NUMPY = 6,      /* [type, shape, order, bytes] */
    EXTENSION_DELTA = 7,      /* any value */
};

enum {
    NAME_SHOWN = 120
};

/* One place where a checkpoint names code. */
struct mention {
    uint64_t digest;
    int count; /* +1 in the new version, -1 in the old */
    bool is_opaque;
    struct text shown;
};

struct mentions {
    struct mention *items;
    size_t count;
    size_t capacity;
    int side;      /* the `count` of those that are being added */
    uint64_t type; /* a digest of how the value at hand is serialized */
    bool failed;
};

static void mentions_release(struct mentions *mentions)
{
    free(mentions->items);
}

/* `parts` are JSON values, and some may be missing. The second is the one to show. */
static void mention_add(struct mentions *mentions, const struct text parts[4], bool is_opaque)
{
    uint64_t digests[5] = {[4] = mentions->type};
    for (size_t i = 0; i < 4; i++)
        digests[i] = parts[i].data ? json_digest(parts[i]) : 0;
    const struct mention mention = {text_hash(MAP_KEY(digests)), mentions->side, is_opaque,
                                    parts[1]};
    mentions->failed |=
        !ARRAY_APPEND(mentions->items, mentions->count, mentions->capacity, mention);
}

static void extension_note(struct mentions *mentions, struct text extension, struct text code)
{
    const struct text value = json_get(extension, "value");
    struct text elements[4] = {0};
    struct json_cursor at = json_cursor(value);
    for (size_t i = 0; i < COUNT_OF(elements) && !at.is_object && json_next(&at); i++)
        elements[i] = at.value;
    uint64_t number = UINT64_MAX;
    json_unsigned(code, &number);
    if (number <= EXTENSION_LAST_CLASS && elements[1].data)
        mention_add(mentions, (struct text[]){code, elements[1], elements[0], elements[3]}, false);
    else if (number == EXTENSION_NUMPY && elements[0].data)
        mention_add(mentions, (struct text[4]){code, elements[0]}, false);
    else if (number == EXTENSION_DELTA && value.data)
        mention_add(mentions, (struct text[4]){code, code}, false);
    else
        mention_add(mentions, (struct text[4]){code, extension}, false);
}

/* NOLINTNEXTLINE(misc-no-recursion): JSON_DEPTH_MAX bounds the depth. */
static void value_search(struct mentions *mentions, struct text value)
{
    struct text code = TEXT_NONE, version = TEXT_NONE;
    for (struct json_cursor at = json_cursor(value); json_next(&at);) {
        code = json_string_is(at.key, TEXT("$ext")) ? at.value : code;
        version = json_string_is(at.key, TEXT("lc")) ? at.value : version;
        value_search(mentions, at.value);
    }
    if (code.data)
        extension_note(mentions, value, code);
    /* LangChain's own notation, in JSON. Its "secret" names a variable of the environment. */
    if (version.data && json_get(value, "id").data)
        mention_add(mentions,
                    (struct text[]){version, json_get(value, "id"), json_get(value, "type"),
                                    json_get(value, "method")},
                    false);
}

static void typed_value_search(struct mentions *mentions, struct text type, struct text value)
{
    mentions->type = type.data ? json_digest(type) : 0;
    if (langgraph_is_opaque(value))
        mention_add(mentions, (struct text[4]){value}, true);
    else
        value_search(mentions, value);
}

static void entry_search(struct mentions *mentions, struct text entry, int side)
{
    mentions->side = side;
    typed_value_search(mentions, json_get(entry, "type"), json_get(entry, "checkpoint"));
    typed_value_search(mentions, TEXT("\"json\""), json_get(entry, "metadata"));
    for (struct json_cursor at = json_cursor(json_get(entry, "writes")); json_next(&at);)
        typed_value_search(mentions, json_get(at.value, "type"), json_get(at.value, "value"));
}

static int mention_compare(const void *left, const void *right)
{
    const struct mention *const a = left, *const b = right;
    return (a->digest > b->digest) - (a->digest < b->digest);
}

static int name_refuse(const struct mention *mention, bool is_new, struct error *error)
{
    const struct text name = utf8_cut(mention->shown, NAME_SHOWN);
    if (is_new)
        return error_set(error, ERROR_INVALID,
                         "this adds the module or class name %.*s, which LangGraph would load; "
                         "edit values only, and write a new message as {\"role\": ..., "
                         "\"content\": ...}",
                         (int)name.size, name.data);
    return error_set(error, ERROR_INVALID,
                     "this changes a module or class name to %.*s; edit values only, or remove "
                     "one object and add the other in two saves",
                     (int)name.size, name.data);
}

static int mentions_check(struct text entry, struct text before, struct error *error)
{
    CLEANUP(mentions_release) struct mentions mentions = {0};
    entry_search(&mentions, entry, 1);
    entry_search(&mentions, before, -1);
    if (mentions.failed)
        return error_no_memory(error);
    if (mentions.count > 0)
        qsort(mentions.items, mentions.count, sizeof *mentions.items, mention_compare);

    const struct mention *risen = NULL;
    bool has_fallen = false;
    for (size_t first = 0, end = 0; first < mentions.count; first = end) {
        const struct mention *const mention = &mentions.items[first];
        int64_t change = 0;
        for (; end < mentions.count && mentions.items[end].digest == mention->digest; end++)
            change += mentions.items[end].count;
        if (mention->is_opaque && change != 0)
            return error_set(error, ERROR_INVALID,
                             "a pickled, encrypted or unreadable value is read-only; leave each "
                             "\"$opaque\" and its \"type\" as they were");
        if (change == (int64_t)(end - first))
            return name_refuse(mention, true, error);
        risen = change > 0 ? mention : risen;
        has_fallen |= change < 0;
    }
    return risen && has_fallen ? name_refuse(risen, false, error) : 0;
}

int langgraph_check_change(struct text entry, struct text previous, struct text original,
                           struct error *error)
{
    static const char *const needed[] = {"checkpoint.v",
                                         "checkpoint.id",
                                         "checkpoint.ts",
                                         "checkpoint.channel_values",
                                         "checkpoint.channel_versions",
                                         "checkpoint.versions_seen",
                                         "metadata.step"};
    const struct text before = original.data ? original : previous;
    if (mentions_check(entry, before, error) < 0)
        return error->code;
    for (size_t i = 0; i < COUNT_OF(needed); i++) {
        const enum json_type type = json_type(json_get(before, needed[i]));
        if (type != JSON_MISSING && json_type(json_get(entry, needed[i])) != type)
            return error_set(error, ERROR_INVALID, "LangGraph needs \"%s\" to be %s; put it back",
                             needed[i], json_type_name(type));
    }
    return 0;
}
