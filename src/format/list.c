#include "format/list.h"

#include "json/edit.h"

void list_next(struct buffer *list)
{
    buffer_add_byte(list, list->size > 0 ? ',' : '[');
}

struct text list_close(struct buffer *list)
{
    buffer_add_string(list, list->size > 0 ? "]" : "[]");
    return buffer_text(list);
}

void list_store(struct buffer *list, struct buffer *document, const char *path)
{
    const struct text array = list_close(list);
    if (list->failed)
        document->failed = true;
    else
        json_set(document, path, array);
}
