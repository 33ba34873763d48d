/* A commit is timed from the return of a save until fsync on the mount's directory returns. */
#include "base/clock.h"
#include "bench/bench.h"

/* As the commit does, this frees the file that it replaces. */
static int64_t replace_time(struct text text)
{
    const int64_t start = clock_monotonic();
    time_write_synced("plain.tmp", text);
    REQUIRE(rename("plain.tmp", "plain.json") == 0);
    time_sync_directory(".");
    return clock_monotonic() - start;
}

void row_commit(const struct plan *plan)
{
    const struct corpus corpus = corpus_of_size(&DIALECT_CHOFF, plan->size);
    CLEANUP(buffer_release) struct buffer whole = {0};
    corpus_write_store(&corpus, "store.json");
    time_read("store.json", &whole);
    MOUNTED mount = mounting_store();
    SAMPLES(commits);
    SAMPLES(plain);
    /* The first commit of a mount also takes a snapshot. */
    corpus_save(&corpus, mount.directory, 0, 1);
    const int64_t first = time_sync_directory(mount.directory);
    replace_time(buffer_text(&whole));
    const size_t count = 2 * plan->rounds + 1;
    for (size_t i = 0; i < count; i++) {
        samples_add(&plain, replace_time(buffer_text(&whole)));
        corpus_save(&corpus, mount.directory, 0, 2 + i);
        samples_add(&commits, time_sync_directory(mount.directory));
    }
    corpus_require(1 + count, 1);
    require_count("commits", (size_t)mounting_status(&mount, "commits"), 1 + count);
    const struct figure floor = MEDIAN("write, fsync, rename", &plain);
    report_ratio(UNIT_TIME, MEDIAN("commit", &commits), floor, 1.25);
    report_ratio(UNIT_TIME, (struct figure){"the first, with its snapshot", first}, floor,
                 NO_TARGET);
}
