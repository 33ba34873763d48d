#include "backend/file/detect/format.h"

#include "backend/file/parse.h"
#include "backend/file/serialize.h"
#include "base/file.h"
#include "json/value.h"

/* Detection sees fewer than SAMPLE_MAX elements once they fill SAMPLE_SIZE. */
enum {
    SAMPLE_MIN = 3,
    SAMPLE_SIZE = 32 << 10,
};

static enum json_type item_type(const struct collection *array, size_t index)
{
    return json_type(entry_text(array->items[index].entry));
}

bool holds_entries(const struct collection *array)
{
    if (array->count == 0 || item_type(array, 0) == JSON_OBJECT)
        return true;
    size_t objects = 0, others = 0;
    for (size_t i = 0; i < array->count; i++) {
        const enum json_type type = item_type(array, i);
        objects += type == JSON_OBJECT;
        others += type != JSON_OBJECT && type != JSON_NULL;
    }
    return objects > 0 && objects >= others;
}

bool sample_is_complete(const struct collection *array)
{
    size_t count = 0;
    while (count < array->count && count < SAMPLE_MAX && item_type(array, count) == JSON_OBJECT)
        count++;
    return count == SAMPLE_MAX;
}

bool member_is_known(const struct load_options *options, struct text key)
{
    const struct text members = options->members ? text_of(options->members) : TEXT_NONE;
    for (struct json_cursor at = json_cursor(members); json_next(&at);)
        if (json_equal(at.value, key))
            return true;
    return false;
}

/* Picks the first element, and the next few objects if the array holds entries. */
static size_t sample_take(const struct collection *array, struct item taken[SAMPLE_MAX])
{
    const size_t end = holds_entries(array) ? array->count : 1;
    size_t count = 0, size = 0;
    for (size_t i = 0; i < end && count < SAMPLE_MAX && (count < SAMPLE_MIN || size < SAMPLE_SIZE);
         i++) {
        if (i == 0 || item_type(array, i) == JSON_OBJECT) {
            taken[count++] = array->items[i];
            size += entry_text(array->items[i].entry).size;
        }
    }
    return count;
}

/*
 * Adds the text of an object with its arrays cut down to their samples. A known collection that no
 * longer looks like one is left empty, so that the store keeps its format.
 */
static void samples_render(const struct image *image, const struct load_options *options,
                           struct buffer *out)
{
    CLEANUP(image_drop) struct image *cut = image_copy_empty(image);
    out->failed |= !cut;
    struct json_cursor member = json_cursor(image_envelope(image));
    for (size_t c = 0; cut && c < image->count; c++) {
        while (json_next(&member) && json_type(member.value) != JSON_ARRAY)
            continue;
        if (!holds_entries(&image->collections[c]) && member_is_known(options, member.key))
            continue;
        struct item taken[SAMPLE_MAX];
        const size_t count = sample_take(&image->collections[c], taken);
        for (size_t i = 0; i < count; i++)
            out->failed |= !collection_add_item(&cut->collections[c], taken[i]);
    }
    if (!out->failed)
        image_render(cut, out);
}

int format_pick(struct image *image, const struct load_options *options, struct error *error)
{
    struct sample sample = {.shape = image->shape,
                            .file_name = path_name(options->file_name ? options->file_name : "")};
    CLEANUP(buffer_release) struct buffer cut = {0};
    struct text others[SAMPLE_MAX];
    if (image->shape == SHAPE_OBJECT) {
        samples_render(image, options, &cut);
        if (cut.failed)
            return error_no_memory(error);
        sample.value = json_root(buffer_text(&cut));
        sample.is_one_line = image_is_one_line(image);
    } else {
        struct item taken[SAMPLE_MAX];
        const size_t count = sample_take(image->collections, taken);
        sample.value = count > 0 ? entry_text(taken[0].entry) : TEXT_NONE;
        sample.others = others;
        for (size_t i = 1; i < count; i++)
            others[sample.other_count++] = entry_text(taken[i].entry);
    }
    const struct format *detected = NULL;
    if (options->forced)
        (void)format_choose(&sample, NULL, options->forced, &detected, &(struct error){0});
    image->defies_detection = detected != options->forced;
    return format_choose(&sample, options->forced, options->remembered, &image->format, error);
}
