#include "backend/file/sieve/sieve.h"

#include "backend/file/detect/format.h"
#include "backend/file/load.h"
#include "backend/file/sieve/verdicts.h"
#include "base/heap.h"
#include "base/io.h"
#include "model/keyed.h"

#include <stdlib.h>
#include <sys/param.h>

enum {
    /* An array is sifted once it has this many bytes, if as many are left of the file. */
    ARRAY_SIZE_MIN = 256 << 10,
    /* For each array all the rest of the file may be judged. */
    ARRAYS_MAX = 4,
    /* Once so much has been kept, the heap is prepared for more. */
    KEPT_SIZE_USUAL = 4 << 20,
};

struct sifted_array {
    struct entry *first; /* by which it is found in the finished image */
    struct identity identity;
    struct verdicts verdicts;
    struct map by_name;
    size_t next; /* the first verdict that the parser has not passed */
};

struct sieve {
    const struct load_options *options;
    int fd;
    uint64_t size;
    uint64_t read_offset;
    struct heap_growth growth;
    enum shape shape;
    struct sifted_array arrays[ARRAYS_MAX];
    size_t array_count;

    /* The array that the parser is in. */
    struct entry *first;
    uint64_t begin;
    bool is_decided;
    struct sifted_array *sifted; /* or null */
};

void omissions_release(struct omissions *omissions)
{
    free(omissions->items);
    *omissions = (struct omissions){.was_tried = omissions->was_tried};
}

static void sieve_release(struct sieve *sieve)
{
    heap_growth_end(&sieve->growth);
    entry_drop(&sieve->first);
    for (size_t i = 0; i < sieve->array_count; i++) {
        entry_drop(&sieve->arrays[i].first);
        free(sieve->arrays[i].verdicts.items);
        map_release(&sieve->arrays[i].by_name);
    }
}

/* Whether an entry's type, name and findings do not depend on the entries around it. */
static bool entries_stand_alone(const struct image *image, const struct collection *collection)
{
    for (size_t i = 0; i < image->format->type_count; i++)
        if (image->format->types[i].inspect_links)
            return false;
    return !image_is_carved(image) && !collection->identity.is_numbered &&
           (image->shape == SHAPE_OBJECT || image->count == 1);
}

/* Loads a store that ends after the array's entries so far. Without a guess, the type is null. */
static struct identity identity_guess(const struct sieve *sieve, struct text front,
                                      const struct collection *array)
{
    CLEANUP(buffer_release) struct buffer text = buffer_of(front);
    for (size_t i = 0; i < SAMPLE_MAX; i++) {
        buffer_add(&text, i > 0 ? blob_text(array->separator) : TEXT_NONE);
        buffer_add(&text, entry_text(array->items[i].entry));
    }
    if (sieve->shape != SHAPE_LINES)
        buffer_add_string(&text, sieve->shape == SHAPE_ARRAY ? "]" : "]}");
    CLEANUP(image_drop) struct image *image = NULL;
    if (text.failed ||
        image_load_text(buffer_text(&text), sieve->options, &image, &(struct error){0}) < 0)
        return (struct identity){0};
    for (size_t c = 0; c < image->count && image->shape == sieve->shape; c++)
        if (image->collections[c].count == SAMPLE_MAX &&
            entries_stand_alone(image, &image->collections[c]))
            return image->collections[c].identity;
    return (struct identity){0};
}

/* Twins are named after each other, so neither is left out. False without memory. */
static bool names_index(struct sifted_array *array)
{
    if (!map_reserve(&array->by_name, array->verdicts.count))
        return false;
    for (size_t i = 0; i < array->verdicts.count; i++) {
        struct verdict *const verdict = &array->verdicts.items[i];
        struct verdict *const twin = map_get(&array->by_name, MAP_KEY(verdict->name));
        if (twin)
            twin->is_sound = verdict->is_sound = false;
        else
            map_put(&array->by_name, MAP_KEY(verdict->name), verdict);
    }
    return true;
}

/* Null if the array is not to be sifted. */
static struct sifted_array *array_judge(struct sieve *sieve, const struct image *image,
                                        struct text front, uint64_t offset)
{
    const struct collection *const array = &image->collections[image->count - 1];
    if (sieve->array_count == ARRAYS_MAX || offset + ARRAY_SIZE_MIN > sieve->size ||
        !array->separator || !sample_is_complete(array) ||
        (sieve->array_count > 0 && image->shape != sieve->shape))
        return NULL;
    sieve->shape = image->shape;
    struct sifted_array *const sifted = &sieve->arrays[sieve->array_count++];
    sifted->identity = identity_guess(sieve, front, array);
    if (!sifted->identity.type)
        return NULL;
    struct verdicts *const verdicts = &sifted->verdicts;
    for (size_t i = 0; i < array->count; i++) {
        const struct name name = entry_natural_name(array->items[i].entry, &sifted->identity);
        if (!ARRAY_APPEND(verdicts->items, verdicts->count, verdicts->capacity,
                          (struct verdict){.name = verdict_name(name.string)}))
            return NULL;
    }
    const struct verdict_search search = {.fd = sieve->fd,
                                          .begin = offset,
                                          .end = sieve->size,
                                          .identity = sifted->identity,
                                          .separator = blob_text(array->separator),
                                          .usual_size = (offset - sieve->begin) / array->count,
                                          .margin = image_margin(image)};
    verdicts_find(&search, verdicts);
    return names_index(sifted) ? sifted : NULL;
}

/* Leaves out the sound entries from `offset` on, and returns their size. */
static uint64_t run_omit(struct sieve *sieve, uint64_t offset)
{
    struct sifted_array *const array = sieve->sifted;
    struct omissions *const omissions = sieve->options->omissions;
    if (!ARRAY_RESERVE(omissions->items, omissions->capacity, omissions->count + 1))
        return 0;
    struct omission run = {offset - omissions->size, JSON_POSITION_START};
    uint64_t end = offset;
    for (; array->next < array->verdicts.count; array->next++) {
        struct verdict *const verdict = &array->verdicts.items[array->next];
        if (verdict->offset > end || (verdict->offset == end && !verdict->is_sound))
            break;
        if (verdict->offset < end)
            continue;
        verdict->is_left_out = true;
        json_position_add(&run.over, (struct json_position){verdict->line, verdict->column, false});
        end += verdict->size;
        omissions->entry_count++;
    }
    if (end == offset)
        return 0;
    entry_assign(&array->first, sieve->first);
    omissions->items[omissions->count++] = run;
    omissions->size += end - offset;
    sieve->read_offset = MAX(sieve->read_offset, end);
    return end - offset;
}

uint64_t sieve_skip(struct sieve *sieve, const struct image *image, struct text front,
                    uint64_t offset)
{
    const struct collection *const array = &image->collections[image->count - 1];
    if (array->count == 0)
        return 0;
    if (array->items[0].entry != sieve->first) {
        entry_assign(&sieve->first, array->items[0].entry);
        sieve->begin = offset;
        sieve->is_decided = false;
        sieve->sifted = NULL;
    }
    if (!sieve->is_decided && array->count >= SAMPLE_MAX &&
        offset - sieve->begin >= ARRAY_SIZE_MIN) {
        sieve->is_decided = true;
        sieve->sifted = array_judge(sieve, image, front, offset);
    }
    return sieve->sifted ? run_omit(sieve, offset) : 0;
}

static ssize_t sieve_read(void *context, void *data, size_t size)
{
    struct sieve *const sieve = context;
    const ssize_t got = io_read_at(sieve->fd, data, size, sieve->read_offset);
    if (got <= 0)
        return got;
    sieve->read_offset += (size_t)got;
    const uint64_t kept = sieve->read_offset - sieve->options->omissions->size;
    if (!sieve->growth.begin && kept > KEPT_SIZE_USUAL && kept > sieve->read_offset / 2 &&
        sieve->size > sieve->read_offset)
        sieve->growth = heap_growth_begin(sieve->size - sieve->read_offset);
    heap_growth_follow(&sieve->growth, (size_t)got);
    return got;
}

/* Whether the array is what it was taken for, and none of its entries has lost a twin. */
static bool guess_holds(const struct sifted_array *array, const struct image *image)
{
    const struct collection *collection = image->collections, *const end =
                                                                  collection + image->count;
    while (collection < end && (collection->count == 0 || collection->items->entry != array->first))
        collection++;
    if (collection == end || collection->identity.type != array->identity.type ||
        !entries_stand_alone(image, collection))
        return false;
    for (size_t i = 0; i < collection->count; i++) {
        const uint64_t name =
            verdict_name(entry_natural_name(collection->items[i].entry, &array->identity).string);
        const struct verdict *const twin = map_get(&array->by_name, MAP_KEY(name));
        if (twin && twin->is_left_out)
            return false;
    }
    return true;
}

int image_load_sifted(int fd, uint64_t size, const struct load_options *options,
                      struct image **image, struct error *error)
{
    CLEANUP(sieve_release) struct sieve sieve = {.options = options, .fd = fd, .size = size};
    CLEANUP(image_drop) struct image *sifted = NULL;
    struct error failure = {0};
    const int result = image_read(&(struct byte_reader){sieve_read, &sieve}, NULL, &sieve, options,
                                  &sifted, &failure);
    if (result < 0 && options->omissions->count == 0) {
        *error = failure;
        return result;
    }
    bool holds = result == 0;
    for (size_t i = 0; holds && i < sieve.array_count; i++)
        holds = !sieve.arrays[i].first ||
                (sifted->shape == sieve.shape && guess_holds(&sieve.arrays[i], sifted));
    if (holds)
        *image = TAKE(sifted);
    else
        omissions_release(options->omissions);
    return holds;
}
