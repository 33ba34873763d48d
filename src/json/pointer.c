#include "json/pointer.h"

#include "json/edit.h"
#include "json/splice.h"
#include "json/value.h"

bool json_pointer_is_valid(struct text pointer)
{
    for (size_t i = 0; i < pointer.size; i++)
        if (pointer.data[i] == '~' &&
            (i + 1 == pointer.size || (pointer.data[i + 1] != '0' && pointer.data[i + 1] != '1')))
            return false;
    return pointer.size == 0 || pointer.data[0] == '/';
}

void json_pointer_add(struct buffer *pointer, struct text key)
{
    buffer_add_byte(pointer, '/');
    for (size_t i = 0; i < key.size; i++) {
        if (key.data[i] == '~' || key.data[i] == '/')
            buffer_add_string(pointer, key.data[i] == '~' ? "~0" : "~1");
        else
            buffer_add_byte(pointer, key.data[i]);
    }
}

bool json_pointer_next(struct text *pointer, struct buffer *key)
{
    if (pointer->size == 0)
        return false;
    const char *at = pointer->data + 1, *const end = text_end(*pointer);
    for (key->size = 0; at < end && *at != '/'; at++) {
        if (*at == '~')
            buffer_add_string(key, *++at == '0' ? "~" : "/");
        else
            buffer_add_byte(key, *at);
    }
    *pointer = text_between(at, end);
    return true;
}

unsigned json_pointer_depth(struct text pointer)
{
    unsigned depth = 0;
    for (size_t i = 0; i < pointer.size; i++)
        depth += pointer.data[i] == '/';
    return depth;
}

static struct text child_of(struct text container, struct text key)
{
    uint64_t index = 0;
    if (json_type(container) != JSON_ARRAY)
        return json_member(container, key);
    if (key.size == 0 || (key.size > 1 && key.data[0] == '0') || !json_unsigned(key, &index))
        return TEXT_NONE;
    for (struct json_cursor at = json_cursor(container); json_next(&at);)
        if (index-- == 0)
            return at.value;
    return TEXT_NONE;
}

struct text json_pointer_get(struct text root, struct text pointer)
{
    CLEANUP(buffer_release) struct buffer key = {0};
    while (root.data && json_pointer_next(&pointer, &key))
        root = key.failed ? TEXT_NONE : child_of(root, buffer_text(&key));
    return root;
}

/* As json_pointer_supply, but what it adds has no particular layout. */
static bool path_make(struct buffer *document, struct text pointer, struct text value)
{
    CLEANUP(buffer_release) struct buffer key = {0};
    for (struct text rest = pointer; !document->failed && rest.size > 0;) {
        const struct text parent =
            json_pointer_get(json_document(document), text_between(pointer.data, rest.data));
        json_pointer_next(&rest, &key);
        const enum json_type found = json_type(child_of(parent, buffer_text(&key)));
        if (found > JSON_NULL && rest.size > 0)
            continue;
        if (found > JSON_NULL || json_type(parent) != JSON_OBJECT)
            return false;
        CLEANUP(buffer_release) struct buffer edited = buffer_of(parent);
        json_set_first(&edited, buffer_text(&key), rest.size > 0 ? TEXT("{}") : value);
        buffer_replace(document, parent, buffer_text(&edited));
        document->failed |= edited.failed || key.failed;
    }
    return pointer.size > 0;
}

bool json_pointer_supply(struct buffer *document, struct text pointer, struct text value)
{
    const struct text root = json_document(document);
    CLEANUP(buffer_release) struct buffer edited = buffer_of(root), spliced = {0};
    if (!path_make(&edited, pointer, value))
        return false;
    const struct json_layout layout = json_layout_detect(root, &JSON_LAYOUT_INDENTED);
    if (!edited.failed)
        json_splice(&spliced, root, json_document(&edited), &layout, 0);
    document->failed |= edited.failed || spliced.failed;
    buffer_replace(document, root, buffer_text(&spliced));
    return true;
}
