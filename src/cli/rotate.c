#include "ops/rotate.h"
#include "base/file.h"
#include "base/io.h"
#include "base/moment.h"
#include "cli/change.h"
#include "cli/output.h"
#include "format/known.h"
#include "store/output.h"

#include <stdlib.h>
#include <strings.h>

#define DEFAULT_SIZE "10M"

struct rotator {
    const struct invocation *invocation;
    uint64_t limit;
    char *archive_path; /* null until an archive is written */
    size_t moved;
    size_t kept;
    uint64_t live_size;
};

static void rotator_release(struct rotator *rotator)
{
    free(TAKE(rotator->archive_path));
}

static int size_parse(const struct invocation *invocation, uint64_t *size, struct error *error)
{
    static const struct {
        const char *name;
        double bytes;
    } units[] = {{"", 1},       {"B", 1},        {"K", 0x1p10}, {"KiB", 0x1p10},
                 {"kB", 1e3},   {"M", 0x1p20},   {"MB", 1e6},   {"MiB", 0x1p20},
                 {"G", 0x1p30}, {"GiB", 0x1p30}, {"GB", 1e9}};
    const char *given = invocation_option(invocation, "--size");
    given = given ? given : DEFAULT_SIZE;
    char *end = NULL;
    const double number = strtod(given, &end);
    const bool is_plain = end == given + strspn(given, "0123456789.");
    for (size_t i = 0; is_plain && i < COUNT_OF(units); i++) {
        const double bytes = number * units[i].bytes;
        if (strcasecmp(end + (*end == ' '), units[i].name) == 0 && bytes >= 1 && bytes < 0x1p63) {
            *size = (uint64_t)bytes;
            return 0;
        }
    }
    return error_set(error, ERROR_USAGE, "--size is '%s'; write it like 500K, 10M or 1.5G", given);
}

static int archive_save(struct rotator *rotator, const struct image *archive, int64_t now,
                        struct error *error)
{
    const struct store_info *const info = store_info(rotator->invocation->store);
    const char *const name = path_name(info->path), *const dot = strrchr(name, '.');
    const int stem = (int)(dot && dot > name ? (size_t)(dot - info->path) : strlen(info->path));
    /* Only its name tells a single line from an object whose arrays are collections. */
    const bool is_one_line = archive->format == &FORMAT_JSONL && image_count_entries(archive) == 1;
    const struct stat owner = {.st_uid = info->user, .st_gid = info->group};
    CLEANUP(pointer_free) char *temporary = path_printf("%s.entryfs-archive", info->path);
    for (unsigned ordinal = 1;; ordinal++) {
        const struct moment_text stamp = moment_stamp(now, ordinal);
        CLEANUP(pointer_free)
        char *path = path_printf("%.*s-archive-%s.%s", stem, info->path, stamp.string,
                                 is_one_line ? "jsonl" : "json");
        if (!path || !temporary)
            return error_no_memory(error);
        const int result = image_save_new(archive, path, temporary, &owner);
        struct stat taken;
        if (result == -EEXIST && io_stat(path, &taken) == 0)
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
    /* An archive from an attempt that was never committed holds nothing that the store lost. */
    if (rotator->archive_path)
        (void)io_unlink(rotator->archive_path);
    rotator_release(rotator);

    const int64_t now = moment_now();
    CLEANUP(rotation_release) struct rotation rotation = {0};
    if (rotate_image(present, rotator->limit, now, &rotation, error) < 0)
        return error->code;
    const struct image *const live = rotation.live ? rotation.live : present;
    rotator->kept = image_count_entries(live);
    rotator->moved = image_count_entries(present) - rotator->kept;
    rotator->live_size = image_size(live);
    if (rotation.archive && !change_is_dry(rotator->invocation) &&
        archive_save(rotator, rotation.archive, now, error) < 0)
        return error->code;
    *next = TAKE(rotation.live);
    return 0;
}

static int rotate_prepare(struct invocation *invocation, struct error *error)
{
    uint64_t size = 0;
    return size_parse(invocation, &size, error);
}

static int rotate_run(struct invocation *invocation, struct error *error)
{
    CLEANUP(rotator_release) struct rotator rotator = {.invocation = invocation};
    if (size_parse(invocation, &rotator.limit, error) < 0)
        return error->code;
    struct progress progress = {0};
    progress_start(&progress, invocation, "Rotating");
    const struct rewrite rewrite = {
        .edit = rotate_edit, .context = &rotator, .skips_versions = true};
    if (change_apply(invocation, &rewrite, &progress, error) < 0) {
        if (rotator.archive_path)
            output_warning(invocation, "%s is written, but the store may still hold its entries",
                           rotator.archive_path);
        return error->code;
    }
    const struct amount moved = amount_of(rotator.moved, "entry", "entries");
    const struct amount size = amount_bytes(rotator.live_size);
    if (rotator.moved == 0)
        output_line(invocation, "Nothing to move: the store is %s, under %s.", size.string,
                    amount_bytes(rotator.limit).string);
    else if (change_is_dry(invocation))
        output_line(invocation, "Would move %s to an archive and keep %zu (%s).", moved.string,
                    rotator.kept, size.string);
    else
        output_line(invocation, "Moved %s to %s and kept %zu (%s).", moved.string,
                    rotator.archive_path, rotator.kept, size.string);
    return 0;
}

const struct command COMMAND_ROTATE = {
    .name = "rotate",
    .synopsis = "TARGET [--size " DEFAULT_SIZE "] [--dry-run]",
    .summary = "move the oldest entries into an archive",
    .description =
        "Moves the oldest entries into STEM-archive-STAMP.json beside the store, until the\n"
        "store is under the size. The archive is a store of the same format: mount it, or\n"
        "import it to undo the move. The store's own program stops seeing those entries.",
    .example = "entryfs rotate ~/memory --size 5M",
    .options =
        (const struct option_spec[]){
            {"--size", "SIZE", "in bytes, or with K, M or G (default " DEFAULT_SIZE ")"},
            {"--dry-run", NULL, "say what would move, and change nothing"},
            {0}},
    .operands_min = 1,
    .operands_max = 1,
    .needs = NEEDS_WRITING,
    .prepare = rotate_prepare,
    .run = rotate_run,
};
