/* One thread reads warm entries, first alone and then while another waits for a commit. */
#include "bench/bench.h"

#include <pthread.h>
#include <stdatomic.h>

static void *commit_await(void *is_done)
{
    time_sync_directory("mnt");
    atomic_store((atomic_bool *)is_done, true);
    return NULL;
}

/* Leaves out entry 0, which is the one that is saved. */
static void read_next(const struct corpus *warm, struct samples *times, struct buffer *text)
{
    const size_t index = 1 + times->count % (warm->count - 1);
    samples_add(times, time_read(corpus_path(warm, "mnt", index).string, text));
    require_count("ids in an entry", count_in_text(buffer_text(text), corpus_id(index).string), 1);
}

void row_latency(const struct plan *plan)
{
    const struct corpus corpus = corpus_of_size(&DIALECT_CHOFF, plan->size);
    const struct corpus warm = {corpus.dialect, corpus.count < 1000 ? corpus.count : 1000};
    corpus_write_store(&corpus, "store.json");
    MOUNTED mount = mounting_store();
    CLEANUP(buffer_release) struct buffer text = {0};
    SAMPLES(cold);
    SAMPLES(idle);
    SAMPLES(busy);
    while (cold.count < warm.count - 1)
        read_next(&warm, &cold, &text);
    for (size_t round = 1; round <= plan->rounds; round++) {
        for (size_t i = 0; i < plan_scaled(plan, 5000); i++)
            read_next(&warm, &idle, &text);
        corpus_save(&corpus, mount.directory, 0, round);
        atomic_bool is_done = false;
        pthread_t waiter;
        REQUIRE(pthread_create(&waiter, NULL, commit_await, &is_done) == 0);
        do
            read_next(&warm, &busy, &text);
        while (!is_done);
        REQUIRE(pthread_join(waiter, NULL) == 0);
    }
    corpus_require(plan->rounds, 1);
    report_ratio(UNIT_TIME, (struct figure){"p99 during a commit", samples_p99(&busy)},
                 (struct figure){"p99 when idle", samples_p99(&idle)}, 10);
    report_ratio(UNIT_TIME, MEDIAN("median during a commit", &busy),
                 MEDIAN("median when idle", &idle), NO_TARGET);
    report_figure(UNIT_TIME, MEDIAN("median of first reads", &cold));
}
