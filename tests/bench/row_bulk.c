/* Each round adds a fresh thousand, edits them and removes them. Each step ends with a sync. */
#include "bench/bench.h"

static int64_t step_time(const char *command)
{
    const int64_t elapsed = shell_run("mnt/conversations", command, NULL);
    return elapsed + RUN(ENTRYFS_PROGRAM, "sync", "mnt");
}

void row_bulk(const struct plan *plan)
{
    const struct corpus corpus = {&DIALECT_CHOFF, plan_scaled(plan, 10000)};
    const size_t count = plan_scaled(plan, 1000);
    corpus_write_store(&corpus, "store.json");
    corpus_write_files(&corpus, "plain", 0);
    MOUNTED mount = mounting_store();
    SAMPLES(plain);
    SAMPLES(copies);
    SAMPLES(edits);
    SAMPLES(removals);
    SAMPLES(written);
    const struct label edit = label_of("xargs -a ../../names sed -i 's/%s/%s/'",
                                       corpus_title(0).string, corpus_title(1).string);
    for (size_t round = 0; round < plan->rounds; round++) {
        const size_t first = corpus.count + round * count;
        corpus_write_files(&(struct corpus){corpus.dialect, first + count}, "new", first);
        shell_run("new/conversations", "ls >../../names", NULL);
        samples_add(&plain,
                    RUN("rsync", "-a", "--fsync", "new/conversations/", "plain/conversations/"));
        const int64_t before = usage_written(mount.pid);
        samples_add(&copies, step_time("rsync -a ../../new/conversations/ ./"));
        samples_add(&written, usage_written(mount.pid) - before);
        corpus_require(0, corpus.count + count);
        samples_add(&edits, step_time(edit.string));
        corpus_require(1, count);
        samples_add(&removals, step_time("xargs -a ../../names rm"));
        corpus_require(1, 0);
        corpus_require(0, corpus.count);
        shell_run("plain/conversations", "xargs -a ../../names rm && rm -r ../../new", NULL);
    }
    const struct figure floor = MEDIAN("rsync -a --fsync, plain", &plain);
    report_ratio(UNIT_TIME, MEDIAN("rsync -a", &copies), floor, 1.25);
    report_ratio(UNIT_TIME, MEDIAN("sed -i", &edits), floor, 1.25);
    report_ratio(UNIT_TIME, MEDIAN("rm", &removals), floor, 2);
    report_ratio(UNIT_BYTES, MEDIAN("written during the rsync", &written),
                 (struct figure){"the store", size_of_file("store.json")}, NO_TARGET);
}
