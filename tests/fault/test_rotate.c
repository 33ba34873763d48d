/* Whatever stops a rotation, and whenever, each entry is in the store or in a whole archive. */
#include "fault/crash.h"
#include "fault/seam.h"
#include "ops/maintain/rotator.h"
#include "store/rewrite.h"
#include "support/pairs.h"

#include <glob.h>
#include <stdlib.h>
#include <unistd.h>

#define WHOLE "a=1 b=1 c=1"
#define MOVED "a=1 b=1"
#define KEPT "c=1"
#define ARCHIVES "store-archive-*.json"

static struct store *store;
static size_t calls_left;
static bool crashes;

static int rotate(interceptor *intercept)
{
    CLEANUP(rotator_release)
    struct rotator rotator = {.store = store, .limit = pairs_text(KEPT).size + 1};
    const struct rewrite rewrite = rotator_rewrite(&rotator);
    seam_intercept(intercept);
    const int result = store_rewrite(store, &rewrite, &(struct error){0});
    seam_intercept(NULL);
    return result;
}

/* What the archive holds, or "" if there is none. Removes it. */
static const char *archive_take(void)
{
    glob_t found;
    if (glob(ARCHIVES, 0, NULL, &found) != 0)
        return "";
    assert_int_equal(found.gl_pathc, 1);
    const char *const pairs = pairs_of_file(found.gl_pathv[0]);
    assert_return_code(unlink(found.gl_pathv[0]), errno);
    globfree(&found);
    return pairs;
}

static int fault_inject(const struct call *call)
{
    const bool only_looks = call->type == CALL_READ || call->type == CALL_STAT ||
                            call->type == CALL_OPEN || call->type == CALL_LEASE;
    if (only_looks || calls_left == 0 || --calls_left > 0)
        return 0;
    if (crashes)
        crash_now();
    return -EIO;
}

/* Whether it ran out of calls before the fault. */
static bool rotate_until_fault(void)
{
    store = pairs_open();
    const bool is_done = rotate(fault_inject) == 0 && calls_left > 0;
    store_close(&store);
    return is_done;
}

static void sweep(void)
{
    size_t doubled = 0;
    bool is_done = false;
    for (size_t target = 1; !is_done; target++) {
        if (disk_exists(PAIRS_STATE))
            assert_int_equal(disk_remove(PAIRS_STATE), 0);
        pairs_replace(WHOLE);
        calls_left = target;
        is_done = crashes ? crash_after(rotate_until_fault) : rotate_until_fault();

        store = pairs_open();
        const char *const live = pairs_sync(store), *const archived = archive_take();
        const bool has_shrunk = strcmp(live, WHOLE) != 0;
        if (has_shrunk || is_done)
            assert_pairs(live, KEPT);
        if (has_shrunk || archived[0])
            assert_pairs(archived, MOVED);
        doubled += !has_shrunk && archived[0];
        /* Importing the archive would skip what counts as deleted. */
        assert_pairs(pairs_of_versions(store, VERSIONS_TRASH), "");
        store_close(&store);
    }
    assert_true(doubled > 0);
}

static void test_crash_at_each_call(void **state)
{
    (void)state;
    crashes = true;
    sweep();
}

static void test_failure_of_each_call(void **state)
{
    (void)state;
    crashes = false;
    sweep();
}

static int order_note(const struct call *call)
{
    static size_t step;
    const bool is_next[] = {call_is(call, CALL_SYNC, PAIRS_STORE ".entryfs-archive"),
                            call->type == CALL_RENAME && strstr(call_name(call), "-archive-"),
                            call_syncs_directory(call), false};
    step += is_next[step];
    return call_is(call, CALL_RENAME, PAIRS_STORE) && step < COUNT_OF(is_next) - 1 ? -EIO : 0;
}

static void test_archive_is_synced_before_the_store_shrinks(void **state)
{
    (void)state;
    store = pairs_create(WHOLE);
    assert_int_equal(rotate(order_note), 0);
    assert_pairs(pairs_of_file(PAIRS_STORE), KEPT);
    store_close(&store);
}

static int save_meanwhile(const struct call *call)
{
    return call_is(call, CALL_SYNC, PAIRS_STORE ".entryfs-archive")
               ? pairs_save(store, "a=2 c=2 d=2")
               : 0;
}

static void test_saves_during_a_rotation_stay_in_the_store(void **state)
{
    (void)state;
    store = pairs_create(WHOLE);
    assert_int_equal(rotate(save_meanwhile), 0);
    assert_pairs(pairs_sync(store), "a=2 c=2 d=2");
    assert_pairs(archive_take(), MOVED);
    store_close(&store);
}

int main(void)
{
    seam_intercept(NULL);
    const struct CMUnitTest tests[] = {
        scratch_test(test_crash_at_each_call),
        scratch_test(test_failure_of_each_call),
        scratch_test(test_archive_is_synced_before_the_store_shrinks),
        scratch_test(test_saves_during_a_rotation_stay_in_the_store),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
