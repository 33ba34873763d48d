/* `entryfs import`. A missing store is created in `prepare`, since there is none to open yet. */
#include "base/clock.h"
#include "cli/output.h"
#include "cli/spool.h"
#include "format/phrases.h"
#include "ops/transfer/importer.h"
#include "ops/transfer/read_inputs.h"
#include "store/lookup.h"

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

static int import_prepare(struct invocation *invocation, struct error *error)
{
    if (spool_input(invocation, error) < 0)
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
