/* `entryfs search` prints the entries that match a query. */
#include "base/time.h"
#include "base/utf8.h"
#include "cli/hit.h"
#include "format/phrases.h"
#include "ops/search/excerpt.h"
#include "store/lookup.h"

enum {
    EXCERPT_COLUMNS = 100,
    EXCERPT_COLUMNS_MIN = 20,
    INDENT = 4,
};

struct palette {
    const char *title;
    const char *detail;
    const char *match;
    const char *reset;
};

static const struct palette COLOURED = {"\033[1m", "\033[2m", "\033[1;31m", "\033[0m"};
static const struct palette PLAIN = {"", "", "", ""};

/* Two lines for a terminal; for a pipe, one line of four fields between tabs. */
static void add_result(struct buffer *out, const struct terminal *terminal,
                       const struct query *query, const struct hit *hit)
{
    const struct palette *const palette = terminal->has_colour ? &COLOURED : &PLAIN;
    const char *const gap = terminal->is_output ? "  " : "\t";
    const struct time_text date =
        hit->has_time ? time_format(hit->time, "%Y-%m-%d") : (struct time_text){"undated"};
    buffer_printf(out, "%s%s%s", date.string, gap, palette->title);
    hit_add_title(out, hit);
    buffer_printf(out, "%s%s%s", palette->reset, gap, palette->detail);
    hit_add_reference(out, hit);
    buffer_add_string(out, palette->reset);

    struct excerpt_style style = {EXCERPT_COLUMNS, palette->match, palette->reset};
    if (terminal->is_output && terminal->columns >= INDENT + EXCERPT_COLUMNS_MIN)
        style.columns = terminal->columns - INDENT;
    CLEANUP(buffer_release) struct buffer excerpt = {0};
    excerpt_add(&excerpt, query, hit, &style);
    out->failed |= excerpt.failed;
    if (!terminal->is_output)
        buffer_add_byte(out, '\t');
    else if (excerpt.size > 0)
        buffer_printf(out, "\n%*s", INDENT, "");
    buffer_add(out, buffer_text(&excerpt));
}

static void add_path(struct buffer *out, const struct invocation *invocation, const struct hit *hit)
{
    if (invocation->mountpoint) {
        (invocation->terminal.is_output ? utf8_add_printable
                                        : buffer_add)(out, text_of(invocation->mountpoint));
        buffer_add_byte(out, '/');
    }
    buffer_printf(out, "%s/%s", hit->collection->directory.string, entry_name(hit->entry));
}

static int print_lines(const struct invocation *invocation, const struct query *query,
                       const struct hit *hits, size_t count, struct error *error)
{
    const bool wants_paths = invocation_option(invocation, "--paths") != NULL;
    CLEANUP(buffer_release) struct buffer line = {0};
    for (size_t i = 0; i < count; i++) {
        line.size = 0;
        if (wants_paths)
            add_path(&line, invocation, &hits[i]);
        else
            add_result(&line, &invocation->terminal, query, &hits[i]);
        buffer_add_byte(&line, '\n');
        if (line.failed)
            return error_no_memory(error);
        if (!output_raw(invocation, buffer_text(&line)))
            break;
    }
    return 0;
}

static int print_json(const struct invocation *invocation, const struct hit *hits, size_t count,
                      struct error *error)
{
    struct report report = {0};
    cJSON *const array = report_array(&report, NULL, NULL);
    for (size_t i = 0; i < count; i++)
        hit_report(&report, array, &hits[i]);
    return report_print(&report, invocation, error);
}

/* Warns of an "in:" filter that names no collection, which would look like a search that found
 * nothing. */
static void collections_check(const struct invocation *invocation, const struct query *query,
                              const struct image *image)
{
    for (const struct term *term = query->terms; term < query->terms + query->count; term++) {
        bool is_known = term->type != TERM_COLLECTION;
        for (size_t i = 0; i < image->count && !is_known; i++)
            is_known =
                phrase_equals(&term->phrase, text_of(image->collections[i].directory.string));
        if (is_known)
            continue;
        CLEANUP(buffer_release) struct buffer counts = {0};
        output_counts(&counts, image);
        output_warning(invocation, "warning: in: names no collection of %s, which has %s",
                       invocation->store_path, buffer_string(&counts));
        return;
    }
}

static int search_command_run(struct invocation *invocation, struct error *error)
{
    const bool wants_json = invocation_option(invocation, "--json") != NULL;
    if (wants_json && invocation_option(invocation, "--paths"))
        return error_set(error, ERROR_USAGE, "--json and --paths exclude each other; give one");
    uint64_t limit = UINT64_MAX, offset = 0;
    CLEANUP(query_release) struct query query = {0};
    if (invocation_number(invocation, "--limit", &limit, error) < 0 ||
        invocation_number(invocation, "--offset", &offset, error) < 0 ||
        query_parse_arguments(&query, invocation->operands + 1, invocation->operand_count - 1,
                              error) < 0)
        return error->code;
    CLEANUP(image_drop) struct image *image = store_image_unpinned(invocation->store);
    CLEANUP(hits_release) struct hits hits = {0};
    invocation_progress(invocation, "Searching");
    if (!image || search_run(&query, image, &hits) < 0)
        return error_no_memory(error);
    hits_sort_newest_first(&hits);
    invocation_progress_yield(invocation);

    const size_t left = offset < hits.count ? hits.count - (size_t)offset : 0;
    const struct hit *const first = left > 0 ? &hits.items[offset] : NULL;
    const size_t count = limit < left ? (size_t)limit : left;
    const int result = wants_json ? print_json(invocation, first, count, error)
                                  : print_lines(invocation, &query, first, count, error);
    collections_check(invocation, &query, image);
    return result == 0 && left == 0 ? EXIT_PROBLEMS : result;
}

const struct command COMMAND_SEARCH = {
    .name = "search",
    .synopsis = "TARGET [QUERY...] [--limit N] [--offset N] [--json | --paths]",
    .summary = "find entries by their words, tags and dates",
    .description =
        "Lists the entries that match, newest first, and exits with 1 if none does. Words and\n"
        "\"quoted phrases\" must all occur, in any case. The arguments are joined into one query,\n"
        "so a phrase needs quotes that the shell passes on: '\"tide tables\"'.\n"
        "\n"
        "Filters are tag: session: project: title: in:COLLECTION after:DATE before:DATE, and "
        "for\n" PHRASE_MARKER_OWNER
        " context: state: anchor: type: insight: level: pattern: source:. In a filter, a,b means\n"
        "either. A leading - negates. In a mount, ls '.search/QUERY' does the same.",
    .example = "entryfs search ~/memory certificate tag:ops,urgent after:2026-05 -expired",
    .options =
        (const struct option_spec[]){
            {"--limit", "N", "print at most N entries"},
            {"--offset", "N", "skip the first N"},
            {"--json", NULL, "print an array with id, collection, name, title and time"},
            {"--paths", NULL, "print each entry's file, for xargs"},
            {0}},
    .operands = {.min = 1, .max = SIZE_MAX},
    .needs = NEEDS_READING,
    .takes_dashed = true,
    .run = search_command_run,
};
