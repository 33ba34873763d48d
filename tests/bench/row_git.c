/* Each repository lies inside the directory that it tracks, so the mount's .git is in the mount. */
#include "base/clock.h"
#include "bench/bench.h"

static void repository_fill(const char *directory)
{
    shell_run(
        directory,
        "git init -q && git -c core.compression=0 add -A && git -c gc.auto=0 "
        "-c user.name=bench -c user.email=bench@example.invalid commit -qm entries && sync -f ..",
        NULL);
}

static int64_t status_time(const char *directory, size_t changes)
{
    CLEANUP(buffer_release) struct buffer output = {0};
    const int64_t elapsed = RUN_INTO(&output, "git", "-C", directory, "status", "--porcelain");
    require_count("changes in git status", count_in_text(buffer_text(&output), "\n"), changes);
    return elapsed;
}

void row_git(const struct plan *plan)
{
    const struct corpus corpus = {&DIALECT_CHOFF, plan_scaled(plan, 10000)};
    corpus_write_store(&corpus, "store.json");
    corpus_write_files(&corpus, "plain", 0);
    MOUNTED mount = mounting_store();
    MOUNTED bind = mounting_bindfs("plain", "bind");
    RUN(ENTRYFS_PROGRAM, "git-setup", mount.directory);
    /* git rereads a file that is as new as the index, which would time something else. */
    clock_sleep(SECOND);
    repository_fill(mount.directory);
    repository_fill("plain");
    SAMPLES(ours);
    SAMPLES(plain);
    SAMPLES(bound);
    for (size_t round = 0; round < 3 * plan->rounds; round++) {
        samples_add(&plain, status_time("plain", 0));
        samples_add(&ours, status_time(mount.directory, 0));
        samples_add(&bound, status_time(bind.directory, 0));
    }
    corpus_save(&corpus, mount.directory, corpus.count - 1, 1);
    status_time(mount.directory, 1);
    const struct figure status = MEDIAN("git status", &ours);
    report_ratio(UNIT_TIME, status, MEDIAN("plain directory", &plain), 1.5);
    report_speedup(status, MEDIAN("bindfs", &bound), NO_TARGET);
}
