#include "cli/several_stores.h"

#include "cli/dispatch.h"
#include "cli/output.h"
#include "cli/report.h"
#include "json/value.h"

#include <stdlib.h>

struct record {
    int64_t time;
    size_t start; /* of its printed form, in `bytes` */
};

struct records {
    struct buffer bytes;  /* what each search printed */
    struct buffer stores; /* their headers, each with its NUL */
    struct record *items;
    size_t count;
    size_t capacity;
    bool is_incomplete;
};

static void records_release(struct records *records)
{
    buffer_release(&records->bytes);
    buffer_release(&records->stores);
    free(records->items);
}

/* Runs the same search on one target. The -o settings are those of the first alone. */
static int target_search(const struct invocation *invocation, const char *target,
                         struct buffer *output)
{
    CLEANUP(pointer_free)
    const char **words =
        calloc(2 * invocation->option_count + invocation->operand_count + 1, sizeof *words);
    output->failed |= !words;
    if (!words)
        return EXIT_FAILURE;
    size_t count = 0;
    for (size_t i = 0; i < invocation->option_count; i++) {
        const struct option_spec *const spec = invocation->options[i].spec;
        if (strcmp(spec->name, "--also") == 0 ||
            (strcmp(spec->name, "-o") == 0 && target != invocation->operands[0]))
            continue;
        words[count++] = spec->name;
        if (spec->argument)
            words[count++] = invocation->options[i].value;
    }
    words[count++] = "--";
    words[count++] = target;
    for (size_t i = 1; i < invocation->operand_count; i++)
        words[count++] = invocation->operands[i];
    const struct inner_command search = {invocation->command->name, words, count, text_of(target)};
    return dispatch_within(invocation, &search, output);
}

/* Adds the hits of one target, unless another name of the same store came before. */
static int records_add(struct records *records, const struct invocation *invocation,
                       const char *target, struct error *error)
{
    struct buffer *const bytes = &records->bytes;
    size_t at = bytes->size;
    const int status = target_search(invocation, target, bytes);
    const char *const all = buffer_string(bytes);
    if (bytes->failed)
        return error_no_memory(error);
    records->is_incomplete |= status != 0;
    if (status != 0)
        return 0;
    const struct text header = {all + at, strlen(all + at) + 1};
    if (!text_starts_with(header, TEXT(RECORDS_HEADER))) {
        error_describe(error, -EPROTO,
                       "its daemon is too old for --also; unmount, and mount again");
        return error_in_file(error, target);
    }
    if (text_find(buffer_text(&records->stores), header))
        return 0;
    buffer_add(&records->stores, header);
    for (at += header.size; at < bytes->size;) {
        const struct record record = {strtoll(all + at, NULL, 10), at + strlen(all + at) + 1};
        if (record.start >= bytes->size)
            break;
        if (!ARRAY_APPEND(records->items, records->count, records->capacity, record))
            return error_no_memory(error);
        at = record.start + strlen(all + record.start) + 1;
    }
    return records->stores.failed ? error_no_memory(error) : 0;
}

/* At equal times, the order is that of the command line. */
static int record_compare(const void *left, const void *right)
{
    const struct record *const a = left, *const b = right;
    if (a->time != b->time)
        return a->time > b->time ? -1 : 1;
    return (a->start > b->start) - (a->start < b->start);
}

int several_stores_search(const struct invocation *invocation, struct window window,
                          struct error *error)
{
    CLEANUP(records_release) struct records records = {0};
    size_t cursor = 0;
    for (const char *target = invocation->operands[0]; target;
         target = invocation_option_next(invocation, "--also", &cursor))
        if (records_add(&records, invocation, target, error) < 0)
            return error->code;
    if (records.count > 0)
        qsort(records.items, records.count, sizeof *records.items, record_compare);

    struct report report = {0};
    const bool wants_json = invocation_option(invocation, "--json") != NULL;
    cJSON *const array = wants_json ? report_array(&report, NULL, NULL) : NULL;
    for (uint64_t i = window.offset; i < records.count && i - window.offset < window.limit; i++) {
        const struct text printed = text_of(records.bytes.data + records.items[i].start);
        if (wants_json)
            report_raw(&report, array, NULL, json_root(printed));
        else if (!output_raw(invocation, printed))
            break;
    }
    if (wants_json && report_print(&report, invocation, error) < 0)
        return error->code;
    return records.is_incomplete || window.offset >= records.count ? PREPARE_PROBLEMS
                                                                   : PREPARE_FINISHED;
}
