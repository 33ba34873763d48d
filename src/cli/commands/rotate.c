/* `entryfs rotate` moves the oldest entries into an archive. */
#include "cli/output.h"
#include "ops/dry_run.h"
#include "ops/maintain/rotator.h"

#include <stdlib.h>
#include <strings.h>

#define DEFAULT_SIZE "10M"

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

static int rotate_prepare(struct invocation *invocation, struct error *error)
{
    uint64_t size = 0;
    return size_parse(invocation, &size, error);
}

static int rotate_run(struct invocation *invocation, struct error *error)
{
    CLEANUP(rotator_release)
    struct rotator rotator = {.store = invocation->store, .is_dry = invocation_is_dry(invocation)};
    if (size_parse(invocation, &rotator.limit, error) < 0)
        return error->code;
    invocation_progress(invocation, "Rotating");
    const struct rewrite rewrite = rotator_rewrite(&rotator);
    if (rewrite_or_try(invocation->store, &rewrite, invocation_is_dry(invocation), error) < 0) {
        if (rotator.archive_path)
            output_warning(invocation,
                           "%s is written, but the store may still hold its entries; import it "
                           "back and remove it before you rotate again",
                           rotator.archive_path);
        return error->code;
    }
    const struct amount moved = amount_of(rotator.moved, "entry", "entries");
    const struct amount size = amount_bytes(rotator.live_size);
    if (rotator.moved == 0)
        output_line(invocation, "Nothing to move: the store is %s, under %s.", size.string,
                    amount_bytes(rotator.limit).string);
    else if (invocation_is_dry(invocation))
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
    .operands = {.min = 1, .max = 1},
    .needs = NEEDS_WRITING,
    .prepare = rotate_prepare,
    .run = rotate_run,
};
