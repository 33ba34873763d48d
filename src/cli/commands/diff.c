/* `entryfs diff` prints what has changed since a snapshot. */
#include "ops/maintain/diff.h"

#include "base/utf8.h"
#include "cli/output.h"
#include "ops/maintain/restore.h"
#include "store/lookup.h"
#include "json/diff.h"
#include "json/token.h"

enum {
    FIELDS_SHOWN = 20,
    PATH_BYTES = 256,
    VALUE_BYTES = 60,
    LEAD_BYTES = 20, /* how many of those come before the first byte that differs */
};

struct printer {
    const struct invocation *invocation;
    size_t fields; /* changed so far in the entry being printed */
    size_t added;
    size_t changed;
    size_t removed;
    bool failed;
};

static void value_flatten(struct buffer *out, struct text value)
{
    for (struct text token; (token = json_token(&value)).size > 0;)
        json_respell(out, token, JSON_SPELLING_READABLE);
}

static void part_add(struct buffer *out, struct text value, size_t from)
{
    const struct text rest = {value.data + from, value.size - from};
    const struct text shown = utf8_cut(rest, VALUE_BYTES);
    buffer_add_string(out, from > 0 ? "..." : "");
    buffer_add(out, shown);
    buffer_add_string(out, shown.size < rest.size ? "..." : "");
}

/* Where to start showing two values, so that their first difference is in sight. */
static size_t part_start(struct text before, struct text after)
{
    size_t same = 0;
    while (same < before.size && same < after.size && before.data[same] == after.data[same])
        same++;
    const bool fits = before.size <= VALUE_BYTES && after.size <= VALUE_BYTES;
    return fits || same <= VALUE_BYTES / 2 ? 0 : utf8_cut(before, same - LEAD_BYTES).size;
}

static void field_print(void *context, const struct json_change *difference)
{
    struct printer *const printer = context;
    if (++printer->fields > FIELDS_SHOWN)
        return;
    CLEANUP(buffer_release) struct buffer before = {0};
    CLEANUP(buffer_release) struct buffer after = {0};
    CLEANUP(buffer_release) struct buffer line = {0};
    value_flatten(&before, difference->before);
    value_flatten(&after, difference->after);
    const size_t from = part_start(buffer_text(&before), buffer_text(&after));
    buffer_add(&line, utf8_cut(difference->path, PATH_BYTES));
    buffer_add_string(&line, before.size == 0 ? ": added " : after.size == 0 ? ": removed " : ": ");
    part_add(&line, buffer_text(&before), from);
    buffer_add_string(&line, before.size > 0 && after.size > 0 ? " -> " : "");
    part_add(&line, buffer_text(&after), from);
    printer->failed |= before.failed || after.failed || line.failed;
    output_line(printer->invocation, "  %s", buffer_string(&line));
}

static void entry_print(void *context, const struct entry_change *change)
{
    struct printer *const printer = context;
    const bool is_added = !change->before.data, is_removed = !change->after.data;
    printer->added += is_added;
    printer->removed += is_removed;
    output_line(printer->invocation, "%s %s/%s",
                is_added     ? "added  "
                : is_removed ? "removed"
                             : "changed",
                change->key.directory, change->key.name);
    if (is_added || is_removed)
        return;
    printer->changed++;
    printer->fields = 0;
    printer->failed |= !json_diff(change->before, change->after, field_print, printer);
    if (printer->fields > FIELDS_SHOWN)
        output_line(printer->invocation, "  and %s",
                    amount_of(printer->fields - FIELDS_SHOWN, "more field", "more fields").string);
}

static int diff_run(struct invocation *invocation, struct error *error)
{
    const char *const name = invocation->operand_count > 1 ? invocation->operands[1] : NULL;
    struct printer printer = {.invocation = invocation};
    CLEANUP(loaded_snapshot_release) struct loaded_snapshot before = {0};
    invocation_progress(invocation, "Reading the snapshot");
    if (restore_load(invocation->store, name, &before, error) < 0)
        return before.snapshot ? error_append(error, ", or name another snapshot") : error->code;
    CLEANUP(image_drop) struct image *after = store_image_unpinned(invocation->store);
    if (!after || !diff_visit(before.image, after, entry_print, &printer) || printer.failed)
        return error_no_memory(error);
    output_line(invocation, "Since %s: %zu added, %zu changed, %zu removed.",
                before.snapshot->name.string, printer.added, printer.changed, printer.removed);
    return 0;
}

const struct command COMMAND_DIFF = {
    .name = "diff",
    .synopsis = "TARGET [SNAPSHOT]",
    .summary = "list what has changed since a snapshot",
    .description =
        "Lists the entries that were added, changed or removed since a snapshot, with the\n"
        "changed fields. SNAPSHOT is a name in .backups, and by default the newest. Saves that\n"
        "are still queued count; layout and position do not.",
    .example = "entryfs diff ~/memory 2026-12-25-101500",
    .operands = {.min = 1, .max = 2},
    .needs = NEEDS_READING,
    .reads_all = true,
    .run = diff_run,
};
