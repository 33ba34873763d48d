/*
 * Saves come in bursts without a pause, so most of them meet a commit in progress. The comparisons
 * run between the bursts, and have the disk to themselves.
 */
#include "base/clock.h"
#include "base/file.h"
#include "bench/bench.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

/* Node cannot hold a string of more than 512 MB. */
#define NODE_SIZE_MAX (400 * MEGABYTE)
#define NODE_TARGET_SIZE (10 * MEGABYTE)

static int64_t append_time(int fd, struct text text)
{
    const int64_t start = clock_monotonic();
    REQUIRE(file_write(fd, text) == 0 && fdatasync(fd) == 0);
    return clock_monotonic() - start;
}

static int64_t node_time(size_t revision)
{
    CLEANUP(buffer_release) struct buffer output = {0};
    const struct label title = corpus_title(revision);
    RUN_INTO(&output, "node", NODE_SCRIPT, "node.json", corpus_id(0).string, title.string);
    require_count("entries saved by Node", count_in_file("node.json", title.string), 1);
    time_sync_directory(".");
    RUN("sync", "node.json");
    return strtoll(buffer_string(&output), NULL, 10);
}

static void files_time(const struct corpus *corpus, const char *root, size_t revision,
                       struct samples *times)
{
    CLEANUP(buffer_release) struct buffer text = {0};
    for (size_t i = 0; i < corpus->count; i++) {
        corpus_render(corpus, i, revision, &text);
        samples_add(times,
                    time_write_synced(corpus_path(corpus, root, i).string, buffer_text(&text)));
    }
}

void row_save(const struct plan *plan)
{
    const struct corpus corpus = corpus_of_size(&DIALECT_CHOFF, plan->size);
    const size_t wanted = plan_scaled(plan, 200);
    const struct corpus burst = {corpus.dialect, wanted < corpus.count ? wanted : corpus.count};
    const bool has_node = plan->size <= NODE_SIZE_MAX;
    corpus_write_store(&corpus, "store.json");
    if (has_node)
        corpus_write_store(&corpus, "node.json");
    corpus_write_files(&burst, "plain", 0);
    MOUNTED mount = mounting_store();
    MOUNTED bind = mounting_bindfs("plain", "bind");
    CLEANUP(fd_close) int log = open("log", O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0644);
    CLEANUP(buffer_release) struct buffer text = {0};
    corpus_render(&corpus, 0, 0, &text);
    SAMPLES(saves);
    SAMPLES(appends);
    SAMPLES(plain);
    SAMPLES(bound);
    SAMPLES(node);
    for (size_t round = 1; round <= plan->rounds; round++) {
        for (size_t i = 0; i < burst.count; i++)
            samples_add(&appends, append_time(log, buffer_text(&text)));
        for (size_t i = 0; i < burst.count; i++)
            samples_add(&saves, corpus_save(&corpus, mount.directory,
                                            i * (corpus.count / burst.count), round));
        time_sync_directory(mount.directory);
        corpus_require(round, burst.count);
        files_time(&burst, "plain", round, &plain);
        files_time(&burst, bind.directory, round, &bound);
        if (has_node)
            samples_add(&node, node_time(round));
    }
    const struct figure save = MEDIAN("open, write, close", &saves);
    report_ratio(UNIT_TIME, save, MEDIAN("append with fdatasync", &appends), 2);
    report_ratio(UNIT_TIME, save, MEDIAN("plain file with fsync", &plain), NO_TARGET);
    report_ratio(UNIT_TIME, save, MEDIAN("bindfs with fsync", &bound), NO_TARGET);
    if (has_node)
        report_speedup(save, MEDIAN("Node script", &node),
                       plan->size >= NODE_TARGET_SIZE ? 100 : NO_TARGET);
    report_ratio(UNIT_TIME, (struct figure){"p99", samples_p99(&saves)},
                 (struct figure){"p99 of the append", samples_p99(&appends)}, NO_TARGET);
}
