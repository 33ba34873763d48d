/*
 * Setting and removing one member by its path, leaving all other bytes as they are, and building an
 * array to set.
 */
#include "json/edit.h"

#include "json/splice.h"
#include "json/value.h"

#include <inttypes.h>

/* The member that a path names, which need not exist. */
struct target {
    struct text parent;
    struct text key;
    size_t depth; /* of the parent */
};

struct text json_document(const struct buffer *document)
{
    return json_root(buffer_text(document));
}

static struct target target_find(const struct buffer *document, const char *path)
{
    struct target target = {.parent = json_document(document)};
    for (const char *dot; (dot = strchr(path, '.')); path = dot + 1, target.depth++)
        target.parent = json_member(target.parent, text_between(path, dot));
    target.key = text_of(path);
    return target;
}

static void replace_with(struct buffer *document, struct text part, struct buffer *replacement)
{
    document->failed |= replacement->failed;
    buffer_replace(document, part, buffer_text(replacement));
}

static struct json_layout parent_layout(const struct buffer *document, const struct target *target)
{
    struct json_layout layout = json_layout_detect(json_document(document), &JSON_LAYOUT_INDENTED);
    for (size_t i = 0; i < target->depth; i++)
        layout = json_layout_inner(&layout);
    return target->depth > 0 ? json_layout_detect(target->parent, &layout) : layout;
}

static void add_member(struct buffer *document, const struct target *target, struct text value,
                       bool first)
{
    CLEANUP(buffer_release) struct buffer added = {0};
    const struct json_layout layout = parent_layout(document, target);
    const struct text inside = {target->parent.data + 1, target->parent.size - 2};
    const struct text members = json_root(inside);
    if (!members.data)
        json_layout_break(&added, &layout, 1);
    else if (!first)
        json_layout_separate(&added, &layout, 1);
    json_quote(&added, target->key);
    buffer_add_string(&added, layout.colon);
    json_render(&added, value, &layout, 1);
    if (!members.data) {
        json_layout_break(&added, &layout, 0);
        replace_with(document, inside, &added);
        return;
    }
    if (first)
        json_layout_separate(&added, &layout, 1);
    replace_with(document, (struct text){first ? members.data : text_end(members), 0}, &added);
}

static void set_at(struct buffer *document, struct target target, struct text value, bool first)
{
    value = json_root(value);
    if (json_type(target.parent) != JSON_OBJECT || !value.data)
        return;
    const struct text old = json_member(target.parent, target.key);
    if (!old.data) {
        add_member(document, &target, value, first);
        return;
    }
    CLEANUP(buffer_release) struct buffer spliced = {0};
    const struct json_layout layout = parent_layout(document, &target);
    json_splice(&spliced, old, value, &layout, 1);
    replace_with(document, old, &spliced);
}

void json_set(struct buffer *document, const char *path, struct text value)
{
    set_at(document, target_find(document, path), value, false);
}

void json_set_first(struct buffer *document, struct text key, struct text value)
{
    set_at(document, (struct target){json_document(document), key, 0}, value, true);
}

void json_set_built(struct buffer *document, const char *path, const struct buffer *value)
{
    if (value->failed)
        document->failed = true;
    else
        json_set(document, path, buffer_text(value));
}

void json_set_string(struct buffer *document, const char *path, struct text plain)
{
    CLEANUP(buffer_release) struct buffer value = {0};
    json_quote(&value, plain);
    json_set_built(document, path, &value);
}

void json_set_unsigned(struct buffer *document, const char *path, uint64_t number)
{
    CLEANUP(buffer_release) struct buffer value = {0};
    buffer_printf(&value, "%" PRIu64, number);
    json_set_built(document, path, &value);
}

void json_remove(struct buffer *document, const char *path)
{
    const struct target target = target_find(document, path);
    for (struct json_cursor at = json_cursor(target.parent); at.is_object && json_next(&at);) {
        if (!json_string_is(at.key, target.key))
            continue;
        struct text part = text_between(at.gap.data, text_end(at.value));
        if (at.gap.data == target.parent.data + 1) {
            const char *const begin = at.key.data;
            part = json_next(&at) ? text_between(begin, at.key.data)
                                  : (struct text){target.parent.data + 1, target.parent.size - 2};
        }
        buffer_replace(document, part, TEXT_NONE);
        return;
    }
}

void list_next(struct buffer *list)
{
    buffer_add_byte(list, list->size > 0 ? ',' : '[');
}

void list_add(struct buffer *list, struct text value)
{
    list_next(list);
    buffer_add(list, value);
}

struct text list_close(struct buffer *list)
{
    buffer_add_string(list, list->size > 0 ? "]" : "[]");
    return buffer_text(list);
}

void list_store(struct buffer *list, struct buffer *document, const char *path)
{
    list_close(list);
    json_set_built(document, path, list);
}
