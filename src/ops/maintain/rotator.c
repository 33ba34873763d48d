/*
 * The rewrite that writes the archive file and then hands the smaller store back to be committed.
 */
#include "ops/maintain/rotator.h"

#include "backend/file/serialize.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/io.h"
#include "ops/maintain/rotate.h"
#include "state/paths.h"

#include <stdlib.h>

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
    /*
     * If this is a retry, the earlier attempt was never committed. The store still has all the
     * entries of that archive, so it can be removed.
     */
    if (rotator->archive_path)
        (void)io_unlink(rotator->archive_path);
    rotator_release(rotator);

    const int64_t now = clock_now();
    CLEANUP(rotation_release) struct rotation rotation = {0};
    if (rotate_image(present, rotator->limit, now, &rotation, error) < 0)
        return error->code;
    const struct image *const live = rotation.live ? rotation.live : present;
    rotator->kept = image_count_entries(live);
    rotator->moved = image_count_entries(present) - rotator->kept;
    rotator->live_size = image_size(live);
    if (rotation.archive && !rotator->is_dry &&
        archive_save(rotator, rotation.archive, now, error) < 0)
        return error->code;
    *next = TAKE(rotation.live);
    return 0;
}

struct rewrite rotator_rewrite(struct rotator *rotator)
{
    return (struct rewrite){.edit = rotate_edit, .context = rotator, .skips_versions = true};
}
