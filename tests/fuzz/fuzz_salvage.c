/*
 * Salvage. An input's hash picks one of these checks, so that each run is short:
 *
 * - Any bytes. What is made must load again, and each entry must be bytes of the input.
 * - A store that is whole, cut anywhere. Every entry before the cut must be found.
 * - The choices of support/damage.h, which spoils a store in several places. Every entry that no
 *   fault touched must be found.
 */
#include "fuzz.h"

#include "../support/damage.h"
#include "backend/file/serialize.h"
#include "ops/recover/salvage.h"

static void result_check(const struct salvage *salvage, struct text text)
{
    const struct image *const image = salvage->image;
    for (size_t c = 0; c < image->count; c++) {
        for (size_t i = 0; i < image->collections[c].count; i++) {
            /* The first of JSON Lines is joined into one line if it was broken in two. */
            const struct item *const item = &image->collections[c].items[i];
            REQUIRE(text_find(text, entry_text(item->entry)) ||
                    (image->shape == SHAPE_LINES && item->line == 1));
        }
    }
    for (size_t i = 0; i < salvage->gap_count; i++)
        REQUIRE(salvage->gaps[i].data >= (i > 0 ? text_end(salvage->gaps[i - 1]) : text.data) &&
                text_end(salvage->gaps[i]) <= text_end(text));
    CLEANUP(buffer_release) struct buffer out = {0};
    CLEANUP(image_drop) struct image *again = NULL;
    image_render(image, &out);
    REQUIRE(image_load_text(buffer_text(&out), &(struct load_options){.forced = image->format},
                            &again, &(struct error){0}) == 0);
    REQUIRE(image_count_entries(again) == image_count_entries(image));
}

static void bytes_try(struct text text, const struct image *reference, const struct format *format)
{
    CLEANUP(salvage_release) struct salvage salvage = {0};
    if (salvage_text(&salvage, text, reference, &(struct load_options){.remembered = format},
                     &(struct error){0}) == 0)
        result_check(&salvage, text);
}

/* Counts the objects among the entries of a whole store that end before a cut. */
struct tally {
    size_t cut;
    size_t passed;
    size_t objects;
};

static void piece_count(void *context, const struct piece *piece)
{
    struct tally *const tally = context;
    tally->passed += piece->text.size;
    tally->objects += piece->item && *piece->text.data == '{' && tally->passed <= tally->cut;
}

static size_t objects_count(const struct image *image, size_t cut)
{
    struct tally tally = {.cut = cut};
    image_walk(image, piece_count, &tally);
    return tally.objects;
}

static void cut_try(struct text text, const struct image *whole, size_t cut)
{
    CLEANUP(salvage_release) struct salvage salvage = {0};
    const struct text front = {text.data, cut};
    if (salvage_text(&salvage, front, whole, &(struct load_options){0}, &(struct error){0}) < 0) {
        REQUIRE(objects_count(whole, cut) == 0);
        return;
    }
    result_check(&salvage, front);
    /* Lines may be indented or hold other values, and then only a guess finds their objects. */
    if (whole->shape != SHAPE_LINES)
        REQUIRE(objects_count(salvage.image, SIZE_MAX) >= objects_count(whole, cut));
    if (whole->shape != SHAPE_LINES && cut == text.size)
        REQUIRE(image_count_entries(salvage.image) == image_count_entries(whole));
}

static size_t byte_take(void *context, size_t limit)
{
    struct text *const rest = context;
    size_t value = 0;
    for (size_t range = 1; range < limit && rest->size > 0; range <<= 8, rest->size--)
        value = value << 8 | (uint8_t)*rest->data++;
    return value % limit;
}

static void model_try(struct text choices)
{
    CLEANUP(buffer_release) struct buffer report = {0};
    const enum damage_outcome outcome = damage_trial(byte_take, &choices, &report);
    if (outcome == DAMAGE_MISREAD)
        (void)fprintf(stderr, "%s\n", buffer_string(&report));
    REQUIRE(outcome != DAMAGE_MISREAD);
}

static const struct format *format_pick(uint64_t number)
{
    size_t count = 0;
    while (format_next(&count))
        continue;
    return format_next(&(size_t){number % (2 * count + 1)});
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const struct text text = {(const char *)data, size};
    const uint64_t hash = text_hash(text);
    const size_t cut = (hash >> 8) % (size + 1);
    CLEANUP(image_drop) struct image *whole = NULL;
    if (hash % 4 == 0)
        model_try(text);
    else if (hash % 4 == 1 ||
             image_load_text(text, &(struct load_options){0}, &whole, &(struct error){0}) < 0)
        bytes_try(text, NULL, format_pick(hash >> 8));
    else if (hash % 4 == 2)
        cut_try(text, whole, hash & 4 ? cut : size);
    else
        bytes_try((struct text){text.data + cut, size - cut}, whole, NULL);
    return 0;
}
