/*
 * Salvage of any bytes. What it makes must load again, and each entry must be bytes of the input.
 * From a store that is whole, it must take exactly the entries that loading does.
 */
#include "backend/file/serialize.h"
#include "ops/recover/salvage.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void require(bool condition)
{
    if (!condition)
        abort();
}

static void result_check(const struct salvage *salvage, struct text text)
{
    const struct image *const image = salvage->image;
    for (size_t c = 0; c < image->count; c++)
        for (size_t i = 0; i < image->collections[c].count; i++)
            require(text_find(text, entry_text(image->collections[c].items[i].entry)) != NULL);
    for (size_t i = 0; i < salvage->gap_count; i++)
        require(salvage->gaps[i].data >= (i > 0 ? text_end(salvage->gaps[i - 1]) : text.data) &&
                text_end(salvage->gaps[i]) <= text_end(text));
    CLEANUP(buffer_release) struct buffer out = {0};
    CLEANUP(image_drop) struct image *again = NULL;
    image_render(image, &out);
    require(image_load_text(buffer_text(&out), &(struct load_options){.forced = image->format},
                            &again, &(struct error){0}) == 0);
    require(image_count_entries(again) == image_count_entries(image));
}

static size_t salvaged_count(struct text text, const struct image *model,
                             const struct format *format)
{
    CLEANUP(salvage_release) struct salvage salvage = {0};
    if (salvage_text(&salvage, text, model, &(struct load_options){.remembered = format},
                     &(struct error){0}) < 0)
        return 0;
    result_check(&salvage, text);
    return image_count_entries(salvage.image);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const struct text text = {(const char *)data, size};
    const uint64_t hash = text_hash(text);
    salvaged_count(text, NULL, NULL);
    size_t format_count = 0;
    while (format_next(&format_count))
        continue;
    salvaged_count(text, NULL, format_next(&(size_t){hash % (format_count ? format_count : 1)}));

    CLEANUP(image_drop) struct image *whole = NULL;
    if (image_load_text(text, &(struct load_options){0}, &whole, &(struct error){0}) < 0)
        return 0;
    const size_t count = image_count_entries(whole);
    require(whole->shape == SHAPE_LINES || salvaged_count(text, whole, NULL) == count);
    const size_t cut = (hash >> 8) % (size + 1);
    require(salvaged_count((struct text){text.data, cut}, whole, NULL) <= count ||
            whole->shape == SHAPE_LINES);
    salvaged_count((struct text){text.data + cut, size - cut}, whole, NULL);
    return 0;
}
