/* The entry points of fragments.h, which hand the text to the reader for its shape. */
#include "ops/recover/fragments_internal.h"

#include "base/utf8.h"
#include <stdlib.h>

void fragments_release(struct fragments *found)
{
    free(found->items);
    free(found->values);
    *found = (struct fragments){0};
}

static struct finder finder_start(struct fragments *found, struct text text)
{
    const struct text bom = TEXT(UTF8_BOM);
    found->bom = (struct text){text.data, text_starts_with(text, bom) ? bom.size : 0};
    const struct text body = text_between(text_end(found->bom), text_end(text));
    return (struct finder){
        .found = found, .text = body, .end = text_end(body), .checked = body.data};
}

void fragments_find(struct fragments *found, struct text text, enum shape shape)
{
    struct finder finder = finder_start(found, text);
    finder.entry_depth = shape == SHAPE_OBJECT ? 2 : 1;
    if (shape == SHAPE_LINES)
        finder_read_lines(&finder);
    else
        finder_read_document(&finder);
}

enum shape fragments_guess_shape(struct text text)
{
    const struct finder finder = finder_start(&(struct fragments){0}, text);
    const char *const front = document_front(finder.text);
    if (front ? *front == '[' : finder_byte_before(&finder, finder.end) == ']')
        return SHAPE_ARRAY;
    return finder_sees_lines(&finder, front) ? SHAPE_LINES : SHAPE_OBJECT;
}
