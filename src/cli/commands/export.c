/* `entryfs export` prints some entries as a store. */
#include "ops/transfer/export.h"
#include "backend/file/serialize.h"
#include "base/utf8.h"
#include "cli/output.h"
#include "format/phrases.h"
#include "state/attachments.h"
#include "store/lookup.h"

struct printer {
    const struct invocation *invocation;
    bool has_reader;
    bool ends_line;
    bool failed;
};

/* For a terminal: a JSON string may hold control characters, so print those as escapes, which mean
 * the same. */
static bool shown_print(const struct invocation *invocation, struct text text)
{
    CLEANUP(buffer_release) struct buffer shown = {0};
    while (text.size > 0) {
        const int32_t point = utf8_next(&text);
        if (point == UTF8_INVALID)
            buffer_add_string(&shown, "\\ufffd");
        else if (point < 0x7f || utf8_is_printable(point))
            utf8_add(&shown, point);
        else
            buffer_printf(&shown, "\\u%04x", (unsigned)point);
    }
    return !shown.failed && output_raw(invocation, buffer_text(&shown));
}

static void piece_print(void *context, const struct piece *piece)
{
    struct printer *const printer = context;
    CLEANUP(entry_drop)
    struct entry *pinned = piece->item ? entry_pinned(piece->item->entry) : NULL;
    const struct text text = piece->item ? entry_text(pinned) : piece->text;
    printer->failed |= !text.data;
    if (printer->has_reader && !printer->failed)
        printer->has_reader = printer->invocation->terminal.is_output
                                  ? shown_print(printer->invocation, text)
                                  : output_raw(printer->invocation, text);
    printer->ends_line = text_ends_with(text, TEXT("\n"));
}

static int export_run(struct invocation *invocation, struct error *error)
{
    CLEANUP(query_release) struct query query = {0};
    if (query_parse_arguments(&query, invocation->operands + 1, invocation->operand_count - 1,
                              error) < 0)
        return error->code;
    CLEANUP(image_drop)
    struct image *present = store_image_between_merges(invocation->store), *exported = NULL;
    if (!present)
        return error_no_memory(error);
    const struct export_rules rules = {.query = &query,
                                       .session = invocation_option(invocation, "--session"),
                                       .strips_environment =
                                           invocation_option(invocation, "--strip-env") != NULL};
    struct export_tally tally;
    invocation_progress(invocation, "Exporting");
    if (export_image(present, &rules, &exported, &tally, error) < 0)
        return error->code;
    invocation_progress_yield(invocation);

    struct printer printer = {invocation, true, true, false};
    image_walk(exported, piece_print, &printer);
    progress_stop(invocation->progress);
    if (printer.failed)
        return error_no_memory(error);
    if (invocation->terminal.is_output && !printer.ends_line)
        output_raw(invocation, TEXT("\n"));
    if (tally.environments > 0)
        output_warning(invocation,
                       "warning: %s env_vars, which may hold secrets; --strip-env leaves them out",
                       amount_of(tally.environments, "entry has", "entries have").string);
    CLEANUP(attachment_names_release) struct attachment_names files = {0};
    if (attachments_list(store_info(invocation->store)->state_path, &files) == 0 && files.count > 0)
        output_warning(invocation, "warning: an export holds no files, so " ATTACHMENTS_DIRECTORY
                                   " stays behind");
    return printer.has_reader ? 0 : EXIT_PROBLEMS;
}

const struct command COMMAND_EXPORT = {
    .name = "export",
    .synopsis = "TARGET [--session ID] [--strip-env] [QUERY...]",
    .summary = "write some entries as a store, or a session for " PHRASE_SESSION_OWNER,
    .description =
        "Writes a store of the same format to standard output, with the entries that match\n"
        "QUERY, or with all. With --session it writes that session's checkpoints "
        "as\n" PHRASE_SESSION_OWNER
        "'s export document instead, filled out to what " PHRASE_SESSION_OWNER "'s importer needs.",
    .example = "entryfs export ~/memory tag:design after:2026-06 > design.json",
    .options =
        (const struct option_spec[]){{"--session", "ID",
                                      "write " PHRASE_SESSION_OWNER
                                      "'s export document for this session"},
                                     {"--strip-env", NULL, "empty each checkpoint's env_vars"},
                                     {0}},
    .operands = {.min = 1, .max = SIZE_MAX},
    .needs = NEEDS_READING,
    .reads_all = true,
    .takes_dashed = true,
    .run = export_run,
};
