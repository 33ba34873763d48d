/*
 * Rotation sorts the entries by age, and finds by binary search how many must move. Its rewrite
 * writes the archive file and then hands the smaller store back to be committed.
 */
#include "ops/maintain/rotator.h"

#include "backend/file/serialize.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/io.h"
#include "state/paths.h"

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

/*
 * Moves entries to `*moved` until `*kept`, with its envelope brought up to date, is under `size`
 * bytes. The oldest go first, then those without a time in the order of the file. Fails with
 * -ERANGE if the store would be too large even without entries. Both are whole stores of the same
 * format, or are left alone if nothing has to move.
 */
static int rotate_image(const struct image *present, uint64_t size, int64_t now,
                        struct image **kept, struct image **moved, struct error *error)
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
    if (enough > 0) {
        *kept = TAKE(live);
        *moved = TAKE(archive);
    }
    return 0;
}

void rotator_release(struct rotator *rotator)
{
    free(TAKE(rotator->archive_path));
}

static int archive_save(struct rotator *rotator, const struct image *archive, int64_t now,
                        struct error *error)
{
    const struct store_info *const info = store_info(rotator->store);
    const char *const name = path_name(info->path), *const dot = strrchr(name, '.');
    const int stem = (int)(dot && dot > name ? (size_t)(dot - info->path) : strlen(info->path));
    /*
     * A file of one line would be read as an object whose arrays are collections, unless its name
     * ends in .jsonl.
     */
    const bool is_one_line =
        archive->format == format_generic(SHAPE_LINES) && image_count_entries(archive) == 1;
    const struct stat owner = {.st_uid = info->user, .st_gid = info->group};
    CLEANUP(pointer_free) char *temporary = path_printf("%s" STATE_SUFFIX "-archive", info->path);
    for (unsigned ordinal = 1;; ordinal++) {
        const struct time_text stamp = time_stamp(now, ordinal);
        CLEANUP(pointer_free)
        char *path = path_printf("%.*s-archive-%s.%s", stem, info->path, stamp.string,
                                 is_one_line ? "jsonl" : "json");
        if (!path || !temporary)
            return error_no_memory(error);
        const int result = image_save_new(archive, path, temporary, &owner);
        if (result == -EEXIST && io_stat(path, &(struct stat){0}) == 0)
            continue;
        if (result < 0)
            return error_system(error, result, "write it", path);
        rotator->archive_path = TAKE(path);
        return 0;
    }
}

static int rotate_edit(void *context, const struct image *present, struct image **next,
                       struct error *error)
{
    struct rotator *const rotator = context;
    if (store_info(rotator->store)->unloads)
        return error_set(error, -EINVAL,
                         "only a store that is one JSON file can be rotated; thin this one out "
                         "with 'entryfs compact' or rm");
    /*
     * If this is a retry, the earlier attempt was never committed. The store still has all the
     * entries of that archive, so it can be removed.
     */
    if (rotator->archive_path)
        (void)io_unlink(rotator->archive_path);
    rotator_release(rotator);

    const int64_t now = clock_now();
    CLEANUP(image_drop) struct image *kept = NULL, *archive = NULL;
    if (rotate_image(present, rotator->limit, now, &kept, &archive, error) < 0)
        return error->code;
    const struct image *const live = kept ? kept : present;
    rotator->kept = image_count_entries(live);
    rotator->moved = image_count_entries(present) - rotator->kept;
    rotator->live_size = image_size(live);
    if (archive && !rotator->is_dry && archive_save(rotator, archive, now, error) < 0)
        return error->code;
    *next = TAKE(kept);
    return 0;
}

struct rewrite rotator_rewrite(struct rotator *rotator)
{
    return (struct rewrite){.edit = rotate_edit,
                            .command = "rotate",
                            .context = rotator,
                            .pins_as_needed = true,
                            .skips_versions = true};
}
