/*
 * Whatever stops an undo or a restore, and whenever, it is made for all entries or for none. The
 * change log agrees, and the work can be finished or taken back.
 */
#include "base/clock.h"
#include "fault/crash.h"
#include "fault/seam.h"
#include "ops/changes/rewind.h"
#include "ops/changes/undo.h"
#include "store/lookup.h"
#include "store/sync.h"
#include "support/backends.h"
#include "support/pairs.h"
#include "support/random.h"

#define FIRST "a=1 b=1 c=1"
#define SPOILT "a=2 c=3 d=2"
#define UNDONE "a=1 b=1 c=3"

static struct store *store;
static size_t calls_left;
static bool crashes;
static int64_t moment; /* to restore; 0 to undo */

static int store_reopen(void)
{
    return pairs_try_open(backend_row->path, STORE_WRITE, &store, &(struct error){0});
}

/* A value of 0 deletes. */
static void value_save(char id, unsigned value, struct actor *actor)
{
    const struct entry_key key = {backend_row->collection, backend_row->file_name(id)};
    CLEANUP(file_release) struct file file = {0};
    store_find(store, key, &file);
    assert_int_equal(entry_pin(&file.entry, &(struct error){0}), 0);
    const struct save save = {.key = key,
                              .value = file.entry
                                           ? backend_entry_edit(entry_text(file.entry), value)
                                           : text_of(backend_row->entry(id, value)),
                              .attributes = store_default_attributes(store, 0),
                              .removes = value == 0,
                              .actor = actor};
    assert_int_equal(store_save(store, &save, &(uint64_t){0}, &(struct error){0}), 0);
}

static const char *pairs_committed(void)
{
    struct error error = {0};
    if (store_sync(store, &error) < 0)
        test_fail("cannot commit: %s", error.message);
    return backend_pairs(backend_row->path);
}

/* Change 1 is the mistake, and change 2 a good edit. Returns a moment before both. */
static int64_t store_spoil(void)
{
    backend_create(FIRST);
    assert_int_equal(store_reopen(), 0);
    const int64_t before = clock_now();
    struct actor mistake = actor_of(SOURCE_PROGRAM, "sed");
    value_save('a', 2, &mistake);
    value_save('b', 0, &mistake);
    value_save('d', 2, &mistake);
    value_save('c', 3, NULL);
    assert_pairs(pairs_committed(), SPOILT);
    store_close(&store);
    return before;
}

/* Undoes that change, or if it is 0 restores the moment. */
static int revise(int64_t number)
{
    CLEANUP(revision_release) struct revision revision = {0};
    const struct logged_change *change = NULL;
    struct error error = {0};
    if (revision_begin(&revision, store, &error) < 0 ||
        (number ? undo_plan(&revision, number, &change, &error)
                : rewind_plan(&revision, moment, &error)) < 0)
        return error.code;
    return revision.remark_count > 0 ? -EINVAL : revision_apply(&revision, "test", &error);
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
static bool revise_until_fault(void)
{
    if (store_reopen() < 0)
        return false;
    seam_intercept(fault_inject);
    const bool is_done = revise(moment ? 0 : 1) == 0 && calls_left > 0;
    seam_intercept(NULL);
    store_close(&store);
    return is_done;
}

static void sweep(bool restores)
{
    const char *const outcome = restores ? FIRST : UNDONE;
    struct random random = random_start();
    const size_t stride = random_trials(16, 1);
    size_t target = 1;
    for (bool is_done = false; !is_done; target += 1 + random_below(&random, stride)) {
        assert_in_range(target, 1, 1000);
        const int64_t before = store_spoil();
        moment = restores ? before : 0;
        calls_left = target;
        is_done = crashes ? crash_after(revise_until_fault) : revise_until_fault();

        assert_int_equal(store_reopen(), 0);
        const bool is_made = store_mark_log(store, true).change > 2;
        assert_true(is_made || !is_done);
        assert_pairs(pairs_committed(), is_made ? outcome : SPOILT);
        if (!is_made)
            assert_int_equal(revise(restores ? 0 : 1), 0);
        assert_pairs(pairs_committed(), outcome);
        assert_int_equal(store_mark_log(store, true).change, 3);
        assert_int_equal(revise(3), 0);
        assert_pairs(pairs_committed(), SPOILT);
        store_close(&store);
    }
}

static void test_crash_during_an_undo(void **state)
{
    (void)state;
    crashes = true;
    sweep(false);
}

static void test_failure_during_an_undo(void **state)
{
    (void)state;
    crashes = false;
    sweep(false);
}

static void test_crash_during_a_restore(void **state)
{
    (void)state;
    crashes = true;
    sweep(true);
}

int main(void)
{
    seam_intercept(NULL);
    const struct CMUnitTest tests[] = {
        scratch_test(test_crash_during_an_undo),
        scratch_test(test_failure_during_an_undo),
        scratch_test(test_crash_during_a_restore),
    };
    return backends_run(tests, COUNT_OF(tests));
}
