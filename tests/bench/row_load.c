/* The store is in the page cache for all three. Every mount is the store's first. */
#include "bench/bench.h"

/* Below this, starting a process and making the state outweigh the parsing. */
#define TARGET_SIZE (100 * MEGABYTE)

static void dialect_time(const struct plan *plan, const struct dialect *dialect,
                         double check_target)
{
    const struct corpus corpus = corpus_of_size(dialect, plan->size);
    corpus_write_store(&corpus, "store.json");
    CLEANUP(buffer_release) struct buffer verdict = {0};
    SAMPLES(jq);
    SAMPLES(mounts);
    SAMPLES(checks);
    for (size_t round = 0; round < plan->rounds; round++) {
        samples_add(&jq, RUN("jq", "empty", "store.json"));
        samples_add(&checks, RUN_INTO(&verdict, ENTRYFS_PROGRAM, "check", "store.json"));
        require_count("clean verdicts",
                      count_in_text(buffer_text(&verdict),
                                    LABEL(": ok (%s, %zu entries)", dialect->name, corpus.count)),
                      1);
        {
            MOUNTED mount = mounting_store();
            samples_add(&mounts, mount.startup);
            REQUIRE(size_of_file(corpus_path(&corpus, "mnt", corpus.count - 1).string) > 0);
        }
        RUN("rm", "-r", "store.json.entryfs");
    }
    const bool has_targets = plan->size >= TARGET_SIZE;
    const struct label name =
        label_of("jq empty, %.1f MB", (double)size_of_file("store.json") / MEGABYTE);
    const struct figure theirs = MEDIAN(name.string, &jq);
    report_speedup(MEDIAN(LABEL("mount, %s", dialect->name), &mounts), theirs,
                   has_targets ? 10 : NO_TARGET);
    report_speedup(MEDIAN(LABEL("check, %s", dialect->name), &checks), theirs,
                   has_targets ? check_target : NO_TARGET);
    REQUIRE(remove("store.json") == 0);
}

void row_load(const struct plan *plan)
{
    dialect_time(plan, &DIALECT_NATIVE, 15);
    dialect_time(plan, &DIALECT_CHOFF, 15);
    dialect_time(plan, &DIALECT_CHATGPT, 15);
    /* Its check also hashes every entry. */
    dialect_time(plan, &DIALECT_FORGE, 10);
}
