/* `entryfs check` prints the problems in a store. */
#include "ops/maintain/check.h"
#include "backend/file/load.h"
#include "backend/file/sieve/sieve.h"
#include "backend/file/writers.h"
#include "cli/output.h"
#include "cli/report.h"
#include "store/lookup.h"
#include "store/rewrite.h"

struct check_result {
    const char *path;
    const struct image *image; /* null if the file does not load */
    const struct finding *findings;
    size_t count;
    size_t errors;
    bool is_by_entry; /* lines and columns are in the entries' files */
    size_t entry_count;
};

static int result_print_json(const struct invocation *invocation,
                             const struct check_result *checked, struct error *error)
{
    struct report report = {0};
    cJSON *const root = report_object(&report, NULL, NULL);
    report_string(&report, root, "store", checked->path);
    report_string(&report, root, "format", checked->image ? checked->image->format->name : NULL);
    report_number(&report, root, "entries", checked->entry_count);
    report_boolean(&report, root, "ok", checked->errors == 0);
    cJSON *const problems = report_array(&report, root, "problems");
    for (size_t i = 0; i < checked->count; i++) {
        const struct finding *const finding = &checked->findings[i];
        cJSON *const item = report_object(&report, problems, NULL);
        report_string(&report, item, "severity", finding->is_warning ? "warning" : "error");
        report_number(&report, item, "line", finding->line);
        report_number(&report, item, "column", finding->column);
        report_string(&report, item, "collection", finding->directory);
        report_string(&report, item, "name", finding->name);
        report_string(&report, item, "message", finding->message);
    }
    return report_print(&report, invocation, error);
}

static void result_print_text(const struct invocation *invocation,
                              const struct check_result *checked)
{
    for (size_t i = 0; i < checked->count; i++) {
        const struct finding *const finding = &checked->findings[i];
        CLEANUP(buffer_release) struct buffer where = {0};
        const bool is_in_entry = checked->is_by_entry && finding->name;
        if (is_in_entry)
            buffer_printf(&where, ": %s/%s", finding->directory, finding->name);
        if (finding->line > 0)
            buffer_printf(&where, ":%zu:%zu", finding->line, finding->column);
        buffer_add_string(&where, finding->is_warning ? ": warning" : "");
        if (finding->name && !is_in_entry)
            buffer_printf(&where, ": %s/%s", finding->directory, finding->name);
        output_line(invocation, "%s%s: %s", checked->path, buffer_string(&where), finding->message);
    }
    CLEANUP(buffer_release) struct buffer tally = {0};
    buffer_add_string(
        &tally, checked->errors ? amount_of(checked->errors, "problem", "problems").string : "ok");
    if (checked->count > checked->errors)
        buffer_printf(&tally, ", %s",
                      amount_of(checked->count - checked->errors, "warning", "warnings").string);
    output_line(invocation, "%s: %s (%s, %s)", checked->path, buffer_string(&tally),
                checked->image->format->name,
                amount_of(checked->entry_count, "entry", "entries").string);
}

/* A half-written last line is a problem once nobody is writing it. Loading says where it ends. */
static int last_line_check(struct store *store, struct error *error)
{
    struct store_status status;
    store_status(store, &status);
    const char *const path = store_info(store)->path;
    if (status.pending_size == 0 || writers_find(path).count > 0)
        return 0;
    CLEANUP(image_drop) struct image *image = NULL;
    const int result = store_load_like(store, path, &image, error);
    return result == ERROR_INVALID ? error_append(error, ", or run 'entryfs recover' on the store")
                                   : result;
}

static int store_open_sifted(const struct invocation *invocation, struct omissions *omissions,
                             struct store **store, struct error *error)
{
    struct store_options options = *invocation->store_options;
    options.omissions = omissions;
    struct invocation sifting = *invocation;
    sifting.store_options = &options;
    return invocation_open(&sifting, STORE_READ, store, error);
}

static int check_run(struct invocation *invocation, struct error *error)
{
    const bool is_json = invocation_option(invocation, "--json") != NULL;
    struct check_result checked = {.path = invocation->store_path};
    CLEANUP(omissions_release) struct omissions omissions = {0};
    CLEANUP(store_close) struct store *store = NULL;
    int result = store_open_sifted(invocation, &omissions, &store, error);
    if (result == 0)
        result = last_line_check(store, error);
    if (result < 0 && is_json && load_error_is_in_content(result)) {
        const struct finding unreadable = {
            .line = error->line, .column = error->column, .message = error->message};
        checked = (struct check_result){checked.path, NULL, &unreadable, 1, 1, false, 0};
        return result_print_json(invocation, &checked, error) < 0 ? error->code : EXIT_PROBLEMS;
    }
    if (result < 0)
        return result;
    CLEANUP(image_drop) struct image *image = store_file_image(store);
    CLEANUP(findings_release) struct findings findings = {0};
    invocation_progress(invocation, "Checking");
    if (check_store(store, image, &omissions, &findings, error) < 0)
        return error->code;
    progress_stop(invocation->progress);
    checked.image = image;
    checked.findings = findings.items;
    checked.count = findings.count;
    checked.is_by_entry = store_info(store)->unloads;
    checked.entry_count = image_count_entries(image) + omissions.entry_count;
    for (size_t i = 0; i < findings.count; i++)
        checked.errors += !findings.items[i].is_warning;
    if (!is_json)
        result_print_text(invocation, &checked);
    else if (result_print_json(invocation, &checked, error) < 0)
        return error->code;
    return checked.errors > 0 ? EXIT_PROBLEMS : 0;
}

const struct command COMMAND_CHECK = {
    .name = "check",
    .synopsis = "TARGET [--json]",
    .summary = "list every problem in the store",
    .description =
        "Reads the store as it is on the disk, and lists every problem with its line and\n"
        "column. It exits 1 if there is one; warnings alone leave it at 0.",
    .example = "entryfs check ~/memory.json",
    .options = (const struct option_spec[]){{"--json", NULL, "print one JSON object"}, {0}},
    .operands = {.min = 1, .max = 1},
    .needs = NEEDS_PATH,
    .run = check_run,
};
