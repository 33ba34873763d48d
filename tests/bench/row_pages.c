/* A first listing has a fresh mount of its own, so that neither kind of file warms the other. */
#include "bench/bench.h"

static const char *const DIRECTORIES[] = {"mnt/conversations", "mnt/.markdown/conversations"};

static int64_t listing_time(const char *options, size_t side, size_t count)
{
    CLEANUP(buffer_release) struct buffer output = {0};
    const int64_t elapsed = RUN_INTO(&output, "ls", options, DIRECTORIES[side]);
    require_count("files in the listing",
                  count_in_text(buffer_text(&output), side == 0 ? ".json\n" : ".md\n"), count);
    return elapsed;
}

static void listings_time(const struct plan *plan, const char *options, size_t count)
{
    struct samples first[2] = {{0}}, again[2] = {{0}};
    for (size_t round = 0; round < 2 * plan->rounds; round++) {
        const size_t side = round % 2;
        MOUNTED mount = mounting_store();
        samples_add(&first[side], listing_time(options, side, count));
        for (size_t i = 0; i < 3; i++)
            samples_add(&again[side], listing_time(options, side, count));
    }
    report_ratio(UNIT_TIME, MEDIAN(LABEL("ls %s", options), &again[1]),
                 MEDIAN("JSON files", &again[0]), 2);
    report_ratio(UNIT_TIME, MEDIAN(LABEL("ls %s, the first time", options), &first[1]),
                 MEDIAN("JSON files", &first[0]), 2);
    for (size_t side = 0; side < 2; side++) {
        samples_release(&first[side]);
        samples_release(&again[side]);
    }
}

void row_pages(const struct plan *plan)
{
    const struct corpus corpus = {&DIALECT_CHATGPT, plan_scaled(plan, 10000)};
    corpus_write_store(&corpus, "store.json");
    listings_time(plan, "-1", corpus.count);
    listings_time(plan, "-l", corpus.count);
}
