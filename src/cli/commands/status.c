/* `entryfs status` prints the condition of a store, as text or JSON. */
#include "ops/maintain/status.h"
#include "cli/output.h"
#include "cli/report.h"
#include "fs/fs.h"

/* The text report shows this many of the latest refusals; --json and .rejected have all. */
enum {
    REJECTED_SHOWN = 10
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
    struct section drafts, topics[STATUS_TOPIC_COUNT];
};

static void status_output_release(struct status_output *output)
{
    cJSON_Delete(output->report.root);
    buffer_release(&output->drafts.lines);
    for (size_t i = 0; i < STATUS_TOPIC_COUNT; i++)
        buffer_release(&output->topics[i].lines);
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

static void item_note(void *context, const struct status_item *item)
{
    struct section *const section = &((struct status_output *)context)->topics[item->topic];
    const struct entry_key key = item->key;
    cJSON *const object = section_add(section, key);
    if (item->topic == STATUS_UNMERGED)
        buffer_printf(&section->lines,
                      "%s/%s has conflict markers; the store keeps its last valid version%c",
                      key.directory, key.name, 0);
    else if (item->topic == STATUS_CONFLICT)
        buffer_printf(&section->lines, "%s/%s was changed on both sides; the other version is %s%c",
                      key.directory, key.name, item->path, 0);
    else
        buffer_printf(&section->lines, "%s (%s)%c", item->reason, item->path, 0);
    if (!object || item->topic == STATUS_UNMERGED)
        return;
    report_time(section->report, object, "time", item->time);
    if (item->topic == STATUS_REJECTED)
        report_string(section->report, object, "reason", item->reason);
    report_string(section->report, object, item->topic == STATUS_REJECTED ? "text" : "other",
                  item->path);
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
    report_string(report, root, "fault", fault);
    report_string(report, root, "notice", info->notice);
    report_boolean(report, root, "suggests_rotation", output->status.suggests_rotation);
    report_number(report, root, "snapshots", output->status.snapshot_count);
    output->drafts = (struct section){report, report_array(report, root, "drafts"), {0}, 0};
    static const char *const keys[] = {[STATUS_UNMERGED] = "held",
                                       [STATUS_CONFLICT] = "conflicts",
                                       [STATUS_REJECTED] = "rejected"};
    for (size_t i = 0; i < STATUS_TOPIC_COUNT; i++)
        output->topics[i] = (struct section){report, report_array(report, root, keys[i]), {0}, 0};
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
    section_print(invocation, "draft", &output->drafts, SIZE_MAX);
    section_print(invocation, "held", &output->topics[STATUS_UNMERGED], SIZE_MAX);
    section_print(invocation, "conflict", &output->topics[STATUS_CONFLICT], SIZE_MAX);
    section_print(invocation, "refused", &output->topics[STATUS_REJECTED], REJECTED_SHOWN);
    if (info->notice)
        output_line(invocation, "notice     %s", info->notice);
    if (output->status.suggests_rotation)
        output_line(invocation, "advice     its owner slows down at this size; 'entryfs rotate' "
                                "archives the oldest entries");
    if (fault)
        output_line(invocation, "fault      %s", fault);
}

static int status_run(struct invocation *invocation, struct error *error)
{
    CLEANUP(status_output_release) struct status_output output = {0};
    if (status_read(invocation->store, &output.status, error) < 0)
        return error->code;
    CLEANUP(buffer_release) struct buffer described = {0};
    error_format(&output.status.store.fault, &described);
    const char *const fault = output.status.store.fault.code < 0 ? buffer_string(&described) : NULL;
    const bool is_json = invocation_option(invocation, "--json") != NULL;
    if (is_json)
        report_begin(invocation, &output, fault);
    if (invocation->fs)
        fs_visit_drafts(invocation->fs, draft_note, &output.drafts);
    if (status_visit(invocation->store, &(struct status_listener){item_note, &output}, error) < 0)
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
        "Shows what is queued, open for writing, held with conflict markers, in conflict or\n"
        "refused, and why the store file cannot be read or written, if so. It exits 0 whenever\n"
        "it can tell; 'entryfs sync' is the command that fails on a fault.",
    .example = "entryfs status ~/memory",
    .options = (const struct option_spec[]){{"--json", NULL, "print one JSON object"}, {0}},
    .operands_min = 1,
    .operands_max = 1,
    .needs = NEEDS_READING,
    .run = status_run,
};
