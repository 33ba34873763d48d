/* `entryfs import`. A missing store is created in `prepare`, since there is none to open yet. */
#include "base/clock.h"
#include "base/file.h"
#include "base/io.h"
#include "cli/output.h"
#include "format/phrases.h"
#include "ops/transfer/importer.h"
#include "ops/transfer/read_inputs.h"
#include "store/lookup.h"

#include <sys/mman.h>
#include <unistd.h>

static int importer_read(struct importer *importer, const struct invocation *invocation,
                         struct error *error)
{
    importer->rules.replaces = invocation_option(invocation, "--replace") != NULL;
    importer->rules.now = clock_now();
    importer->is_dry = invocation_is_dry(invocation);
    importer->sources.meter = &invocation->progress->meter;
    invocation_progress(invocation, "Reading");
    for (size_t i = 1; i < invocation->operand_count; i++) {
        const char *const given = invocation->operands[i];
        CLEANUP(pointer_free) char *path = invocation_path(invocation, given);
        if (!path)
            return error_no_memory(error);
        const char *const name = strcmp(given, "-") == 0 ? "standard input" : given;
        if (read_inputs(&importer->sources, path, name, error) < 0)
            return error->code;
    }
    return 0;
}

static void tally_print(const struct invocation *invocation, const struct import_tally *tally)
{
    if (invocation_is_dry(invocation))
        output_line(invocation, "Would add %zu, update %zu and skip %zu.", tally->added,
                    tally->updated, tally->skipped);
    else
        output_line(invocation, "Added %zu, updated %zu, skipped %zu.", tally->added,
                    tally->updated, tally->skipped);
    if (tally->deleted > 0)
        output_line(invocation, "%s deleted from this store, and so left out.",
                    amount_of(tally->deleted, "was", "were").string);
    if (tally->stale > 0)
        output_line(invocation, "%s not newer; --replace takes the incoming version.",
                    amount_of(tally->stale, "differs but is", "differ but are").string);
}

static bool input_is_wanted(const struct invocation *invocation)
{
    for (size_t i = 1; i < invocation->operand_count; i++)
        if (strcmp(invocation->operands[i], "-") == 0 ||
            strcmp(invocation->operands[i], "/dev/stdin") == 0)
            return true;
    return false;
}

static bool input_can_reopen(void)
{
    struct stat status;
    return fstat(STDIN_FILENO, &status) == 0 && S_ISREG(status.st_mode) &&
           lseek(STDIN_FILENO, 0, SEEK_CUR) == 0 && access("/proc/self/fd/0", R_OK) == 0;
}

/* Stops once it has copied more than a store may hold. Whoever reads the copy reports that. */
static int input_copy(int to)
{
    char block[1 << 16];
    for (uint64_t total = 0; total <= IMAGE_SIZE_MAX;) {
        const ssize_t got = io_read(STDIN_FILENO, block, sizeof block);
        const int result = got > 0 ? file_write(to, (struct text){block, (size_t)got}) : (int)got;
        if (got == 0 || result < 0)
            return result;
        total += (uint64_t)got;
    }
    return 0;
}

/*
 * If an operand after TARGET is standard input, replaces standard input with a seekable copy. The
 * command reads it by path, perhaps in the daemon, but a socket cannot be opened again, a named
 * pipe would wait for a new writer, and a file would start over. Reading it all first also keeps
 * Ctrl-C from passing for the end of the input.
 */
static int input_spool(const struct invocation *invocation, struct error *error)
{
    if (!input_is_wanted(invocation) || input_can_reopen())
        return 0;
    if (!isatty(STDIN_FILENO))
        invocation_progress(invocation, "Reading");
    CLEANUP(fd_close) int copy = memfd_create("standard input", MFD_CLOEXEC);
    int result = copy < 0 ? -errno : input_copy(copy);
    if (result == 0 && dup2(copy, STDIN_FILENO) < 0)
        result = -errno;
    progress_stop(invocation->progress);
    return result < 0 ? error_system(error, result, "read it", "standard input") : 0;
}

static int import_prepare(struct invocation *invocation, struct error *error)
{
    if (input_spool(invocation, error) < 0)
        return error->code;
    const int is_new = importer_needs_new_store(invocation->store_path, error);

    if (is_new <= 0)
        return is_new;

    CLEANUP(importer_release)
    struct importer importer = {.sources.id_key = invocation->store_options->id_key};
    const struct format *format = invocation->store_options->format;
    if (importer_read(&importer, invocation, error) < 0 ||
        importer_create(&importer, invocation->store_path, &format, error) < 0)
        return error->code;
    output_line(invocation, "%s %s in the format %s.", importer.is_dry ? "Would create" : "Created",
                invocation->store_path, format->name);
    tally_print(invocation, &importer.tally);
    if (importer.is_dry)
        return PREPARE_FINISHED;
    /* Go on to open the store, which records its format and id key. Any input tells import_run that
     * nothing is left to do. */
    buffer_add(&invocation->input, TEXT("made"));
    return invocation->input.failed ? PREPARE_FINISHED : 0;
}

static int import_run(struct invocation *invocation, struct error *error)
{
    if (invocation->input.size > 0)
        return 0;
    CLEANUP(image_drop) struct image *target = store_file_image(invocation->store);
    CLEANUP(importer_release)
    struct importer importer = {
        .sources = {.target = target, .id_key = store_info(invocation->store)->id_key}};
    if (importer_read(&importer, invocation, error) < 0 ||
        importer_merge(&importer, invocation->store, error) < 0)
        return error->code;
    tally_print(invocation, &importer.tally);
    return 0;
}

const struct command COMMAND_IMPORT = {
    .name = "import",
    .synopsis = "TARGET FILE... [--replace] [--dry-run]",
    .summary = "merge stores, exports and entries into a store",
    .description =
        "Merges each FILE into the store, all or nothing, after a snapshot. A FILE is a store,\n"
        "an export (also a zip, a directory or a shard), a " PHRASE_DATABASE_OWNER " database,\n"
        "a single entry, or - for standard input. Entries match by id: the newer one wins, and\n"
        "deleted ids stay deleted. A missing store is created.",
    .example = "entryfs import chats.json export.zip",
    .options =
        (const struct option_spec[]){
            {"--replace", NULL, "let the incoming entry win even if it is not newer"},
            {"--dry-run", NULL, "check and count, and change nothing"},
            {0}},
    .operands = {.min = 2, .max = SIZE_MAX},
    .needs = NEEDS_WRITING,
    .prepare = import_prepare,
    .run = import_run,
};
