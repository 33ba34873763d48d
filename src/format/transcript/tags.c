#include "format/transcript/tags.h"

#include "format/rule.h"
#include "json/edit.h"
#include "json/string.h"
#include "json/value.h"

#include <assert.h>
#include <stdlib.h>

/* A tag that the edit asks for. */
struct wanted {
    struct text stored; /* its element in the first list, if any */
    bool is_elsewhere;
};

struct tag_set {
    struct wanted *tags; /* as in the edit */
    struct map by_name;
};

static void tag_set_release(struct tag_set *set)
{
    free(set->tags);
    map_release(&set->by_name);
}

/* An element that has no name is not shown as a tag, and stays. */
static struct text element_name(struct text element, struct buffer *scratch)
{
    const struct text name =
        json_type(element) == JSON_OBJECT ? json_get(element, "name") : element;
    return json_type(name) == JSON_NUMBER ? name : json_string(name, scratch);
}

/* Adds the elements of the first list that are no tags to `kept`. */
static void read_list(struct editing *editing, struct tag_set *set, struct text list,
                      struct buffer *kept)
{
    CLEANUP(buffer_release) struct buffer scratch = {0};
    for (struct json_cursor at = json_cursor(list); json_next(&at);) {
        const struct text name = element_name(at.value, &scratch);
        struct wanted *const tag = name.data ? map_get(&set->by_name, name) : NULL;
        if (tag && kept)
            tag->stored = at.value;
        else if (tag)
            tag->is_elsewhere = true;
        else if (name.data && !kept)
            json_patch_remove(&editing->patch, list, at.value);
        else if (!name.data && kept)
            list_add(kept, at.value);
    }
    editing->patch.failed |= scratch.failed;
}

static void add_wanted(struct buffer *list, const struct tag_set *set, const struct edit *edit)
{
    for (size_t i = 0; i < edit->tag_count; i++) {
        const struct wanted *const tag = &set->tags[i];
        if (map_get(&set->by_name, edit->tags[i]) != tag)
            continue;
        if (tag->stored.data) {
            list_add(list, tag->stored);
        } else if (!tag->is_elsewhere) {
            list_next(list);
            json_quote(list, edit->tags[i]);
        }
    }
}

int tags_edit(struct editing *editing, const struct edit *edit)
{
    const struct entry_type *const type = editing->transcript->type;
    const struct text entry = editing->transcript->entry;
    CLEANUP(tag_set_release)
    struct tag_set set = {.tags = calloc(edit->tag_count + 1, sizeof *set.tags)};
    if (!set.tags)
        return error_no_memory(editing->error);
    for (size_t i = edit->tag_count; i-- > 0;)
        if (!map_put(&set.by_name, edit->tags[i], &set.tags[i]))
            return error_no_memory(editing->error);

    assert(type);
    const struct text first = entry_type_tags(type, entry);
    CLEANUP(buffer_release) struct buffer list = {0};
    for (const struct fields *fields = &type->fields; fields; fields = fields->otherwise) {
        const struct text tags = json_get(entry, fields->tags);
        if (json_type(tags) == JSON_ARRAY)
            read_list(editing, &set, tags, tags.data == first.data ? &list : NULL);
    }
    add_wanted(&list, &set, edit);
    list_close(&list);
    editing->patch.failed |= list.failed;
    if (first.data) {
        json_patch_replace(&editing->patch, first, buffer_text(&list));
        return 0;
    }
    if (edit->tag_count == 0 ||
        (json_type(json_get(entry, type->fields.tags)) <= JSON_NULL &&
         json_patch_set(&editing->patch, entry, type->fields.tags, buffer_text(&list))))
        return 0;
    return error_set(editing->error, ERROR_INVALID,
                     "\"%s\" is no list of tags; make it one in the JSON file", type->fields.tags);
}

/* The owners of other entries, and of generic ones, may use the key themselves. */
static struct text added_tags(const struct entry_type *type, struct text entry)
{
    return type->chat && !type->has_loose_ids && !rules_have(type->rules, TEXT("\"tags\""))
               ? json_get(entry, "tags")
               : TEXT_NONE;
}

void tags_inspect(const struct entry_type *type, struct text entry, const struct reporter *reporter)
{
    const struct text tags = added_tags(type, entry);
    if (json_type(tags) > JSON_NULL && json_type(tags) != JSON_ARRAY)
        reporter_printf(reporter, tags.data, true,
                        "\"tags\" is %s, and so is ignored; write it like [\"one\", \"two\"]",
                        json_type_name(json_type(tags)));
}
