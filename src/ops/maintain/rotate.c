/* Sorting the entries by age, and finding by binary search how many must move. */
#include "ops/maintain/rotate.h"

#include "backend/file/serialize.h"
#include "base/time.h"

#include <inttypes.h>
#include <stdlib.h>

struct age {
    int64_t time;
    size_t position; /* in the file */
    size_t collection;
    size_t index;
};

struct age_list {
    const struct image *image;
    struct age *ages;
    size_t count;
};

void rotation_release(struct rotation *rotation)
{
    image_drop(&rotation->live);
    image_drop(&rotation->archive);
}

static void age_add(void *context, const struct piece *piece)
{
    struct age_list *const list = context;
    if (!piece->item)
        return;
    struct age age = {TIME_NEVER, list->count,
                      (size_t)(piece->collection - list->image->collections),
                      (size_t)(piece->item - piece->collection->items)};
    entry_type_time(piece->collection->identity.type, piece->text, &age.time);
    list->ages[list->count++] = age;
}

static int age_compare(const void *left, const void *right)
{
    const struct age *const a = left, *const b = right;
    if (a->time != b->time)
        return a->time < b->time ? -1 : 1;
    return a->position < b->position ? -1 : 1;
}

/* A copy without the entries that `ages` point to. Null without memory. */
static struct image *image_without(const struct image *image, const struct age *ages, size_t count)
{
    struct image *const copy = image_copy(image);
    for (size_t i = 0; copy && i < count; i++)
        collection_strike(&copy->collections[ages[i].collection], ages[i].index);
    for (size_t c = 0; copy && c < copy->count; c++)
        collection_sweep(&copy->collections[c]);
    return copy;
}

/*
 * Updates the counters and times that the owner keeps in the envelope. This comes before measuring,
 * since they count towards the size.
 */
static int envelope_update(struct image *image, int64_t now, struct error *error)
{
    if (image_settle(image, &(struct commit_summary){.now = now}, error) < 0)
        return error->code;
    if (!image->format->mark_rotation)
        return 0;
    CLEANUP(buffer_release) struct buffer envelope = buffer_of(blob_text(image->envelope));
    image->format->mark_rotation(&envelope, now);
    return image_set_envelope(image, &envelope, error);
}

int rotate_image(const struct image *present, uint64_t size, int64_t now, struct rotation *rotation,
                 struct error *error)
{
    if (image_size(present) < size)
        return 0;
    CLEANUP(image_drop) struct image *whole = image_copy(present);
    CLEANUP(pointer_free) struct age *ages = calloc(image_count_entries(present) + 1, sizeof *ages);
    if (!whole || !ages)
        return error_no_memory(error);
    if (envelope_update(whole, now, error) < 0)
        return error->code;
    struct age_list list = {whole, ages, 0};
    image_walk(whole, age_add, &list);
    qsort(ages, list.count, sizeof *ages, age_compare);

    CLEANUP(image_drop) struct image *live = image_copy_empty(whole);
    if (live && image_size(live) >= size)
        return error_set(error, -ERANGE,
                         "the store takes %" PRIu64 " bytes even without entries; give a larger "
                         "--size",
                         image_size(live));
    /* Moving `too_few` entries leaves the store too large. Moving `enough` gives `live`. */
    size_t too_few = 0, enough = list.count;
    while (live && enough - too_few > 1) {
        const size_t middle = too_few + (enough - too_few) / 2;
        CLEANUP(image_drop) struct image *trial = image_without(whole, ages, middle);
        if (trial && image_size(trial) >= size) {
            too_few = middle;
            continue;
        }
        image_drop(&live);
        live = TAKE(trial);
        enough = middle;
    }
    CLEANUP(image_drop)
    struct image *archive = image_without(whole, ages + enough, list.count - enough);
    if (!live || !archive)
        return error_no_memory(error);
    if (enough > 0)
        *rotation = (struct rotation){TAKE(live), TAKE(archive)};
    return 0;
}
