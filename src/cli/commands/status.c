/* `entryfs status` prints the condition of a store, as text or JSON. */
#include "cli/output.h"
#include "cli/report.h"
#include "fs/fs.h"
#include "ops/maintain/check.h"
#include "ops/maintain/strays.h"
#include "ops/maintain/summary.h"
#include "store/open/keep_state.h"
#include "store/rejected.h"
#include "store/upkeep.h"

/* The text report shows this many of the latest refusals, and of the strays. --json has all. */
enum {
    REJECTED_SHOWN = 10,
    STRAYS_SHOWN = 10,
};

/* One list of the report. It is filled under locks, and printed afterwards. */
struct section {
    struct report *report; /* for --json; else null */
    cJSON *array;
    struct buffer lines; /* each ends in NUL */
    size_t count;
};

struct status_output {
    struct status status;
    struct report report;
    struct findings warnings;
    struct section drafts, unmerged, conflicts, copies, strays, rejected, notices;
};

static void status_output_release(struct status_output *output)
{
    cJSON_Delete(output->report.root);
    buffer_release(&output->drafts.lines);
    buffer_release(&output->unmerged.lines);
    buffer_release(&output->conflicts.lines);
    buffer_release(&output->copies.lines);
    buffer_release(&output->strays.lines);
    buffer_release(&output->rejected.lines);
    findings_release(&output->warnings);
    buffer_release(&output->notices.lines);
    image_drop(&output->status.image);
}

/* Counts an item. For --json, returns its object. */
static cJSON *section_add(struct section *section, struct entry_key key)
{
    section->count++;
    if (!section->report)
        return NULL;
    cJSON *const item = report_object(section->report, section->array, NULL);
    report_string(section->report, item, "collection", key.directory);
    report_string(section->report, item, "name", key.name);
    return item;
}

static void draft_note(void *context, struct entry_key key, pid_t opener, size_t size)
{
    struct section *const section = context;
    cJSON *const item = section_add(section, key);
    if (item) {
        report_number(section->report, item, "pid", (uint64_t)opener);
        report_number(section->report, item, "size", size);
    }
    buffer_printf(&section->lines, "%s/%s is open for writing in process %d%c", key.directory,
                  key.name, opener, 0);
}

static void unmerged_note(void *context, struct entry_key key, const struct file *file)
{
    struct section *const section = context;
    if (!file->is_unmerged)
        return;
    section_add(section, key);
    buffer_printf(&section->lines,
                  "%s/%s has conflict markers; the store keeps its last valid version%c",
                  key.directory, key.name, 0);
}

static void conflict_note(void *context, const struct version *version)
{
    struct section *const section = context;
    const struct entry_key key = version->key;
    CLEANUP(buffer_release) struct buffer other = {0};
    status_add_other_version(&other, version);
    cJSON *const item = section_add(section, key);
    if (item) {
        report_time(section->report, item, "time", &version->time);
        report_string(section->report, item, "other", buffer_string(&other));
    }
    buffer_printf(&section->lines, "%s/%s was changed on both sides; the other version is %s%c",
                  key.directory, key.name, buffer_string(&other), 0);
}

static void copy_note(void *context, struct entry_key key)
{
    struct section *const section = context;
    section_add(section, key);
    buffer_printf(&section->lines,
                  "%s/%s is a sync tool's conflict copy, and not in the store; take what you need "
                  "from it, and remove it%c",
                  key.directory, key.name, 0);
}

static void stray_note(void *context, const char *path, const char *advice)
{
    struct section *const section = context;
    if (section->report) {
        cJSON *const item = report_object(section->report, section->array, NULL);
        report_string(section->report, item, "path", path);
        report_string(section->report, item, "advice", advice);
    }
    if (section->count++ < STRAYS_SHOWN)
        buffer_printf(&section->lines, "%s is a side file, and not in the store; %s%c", path,
                      advice, 0);
}

static void rejection_note(void *context, const struct rejection *rejection)
{
    struct section *const section = context;
    CLEANUP(buffer_release) struct buffer path = {0};
    buffer_printf(&path, ".rejected/%s%s", rejection->stem, rejection_suffix(rejection));
    cJSON *const item = section_add(section, rejection->key);
    if (item) {
        report_time(section->report, item, "time", &rejection->time);
        report_string(section->report, item, "reason", rejection->reason);
        report_string(section->report, item, "text", buffer_string(&path));
    }
    buffer_printf(&section->lines, "%s (%s)%c", rejection->reason, buffer_string(&path), 0);
}

static void notice_note(void *context, struct text notice)
{
    struct section *const section = context;
    const size_t start = section->lines.size;
    buffer_printf(&section->lines, "%.*s%c", (int)notice.size, notice.data, 0);
    if (section->report && !section->lines.failed)
        report_string(section->report, section->array, NULL, section->lines.data + start);
    section->count++;
}

static void report_begin(const struct invocation *invocation, struct status_output *output,
                         const char *fault)
{
    const struct store_info *const info = store_info(invocation->store);
    struct report *const report = &output->report;
    cJSON *const root = report_object(report, NULL, NULL);
    report_string(report, root, "store", info->path);
    report_string(report, root, "format", info->format->name);
    report_number(report, root, "size", output->status.store.file_size);
    report_boolean(report, root, "mounted", invocation->mountpoint != NULL);
    report_string(report, root, "mountpoint", invocation->mountpoint);
    cJSON *const collections = report_object(report, root, "collections");
    for (size_t i = 0; i < output->status.image->count; i++)
        report_number(report, collections, output->status.image->collections[i].directory.string,
                      output->status.image->collections[i].count);
    report_number(report, root, "queued", output->status.store.queued);
    report_number(report, root, "commits", output->status.store.commits);
    report_number(report, root, "bytes_written", output->status.store.bytes_written);
    report_number(report, root, "pending_bytes", output->status.store.pending_size);
    cJSON *const writers = report_array(report, root, "writers");
    for (size_t i = 0; i < output->status.writers.count; i++) {
        const struct writer_process *const writer = &output->status.writers.items[i];
        cJSON *const item = report_object(report, writers, NULL);
        report_number(report, item, "pid", (uint64_t)writer->pid);
        report_string(report, item, "command", writer->command);
        report_boolean(report, item, "appends", writer->appends);
    }
    report_string(report, root, "fault", fault);
    report_string(report, root, "notice", store_notice(invocation->store));
    cJSON *const warnings = report_array(report, root, "warnings");
    for (size_t i = 0; i < output->warnings.count; i++)
        report_string(report, warnings, NULL, output->warnings.items[i].message);
    report_boolean(report, root, "suggests_rotation", output->status.suggests_rotation);
    report_number(report, root, "snapshots", output->status.snapshot_count);
    output->drafts = (struct section){report, report_array(report, root, "drafts"), {0}, 0};
    output->unmerged = (struct section){report, report_array(report, root, "held"), {0}, 0};
    output->conflicts = (struct section){report, report_array(report, root, "conflicts"), {0}, 0};
    output->copies =
        (struct section){report, report_array(report, root, "conflict_copies"), {0}, 0};
    output->strays = (struct section){report, report_array(report, root, "side_files"), {0}, 0};
    output->notices = (struct section){report, report_array(report, root, "notices"), {0}, 0};
    output->rejected = (struct section){report, report_array(report, root, "rejected"), {0}, 0};
}

static void section_print(const struct invocation *invocation, const char *label,
                          const struct section *section, size_t most)
{
    const size_t skipped = section->count > most ? section->count - most : 0;
    if (skipped > 0)
        output_line(invocation, "%-10s %zu earlier ones are in .rejected", label, skipped);
    const struct text lines = buffer_text(&section->lines);
    size_t index = 0;
    for (const char *line = lines.data; line < text_end(lines); line += strlen(line) + 1)
        if (index++ >= skipped)
            output_line(invocation, "%-10s %s", label, line);
}

static void text_print(const struct invocation *invocation, const struct status_output *output,
                       const char *fault)
{
    const struct store_info *const info = store_info(invocation->store);
    CLEANUP(buffer_release) struct buffer counts = {0};
    output_counts(&counts, output->status.image);
    output_line(invocation, "store      %s (%s, %s)", info->path, info->format->name,
                amount_bytes(output->status.store.file_size).string);
    output_line(invocation, "mount      %s",
                invocation->mountpoint ? invocation->mountpoint : "none");
    output_line(invocation, "entries    %s", buffer_string(&counts));
    if (output->status.store.queued == 0)
        output_line(invocation, "queue      empty");
    else
        output_line(invocation, "queue      %s waiting%s",
                    amount_of(output->status.store.queued, "entry", "entries").string,
                    invocation->fs ? "" : "; 'entryfs sync' commits them");
    output_line(invocation, "kept       %s, %s",
                amount_of(output->status.snapshot_count, "snapshot", "snapshots").string,
                amount_of(output->status.trash_count, "deleted entry", "deleted entries").string);
    for (size_t i = 0; i < output->status.writers.count; i++) {
        const struct writer_process *const writer = &output->status.writers.items[i];
        output_line(invocation, "writer     %s (process %d) has the store file open for %s",
                    writer->command, writer->pid, writer->appends ? "appending" : "writing");
    }
    if (output->status.store.pending_size > 0)
        output_line(invocation, "pending    the last line is half written (%s so far)",
                    amount_bytes(output->status.store.pending_size).string);
    section_print(invocation, "draft", &output->drafts, SIZE_MAX);
    section_print(invocation, "held", &output->unmerged, SIZE_MAX);
    section_print(invocation, "conflict", &output->conflicts, SIZE_MAX);
    section_print(invocation, "copy", &output->copies, SIZE_MAX);
    section_print(invocation, "side file", &output->strays, SIZE_MAX);
    if (output->strays.count > STRAYS_SHOWN)
        output_line(invocation, "side file  and %zu more, which --json lists",
                    output->strays.count - STRAYS_SHOWN);
    section_print(invocation, "refused", &output->rejected, REJECTED_SHOWN);
    const char *const notice = store_notice(invocation->store);
    if (notice)
        output_line(invocation, "notice     %s", notice);
    for (size_t i = 0; i < output->warnings.count; i++)
        output_line(invocation, "warning    %s", output->warnings.items[i].message);
    section_print(invocation, "notice", &output->notices, SIZE_MAX);
    if (output->status.suggests_rotation)
        output_line(invocation, "advice     its owner slows down at this size; 'entryfs rotate' "
                                "archives the oldest entries");
    if (fault)
        output_line(invocation, "fault      %s", fault);
}

static int status_run(struct invocation *invocation, struct error *error)
{
    CLEANUP(status_output_release) struct status_output output = {0};
    if (status_read(invocation->store, &output.status, error) < 0 ||
        check_usability(output.status.image, &output.warnings, error) < 0)
        return error->code;
    CLEANUP(buffer_release) struct buffer described = {0};
    error_format(&output.status.store.fault, &described);
    const char *const fault = output.status.store.fault.code < 0 ? buffer_string(&described) : NULL;
    const bool is_json = invocation_option(invocation, "--json") != NULL;
    if (is_json)
        report_begin(invocation, &output, fault);
    if (invocation->fs)
        fs_visit_drafts(invocation->fs, draft_note, &output.drafts);
    store_report(invocation->store, false, &(struct text_sink){notice_note, &output.notices});
    store_visit(invocation->store, NULL, unmerged_note, &output.unmerged);
    if (store_visit_versions(invocation->store, VERSIONS_CONFLICTS, (struct entry_key){0},
                             conflict_note, &output.conflicts, error) < 0 ||
        status_visit_conflict_copies(invocation->store, output.status.image, copy_note,
                                     &output.copies, error) < 0 ||
        strays_visit(invocation->store, output.status.image, stray_note, &output.strays, error) <
            0 ||
        store_visit_rejected(invocation->store, rejection_note, &output.rejected, error) < 0)
        return error->code;
    if (is_json) {
        report_number(&output.report, output.report.root, "trashed", output.status.trash_count);
        return report_print(&output.report, invocation, error);
    }
    text_print(invocation, &output, fault);
    return 0;
}

const struct command COMMAND_STATUS = {
    .name = "status",
    .synopsis = "TARGET [--json]",
    .summary = "show the queue, refusals, conflicts and faults",
    .description =
        "Shows what needs attention: queued and refused saves, conflicts, files that are open\n"
        "for writing or have conflict markers, and other files that look meant for the store.\n"
        "If the store cannot be read or written, it says why. It exits 0 even then; use\n"
        "'entryfs sync' to test for a fault.",
    .example = "entryfs status ~/memory",
    .options = (const struct option_spec[]){{"--json", NULL, "print one JSON object"}, {0}},
    .operands = {.min = 1, .max = 1},
    .needs = NEEDS_READING,
    .run = status_run,
};
