/*
 * Fails, and crashes at, each I/O call of an operation in turn. Afterwards the store file is the
 * old or the new one, nothing acknowledged is missing, and the store works again.
 */
#include "fault/crash.h"
#include "fault/seam.h"
#include "store/snapshots.h"
#include "store/sync.h"
#include "support/pairs.h"
#include "support/random.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#define FIRST "a=1 b=1"
#define QUEUED "a=2 c=1"
#define RESTORED "b=0 a=0"

struct scenario {
    /* Leaves the state of an earlier process behind. Then opening is the operation. */
    bool (*earlier)(void);
    int (*prepare)(struct store *store);
    int (*operate)(struct store *store);
    const char *before; /* how the store reads */
    const char *after;
    const char *acknowledged; /* a version of `a` that must never be lost; may be null */
    bool commits;             /* success means that the store file has it */
};

enum outsider {
    OUTSIDER_NONE,
    OUTSIDER_ADDS,
    OUTSIDER_EDITS,
};

struct fault {
    const char *name;
    int answer;             /* for the interceptor; 0 is a crash */
    bool lasts;             /* later calls get it too */
    bool is_fatal;          /* the process dies after the operation */
    enum outsider outsider; /* what the owner does before the next opening */
    bool is_thorough;       /* only under ENTRYFS_TEST_LONG */
};

static const struct fault FAULTS[] = {
    {"one EIO", .answer = -EIO},
    {"lasting ENOSPC", -ENOSPC, .lasts = true},
    {"a short write", .answer = CALL_CUT_SHORT},
    {"a crash", .is_fatal = true},
    {"a crash, then the owner adds", .is_fatal = true, .outsider = OUTSIDER_ADDS},
    {"a crash, then the owner edits", .is_fatal = true, .outsider = OUTSIDER_EDITS},
    {"lasting EIO, then a crash", -EIO, .lasts = true, .is_fatal = true},
    {"lasting EIO", -EIO, .lasts = true, .is_thorough = true},
    {"one ENOSPC", -ENOSPC, .is_thorough = true},
    {"one EIO, then a crash", -EIO, .is_fatal = true, .is_thorough = true},
    {"a short write, then a crash", CALL_CUT_SHORT, .is_fatal = true, .is_thorough = true},
};

/* Shared with the child that crashes. */
static struct trial {
    const struct scenario *scenario;
    const struct fault *fault;
    size_t target;
    size_t calls;
    bool has_passed;
    char key[300];
} * trial;

static bool fault_applies(int answer, enum call_kind type)
{
    if (answer == CALL_CUT_SHORT)
        return type == CALL_WRITE;
    /* Dying before a call that changes nothing is the same as dying before the next. */
    if (answer == 0)
        return type != CALL_READ && type != CALL_STAT && type != CALL_OPEN && type != CALL_LEASE;
    return answer != -ENOSPC || type == CALL_WRITE || type == CALL_SYNC || type == CALL_CREATE ||
           type == CALL_RENAME;
}

static int fault_inject(const struct call *call)
{
    const struct fault *const fault = trial->fault;
    if (!fault_applies(fault->answer, call->type) || ++trial->calls < trial->target)
        return 0;
    if (trial->calls > trial->target)
        return fault->lasts ? fault->answer : 0;
    (void)snprintf(trial->key, sizeof trial->key, "kind %d on %s", call->type, call_name(call));
    if (fault->answer == 0)
        crash_now();
    return fault->answer;
}

/* `*store` is null afterwards if it could not be opened. Does not assert. */
static int operation_run(struct store **store)
{
    const struct scenario *const scenario = trial->scenario;
    seam_intercept(scenario->earlier ? fault_inject : NULL);
    int result = pairs_try_open(PAIRS_STORE, STORE_WRITE, store, &(struct error){0});
    if (result == 0 && scenario->prepare)
        result = scenario->prepare(*store);
    seam_intercept(fault_inject);
    if (result == 0)
        result = scenario->operate(*store);
    seam_intercept(NULL);
    return result;
}

static bool operation_run_in_child(void)
{
    static struct store *store;
    return operation_run(&store) == 0;
}

static void assert_either(const char *actual, const char *one, const char *other)
{
    if (strcmp(actual, one) != 0 && strcmp(actual, other) != 0)
        test_fail("\"%s\" is neither \"%s\" nor \"%s\"", actual, one, other);
}

static void file_check(bool is_acknowledged)
{
    const struct scenario *const scenario = trial->scenario;
    const char *const pairs = pairs_of_file(PAIRS_STORE);
    if (is_acknowledged && scenario->commits)
        assert_pairs(pairs, scenario->after);
    else if (strcmp(pairs, FIRST) != 0)
        assert_either(pairs, scenario->before, scenario->after);
    assert_file(PAIRS_STORE, pairs_text(pairs));
}

static void assert_kept(struct store *store, const char *pair)
{
    if (!pairs_include(pairs_of_store(store), pair) &&
        !pairs_include(pairs_of_versions(store, VERSIONS_HISTORY), pair) &&
        !pairs_include(pairs_of_versions(store, VERSIONS_TRASH), pair))
        test_fail("%s is lost", pair);
}

static void outsider_write(void)
{
    const char *const pairs = pairs_of_file(PAIRS_STORE);
    char *const a = strstr(pairs, "a=");
    if (trial->fault->outsider == OUTSIDER_ADDS)
        pairs_replace(kept_printf("z=1 %s", pairs));
    if (trial->fault->outsider == OUTSIDER_EDITS && a) {
        a[2] = '9';
        pairs_replace(pairs);
    }
}

static void store_check(struct store *store, bool is_acknowledged)
{
    const struct scenario *const scenario = trial->scenario;
    const char *pairs = pairs_of_store(store);
    if (trial->fault->outsider == OUTSIDER_ADDS)
        pairs = kept_replace(text_of(pairs), "z=1 ", "").data;
    if (trial->fault->outsider == OUTSIDER_EDITS && strstr(pairs_of_file(PAIRS_STORE), "a="))
        assert_true(pairs_include(pairs, "a=9"));
    else
        assert_either(pairs, scenario->after, is_acknowledged ? scenario->after : scenario->before);
    if (scenario->acknowledged && (is_acknowledged || strcmp(scenario->before, FIRST) != 0))
        assert_kept(store, scenario->acknowledged);
}

static void healing_check(struct store **store)
{
    const char *const expected = kept_printf("%s n=1", pairs_of_store(*store));
    assert_int_equal(pairs_save(*store, "n=1"), 0);
    assert_pairs(pairs_sync(*store), expected);
    CLEANUP(snapshots_release) struct snapshots snapshots = {0};
    assert_int_equal(snapshots_list(store_info(*store), &snapshots, &(struct error){0}), 0);
    assert_true(snapshots.count > 0);
    for (size_t i = 0; i < snapshots.count; i++)
        assert_true(strlen(pairs_of_file(snapshots.items[i].path)) > 0);
    store_close(store);
    assert_text(disk_list("."), "restored.json " PAIRS_STORE " " PAIRS_STATE);
    assert_text(disk_list(PAIRS_STATE), ".gitignore backups files lock state.db");
    assert_file(PAIRS_STATE "/.gitignore", TEXT("*\n"));
}

static void trial_run(void)
{
    if (disk_exists(PAIRS_STATE))
        assert_int_equal(disk_remove(PAIRS_STATE), 0);
    pairs_replace(FIRST);
    disk_write("restored.json", pairs_text(RESTORED));
    if (trial->scenario->earlier)
        (void)crash_after(trial->scenario->earlier);
    struct store *store = NULL;
    const bool is_acknowledged =
        trial->fault->is_fatal ? crash_after(operation_run_in_child) : operation_run(&store) == 0;
    assert_true(is_acknowledged || trial->calls >= trial->target);
    file_check(is_acknowledged);
    outsider_write();
    if (store && !is_acknowledged && !trial->scenario->commits)
        assert_pairs(pairs_of_store(store), trial->scenario->before);
    if (!store)
        store = pairs_open();
    /* A restore that failed after its rename shows at the next look. */
    store_refresh(store);
    store_check(store, is_acknowledged);
    healing_check(&store);
}

/* Forking is slow under ASan. The plain build tries every call. */
#ifdef __SANITIZE_ADDRESS__
#define QUICK_STRIDE 4
#else
#define QUICK_STRIDE 1
#endif

static void sweep(const struct scenario *scenario)
{
    const size_t stride = random_trials(QUICK_STRIDE, 1);
    size_t trials = 0;
    for (const struct fault *fault = FAULTS; fault < FAULTS + COUNT_OF(FAULTS); fault++) {
        if (fault->is_thorough && !random_trials(false, true))
            continue;
        size_t count = 0;
        do {
            *trial = (struct trial){scenario, fault, .target = 1 + count++ * stride};
            trial_run();
            trial->has_passed = true;
        } while (trial->calls >= trial->target);
        assert_true(count > 1);
        trials += count - 1;
    }
    print_message("%zu faults\n", trials);
}

static int sweep_teardown(void **state)
{
    seam_intercept(NULL);
    if (!trial->has_passed)
        print_error("under %s at call %zu (%s)\n", trial->fault->name, trial->target, trial->key);
    return scratch_teardown(state);
}

static int a_save(struct store *store)
{
    return pairs_save(store, "a=2");
}

static int a_rename(struct store *store)
{
    return pairs_rename(store, "a", "c=1");
}

static int a_remove(struct store *store)
{
    return pairs_remove(store, "a");
}

static int changes_queue(struct store *store)
{
    const int result = pairs_save(store, QUEUED);
    return result < 0 ? result : pairs_remove(store, "b");
}

static int commit(struct store *store)
{
    return store_sync(store, &(struct error){0});
}

static int changes_commit(struct store *store)
{
    const int result = changes_queue(store);
    return result < 0 ? result : commit(store);
}

static int snapshot(struct store *store)
{
    const int result = snapshots_take(store, "named", NULL, &(struct error){0});
    if (result == 0 && !disk_exists(PAIRS_STATE "/backups/named.json"))
        test_fail("the snapshot is missing");
    return result;
}

static int restore(struct store *store)
{
    return pairs_restore(store, "restored.json");
}

static int nothing(struct store *store)
{
    (void)store;
    return 0;
}

static bool never_open(void)
{
    return true;
}

static int crash_at_rename(const struct call *call)
{
    if (call_is(call, CALL_RENAME, PAIRS_STORE))
        crash_now();
    return 0;
}

static int crash_after_rename(const struct call *call)
{
    static bool has_renamed;
    if (has_renamed)
        crash_now();
    has_renamed = call_is(call, CALL_RENAME, PAIRS_STORE);
    return 0;
}

static bool die_before_rename(void)
{
    seam_intercept(crash_at_rename);
    return changes_commit(pairs_open()) == 0;
}

static bool die_after_rename(void)
{
    seam_intercept(crash_after_rename);
    return changes_commit(pairs_open()) == 0;
}

static void test_first_opening(void **state)
{
    (void)state;
    sweep(&(struct scenario){never_open, NULL, nothing, FIRST, FIRST, NULL, false});
}

static void test_save(void **state)
{
    (void)state;
    sweep(&(struct scenario){NULL, NULL, a_save, FIRST, "a=2 b=1", "a=2", false});
}

static void test_rename(void **state)
{
    (void)state;
    sweep(&(struct scenario){NULL, NULL, a_rename, FIRST, "c=1 b=1", NULL, false});
}

static void test_remove(void **state)
{
    (void)state;
    sweep(&(struct scenario){NULL, NULL, a_remove, FIRST, "b=1", "a=1", false});
}

static void test_commit(void **state)
{
    (void)state;
    sweep(&(struct scenario){NULL, changes_queue, commit, QUEUED, QUEUED, "a=2", true});
}

static void test_snapshot(void **state)
{
    (void)state;
    sweep(&(struct scenario){NULL, changes_commit, snapshot, QUEUED, QUEUED, "a=2", true});
}

static void test_restore(void **state)
{
    (void)state;
    sweep(&(struct scenario){NULL, changes_commit, restore, QUEUED, RESTORED, "a=2", true});
}

static void test_replay_before_rename(void **state)
{
    (void)state;
    sweep(&(struct scenario){die_before_rename, NULL, nothing, QUEUED, QUEUED, "a=2", false});
}

static void test_replay_after_rename(void **state)
{
    (void)state;
    sweep(&(struct scenario){die_after_rename, NULL, nothing, QUEUED, QUEUED, "a=2", true});
}

#define sweep_test(function)                                                                       \
    cmocka_unit_test_setup_teardown(function, scratch_setup, sweep_teardown)

int main(void)
{
    trial = mmap(NULL, sizeof *trial, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (trial == MAP_FAILED)
        return 1;
    /* Thousands of small files come and go, which is several times quicker in memory. */
    if (access("/dev/shm", W_OK) == 0)
        setenv("TMPDIR", "/dev/shm", false);
    seam_intercept(NULL);
    const struct CMUnitTest tests[] = {
        sweep_test(test_first_opening),
        sweep_test(test_save),
        sweep_test(test_rename),
        sweep_test(test_remove),
        sweep_test(test_commit),
        sweep_test(test_snapshot),
        sweep_test(test_restore),
        sweep_test(test_replay_before_rename),
        sweep_test(test_replay_after_rename),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
