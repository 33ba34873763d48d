#include "format/database.h"

#include "json/splice.h"
#include "json/strict.h"
#include "json/string.h"
#include "json/value.h"

#include <stdlib.h>

void row_release(struct row *row)
{
    for (size_t i = 0; i < COLUMNS_MAX; i++)
        buffer_release(&row->cells[i].bytes);
}

bool row_has_failed(const struct row *row)
{
    bool has_failed = false;
    for (size_t i = 0; i < COLUMNS_MAX; i++)
        has_failed |= row->cells[i].bytes.failed;
    return has_failed;
}

void row_list_release(struct row_list *list)
{
    for (size_t i = 0; i < list->count; i++)
        row_release(&list->items[i]);
    free(list->items);
    *list = (struct row_list){0};
}

struct row *row_list_add(struct row_list *list)
{
    if (!ARRAY_APPEND(list->items, list->count, list->capacity, (struct row){0}))
        return NULL;
    return &list->items[list->count - 1];
}

struct text cell_text(const struct cell *cell)
{
    return cell->type == CELL_NULL ? TEXT_NONE : buffer_text(&cell->bytes);
}

bool cell_equal(const struct cell *a, const struct cell *b)
{
    return a->type == b->type && text_equal(buffer_text(&a->bytes), buffer_text(&b->bytes));
}

void cell_set_json(struct cell *cell, struct text value)
{
    if (json_type(value) == JSON_STRING) {
        cell->type = CELL_TEXT;
        json_decode(&cell->bytes, value);
    } else if (json_type(value) == JSON_NUMBER) {
        cell->type = CELL_INTEGER;
        buffer_add(&cell->bytes, value);
    }
}

void cell_add_json(struct buffer *out, const struct cell *cell)
{
    if (cell->type == CELL_NULL)
        buffer_add_string(out, "null");
    else if (cell->type == CELL_INTEGER)
        buffer_add(out, cell_text(cell));
    else
        json_quote(out, cell_text(cell));
}

void cell_splice_json(struct cell *cell, struct text value, struct text old)
{
    if (!old.data || json_check(old, &(struct error){0}) < 0) {
        json_compact(&cell->bytes, value);
        return;
    }
    const struct text root = json_root(old);
    struct json_layout layout = json_layout_detect(root, &JSON_LAYOUT_COMPACT);
    json_spelling_detect(root, &layout.spelling);
    buffer_add(&cell->bytes, text_between(old.data, root.data));
    json_splice(&cell->bytes, root, value, &layout, 0);
    buffer_add(&cell->bytes, text_between(text_end(root), text_end(old)));
}
