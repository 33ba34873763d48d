/*
 * Each round adds a fresh thousand, edits them and removes them. Each step ends with a sync.
 * bindfs shows what FUSE and the syncs cost by themselves, with no validation, history or commit.
 */
#include "bench/bench.h"

/* Adds the time of the closing sync to `syncs`, unless that is null. */
static int64_t step_time(const char *command, struct samples *syncs)
{
    const int64_t elapsed = shell_run("mnt/conversations", command, NULL);
    const int64_t sync = RUN(ENTRYFS_PROGRAM, "sync", "mnt");
    if (syncs)
        samples_add(syncs, sync);
    return elapsed + sync;
}

/* Copies the new files with a sync for each, and removes them again. */
static int64_t synced_copy_time(const char *target)
{
    const int64_t elapsed = RUN("rsync", "-a", "--fsync", "new/conversations/", target);
    shell_run(target, "xargs -a ../../names rm && sync .", NULL);
    return elapsed;
}

void row_bulk(const struct plan *plan)
{
    const struct corpus corpus = {&DIALECT_CHOFF, plan_scaled(plan, 10000)};
    const size_t count = plan_scaled(plan, 1000);
    corpus_write_store(&corpus, "store.json");
    corpus_write_files(&corpus, "plain", 0);
    MOUNTED mount = mounting_store();
    MOUNTED bind = mounting_bindfs("plain", "bind");
    SAMPLES(plain);
    SAMPLES(bound);
    SAMPLES(syncs);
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
        samples_add(&plain, synced_copy_time("plain/conversations/"));
        samples_add(&bound, synced_copy_time("bind/conversations/"));
        const int64_t before = usage_written(mount.pid);
        samples_add(&copies, step_time("rsync -a ../../new/conversations/ ./", &syncs));
        samples_add(&written, usage_written(mount.pid) - before);
        corpus_require(0, corpus.count + count);
        samples_add(&edits, step_time(edit.string, NULL));
        corpus_require(1, count);
        samples_add(&removals, step_time("xargs -a ../../names rm", NULL));
        corpus_require(1, 0);
        corpus_require(0, corpus.count);
        RUN("rm", "-r", "new");
    }
    const struct figure floor = MEDIAN("rsync -a --fsync, plain", &plain);
    report_ratio(UNIT_TIME, MEDIAN("rsync -a", &copies), floor, 1.25);
    report_ratio(UNIT_TIME, MEDIAN("its closing sync", &syncs), floor, NO_TARGET);
    report_ratio(UNIT_TIME, MEDIAN("rsync -a --fsync, bindfs", &bound), floor, NO_TARGET);
    report_ratio(UNIT_TIME, MEDIAN("sed -i", &edits), floor, 1.25);
    report_ratio(UNIT_TIME, MEDIAN("rm", &removals), floor, 2);
    report_ratio(UNIT_BYTES, MEDIAN("written during the rsync", &written),
                 (struct figure){"the store", size_of_file("store.json")}, NO_TARGET);
}
