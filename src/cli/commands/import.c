/*
 * `entryfs import`. The files are read in `prepare`, before the store is opened. A missing store is
 * created there too, since there is none to open yet.
 */
#include "backend/directory/detect.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/utf8.h"
#include "cli/output.h"
#include "cli/report.h"
#include "daemon/mount_table.h"
#include "ops/transfer/importer.h"
#include "ops/transfer/read_inputs.h"
#include "ops/transfer/spool.h"
#include "state/paths.h"
#include "store/lookup.h"

#include <dirent.h>
#include <unistd.h>

static bool is_standard_input(const char *operand)
{
    return strcmp(operand, "-") == 0 || strcmp(operand, "/dev/stdin") == 0;
}

static bool is_mounted_on(const char *directory)
{
    CLEANUP(pointer_free) char *path = path_resolve(directory);
    CLEANUP(mount_entry_release) struct mount_entry mount = {0};
    return path && mount_table_find_path(path, &mount);
}

/* An empty directory is more likely a mountpoint that is not in use than an unpacked export. */
static bool is_full_directory(const char *path)
{
    DIR *const directory = is_mounted_on(path) ? NULL : opendir(path);
    bool is_full = false;
    for (const struct dirent *child; directory && !is_full && (child = readdir(directory));)
        is_full = child->d_name[0] != '.';
    if (directory)
        (void)closedir(directory);
    return is_full;
}

/* Whether the path is a mountpoint, or a store that entryfs has opened before. */
static bool is_known_store(const char *path)
{
    CLEANUP(pointer_free) char *state_path = state_path_of(path);
    return (state_path && access(state_path, F_OK) == 0) || is_mounted_on(path);
}

/* Adds the command line with its last operand put first. */
static void swapped_line_add(struct buffer *out, const struct invocation *invocation)
{
    const size_t count = invocation->operand_count;
    buffer_add_string(out, "entryfs import");
    for (size_t i = 0; i < count; i++) {
        buffer_add_byte(out, ' ');
        utf8_add_shell_word(out, invocation->operands[(i + count - 1) % count]);
    }
}

/* cp and mv take the destination last, so people write that here too. */
static int import_check(const struct invocation *invocation, struct error *error)
{
    const char *const first = invocation->operands[0];
    const char *const last = invocation->operands[invocation->operand_count - 1];
    const char *const what = is_standard_input(first) ? "standard input"
                             : is_full_directory(first) && !directory_is_store(first, NULL)
                                 ? "a directory with nothing mounted on it"
                                 : input_describe_container(first);
    CLEANUP(buffer_release) struct buffer line = {0};
    swapped_line_add(&line, invocation);
    if (what) {
        error_describe(error, -EINVAL, "it is %s, not a store; the store comes first, as in: %s",
                       what, buffer_string(&line));
        return error_in_file(error, first);
    }
    if (access(first, F_OK) < 0 || is_known_store(first))
        return 0;
    if (access(last, F_OK) < 0 && errno == ENOENT && store_suffix_of(last) != SUFFIX_UNKNOWN) {
        error_system(error, -ENOENT, "open it", last);
        return error_append(error, ". If it is to be the new store, that comes first: %s",
                            buffer_string(&line));
    }
    if (is_known_store(last) && !is_standard_input(last))
        output_warning(invocation, "importing into %s; the other way round is: %s", first,
                       buffer_string(&line));
    return 0;
}

static void passed_over_print(const struct invocation *invocation, const struct passed_over *list,
                              const char *one, const char *many)
{
    for (size_t i = 0; i < list->count && i < PASSED_OVER_NAMES; i++)
        output_warning(invocation, "passed over %s", list->names[i]);
    if (list->count > PASSED_OVER_NAMES)
        output_warning(invocation, "passed over %s",
                       amount_of(list->count - PASSED_OVER_NAMES, one, many).string);
}

static int files_read(struct invocation *invocation, struct error *error)
{
    struct import_sources *const sources = &invocation->sources;
    sources->meter = &invocation->progress->meter;
    CLEANUP(pointer_free) char *state_path = state_path_of(invocation->store_path);
    if (!state_path)
        return error_no_memory(error);
    sources->state_path = state_path;
    bool is_typed = false;
    for (size_t i = 1; i < invocation->operand_count; i++)
        is_typed |= is_standard_input(invocation->operands[i]) && isatty(STDIN_FILENO);
    if (!is_typed)
        invocation_progress(invocation, "Reading");
    int result = 0;
    for (size_t i = 1; i < invocation->operand_count && result >= 0; i++) {
        const char *const given = invocation->operands[i];
        const char *const name = strcmp(given, "-") == 0 ? "standard input" : given;
        result = is_standard_input(given) ? read_standard_input(sources, name, error)
                                          : read_inputs(sources, given, name, error);
    }
    sources->state_path = NULL;
    if (result < 0)
        return result;
    progress_stop(invocation->progress);
    passed_over_print(invocation, &sources->passed_candidates, "more JSON file, zip or directory",
                      "more JSON files, zips or directories");
    passed_over_print(invocation, &sources->passed_others, "more file that is not JSON",
                      "more files that are not JSON");
    passed_over_print(invocation, &sources->passed_attachments, "more attachment",
                      "more attachments");
    return 0;
}

/* Takes over the files that `prepare` has read. */
static int importer_begin(struct importer *importer, struct invocation *invocation,
                          struct error *error)
{
    importer->rules.replaces = invocation_option(invocation, "--replace") != NULL;
    importer->rules.now = clock_now();
    importer->is_dry = invocation_is_dry(invocation);
    importer->sources = invocation->sources;
    invocation->sources = (struct import_sources){0};
    importer->sources.meter = &invocation->progress->meter;
    invocation_progress(invocation, "Merging");
    if (!invocation->fs)
        return 0;
    return spool_read(invocation->attachment ? *invocation->attachment : -1, &importer->sources,
                      error);
}

/* The text report names this many of a conflict's fields; --json has all. */
enum {
    FIELDS_SHOWN = 3
};

static void conflict_print(const struct invocation *invocation, const char *directory,
                           const struct arrival *arrival)
{
    CLEANUP(buffer_release) struct buffer fields = {0};
    const struct buffer *const paths = &arrival->disputed;
    size_t count = 0;
    for (size_t at = 0; at < paths->size; at += strlen(paths->data + at) + 1)
        if (count++ < FIELDS_SHOWN)
            buffer_printf(&fields, "%s%s", count > 1 ? ", " : " in ", paths->data + at);
    if (count > FIELDS_SHOWN)
        buffer_printf(&fields, " and %zu more", count - FIELDS_SHOWN);
    output_line(invocation, "Conflict: %s/%s%s", directory, entry_name(arrival->result),
                buffer_string(&fields));
}

static void conflicts_print(const struct invocation *invocation, const struct import_result *result)
{
    bool has_any = false;
    for (size_t c = 0; c < result->count; c++) {
        const struct arrivals *const arrivals = &result->arrivals[c];
        for (size_t i = 0; i < arrivals->count; i++) {
            if (arrivals->items[i].loser)
                conflict_print(invocation, arrivals->directory.string, &arrivals->items[i]);
            has_any |= arrivals->items[i].loser != NULL;
        }
    }
    if (has_any)
        output_line(invocation,
                    "Both sides changed those fields. Yours %s; 'entryfs resolve' "
                    "chooses with --ours or --theirs.",
                    invocation_is_dry(invocation) ? "would stand" : "stand");
}

static void text_print(const struct invocation *invocation, const struct importer *importer,
                       const struct format *created)
{
    const struct import_result *const result = &importer->result;
    const size_t attachments = importer->sources.new_attachments.count;
    const struct import_tally *const tally = &result->tally;
    const bool is_dry = invocation_is_dry(invocation);
    if (created)
        output_line(invocation, "%s %s in the format %s.", is_dry ? "Would create" : "Created",
                    invocation->store_path, created->name);
    if (is_dry)
        output_line(invocation, "Would add %zu, update %zu and skip %zu.", tally->added,
                    tally->updated, tally->skipped);
    else
        output_line(invocation, "Added %zu, updated %zu, skipped %zu.", tally->added,
                    tally->updated, tally->skipped);
    if (attachments > 0)
        output_line(invocation, "%s %s in " ATTACHMENTS_DIRECTORY ".",
                    is_dry ? "Would keep" : "Kept",
                    amount_of(attachments, "new file", "new files").string);
    if (tally->merged > 0)
        output_line(invocation, "%s %s with what you had.", is_dry ? "Would merge" : "Merged",
                    amount_of(tally->merged, "entry", "entries").string);
    if (tally->purged > 0)
        output_line(invocation, "%s purged text in %s.", is_dry ? "Would replace" : "Replaced",
                    amount_of(tally->purged, "incoming entry", "incoming entries").string);
    if (tally->deleted > 0)
        output_line(invocation, "%s deleted from this store, and so left out.",
                    amount_of(tally->deleted, "was", "were").string);
    if (tally->stale > 0)
        output_line(invocation, "%s not newer; --replace takes the incoming version.",
                    amount_of(tally->stale, "differs but is", "differ but are").string);
    conflicts_print(invocation, result);
}

static void conflicts_report(struct report *report, cJSON *list, const struct arrivals *arrivals)
{
    for (size_t i = 0; i < arrivals->count; i++) {
        const struct arrival *const arrival = &arrivals->items[i];
        if (!arrival->loser)
            continue;
        cJSON *const item = report_object(report, list, NULL);
        report_string(report, item, "collection", arrivals->directory.string);
        report_string(report, item, "name", entry_name(arrival->result));
        cJSON *const fields = report_array(report, item, "fields");
        const struct buffer *const paths = &arrival->disputed;
        for (size_t at = 0; at < paths->size; at += strlen(paths->data + at) + 1)
            report_string(report, fields, NULL, paths->data + at);
    }
}

/* `created` is the format of a store that the import has made, or null. */
static int result_print(const struct invocation *invocation, const struct importer *importer,
                        const struct format *created, struct error *error)
{
    const struct import_result *const result = &importer->result;
    if (!invocation_option(invocation, "--json")) {
        text_print(invocation, importer, created);
        return 0;
    }
    const struct import_tally *const tally = &result->tally;
    struct report report = {0};
    cJSON *const root = report_object(&report, NULL, NULL);
    report_boolean(&report, root, "dry_run", invocation_is_dry(invocation));
    report_string(&report, root, "created", created ? created->name : NULL);
    report_number(&report, root, "added", tally->added);
    report_number(&report, root, "updated", tally->updated);
    report_number(&report, root, "skipped", tally->skipped);
    report_number(&report, root, "merged", tally->merged);
    report_number(&report, root, "deleted", tally->deleted);
    report_number(&report, root, "stale", tally->stale);
    report_number(&report, root, "purged", tally->purged);
    report_number(&report, root, "attachments", importer->sources.new_attachments.count);
    cJSON *const conflicts = report_array(&report, root, "conflicts");
    for (size_t c = 0; c < result->count; c++)
        conflicts_report(&report, conflicts, &result->arrivals[c]);
    return report_print(&report, invocation, error);
}

static int import_prepare(struct invocation *invocation, struct error *error)
{
    const int is_new = importer_needs_new_store(invocation->store_path, error);
    invocation->sources.id_key = invocation->store_options->id_key;
    invocation->sources.collection = invocation->store_options->collection;
    if (is_new < 0 || files_read(invocation, error) < 0)
        return error->code;
    if (!is_new)
        return 0;

    CLEANUP(importer_release) struct importer importer = {0};
    const struct format *format = invocation->store_options->format;
    if (importer_begin(&importer, invocation, error) < 0 ||
        importer_create(&importer, invocation->store_path, &format, error) < 0 ||
        result_print(invocation, &importer, format, error) < 0)
        return error->code;
    if (importer.is_dry)
        return PREPARE_FINISHED;
    /* Go on to open the store, which records its format and id key. Any input tells import_run that
     * the entries are in. */
    invocation->sources.attachments = importer.sources.attachments;
    importer.sources.attachments = (struct attachments){0};
    buffer_add(&invocation->input, TEXT("made"));
    return invocation->input.failed ? PREPARE_FINISHED : 0;
}

static int import_run(struct invocation *invocation, struct error *error)
{
    if (invocation->input.size > 0)
        return importer_record_created(invocation->store, &invocation->sources.attachments, error);
    CLEANUP(image_drop) struct image *target = store_file_image(invocation->store);
    CLEANUP(importer_release) struct importer importer = {0};
    if (importer_begin(&importer, invocation, error) < 0)
        return error->code;
    import_sources_aim(&importer.sources, target);
    if (importer_merge(&importer, invocation->store, error) < 0)
        return error->code;
    return result_print(invocation, &importer, NULL, error);
}

const struct command COMMAND_IMPORT = {
    .name = "import",
    .synopsis = "TARGET FILE... [--replace] [--dry-run] [--json]",
    .summary = "merge stores, exports and entries into a store",
    .description =
        "Merges each FILE into the store, all or nothing, after a snapshot. A FILE is a store,\n"
        "an export (also a zip or a directory), a checkpoint database, a single entry, or -\n"
        "for standard input. Entries match by id. The newer one wins, but your edits stay, and\n"
        "so do your deletions. A missing store is created. A zip's images and other files are\n"
        "kept in .attachments.",
    .example = "entryfs import chats.json export.zip",
    .options =
        (const struct option_spec[]){
            {"--replace", NULL, "let the incoming entry win whole, even if it is not newer"},
            {"--dry-run", NULL, "check and count, and change nothing"},
            {"--json", NULL, "print one JSON object"},
            {0}},
    .operands = {.min = 2, .max = SIZE_MAX},
    .needs = NEEDS_WRITING,
    .reads_all = true,
    .check = import_check,
    .prepare = import_prepare,
    .run = import_run,
};
