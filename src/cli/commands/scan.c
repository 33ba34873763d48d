/* `entryfs scan` lists likely secrets, masked. */
#include "ops/scan/scan.h"

#include "cli/output.h"
#include "cli/report.h"

/* The text names this many places of a secret; --json has all. */
enum {
    PLACES_SHOWN = 10
};

/* Takes the next place off a list of them, and returns it masked, in `scratch`. Null at the end. */
static const char *place_take(struct text *places, const struct leaks *leaks,
                              struct buffer *scratch)
{
    if (places->size == 0)
        return NULL;
    const struct text place = text_of(places->data);
    *places = text_between(text_end(place) + 1, text_end(*places));
    scratch->size = 0;
    leaks_add_masked(scratch, leaks, place);
    return buffer_string(scratch);
}

static const char *secret_masked(const struct leak *leak, struct buffer *scratch)
{
    scratch->size = 0;
    leak_add_masked(scratch, leak);
    return buffer_string(scratch);
}

static int text_print(const struct invocation *invocation, const struct leaks *leaks,
                      struct error *error)
{
    CLEANUP(buffer_release) struct buffer scratch = {0};
    for (size_t i = 0; i < leaks->count; i++) {
        const struct leak *const leak = leaks->items[i];
        output_line(invocation, "%s %s", leak->shape->kind, secret_masked(leak, &scratch));
        struct text places = buffer_text(&leak->places);
        for (size_t shown = 0; shown < PLACES_SHOWN && places.size > 0; shown++)
            output_line(invocation, "  %s", place_take(&places, leaks, &scratch));
        if (leak->place_count > PLACES_SHOWN)
            output_line(invocation, "  and %zu more", leak->place_count - PLACES_SHOWN);
    }
    for (struct text places = buffer_text(&leaks->unread); places.size > 0;)
        output_line(invocation, "Not scanned: %s: it cannot be read",
                    place_take(&places, leaks, &scratch));
    if (leaks->count == 0)
        output_line(invocation, "Found no likely secret.");
    else
        output_line(invocation,
                    "Found %s. Revoke what is real; 'entryfs purge --found' erases every copy.",
                    amount_of(leaks->count, "likely secret", "likely secrets").string);
    return scratch.failed ? error_no_memory(error) : 0;
}

static void places_report(struct report *report, cJSON *array, const struct leaks *leaks,
                          struct text places)
{
    CLEANUP(buffer_release) struct buffer scratch = {0};
    while (places.size > 0)
        report_string(report, array, NULL, place_take(&places, leaks, &scratch));
    report->failed |= scratch.failed;
}

static int json_print(const struct invocation *invocation, const struct leaks *leaks,
                      struct error *error)
{
    CLEANUP(buffer_release) struct buffer scratch = {0};
    struct report report = {0};
    cJSON *const root = report_object(&report, NULL, NULL);
    cJSON *const secrets = report_array(&report, root, "secrets");
    for (size_t i = 0; i < leaks->count; i++) {
        const struct leak *const leak = leaks->items[i];
        cJSON *const item = report_object(&report, secrets, NULL);
        report_string(&report, item, "kind", leak->shape->kind);
        report_string(&report, item, "masked", secret_masked(leak, &scratch));
        places_report(&report, report_array(&report, item, "places"), leaks,
                      buffer_text(&leak->places));
    }
    places_report(&report, report_array(&report, root, "unread"), leaks,
                  buffer_text(&leaks->unread));
    report.failed |= scratch.failed;
    return report_print(&report, invocation, error);
}

static int scan_run(struct invocation *invocation, struct error *error)
{
    CLEANUP(leaks_release) struct leaks leaks = {0};
    invocation_progress(invocation, "Scanning");
    if (scan_store(invocation->store, SCAN_COPIES, &leaks, error) < 0)
        return error->code;
    invocation_progress_yield(invocation);
    if ((invocation_option(invocation, "--json") ? json_print : text_print)(invocation, &leaks,
                                                                            error) < 0)
        return error->code;
    return leaks.count > 0 || leaks.unread.size > 0 ? EXIT_PROBLEMS : 0;
}

const struct command COMMAND_SCAN = {
    .name = "scan",
    .synopsis = "TARGET [--json]",
    .summary = "find likely secrets in the store and all its versions",
    .description =
        "Looks for well-known kinds of token, private keys and passwords in URLs: in the entries,\n"
        ".trash, .history, .rejected, the snapshots and .attachments. It prints each one masked,\n"
        "with its places, and exits 1 if there is any. 'entryfs purge --found' erases them.",
    .example = "entryfs scan ~/memory",
    .options = (const struct option_spec[]){{"--json", NULL, "print one JSON object"}, {0}},
    .operands = {.min = 1, .max = 1},
    .needs = NEEDS_READING,
    .reads_all = true,
    .run = scan_run,
};
