#include "fault/sweep_appends.h"

#include "fault/crash.h"
#include "fault/sweep.h"
#include "store/sync.h"
#include "support/lines.h"
#include "support/pairs.h"

#include <fcntl.h>
#include <sys/mman.h>

#define A "{\"id\":\"a\",\"n\":1}\n"
#define B "{\"id\":\"b\"}\n"
#define SAME "{\"n\":0}\n"
#define EDITED "{\"id\":\"a\",\"n\":2}"

enum moment {
    BEFORE_COMMIT,
    WHILE_WRITING, /* the new file */
    AFTER_INTENT,
    LATE,         /* into the old file, after the rename */
    AFTER_RENAME, /* into the new one */
    MOMENTS,
};

static const char *const LINES[MOMENTS] = {A B, SAME, B SAME, SAME A, SAME B};
#define ALL_LINES A B SAME B SAME SAME A SAME B

/* Shared with the child that crashes. */
static struct appender {
    enum moment next;
    bool has_renamed;
    bool is_released; /* from the lease */
    int old;          /* the first store file */
} * appender;

static void lines_add_through(enum moment last)
{
    while (appender->next <= last &&
           (appender->next == LATE ? lines_try_append_to(appender->old, LINES[LATE])
                                   : lines_try_append(LINES_STORE, LINES[appender->next])))
        appender->next++;
}

static void appender_observe(const struct call *call)
{
    if (appender->is_released)
        lines_add_through(AFTER_RENAME);
    else if (call_is(call, CALL_CREATE, LINES_STATE "-tmp0"))
        lines_add_through(WHILE_WRITING);
    else if (appender->next == AFTER_INTENT && call_is(call, CALL_SYNC, "state.db-wal"))
        lines_add_through(AFTER_INTENT);
    if (call_is(call, CALL_RENAME, LINES_STORE))
        appender->has_renamed = true;
    appender->is_released |= appender->has_renamed && call->type == CALL_LEASE;
}

static struct store *store;

static bool changes_queue(void)
{
    const bool is_queued =
        pairs_try_open(LINES_STORE, STORE_WRITE, &store, &(struct error){0}) == 0 &&
        lines_save(store, "a.json", EDITED, NULL) == 0 && lines_remove(store, "b.json") == 0;
    lines_add_through(BEFORE_COMMIT);
    return is_queued;
}

static bool changes_commit(void)
{
    const bool is_queued = changes_queue();
    sweep_faults_start(appender_observe);
    const bool is_done = is_queued && store_sync(store, &(struct error){0}) == 0;
    sweep_faults_stop();
    return is_done;
}

static int crash_after_rename(const struct call *call)
{
    if (appender->has_renamed)
        crash_now();
    appender_observe(call);
    return 0;
}

static bool die_after_rename(void)
{
    seam_intercept(crash_after_rename);
    return changes_queue() && store_sync(store, &(struct error){0}) == 0;
}

static bool reopen(void)
{
    sweep_faults_start(appender_observe);
    const int result = pairs_try_open(LINES_STORE, STORE_WRITE, &store, &(struct error){0});
    sweep_faults_stop();
    return result == 0;
}

static void trial_run(const struct fault *fault, bool (*earlier)(void), bool (*operate)(void))
{
    const struct text descriptors = disk_list("/proc/self/fd");
    if (disk_exists(LINES_STATE))
        assert_int_equal(disk_remove(LINES_STATE), 0);
    disk_write(LINES_STORE, TEXT(A B SAME));
    *appender = (struct appender){.old = open(LINES_STORE, O_PATH | O_CLOEXEC)};
    if (earlier) {
        assert_false(crash_after(earlier));
        lines_add_through(AFTER_RENAME);
    }
    (void)(fault->is_fatal ? crash_after(operate) : operate());
    lines_add_through(AFTER_RENAME);
    assert_int_equal(appender->next, MOMENTS);
    fd_close(&appender->old);

    if (!store)
        store = lines_open();
    assert_text(lines_sync(store), EDITED "\n" SAME ALL_LINES);
    assert_text(lines_of_store(store), EDITED "\n" SAME ALL_LINES);
    assert_pairs(pairs_of_versions(store, VERSIONS_CONFLICTS), "");
    uint64_t trashed = 0;
    assert_int_equal(store_count_versions(store, VERSIONS_TRASH, &trashed, &(struct error){0}), 0);
    assert_int_equal(trashed, 1);
    store_close(&store);
    assert_text(disk_list("."), LINES_STORE " " LINES_STATE);
    assert_lacks(disk_list(LINES_STATE "/backups"), "unmerged");
    assert_text_equal(disk_list("/proc/self/fd"), descriptors);
    kept_release();
}

static void appender_sweep(void (*run)(const struct fault *fault), bool is_opening)
{
    store = NULL;
    appender =
        mmap(NULL, sizeof *appender, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    assert_true(appender != MAP_FAILED);
    sweep_trials(run, is_opening);
    munmap(appender, sizeof *appender);
}

static void commit_trial(const struct fault *fault)
{
    trial_run(fault, NULL, changes_commit);
}

static void replay_trial(const struct fault *fault)
{
    trial_run(fault, die_after_rename, reopen);
}

void test_commit_beside_appender(void **state)
{
    (void)state;
    appender_sweep(commit_trial, false);
}

void test_replay_beside_appender(void **state)
{
    (void)state;
    appender_sweep(replay_trial, true);
}
