/*
 * The daemon's memory. A small store is on the heap, and counts as resident memory. A large one is
 * in files that the kernel may page out, so there it is anonymous memory that counts.
 */
#include "base/clock.h"
#include "bench/bench.h"

#include <sys/resource.h>

#define ALLOWANCE (32 * MEGABYTE)
#define LARGE_STORE (256 * MEGABYTE)
#define LARGE_STORE_SHARE 0.15
#define DATA_CAP (1000 * MEGABYTE)
#define BYTES_PER_ENTRY 300

/* `factor` is for a small store. */
static void peak_report(const struct mounting *mount, struct anonymous_watch *watch,
                        const char *phase, double factor)
{
    const int64_t size = size_of_file("store.json"), anonymous = anonymous_watch_take(watch);
    if (size > LARGE_STORE)
        report_ratio(UNIT_BYTES, (struct figure){LABEL("%s, anonymous", phase), anonymous},
                     (struct figure){"the store", size}, LARGE_STORE_SHARE);
    else
        report_limit(UNIT_BYTES, (struct figure){phase, usage_take_peak(mount->pid)},
                     (int64_t)(factor * (double)size) + ALLOWANCE);
}

/* Has the owner put the original store back, and waits until the mount shows it. */
static void reload_await(const struct corpus *corpus)
{
    CLEANUP(buffer_release) struct buffer text = {0};
    corpus_write_store(corpus, "owner.json");
    /* Any sooner after a commit, entryfs takes this for a race, and applies the saves again. */
    clock_sleep(2 * SECOND + 100 * MILLISECOND);
    REQUIRE(rename("owner.json", "store.json") == 0);
    const int64_t deadline = clock_monotonic() + 300 * SECOND;
    do {
        if (clock_monotonic() > deadline)
            report_failure("the mount does not show an outside change");
        clock_sleep(10 * MILLISECOND);
        time_read(corpus_path(corpus, "mnt", 0).string, &text);
    } while (count_in_text(buffer_text(&text), corpus_title(0).string) == 0);
    time_sync_directory("mnt");
}

void row_memory(const struct plan *plan)
{
    const struct corpus corpus = corpus_of_size(&DIALECT_CHOFF, plan->size);
    corpus_write_store(&corpus, "store.json");
    CLEANUP(anonymous_watch_end) struct anonymous_watch watch;
    anonymous_watch_start(&watch);
    MOUNTED mount = mounting_store();
    peak_report(&mount, &watch, "mounting", 1.2);

    CLEANUP(buffer_release) struct buffer output = {0};
    RUN_INTO(&output, "grep", "-rl", corpus_title(0).string, mount.directory);
    require_count("files read", count_in_text(buffer_text(&output), "\n"), corpus.count);
    peak_report(&mount, &watch, "reading every file", 1.2);

    const size_t saves = plan_scaled(plan, 10000);
    for (size_t i = 0; i < saves; i++)
        corpus_save(&corpus, mount.directory, i % corpus.count, 1 + i / corpus.count);
    time_sync_directory(mount.directory);
    corpus_require(0, saves < corpus.count ? corpus.count - saves : 0);
    peak_report(&mount, &watch, LABEL("%zu saves", saves), 1.2);

    reload_await(&corpus);
    peak_report(&mount, &watch, "an outside reload", 2);
}

/* RLIMIT_DATA counts all private memory that can be written, touched or not, and no mapped file. */
static struct mounting mounting_capped(void)
{
    struct rlimit usual;
    REQUIRE(getrlimit(RLIMIT_DATA, &usual) == 0 &&
            setrlimit(RLIMIT_DATA, &(struct rlimit){DATA_CAP, usual.rlim_max}) == 0);
    const struct mounting mount = mounting_store();
    REQUIRE(setrlimit(RLIMIT_DATA, &usual) == 0);
    return mount;
}

void row_capped(const struct plan *plan)
{
    const struct corpus corpus = corpus_of_size(&DIALECT_CHOFF, plan_scaled(plan, 2 * DATA_CAP));
    corpus_write_store(&corpus, "store.json");
    CLEANUP(anonymous_watch_end) struct anonymous_watch watch;
    anonymous_watch_start(&watch);
    MOUNTED mount = mounting_capped();
    report_figure(UNIT_TIME, (struct figure){"mount", mount.startup});

    const int64_t saving = corpus_save(&corpus, mount.directory, 0, 1);
    report_figure(UNIT_TIME, (struct figure){"save, snapshot and commit",
                                             saving + time_sync_directory(mount.directory)});
    corpus_require(1, 1);

    CLEANUP(buffer_release) struct buffer output = {0};
    report_figure(
        UNIT_TIME,
        (struct figure){"search", RUN_INTO(&output, ENTRYFS_PROGRAM, "search", "mnt", "--paths",
                                           LABEL("\"%s\"", corpus_title(1).string))});
    require_count("entries found", count_in_text(buffer_text(&output), "\n"), 1);
    report_limit(UNIT_BYTES, (struct figure){"anonymous memory", anonymous_watch_take(&watch)},
                 DATA_CAP);
}

/* Anonymous memory beyond the store's text, once mounted and once listed. */
struct overhead {
    int64_t mounted;
    int64_t listed;
};

static struct overhead overhead_measure(size_t count)
{
    const struct corpus corpus = {&DIALECT_NOTES, count};
    corpus_write_store(&corpus, "store.json");
    const int64_t text = size_of_file("store.json");
    /* The first opening records every entry, which is no part of what they cost later. */
    RUN(ENTRYFS_PROGRAM, "sync", "store.json");
    MOUNTED mount = mounting_store();
    struct overhead overhead = {.mounted = usage_anonymous(mount.pid) - text};
    CLEANUP(buffer_release) struct buffer output = {0};
    RUN_INTO(&output, "ls", "-l", "mnt/notes");
    require_count("files listed", count_in_text(buffer_text(&output), ".json\n"), count);
    /* The kernel closes the directory a moment after ls has ended. */
    clock_sleep(100 * MILLISECOND);
    overhead.listed = usage_anonymous(mount.pid) - text;
    return overhead;
}

/* The difference of two stores leaves out what any mount takes. */
void row_entries(const struct plan *plan)
{
    const size_t few = plan_scaled(plan, 20000), more = plan_scaled(plan, 100000);
    const struct overhead small = overhead_measure(few);
    RUN("rm", "-r", "store.json", "store.json.entryfs");
    const struct overhead large = overhead_measure(few + more);
    report_figure(UNIT_COUNT, (struct figure){"bytes for each entry, mounted",
                                              (large.mounted - small.mounted) / (int64_t)more});
    report_limit(UNIT_COUNT,
                 (struct figure){"bytes for each entry, listed",
                                 (large.listed - small.listed) / (int64_t)more},
                 BYTES_PER_ENTRY);
}
