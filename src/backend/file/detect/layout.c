#include "backend/file/detect/layout.h"

#include "json/pointer.h"

/* A writer's habits show early, and a store of plain ASCII would never show them. */
enum {
    SPELLING_SAMPLE_SIZE = 1 << 20
};

static enum json_spelling spelling_detect(const struct image *image)
{
    enum json_spelling spelling = JSON_SPELLING_KEPT;
    size_t left = SPELLING_SAMPLE_SIZE;
    for (size_t c = 0; c < image->count; c++) {
        for (size_t i = 0; i < image->collections[c].count && left > 0; i++) {
            struct text text = entry_text(image->collections[c].items[i].entry);
            text.size = text.size < left ? text.size : left;
            left -= text.size;
            if (json_spelling_detect(text, &spelling))
                return spelling;
        }
    }
    return spelling;
}

static bool blob_default(struct blob **blob, const struct buffer *text)
{
    if (!*blob && !text->failed)
        *blob = blob_new(buffer_text(text));
    return *blob != NULL;
}

/* Supplies the parts of an array's frame that a collection of few entries does not show. */
static bool frame_complete(struct collection *collection, const struct json_layout *array)
{
    CLEANUP(buffer_release) struct buffer open = {0}, separator = {0}, close = {0};
    json_layout_break(&open, array, 1);
    json_layout_break(&close, array, 0);
    if (!blob_default(&collection->open, &open) || !blob_default(&collection->close, &close))
        return false;
    const struct text before = blob_text(collection->open);
    buffer_add_string(&separator, before.size > 0 ? "," : collection->layout.comma);
    buffer_add(&separator, before);
    return blob_default(&collection->separator, &separator);
}

static bool lines_frame_complete(struct collection *frame)
{
    CLEANUP(buffer_release) struct buffer newline = {0};
    const bool has_return = text_find(blob_text(frame->close), TEXT("\r\n")) != NULL;
    buffer_add_string(&newline, has_return ? "\r\n" : "\n");
    return blob_default(&frame->separator, &newline) && blob_default(&frame->close, &newline);
}

/* The layout of a carved collection's own brackets, by its depth in the document. */
static struct json_layout nested_layout(const struct collection *collection,
                                        struct json_layout document)
{
    for (unsigned depth = json_pointer_depth(blob_text(collection->pointer)); depth > 0; depth--)
        document = json_layout_inner(&document);
    return document;
}

bool layouts_detect(struct image *image, struct text document)
{
    struct json_layout array = JSON_LAYOUT_INDENTED;
    if (image_is_carved(image)) {
        array = json_layout_detect(document, &array);
    } else if (image->shape == SHAPE_OBJECT) {
        const struct json_layout outer = json_layout_detect(image_envelope(image), &array);
        array = json_layout_inner(&outer);
    } else if (image->shape == SHAPE_LINES) {
        array = JSON_LAYOUT_COMPACT;
    }
    array.spelling = spelling_detect(image);
    for (size_t c = 0; c < image->count; c++) {
        struct collection *const collection = &image->collections[c];
        const struct json_layout brackets = nested_layout(collection, array);
        const struct json_layout usual = json_layout_inner(&brackets);
        const struct text last = collection->count > 0
                                     ? entry_text(collection->items[collection->count - 1].entry)
                                     : TEXT_NONE;
        collection->layout = json_layout_detect(last, &usual);
        if (image->shape == SHAPE_LINES)
            collection->layout.newline[0] = '\0';
        else if (!frame_complete(collection, &brackets))
            return false;
    }
    return image->shape != SHAPE_LINES || lines_frame_complete(image->collections);
}
