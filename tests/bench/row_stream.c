/* A save every 10 ms. A committer that never paused would be busy for all of that time. */
#include "base/clock.h"
#include "bench/bench.h"

#define INTERVAL (10 * MILLISECOND)

void row_stream(const struct plan *plan)
{
    const struct corpus corpus = corpus_of_size(&DIALECT_CHOFF, plan->size);
    corpus_write_store(&corpus, "store.json");
    MOUNTED mount = mounting_store();
    const size_t saves = plan_scaled(plan, 1000);
    const int64_t written_before = usage_written(mount.pid), start = clock_monotonic();
    for (size_t i = 0; i < saves; i++) {
        corpus_save(&corpus, mount.directory, i % corpus.count, 1 + i);
        clock_sleep(INTERVAL);
    }
    const int64_t elapsed = clock_monotonic() - start;
    const int64_t written = usage_written(mount.pid) - written_before;
    const int64_t commits = mounting_status(&mount, "commits");
    time_sync_directory(mount.directory);
    corpus_require(saves, 1);

    SAMPLES(costs);
    for (size_t revision = 1; revision <= 3; revision++) {
        corpus_save(&corpus, mount.directory, 0, saves + revision);
        samples_add(&costs, time_sync_directory(mount.directory));
    }

    report_ratio(UNIT_COUNT, (struct figure){"commits", commits},
                 (struct figure){"saves", (int64_t)saves}, NO_TARGET);
    report_ratio(UNIT_TIME,
                 (struct figure){"commits times their cost", commits * samples_median(&costs)},
                 (struct figure){"the stream", elapsed}, NO_TARGET);
    report_ratio(UNIT_BYTES, (struct figure){"written", written},
                 (struct figure){"the store", size_of_file("store.json")}, NO_TARGET);
}
