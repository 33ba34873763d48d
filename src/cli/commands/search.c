/* `entryfs search` prints the entries that match a query. */
#include "backend/directory/detect.h"
#include "base/file.h"
#include "base/time.h"
#include "base/utf8.h"
#include "cli/hit.h"
#include "cli/several_stores.h"
#include "daemon/mount_table.h"
#include "format/phrases.h"
#include "ops/search/excerpt.h"
#include "save/markdown/page_name.h"
#include "state/paths.h"
#include "store/lookup.h"

#include <inttypes.h>
#include <unistd.h>

#define ERROR_READER_GONE (-EPIPE)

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

/* Two lines for a terminal; for a pipe, one line of fields between tabs. */
static void add_result(struct buffer *out, const struct invocation *invocation,
                       const struct query *query, const struct hit *hit)
{
    const struct terminal *const terminal = &invocation->terminal;
    const struct text target = buffer_text(&invocation->input);
    const struct palette *const palette = terminal->has_colour ? &COLOURED : &PLAIN;
    const char *const gap = terminal->is_output ? "  " : "\t";
    const struct time_text date =
        hit->has_time ? time_format(hit->time, "%Y-%m-%d") : (struct time_text){"undated"};
    buffer_printf(out, "%s%s%s", date.string, gap, palette->title);
    hit_add_title(out, hit);
    buffer_printf(out, "%s%s%s", palette->reset, gap, palette->detail);
    hit_add_reference(out, hit);
    if (target.size > 0 && terminal->is_output) {
        buffer_add_string(out, " in ");
        utf8_add_printable(out, target);
    }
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
    if (target.size > 0 && !terminal->is_output) {
        buffer_add_byte(out, '\t');
        utf8_add_printable(out, target);
    }
}

/*
 * An entry's file or page. In one search of several stores, it says which store if no mount does.
 */
static void add_path(struct buffer *out, const struct invocation *invocation,
                     struct page_paths *pages, const struct hit *hit)
{
    const struct text root =
        invocation->mountpoint ? text_of(invocation->mountpoint) : buffer_text(&invocation->input);
    (invocation->terminal.is_output ? utf8_add_printable : buffer_add)(out, root);
    if (root.size > 0)
        buffer_add_byte(out, invocation->mountpoint ? '/' : ':');
    if (invocation_option(invocation, "--markdown"))
        page_path_add(pages, hit->collection, hit->entry, out);
    else
        buffer_printf(out, "%s/%s", hit->collection->directory.string, entry_name(hit->entry));
}

/* 0, ERROR_READER_GONE or -ENOMEM. */
static int print_line(const struct invocation *invocation, const struct query *query,
                      struct page_paths *pages, const struct hit *hit)
{
    CLEANUP(buffer_release) struct buffer line = {0};
    if (invocation_option(invocation, "--paths") || invocation_option(invocation, "--markdown"))
        add_path(&line, invocation, pages, hit);
    else
        add_result(&line, invocation, query, hit);
    buffer_add_byte(&line, '\n');
    return line.failed                                  ? -ENOMEM
           : output_raw(invocation, buffer_text(&line)) ? 0
                                                        : ERROR_READER_GONE;
}

static int print_lines(const struct invocation *invocation, const struct query *query,
                       const struct hit *hits, size_t count, struct error *error)
{
    CLEANUP(page_paths_release) struct page_paths pages = {0};
    int result = 0;
    for (size_t i = 0; i < count && result == 0; i++)
        result = print_line(invocation, query, &pages, &hits[i]);
    return result == -ENOMEM ? error_no_memory(error) : 0;
}

/* In the form that cli/several_stores.h describes. */
static int print_records(const struct invocation *invocation, const struct query *query,
                         const struct hits *hits, struct window window, struct error *error)
{
    CLEANUP(page_paths_release) struct page_paths pages = {0};
    (void)fprintf(invocation->out, RECORDS_HEADER "%s%c", store_info(invocation->store)->path, 0);
    int result = 0;
    for (size_t i = 0;
         i < hits->count && result == 0 && (i < window.offset || i - window.offset < window.limit);
         i++) {
        const struct hit *const hit = &hits->items[i];
        (void)fprintf(invocation->out, "%" PRId64 "%c", hit->has_time ? hit->time : INT64_MIN, 0);
        if (invocation_option(invocation, "--json")) {
            struct report report = {0};
            report_text(&report, hit_report(&report, NULL, hit), "target",
                        buffer_text(&invocation->input));
            result = report_print(&report, invocation, error);
        } else {
            result = print_line(invocation, query, &pages, hit);
        }
        (void)fputc(0, invocation->out);
    }
    return result == -ENOMEM ? error_no_memory(error) : 0;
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

static int arguments_read(const struct invocation *invocation, struct query *query,
                          struct window *window, struct error *error)
{
    const char *const paths = invocation_option(invocation, "--paths")      ? "--paths"
                              : invocation_option(invocation, "--markdown") ? "--markdown"
                                                                            : NULL;
    if (paths && invocation_option(invocation, "--json"))
        return error_set(error, ERROR_USAGE, "--json and %s exclude each other; give one", paths);
    *window = (struct window){.limit = UINT64_MAX};
    if (invocation_number(invocation, "--limit", &window->limit, error) < 0 ||
        invocation_number(invocation, "--offset", &window->offset, error) < 0)
        return error->code;
    return query_parse_arguments(query, invocation->operands + 1, invocation->operand_count - 1,
                                 error);
}

static bool names_store(const char *word)
{
    struct stat status;
    if (stat(word, &status) < 0)
        return false;
    CLEANUP(pointer_free) char *path = path_resolve(word);
    CLEANUP(pointer_free) char *state_path = state_path_of(word);
    CLEANUP(mount_entry_release) struct mount_entry mount = {0};
    if (path && mount_table_find_path(path, &mount))
        return strcmp(path, mount.mountpoint) == 0;
    if (state_path && access(state_path, F_OK) == 0)
        return true;
    return S_ISDIR(status.st_mode) ? path && strchr(word, '/') && directory_is_store(path, NULL)
                                   : store_suffix_of(word) != SUFFIX_UNKNOWN;
}

static int search_prepare(struct invocation *invocation, struct error *error)
{
    if (invocation->input.size > 0)
        return 0;
    /* grep takes several files, so people write several stores here. */
    for (size_t i = 1; i < invocation->operand_count; i++)
        if (names_store(invocation->operands[i]))
            output_warning(invocation,
                           "warning: %s is taken as a word to find, though it names a store; to "
                           "search it too, put --also before it",
                           invocation->operands[i]);
    if (!invocation_option(invocation, "--also"))
        return 0;
    CLEANUP(query_release) struct query query = {0};
    struct window window;
    if (arguments_read(invocation, &query, &window, error) < 0)
        return error->code;
    size_t cursor = 0;
    for (const char *target; (target = invocation_option_next(invocation, "--also", &cursor));)
        if (!target[0])
            return error_set(error, ERROR_USAGE, "a path is empty; write --also TARGET");
    return several_stores_search(invocation, window, error);
}

static int search_command_run(struct invocation *invocation, struct error *error)
{
    const bool wants_json = invocation_option(invocation, "--json") != NULL;
    CLEANUP(query_release) struct query query = {0};
    struct window window;
    if (arguments_read(invocation, &query, &window, error) < 0)
        return error->code;
    CLEANUP(image_drop) struct image *image = store_image_unpinned(invocation->store);
    CLEANUP(hits_release) struct hits hits = {0};
    invocation_progress(invocation, "Searching");
    if (!image || search_run(&query, image, &hits) < 0)
        return error_no_memory(error);
    hits_sort_newest_first(&hits);
    invocation_progress_yield(invocation);
    if (invocation->input.size > 0) {
        collections_check(invocation, &query, image);
        return print_records(invocation, &query, &hits, window, error);
    }

    const size_t left = window.offset < hits.count ? hits.count - (size_t)window.offset : 0;
    const struct hit *const first = left > 0 ? &hits.items[window.offset] : NULL;
    const size_t count = window.limit < left ? (size_t)window.limit : left;
    const int result = wants_json ? print_json(invocation, first, count, error)
                                  : print_lines(invocation, &query, first, count, error);
    collections_check(invocation, &query, image);
    return result == 0 && left == 0 ? EXIT_PROBLEMS : result;
}

const struct command COMMAND_SEARCH = {
    .name = "search",
    .synopsis = "TARGET [QUERY...] [--also TARGET]... [--limit N] [--offset N] [--json | --paths | "
                "--markdown]",
    .summary = "find entries by their words, tags and dates",
    .description =
        "Lists the entries that match, newest first, and exits with 1 if none does. Words and\n"
        "\"quoted phrases\" must all occur, in any case. The arguments are joined into one query,\n"
        "so a phrase needs quotes that the shell passes on: '\"tide tables\"'.\n"
        "\n"
        "any:a,b finds either word, and word:java only the whole word. With role:user, words "
        "count\n"
        "only in what that speaker said; likewise assistant, system and tool.\n"
        "\n"
        "Filters are tag: session: project: title: in:COLLECTION after:DATE before:DATE, and "
        "for\n" PHRASE_MARKER_OWNER
        " context: state: anchor: type: insight: level: pattern: source:. In a filter, a,b means\n"
        "either. A leading - negates. In a mount, ls '.search/QUERY' does the same.",
    .example = "entryfs search ~/memory certificate tag:ops,urgent after:2026-05 -expired",
    .options =
        (const struct option_spec[]){
            {"--also", "TARGET", "search this store too; may be repeated"},
            {"--limit", "N", "print at most N entries"},
            {"--offset", "N", "skip the first N"},
            {"--json", NULL, "print an array with id, collection, name, title and time"},
            {"--paths", NULL, "print each entry's file, for xargs"},
            {"--markdown", NULL, "print each entry's page in .markdown"},
            {0}},
    .operands = {.min = 1, .max = SIZE_MAX},
    .needs = NEEDS_READING,
    .takes_dashed = true,
    .prepare = search_prepare,
    .run = search_command_run,
};
