#include "ops/recover/fragments_internal.h"

#include "base/utf8.h"
#include <stdlib.h>

void runs_release(struct runs *runs)
{
    free(runs->items);
    free(runs->values);
    *runs = (struct runs){0};
}

static struct finder finder_start(struct runs *runs, struct text text)
{
    const struct text bom = TEXT(UTF8_BOM);
    runs->bom = (struct text){text.data, text_starts_with(text, bom) ? bom.size : 0};
    const struct text body = text_between(text_end(runs->bom), text_end(text));
    return (struct finder){.runs = runs, .text = body, .end = text_end(body), .checked = body.data};
}

void runs_find(struct runs *runs, struct text text, enum shape shape)
{
    struct finder finder = finder_start(runs, text);
    finder.margin = shape == SHAPE_OBJECT ? 2 : 1;
    if (shape == SHAPE_LINES)
        finder_read_lines(&finder);
    else
        finder_read_document(&finder);
}

enum shape runs_guess_shape(struct text text)
{
    const struct finder finder = finder_start(&(struct runs){0}, text);
    const char *const front = document_front(finder.text);
    if (front ? *front == '[' : finder_byte_before(&finder, finder.end) == ']')
        return SHAPE_ARRAY;
    return finder_sees_lines(&finder, front) ? SHAPE_LINES : SHAPE_OBJECT;
}
