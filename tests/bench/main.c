/* Chooses the rows and sizes, and runs each in a fresh directory below the current one. */
#include "bench/bench.h"

#include <getopt.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    SIZES_MAX = 8
};

static const struct row {
    const char *name;
    void (*run)(const struct plan *plan);
    const char *summary;
    bool runs_at_each_size;
    bool is_on_request;
} ROWS[] = {
    {"save", row_save, "one durable save", true, false},
    {"commit", row_commit, "one commit", true, false},
    {"database", row_database, "a save and its commit in SQLite, 1 GB against 10 MB", false, false},
    {"bulk", row_bulk, "rsync, sed -i and rm over 1000 of 10,000 entries", false, false},
    {"load", row_load, "mount until ready, and check, in four formats", true, false},
    {"read", row_read, "ls -l, cat and grep -r over 1000 entries", false, false},
    {"first", row_first, "ls -l and grep -r over 10,000 entries, just after mounting", false,
     false},
    {"pages", row_pages, "listing 10,000 Markdown pages, and their JSON files", false, false},
    {"git", row_git, "git status over 10,000 entries", false, false},
    {"search", row_search, "a search of 10,000 entries", false, false},
    {"latency", row_latency, "reads during a commit", true, false},
    {"wait", row_wait, "the slowest read and save beside jobs on 200,000 entries", false, false},
    {"memory", row_memory, "peak memory through reads, saves and a reload", true, false},
    {"capped", row_capped, "a 2 GB store under a cap of 1 GB; only if named", false, true},
    {"entries", row_entries, "memory for each small entry, beyond its text", false, false},
    {"idle", row_idle, "wake-ups and writes while nothing happens", false, false},
    {"stream", row_stream, "what a steady stream of saves writes", true, false},
    {"many", row_many, "growth from 10,000 to 100,000 small entries", false, false},
    {"large", row_large, "growth from a 10 MB to a 100 MB entry, in 4 KB pieces", false, false},
    {"versions", row_versions, "the history of one entry of that size, after 20 edits", true,
     false},
    {"huge", row_huge, "growth from a 220 MB to a 2.2 GB line; only if named", false, true},
    {"histories", row_histories, "a coding agent's 2 GB in 2000 files; only if named", false, true},
    {"limits", row_limits, "refusal of input past each limit, under a memory cap", false, false},
};

static _Noreturn void usage_exit(FILE *out, int status)
{
    (void)fputs("usage: tools/bench [--sizes 10M,100M] [--rounds 5] [--scale 1] [ROW...]\n\n"
                "  --sizes   the stores for the rows marked *, such as 2M or 1G\n"
                "  --rounds  how often to repeat work that is timed as a whole\n"
                "  --scale   multiplies every other size, count and duration\n\n",
                out);
    for (size_t i = 0; i < COUNT_OF(ROWS); i++)
        (void)fprintf(out, "  %-7s %c %s\n", ROWS[i].name, ROWS[i].runs_at_each_size ? '*' : ' ',
                      ROWS[i].summary);
    exit(status);
}

static _Noreturn void usage_refuse(const char *what, const char *given)
{
    (void)fprintf(stderr, "bench: \"%s\" is not %s\n", given, what);
    usage_exit(stderr, 2);
}

static size_t sizes_parse(const char *list, size_t sizes[SIZES_MAX])
{
    static const char units[] = "KMG";
    static const double factors[] = {1e3, 1e6, 1e9};
    for (size_t count = 0, at = 0;; count++) {
        char *end = NULL;
        const double number = strtod(list + at, &end);
        const char *const unit = *end ? strchr(units, *end) : NULL;
        const double size = unit ? number * factors[unit - units] : 0;
        if (!(size >= 1e5 && size <= 4e9) || count == SIZES_MAX || (end[1] && end[1] != ','))
            usage_refuse("a list of up to 8 sizes from 100K to 4G", list);
        sizes[count] = (size_t)size;
        if (!end[1])
            return count + 1;
        at = (size_t)(end - list) + 2;
    }
}

static double number_parse(const char *text, double least, double most, const char *what)
{
    char *end = NULL;
    const double number = strtod(text, &end);
    if (*end || !(number >= least && number <= most))
        usage_refuse(what, text);
    return number;
}

static const struct row *row_find(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(ROWS); i++)
        if (strcmp(ROWS[i].name, name) == 0)
            return &ROWS[i];
    usage_refuse("a row", name);
}

static void row_run(const struct row *row, const struct plan *plan)
{
    char directory[] = "row-XXXXXX";
    REQUIRE(mkdtemp(directory) && chdir(directory) == 0);
    report_heading(row->name,
                   plan->scale == 1 ? row->summary
                                    : LABEL("%s (scaled by %g)", row->summary, plan->scale),
                   row->runs_at_each_size ? plan->size : 0);
    row->run(plan);
    REQUIRE(chdir("..") == 0);
    RUN("rm", "-rf", "--one-file-system", directory);
}

int main(int count, char **arguments)
{
    static const struct option options[] = {{"sizes", required_argument, NULL, 's'},
                                            {"rounds", required_argument, NULL, 'r'},
                                            {"scale", required_argument, NULL, 'x'},
                                            {"help", no_argument, NULL, 'h'},
                                            {0}};
    struct plan plan = {.scale = 1, .rounds = 5};
    size_t sizes[SIZES_MAX] = {10 * MEGABYTE, 100 * MEGABYTE}, size_count = 2;
    for (int option; (option = getopt_long(count, arguments, "h", options, NULL)) >= 0;) {
        if (option == 's')
            size_count = sizes_parse(optarg, sizes);
        else if (option == 'r')
            plan.rounds = (size_t)number_parse(optarg, 1, 1000, "a number from 1 to 1000");
        else if (option == 'x')
            plan.scale = number_parse(optarg, 0.001, 10, "a factor from 0.001 to 10");
        else
            usage_exit(option == 'h' ? stdout : stderr, option == 'h' ? 0 : 2);
    }
    bool is_named[COUNT_OF(ROWS)] = {false};
    for (int i = optind; i < count; i++)
        is_named[row_find(arguments[i]) - ROWS] = true;

    /* The user's settings must not change what the comparisons do. */
    REQUIRE(setenv("LC_ALL", "C.UTF-8", 1) == 0 && setenv("GIT_CONFIG_NOSYSTEM", "1", 1) == 0 &&
            setenv("GIT_CONFIG_GLOBAL", "/dev/null", 1) == 0 &&
            unsetenv("RIPGREP_CONFIG_PATH") == 0 && unsetenv("GIT_DIR") == 0);
    for (size_t i = 0; i < COUNT_OF(ROWS); i++) {
        if (optind < count ? !is_named[i] : ROWS[i].is_on_request)
            continue;
        for (size_t s = 0; s < (ROWS[i].runs_at_each_size ? size_count : 1); s++) {
            plan.size = sizes[s];
            row_run(&ROWS[i], &plan);
        }
    }
    report_summary();
    return 0;
}
