/* Whatever stops the packing or the pruning, each version that is kept reads as it did. */
#include "fault/allocator.h"
#include "fault/crash.h"
#include "fault/seam.h"
#include "state/history/retention.h"
#include "state/history/upkeep.h"
#include "state/versions.h"
#include "store/packer.h"
#include "store/store_struct.h"
#include "support/fake_clock.h"
#include "support/history.h"
#include "support/shell.h"

enum {
    /* Enough that packing frees pages to give back. */
    VALUE_SIZE = 8000,
    PRUNED = 3,
};

static size_t steps_left;
static int answer;
static const char *newest; /* the versions that must stay */

static bool step_is_due(void)
{
    return steps_left > 0 && --steps_left == 0;
}

static int call_strike(const struct call *call)
{
    if (call->type == CALL_STAT || !step_is_due())
        return 0;
    if (answer == 0)
        crash_now();
    return answer;
}

static bool allocation_fail(enum allocator allocator)
{
    (void)allocator;
    return step_is_due();
}

/* Leaves a history that is a day old and not packed, in "prepared". */
static void state_prepare(void)
{
    struct random random = random_start();
    CLEANUP(buffer_release) struct buffer value = value_random(&random, VALUE_SIZE);
    CLEANUP(store_close)
    struct store *store = pairs_create(kept_printf("a=%s", buffer_string(&value)));
    struct buffer expected = {0};
    for (int i = 1; i <= PRUNED + HISTORY_KEPT; i++) {
        value_edit(&random, &value);
        value_save(store, "a", &value);
        if (i >= PRUNED && i < PRUNED + HISTORY_KEPT)
            buffer_printf(&expected, "%sa=%s", i > PRUNED ? " " : "", buffer_string(&value));
    }
    newest = kept_buffer(&expected).data;
    assert_int_equal(state_db_empty_log(store->queue.db, &(struct error){0}), 0);
    shell_output("cp -a " PAIRS_STATE " prepared");
    fake_clock_advance(SURPLUS_AGE + SECOND);
}

static struct store *store_reopen(void)
{
    struct store *const store = pairs_open();
    assert_null(store_info(store)->notice);
    history_mark_all(store->queue.db);
    return store;
}

static void state_reset(void)
{
    (void)disk_remove(PAIRS_STATE "/state.db-wal");
    disk_write(PAIRS_STATE "/state.db", disk_read("prepared/state.db"));
}

static void assert_recovers(struct store *store)
{
    history_mark_all(store->queue.db);
    history_pack(store);
    assert_pairs(pairs_of_versions(store, VERSIONS_HISTORY), newest);
    assert_int_equal(history_number(store, "SELECT count(version) FROM packed"), HISTORY_KEPT);
    /* The first version is the base of the queued saves. */
    assert_int_equal(history_number(store, "SELECT count(*) FROM base_texts"), 1);
    assert_history_sound(store);
}

static bool pack_until_crash(void)
{
    struct store *const store = store_reopen();
    seam_intercept(call_strike);
    return packer_run(store, SURPLUS_SIZE_MAX, TIME_NEVER, &(struct error){0}) == 0;
}

static void a_crash_at_any_call_loses_no_version(void **state)
{
    (void)state;
    state_prepare();
    answer = 0;
    size_t target = 1;
    for (bool is_done = false; !is_done; target += random_trials(37, 1)) {
        state_reset();
        steps_left = target;
        is_done = crash_after(pack_until_crash);
        CLEANUP(store_close) struct store *store = store_reopen();
        assert_recovers(store);
    }
    assert_true(target > 100);
}

static void failures_sweep(size_t stride, interceptor *calls, allocation_interceptor *allocations)
{
    state_prepare();
    size_t target = 1, failures = 0;
    for (bool has_struck = true; has_struck; target += stride) {
        state_reset();
        CLEANUP(store_close) struct store *store = store_reopen();
        steps_left = target;
        answer = target % 2 ? -EIO : -ENOSPC;
        seam_intercept(calls);
        allocator_intercept(allocations);
        failures += packer_run(store, SURPLUS_SIZE_MAX, TIME_NEVER, &(struct error){0}) < 0;
        allocator_intercept(NULL);
        seam_intercept(NULL);
        has_struck = steps_left == 0;
        assert_recovers(store);
    }
    assert_true(failures > 5);
}

static void a_failed_call_loses_no_version(void **state)
{
    (void)state;
    failures_sweep(random_trials(37, 1), call_strike, NULL);
}

static void a_failed_allocation_loses_no_version(void **state)
{
    (void)state;
    failures_sweep(random_trials(199, 1), NULL, allocation_fail);
}

int main(void)
{
    allocator_init();
    seam_intercept(NULL);
    const struct CMUnitTest tests[] = {
        scratch_test(a_crash_at_any_call_loses_no_version),
        scratch_test(a_failed_call_loses_no_version),
        scratch_test(a_failed_allocation_loses_no_version),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
