#include "fault/sweep.h"

#include "fault/allocator.h"
#include "fault/crash.h"
#include "fault/seam.h"
#include "fault/sweep_appends.h"
#include "fault/trials.h"
#include "store/mutation.h"
#include "store/snapshots.h"
#include "store/sync.h"
#include "support/fake_clock.h"
#include "support/pairs.h"
#include "support/random.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define FIRST "a=1 b=1"
#define QUEUED "a=2 c=1"
#define RESTORED "b=0 a=0"
/* The owner edits `a` too, and adds an entry. */
#define THEIRS "a=8 b=1 y=1"
#define MERGED "a=2 c=1 y=1"

struct scenario {
    /* Leaves the state of an earlier process behind. Then opening is the operation. */
    bool (*earlier)(void);
    int (*prepare)(struct store *store);
    int (*operate)(struct store *store);
    const char *before; /* how the store reads */
    const char *after;
    const char *acknowledged; /* a version of `a` that must never be lost; may be null */
    bool commits;             /* success means that the store file has it */
    bool has_theirs;          /* the owner writes THEIRS, and none of that may be lost */
};

static const struct fault *faults_begin, *faults_end;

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

static bool allocation_fails(enum allocator allocator)
{
    if (!(trial->fault->allocators & allocator) || ++trial->calls < trial->target)
        return false;
    return trial->calls == trial->target || trial->fault->lasts;
}

static void faults_start(void)
{
    if (trial->fault->allocators)
        allocator_intercept(allocation_fails);
    else
        seam_intercept(fault_inject);
}

void sweep_faults_stop(void)
{
    allocator_intercept(NULL);
    seam_intercept(NULL);
}

static void (*observer)(const struct call *call);

static int call_observe(const struct call *call)
{
    observer(call);
    return trial->fault->allocators ? 0 : fault_inject(call);
}

void sweep_faults_start(void (*observe)(const struct call *call))
{
    faults_start();
    observer = observe;
    seam_intercept(call_observe);
}

static void theirs_write(void)
{
    (void)rename("theirs.json", PAIRS_STORE);
}

/* `*store` is null afterwards if it could not be opened. Does not assert. */
static int operation_run(struct store **store)
{
    const struct scenario *const scenario = trial->scenario;
    if (scenario->earlier)
        faults_start();
    int result = pairs_try_open(PAIRS_STORE, STORE_WRITE, store, &(struct error){0});
    if (result == 0 && scenario->prepare)
        result = scenario->prepare(*store);
    faults_start();
    if (result == 0)
        result = scenario->operate(*store);
    sweep_faults_stop();
    /* If the commit failed before the owner could slip in, it writes now. */
    theirs_write();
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
    else if (strcmp(pairs, scenario->has_theirs ? THEIRS : FIRST) != 0)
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
        assert_true(pairs_include(pairs, "a=9") ||
                    (!pairs_include(pairs, "a=1") &&
                     pairs_include(pairs_of_versions(store, VERSIONS_CONFLICTS), "a=9")));
    else
        assert_either(pairs, scenario->after,
                      is_acknowledged || scenario->has_theirs ? scenario->after : scenario->before);
    if (scenario->has_theirs)
        assert_true(pairs_include(pairs_of_versions(store, VERSIONS_CONFLICTS), "a=8"));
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

static bool never_open(void)
{
    return true;
}

static void trial_run(const struct fault *fault)
{
    const struct text descriptors = disk_list("/proc/self/fd");
    if (disk_exists(PAIRS_STATE))
        assert_int_equal(disk_remove(PAIRS_STATE), 0);
    pairs_replace(FIRST);
    disk_write("restored.json", pairs_text(RESTORED));
    if (trial->scenario->has_theirs)
        disk_write("theirs.json", pairs_text(THEIRS));
    if (trial->scenario->earlier && trial->scenario->earlier != never_open)
        (void)crash_after(trial->scenario->earlier);
    struct store *store = NULL;
    const bool is_acknowledged =
        fault->is_fatal ? crash_after(operation_run_in_child) : operation_run(&store) == 0;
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
    assert_text_equal(disk_list("/proc/self/fd"), descriptors);
    kept_release();
}

static size_t stride_of(const struct fault *fault, bool is_opening)
{
    if (is_opening && fault->opening_stride > 0)
        return fault->opening_stride;
    return fault->stride > 0 ? fault->stride : 1;
}

static void trials_run(const struct scenario *scenario, void (*run)(const struct fault *fault),
                       bool is_opening)
{
    fake_clock_skip_sleeps();
    size_t trials = 0;
    for (const struct fault *fault = faults_begin; fault < faults_end; fault++) {
        if ((fault->is_thorough && !random_trials(false, true)) ||
            (!scenario && fault->outsider != OUTSIDER_NONE))
            continue;
        const size_t stride = random_trials(stride_of(fault, is_opening), 1);
        size_t count = 0;
        do {
            *trial = (struct trial){scenario, fault, .target = 1 + count++ * stride};
            run(fault);
            trial->has_passed = true;
        } while (trial->calls >= trial->target);
        assert_true(count > 1);
        trials += count - 1;
    }
    print_message("%zu faults\n", trials);
}

void sweep_trials(void (*run)(const struct fault *fault), bool is_opening)
{
    trials_run(NULL, run, is_opening);
}

static void sweep(const struct scenario *scenario)
{
    trials_run(scenario, trial_run, scenario->earlier != NULL);
}

static int sweep_teardown(void **state)
{
    sweep_faults_stop();
    if (!trial->has_passed)
        print_error("under %s at call %zu (%s)\n", trial->fault->name, trial->target, trial->key);
    return scratch_teardown(state);
}

/* Not through support/pairs.h, whose own allocations would fail. */
static int entry_save(struct store *store, const char *name, const char *value, const char *from)
{
    const struct save save = {.key = {"items", name},
                              .value = text_of(value),
                              .attributes.mode = 0600,
                              .from = {"items", from}};
    return store_save(store, &save, &(uint64_t){0}, &(struct error){0});
}

static int a_save(struct store *store)
{
    return entry_save(store, "a.json", "{\"id\":\"a\",\"value\":\"2\"}", NULL);
}

static int a_rename(struct store *store)
{
    return entry_save(store, "c.json", "{\"id\":\"c\",\"value\":\"1\"}", "a.json");
}

static int a_remove(struct store *store)
{
    return store_remove(store, (struct entry_key){"items", "a.json"}, false, NULL, &(uint64_t){0},
                        &(struct error){0});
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

static int theirs_precede(struct store *store)
{
    const int result = changes_queue(store);
    theirs_write();
    return result;
}

static int slip_at_rename(const struct call *call)
{
    if (call_is(call, CALL_RENAME, PAIRS_STORE))
        theirs_write();
    return 0;
}

static int theirs_slip_in(struct store *store)
{
    seam_intercept(slip_at_rename);
    return changes_queue(store);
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
    return slip_at_rename(call);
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
    sweep(&(struct scenario){never_open, NULL, nothing, FIRST, FIRST, NULL, false, false});
}

static void test_save(void **state)
{
    (void)state;
    sweep(&(struct scenario){NULL, NULL, a_save, FIRST, "a=2 b=1", "a=2", false, false});
}

static void test_rename(void **state)
{
    (void)state;
    sweep(&(struct scenario){NULL, NULL, a_rename, FIRST, "c=1 b=1", NULL, false, false});
}

static void test_remove(void **state)
{
    (void)state;
    sweep(&(struct scenario){NULL, NULL, a_remove, FIRST, "b=1", "a=1", false, false});
}

static void test_commit(void **state)
{
    (void)state;
    sweep(&(struct scenario){NULL, changes_queue, commit, QUEUED, QUEUED, "a=2", true, false});
}

static void test_snapshot(void **state)
{
    (void)state;
    sweep(&(struct scenario){NULL, changes_commit, snapshot, QUEUED, QUEUED, "a=2", true, false});
}

static void test_restore(void **state)
{
    (void)state;
    sweep(&(struct scenario){NULL, changes_commit, restore, QUEUED, RESTORED, "a=2", true, false});
}

static void test_replay_before_rename(void **state)
{
    (void)state;
    sweep(
        &(struct scenario){die_before_rename, NULL, nothing, QUEUED, QUEUED, "a=2", false, false});
}

static void test_replay_after_rename(void **state)
{
    (void)state;
    sweep(&(struct scenario){die_after_rename, NULL, nothing, QUEUED, QUEUED, "a=2", true, false});
}

static void test_outside_change(void **state)
{
    (void)state;
    sweep(&(struct scenario){NULL, theirs_precede, commit, QUEUED, MERGED, "a=2", true, true});
}

static void test_slipped_change(void **state)
{
    (void)state;
    sweep(&(struct scenario){NULL, theirs_slip_in, commit, QUEUED, MERGED, "a=2", true, true});
}

static void test_replay_of_slipped_change(void **state)
{
    (void)state;
    sweep(&(struct scenario){die_after_rename, NULL, nothing, QUEUED, MERGED, "a=2", false, true});
}

#define sweep_test(function)                                                                       \
    cmocka_unit_test_setup_teardown(function, scratch_setup, sweep_teardown)

int sweep_main(const struct fault *faults, size_t count)
{
    faults_begin = faults;
    faults_end = faults + count;
    trial = trials_prepare(sizeof *trial);
    if (!trial)
        return 1;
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
        sweep_test(test_commit_beside_appender),
        sweep_test(test_replay_beside_appender),
    };
    /* Only for allocations, since the owner needs the I/O seam here to time its write. */
    const struct CMUnitTest owner_tests[] = {
        sweep_test(test_outside_change),
        sweep_test(test_slipped_change),
        sweep_test(test_replay_of_slipped_change),
    };
    const int failed = cmocka_run_group_tests(tests, NULL, NULL);
    return failed + (faults->allocators ? cmocka_run_group_tests(owner_tests, NULL, NULL) : 0);
}
