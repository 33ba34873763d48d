/* Both programs look for a word in another case than the text has, and list the files. */
#include "bench/bench.h"

static void word_time(const struct plan *plan, const char *name, const char *word, size_t hits)
{
    CLEANUP(buffer_release) struct buffer output = {0};
    SAMPLES(ours);
    SAMPLES(theirs);
    for (size_t round = 0; round < 3 * plan->rounds; round++) {
        samples_add(&theirs, RUN_INTO(&output, "rg", "-il", "--no-ignore", word, "plain"));
        require_count("files from rg", count_in_text(buffer_text(&output), ".json\n"), hits);
        samples_add(&ours, RUN_INTO(&output, ENTRYFS_PROGRAM, "search", "mnt", word, "--paths"));
        require_count("search results", count_in_text(buffer_text(&output), ".json\n"), hits);
    }
    report_speedup(MEDIAN(name, &ours), MEDIAN("rg -il, plain files", &theirs), 1);
}

void row_search(const struct plan *plan)
{
    const struct corpus corpus = {&DIALECT_CHOFF, plan_scaled(plan, 10000)};
    const size_t rare = (corpus.count + RARE_INTERVAL - 1) / RARE_INTERVAL;
    corpus_write_store(&corpus, "store.json");
    corpus_write_files(&corpus, "plain", 0);
    MOUNTED mount = mounting_store();
    word_time(plan, "a word in 1% of them", "quarantine", rare);
    word_time(plan, "the same, not ASCII", "überlänge", rare);
    word_time(plan, "a word in all", "revision", corpus.count);
}
