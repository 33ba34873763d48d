/* Each figure is the daemon's highest resident memory during one phase. */
#include "base/clock.h"
#include "bench/bench.h"

#define ALLOWANCE (32 * MEGABYTE)

static void peak_report(const struct mounting *mount, const char *phase, double factor)
{
    report_limit(UNIT_BYTES, (struct figure){phase, usage_take_peak(mount->pid)},
                 (int64_t)(factor * (double)size_of_file("store.json")) + ALLOWANCE);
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
    MOUNTED mount = mounting_store();
    peak_report(&mount, "mounting", 1.2);

    CLEANUP(buffer_release) struct buffer output = {0};
    RUN_INTO(&output, "grep", "-rl", corpus_title(0).string, mount.directory);
    require_count("files read", count_in_text(buffer_text(&output), "\n"), corpus.count);
    peak_report(&mount, "reading every file", 1.2);

    const size_t saves = plan_scaled(plan, 10000);
    for (size_t i = 0; i < saves; i++)
        corpus_save(&corpus, mount.directory, i % corpus.count, 1 + i / corpus.count);
    time_sync_directory(mount.directory);
    corpus_require(0, saves < corpus.count ? corpus.count - saves : 0);
    peak_report(&mount, LABEL("%zu saves", saves), 1.2);

    reload_await(&corpus);
    peak_report(&mount, "an outside reload", 2);
}
