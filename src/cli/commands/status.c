#include "base/time.h"
#include "cli/output.h"
#include "cli/report.h"
#include "fs/fs.h"
#include "store/lookup.h"
#include "store/rejected.h"
#include "store/snapshots.h"
#include "store/versions.h"

#include <inttypes.h>

/* The text report shows this many of the latest refusals; --json and .rejected have all. */
enum {
    REFUSALS_SHOWN = 10
};

/* One list of the report. Visitors run under locks, so they print nothing themselves. */
struct section {
    struct report *report; /* for --json; else null */
    cJSON *array;
    struct buffer lines; /* each ends in NUL */
    size_t count;
};

struct survey {
    struct report report;
    struct section drafts, held, conflicts, refusals;
    struct store_status status;
    struct image *image;
    struct snapshots snapshots;
    uint64_t trashed;
};

static void survey_release(struct survey *survey)
{
    cJSON_Delete(survey->report.root);
    buffer_release(&survey->drafts.lines);
    buffer_release(&survey->held.lines);
    buffer_release(&survey->conflicts.lines);
    buffer_release(&survey->refusals.lines);
    image_drop(&survey->image);
    snapshots_release(&survey->snapshots);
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

static void held_note(void *context, struct entry_key key, const struct file *file)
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
    const struct text stem = name_stem(key.name);
    CLEANUP(buffer_release) struct buffer other = {0};
    if (version->is_in_trash)
        buffer_printf(&other, ".trash/%s/%s", key.directory, key.name);
    else
        buffer_printf(&other, ".history/%s/%.*s/%s.json", key.directory, (int)stem.size, stem.data,
                      time_stamp(version->time, version->ordinal).string);
    cJSON *const item = section_add(section, key);
    if (item) {
        report_time(section->report, item, "time", version->time);
        report_string(section->report, item, "other", buffer_string(&other));
    }
    buffer_printf(&section->lines, "%s/%s was changed on both sides; the other version is %s%c",
                  key.directory, key.name, buffer_string(&other), 0);
}

static void refusal_note(void *context, const struct rejection *rejection)
{
    struct section *const section = context;
    CLEANUP(buffer_release) struct buffer path = {0};
    buffer_printf(&path, ".rejected/%s.json", rejection->stem);
    cJSON *const item = section_add(section, rejection->key);
    if (item) {
        report_time(section->report, item, "time", rejection->time);
        report_string(section->report, item, "reason", rejection->reason);
        report_string(section->report, item, "text", buffer_string(&path));
    }
    buffer_printf(&section->lines, "%s (%s)%c", rejection->reason, buffer_string(&path), 0);
}

static int survey_gather(const struct invocation *invocation, struct survey *survey,
                         struct error *error)
{
    struct store *const store = invocation->store;
    const struct entry_key anywhere = {0};
    if (invocation->fs)
        fs_visit_drafts(invocation->fs, draft_note, &survey->drafts);
    store_visit(store, NULL, held_note, &survey->held);
    if (store_visit_versions(store, VERSIONS_CONFLICTS, anywhere, conflict_note, &survey->conflicts,
                             error) < 0 ||
        store_count_versions(store, VERSIONS_TRASH, &survey->trashed, error) < 0)
        return error->code;
    return store_visit_rejected(store, refusal_note, &survey->refusals, error);
}

static bool suggests_rotation(const struct survey *survey)
{
    const uint64_t limit = survey->image->format->rotate_size;
    return limit > 0 && survey->status.file_size > limit;
}

static void report_begin(const struct invocation *invocation, struct survey *survey,
                         const char *fault)
{
    const struct store_info *const info = store_info(invocation->store);
    struct report *const report = &survey->report;
    cJSON *const root = report_object(report, NULL, NULL);
    report_string(report, root, "store", info->path);
    report_string(report, root, "format", info->format->name);
    report_number(report, root, "size", survey->status.file_size);
    report_boolean(report, root, "mounted", invocation->mountpoint != NULL);
    report_string(report, root, "mountpoint", invocation->mountpoint);
    cJSON *const collections = report_object(report, root, "collections");
    for (size_t i = 0; i < survey->image->count; i++)
        report_number(report, collections, survey->image->collections[i].directory.string,
                      survey->image->collections[i].count);
    report_number(report, root, "queued", survey->status.queued);
    report_number(report, root, "commits", survey->status.commits);
    report_number(report, root, "bytes_written", survey->status.bytes_written);
    report_string(report, root, "fault", fault);
    report_string(report, root, "notice", info->notice);
    report_boolean(report, root, "suggests_rotation", suggests_rotation(survey));
    report_number(report, root, "snapshots", survey->snapshots.count);
    survey->drafts = (struct section){report, report_array(report, root, "drafts"), {0}, 0};
    survey->held = (struct section){report, report_array(report, root, "held"), {0}, 0};
    survey->conflicts = (struct section){report, report_array(report, root, "conflicts"), {0}, 0};
    survey->refusals = (struct section){report, report_array(report, root, "rejected"), {0}, 0};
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

static void survey_print(const struct invocation *invocation, const struct survey *survey,
                         const char *fault)
{
    const struct store_info *const info = store_info(invocation->store);
    CLEANUP(buffer_release) struct buffer counts = {0};
    output_counts(&counts, survey->image);
    output_line(invocation, "store      %s (%s, %s)", info->path, info->format->name,
                amount_bytes(survey->status.file_size).string);
    output_line(invocation, "mount      %s",
                invocation->mountpoint ? invocation->mountpoint : "none");
    output_line(invocation, "entries    %s", buffer_string(&counts));
    if (survey->status.queued == 0)
        output_line(invocation, "queue      empty");
    else
        output_line(invocation, "queue      %s waiting%s",
                    amount_of(survey->status.queued, "entry", "entries").string,
                    invocation->fs ? "" : "; 'entryfs sync' commits them");
    output_line(invocation, "kept       %s, %s",
                amount_of(survey->snapshots.count, "snapshot", "snapshots").string,
                amount_of(survey->trashed, "deleted entry", "deleted entries").string);
    section_print(invocation, "draft", &survey->drafts, SIZE_MAX);
    section_print(invocation, "held", &survey->held, SIZE_MAX);
    section_print(invocation, "conflict", &survey->conflicts, SIZE_MAX);
    section_print(invocation, "refused", &survey->refusals, REFUSALS_SHOWN);
    if (info->notice)
        output_line(invocation, "notice     %s", info->notice);
    if (suggests_rotation(survey))
        output_line(invocation, "advice     its owner slows down at this size; 'entryfs rotate' "
                                "archives the oldest entries");
    if (fault)
        output_line(invocation, "fault      %s", fault);
}

static int status_run(struct invocation *invocation, struct error *error)
{
    CLEANUP(survey_release) struct survey survey = {.image = store_image(invocation->store)};
    if (!survey.image)
        return error_no_memory(error);
    if (snapshots_list(store_info(invocation->store), &survey.snapshots, error) < 0)
        return error->code;
    store_status(invocation->store, &survey.status);
    CLEANUP(buffer_release) struct buffer described = {0};
    error_format(&survey.status.fault, &described);
    const char *const fault = survey.status.fault.code < 0 ? buffer_string(&described) : NULL;
    const bool is_json = invocation_option(invocation, "--json") != NULL;
    if (is_json)
        report_begin(invocation, &survey, fault);
    if (survey_gather(invocation, &survey, error) < 0)
        return error->code;
    if (is_json) {
        report_number(&survey.report, survey.report.root, "trashed", survey.trashed);
        return report_print(&survey.report, invocation, error);
    }
    survey_print(invocation, &survey, fault);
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
