/* The daemon is watched after a save, once the chores that follow a commit are over. */
#include "base/clock.h"
#include "bench/bench.h"

void row_idle(const struct plan *plan)
{
    const struct corpus corpus = {&DIALECT_CHOFF, plan_scaled(plan, 1000)};
    corpus_write_store(&corpus, "store.json");
    MOUNTED mount = mounting_store();
    corpus_save(&corpus, mount.directory, 0, 1);
    time_sync_directory(mount.directory);
    corpus_require(1, 1);
    clock_sleep((int64_t)plan_scaled(plan, 3000) * MILLISECOND);
    const int64_t switches = usage_switches(mount.pid), calls = usage_write_calls(mount.pid);
    const size_t milliseconds = plan_scaled(plan, 15000);
    clock_sleep((int64_t)milliseconds * MILLISECOND);
    report_limit(UNIT_COUNT,
                 (struct figure){LABEL("wake-ups in %g s", (double)milliseconds / 1000),
                                 usage_switches(mount.pid) - switches},
                 0);
    report_limit(UNIT_COUNT, (struct figure){"writes", usage_write_calls(mount.pid) - calls}, 0);
}
