/*
 * A store that is missing is put together in memory by `prepare`, and written once, whole. So a
 * failure leaves nothing behind, a pipe is read only once, and an export keeps its layout.
 */
#include "ops/transfer/import.h"
#include "backend/file/serialize.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/io.h"
#include "base/map.h"
#include "cli/output.h"
#include "cli/settings.h"
#include "cli/spool.h"
#include "format/phrases.h"
#include "format/store_suffix.h"
#include "ops/dry_run.h"
#include "ops/transfer/matching.h"
#include "ops/transfer/read_inputs.h"
#include "ops/transfer/route.h"
#include "state/paths.h"
#include "store/lookup.h"
#include "store/versions.h"

#include <stdlib.h>
#include <unistd.h>

struct importer {
    struct store *store;
    struct import_sources sources;
    struct import_rules rules;
    struct import_tally tally;
    struct map exported; /* the names that checkpoints in the trash had in session exports */
    bool failed;
};

static void importer_release(struct importer *importer)
{
    import_sources_release(&importer->sources);
    size_t cursor = 0;
    for (void *name; (name = map_next(&importer->exported, &cursor));)
        free(name);
    map_release(&importer->exported);
}

static int importer_read(struct importer *importer, const struct invocation *invocation,
                         struct error *error)
{
    importer->rules.replaces = invocation_option(invocation, "--replace") != NULL;
    importer->rules.now = clock_now();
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

static int image_publish(const struct image *image, const char *path, struct error *error)
{
    CLEANUP(pointer_free) char *parent = path_parent(path);
    CLEANUP(pointer_free) char *temporary = path_printf("%s.entryfs-new%d", path, (int)getpid());
    int result = parent && temporary ? file_make_directories(parent, 0700) : -ENOMEM;
    if (result >= 0)
        result = image_save_new(image, path, temporary, NULL);
    if (result == -EEXIST)
        return error_set(error, -EEXIST, "the store appeared during the import; run it again");
    return result < 0 ? error_system(error, result, "create it", NULL) : 0;
}

static int store_make(const struct invocation *invocation, const char *path, struct error *error)
{
    const enum store_suffix suffix = store_suffix_of(invocation->store_path);
    const bool wants_lines = suffix == SUFFIX_LINES;
    if (suffix == SUFFIX_UNKNOWN)
        return error_set(
            error, -ENOENT,
            "there is no such file; check the path, or end it in .json for a new store");
    CLEANUP(settings_release) struct settings settings = {0};
    if (settings_parse(&settings, invocation, error) < 0)
        return error->code;
    CLEANUP(importer_release) struct importer importer = {.sources.id_key = settings.store.id_key};
    CLEANUP(image_drop) struct image *empty = NULL, *filled = NULL;
    if (importer_read(&importer, invocation, error) < 0 ||
        route_new_store(&importer.sources, settings.store.format, wants_lines, &empty, error) < 0)
        return error->code;
    if (wants_lines && empty->shape != SHAPE_LINES)
        return error_set(error, -EINVAL,
                         "the format %s is not JSON Lines; end the new store's name in .json",
                         empty->format->name);
    for (size_t c = 0; c < empty->count; c++)
        empty->collections[c].identity.chosen_key = settings.store.id_key;
    if (import_merge(empty, &importer.sources, &importer.rules, &filled, &importer.tally, error) <
        0)
        return error->code;
    const bool is_dry = invocation_is_dry(invocation);
    if (!is_dry && image_publish(filled ? filled : empty, path, error) < 0)
        return error->code;
    output_line(invocation, "%s %s in the format %s.", is_dry ? "Would create" : "Created",
                invocation->store_path, empty->format->name);
    tally_print(invocation, &importer.tally);
    return 0;
}

static int import_prepare(struct invocation *invocation, struct error *error)
{
    if (spool_input(invocation, error) < 0)
        return error->code;
    CLEANUP(pointer_free) char *path = path_resolve(invocation->store_path);
    CLEANUP(pointer_free) char *state_path = state_path_of(invocation->store_path);
    if (!path || !state_path)
        return error_no_memory(error);
    /* State without its store is for opening to explain. */
    struct stat status;
    if (io_stat(path, &status) != -ENOENT || io_stat(state_path, &status) != -ENOENT)
        return 0;
    if (store_make(invocation, path, error) < 0)
        return error->code;
    if (invocation_is_dry(invocation))
        return 1;
    /* The store is still opened, which records its format and its id key. */
    buffer_add(&invocation->input, TEXT("made"));
    return invocation->input.failed ? 1 : 0;
}

static void exported_note(void *context, const struct version *version)
{
    struct importer *const importer = context;
    const struct name name = matching_exported_name(version->key.name);
    if (map_get(&importer->exported, text_of(name.string)))
        return;
    char *const copy = map_reserve(&importer->exported, 1) ? strdup(name.string) : NULL;
    importer->failed |= !copy || !map_put(&importer->exported, text_of(copy), copy);
}

static bool is_trashed(void *context, const char *directory, const char *name)
{
    const struct importer *const importer = context;
    return store_is_trashed(importer->store, (struct entry_key){directory, name}) ||
           map_get(&importer->exported, text_of(name));
}

static int import_edit(void *context, const struct image *present, struct image **next,
                       struct error *error)
{
    struct importer *const importer = context;
    return import_merge(present, &importer->sources, &importer->rules, next, &importer->tally,
                        error);
}

static int import_run(struct invocation *invocation, struct error *error)
{
    if (invocation->input.size > 0)
        return 0;
    struct store *const store = invocation->store;
    CLEANUP(image_drop) struct image *target = store_file_image(store);
    CLEANUP(importer_release)
    struct importer importer = {.store = store,
                                .sources = {.target = target, .id_key = store_info(store)->id_key},
                                .rules = {.is_trashed = is_trashed, .context = &importer}};
    if (importer_read(&importer, invocation, error) < 0 ||
        store_visit_versions(store, VERSIONS_TRASH, (struct entry_key){"checkpoints", NULL},
                             exported_note, &importer, error) < 0)
        return error->code;
    if (importer.failed)
        return error_no_memory(error);
    const struct rewrite rewrite = {.edit = import_edit, .context = &importer};
    if (rewrite_or_try(invocation->store, &rewrite, invocation_is_dry(invocation), error) < 0)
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
    .operands_min = 2,
    .operands_max = SIZE_MAX,
    .needs = NEEDS_WRITING,
    .prepare = import_prepare,
    .run = import_run,
};
