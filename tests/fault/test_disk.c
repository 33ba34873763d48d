/*
 * The order of syncs, what follows a failed one, a disk that stays full, and what is visible when.
 */
#include "base/file.h"
#include "fault/allocator.h"
#include "fault/crash.h"
#include "fault/seam.h"
#include "store/snapshots.h"
#include "store/store_struct.h"
#include "store/sync.h"
#include "support/pairs.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

static struct buffer trace;

static int trace_record(const struct call *call)
{
    if (call_syncs_directory(call))
        buffer_add_string(&trace, "sync directory, ");
    else if (call->type == CALL_SYNC)
        buffer_printf(&trace, "sync %s, ", call_name(call));
    else if (call->type == CALL_RENAME)
        buffer_printf(&trace, "rename to %s, ", call_name(call));
    else if (call_is(call, CALL_UNLINK, PAIRS_STORE ".lock"))
        buffer_add_string(&trace, "unlock, ");
    return 0;
}

/* Everything that happens only once has happened in this store. */
static struct store *store_in_use(interceptor *intercept)
{
    seam_intercept(NULL);
    struct store *const store = pairs_create("a=0");
    assert_int_equal(pairs_save(store, "a=1"), 0);
    pairs_sync(store);
    seam_intercept(intercept);
    return store;
}

static int commit(struct store *store)
{
    return store_sync(store, &(struct error){0});
}

static size_t queued(struct store *store)
{
    struct store_status status;
    store_status(store, &status);
    return status.queued;
}

static void each_step_is_synced_before_the_next_relies_on_it(void **state)
{
    (void)state;
    CLEANUP(store_close) struct store *store = store_in_use(trace_record);
    assert_int_equal(pairs_save(store, "a=2"), 0);
    assert_text(kept_buffer(&trace), "sync state.db-wal, ");
    assert_int_equal(pairs_remove(store, "a"), 0);
    assert_text(kept_buffer(&trace), "sync state.db-wal, ");
    pairs_sync(store);
    assert_text(kept_buffer(&trace),
                "sync store.json.entryfs-tmp1, sync state.db-wal, rename to store.json.lock, "
                "rename to store.json, unlock, sync directory, ");
    assert_int_equal(snapshots_take(store, "named", NULL, &(struct error){0}), 0);
    assert_text(kept_buffer(&trace), "sync .tmp, rename to named.json, sync directory, ");
    pairs_replace("z=1");
    store_refresh(store);
    assert_text(kept_buffer(&trace), "sync state.db-wal, ");
    seam_intercept(NULL);
}

static bool save_and_die(void)
{
    return pairs_save(pairs_create("a=1"), "a=2") == 0;
}

static void opening_syncs_the_directories_that_the_queue_relies_on(void **state)
{
    (void)state;
    seam_intercept(NULL);
    assert_true(crash_after(save_and_die));
    seam_intercept(trace_record);
    struct store *store = pairs_open();
    seam_intercept(NULL);
    assert_contains(kept_buffer(&trace), "sync directory, sync directory, sync state.db-wal, ");
    store_close(&store);
}

static int directory_sync_fail(const struct call *call)
{
    return call_syncs_directory(call) ? -EIO : 0;
}

static void a_commit_is_done_anew_after_a_failed_directory_sync(void **state)
{
    (void)state;
    CLEANUP(store_close) struct store *store = store_in_use(directory_sync_fail);
    assert_int_equal(pairs_save(store, "a=2"), 0);
    assert_int_equal(commit(store), -EIO);
    assert_int_equal(queued(store), 1);
    seam_intercept(trace_record);
    assert_pairs(pairs_sync(store), "a=2");
    seam_intercept(NULL);
    assert_contains(kept_buffer(&trace), "rename to store.json, unlock, sync directory, ");
    assert_int_equal(queued(store), 0);
}

static int write_behind_failure;
static unsigned write_behind_flag; /* of the calls that fail */

static int write_behind_fail(const struct call *call)
{
    return call->type == CALL_WRITE_BEHIND && (call->flags & write_behind_flag)
               ? write_behind_failure
               : 0;
}

/* Has committed a=1 and queued a=2. From now on, the calls with that flag fail. */
static struct store *written_behind_open(unsigned flag, int failure)
{
    seam_intercept(NULL);
    pairs_write_padded(PAIRS_STORE, "a=0", 2 * WRITE_BEHIND_SIZE);
    struct store *const store = pairs_open();
    assert_int_equal(pairs_save(store, "a=1"), 0);
    pairs_sync(store);
    write_behind_flag = flag;
    write_behind_failure = failure;
    seam_intercept(write_behind_fail);
    assert_int_equal(pairs_save(store, "a=2"), 0);
    return store;
}

/* A sandbox answers a call that it forbids with any error it likes. */
static void a_commit_does_without_a_write_behind_that_is_refused(void **state)
{
    (void)state;
    CLEANUP(store_close) struct store *store = written_behind_open(SYNC_FILE_RANGE_WRITE, -EACCES);
    assert_int_equal(commit(store), 0);
    assert_pairs(pairs_of_file(PAIRS_STORE), "a=2");
    seam_intercept(NULL);
}

/* The kernel reports a failed write once, so the sync that follows would succeed. */
static void a_write_that_fails_before_the_sync_fails_the_commit(void **state)
{
    (void)state;
    CLEANUP(store_close)
    struct store *store = written_behind_open(SYNC_FILE_RANGE_WAIT_BEFORE, -EIO);
    assert_int_equal(commit(store), -EIO);
    /* A file server can fail a write with this. */
    write_behind_failure = -EPERM;
    assert_int_equal(commit(store), -EPERM);
    assert_pairs(pairs_of_file(PAIRS_STORE), "a=1");
    write_behind_failure = -ENOSYS;
    assert_pairs(pairs_sync(store), "a=2");
    seam_intercept(NULL);
}

static void an_outside_write_does_not_shorten_the_queue_of_an_unsynced_commit(void **state)
{
    (void)state;
    struct store *store = store_in_use(directory_sync_fail);
    assert_return_code(link(PAIRS_STORE, "before.json"), errno);
    assert_int_equal(pairs_save(store, "a=2"), 0);
    assert_int_equal(commit(store), -EIO);
    pairs_replace("a=2 z=1");
    store_refresh(store);
    store_close(&store);
    seam_intercept(NULL);
    /* A power cut takes both renames back. */
    assert_return_code(unlink(PAIRS_STORE), errno);
    assert_return_code(link("before.json", PAIRS_STORE), errno);
    store = pairs_open();
    assert_pairs(pairs_sync(store), "a=2");
    store_close(&store);
}

static void snapshots_that_cannot_be_synced_do_not_pile_up(void **state)
{
    (void)state;
    seam_intercept(NULL);
    CLEANUP(store_close) struct store *store = pairs_create("a=1");
    assert_int_equal(pairs_save(store, "a=2"), 0);
    seam_intercept(directory_sync_fail);
    assert_int_equal(commit(store), -EIO);
    assert_int_equal(commit(store), -EIO);
    seam_intercept(NULL);
    assert_text(disk_list(PAIRS_STATE "/backups"), "");
    assert_pairs(pairs_of_file(PAIRS_STORE), "a=1");
}

static int sync_fail(const struct call *call)
{
    return call->type == CALL_SYNC ? -EIO : 0;
}

/* The kernel may have dropped pages of the log, and recovery stops at the first gap. */
static void the_log_starts_afresh_after_a_failed_sync(void **state)
{
    (void)state;
    CLEANUP(store_close) struct store *store = store_in_use(sync_fail);
    assert_int_equal(pairs_save(store, "a=2"), -EIO);
    assert_pairs(pairs_of_store(store), "a=1");
    seam_intercept(trace_record);
    assert_int_equal(pairs_save(store, "a=3"), 0);
    seam_intercept(NULL);
    assert_contains(kept_buffer(&trace), "sync state.db, ");
}

static int log_syncs_left;

static int later_log_sync_fail(const struct call *call)
{
    return call_is(call, CALL_SYNC, "state.db-wal") && log_syncs_left-- == 0 ? -EIO : 0;
}

static void so_it_does_if_that_sync_was_a_checkpoints(void **state)
{
    (void)state;
    CLEANUP(store_close) struct store *store = store_in_use(later_log_sync_fail);
    /* The save's own sync passes, and it is large enough to be followed by a checkpoint. */
    log_syncs_left = 1;
    assert_int_equal(pairs_save(store, kept_printf("b=%0*d", 2500000, 1)), 0);
    assert_true(log_syncs_left < 0);
    seam_intercept(trace_record);
    assert_int_equal(pairs_save(store, "a=3"), 0);
    seam_intercept(NULL);
    assert_true(text_starts_with(kept_buffer(&trace), TEXT("sync state.db-wal, sync state.db, ")));
}

static int allocations_left;

static bool allocation_fail(enum allocator allocator)
{
    return allocator == ALLOCATOR_SQLITE && allocations_left-- == 0;
}

/* SQLite may stop syncing although the statement that asked for it then fails. */
static void a_save_is_synced_after_a_lazy_transaction_that_could_not_begin(void **state)
{
    (void)state;
    CLEANUP(store_close) struct store *store = store_in_use(trace_record);
    for (int passes = 0; passes == 0 || allocations_left < 0; passes++) {
        assert_int_equal(pairs_save(store, kept_printf("a=before%d", passes)), 0);
        allocations_left = passes;
        allocator_intercept(allocation_fail);
        queue_begin(&store->queue, STATE_DB_LAZY);
        allocator_intercept(NULL);
        (void)queue_end(&store->queue, &(struct error){0});
        buffer_release(&trace);
        assert_int_equal(pairs_save(store, kept_printf("a=after%d", passes)), 0);
        assert_contains(kept_buffer(&trace), "sync state.db-wal, ");
    }
    seam_intercept(NULL);
}

static int store_file_refuse(const struct call *call)
{
    return call->type == CALL_WRITE && strstr(call_name(call), ".entryfs-tmp") ? -ENOSPC : 0;
}

static void assert_queue_takes(const char *padding, int expected)
{
    CLEANUP(store_close) struct store *store = store_in_use(store_file_refuse);
    assert_int_equal(pairs_save(store, kept_printf("a=first%s", padding)), 0);
    assert_int_equal(commit(store), -ENOSPC);
    int taken = 1;
    while (taken <= expected && pairs_save(store, kept_printf("a=%d%s", taken, padding)) == 0)
        taken++;
    assert_int_equal(taken, expected);
    assert_int_equal(pairs_save(store, "b=1"), -ENOSPC);
    seam_intercept(NULL);
    assert_pairs(pairs_sync(store), kept_printf("a=%d%s", taken - 1, padding));
    assert_int_equal(pairs_save(store, "b=1"), 0);
}

static void a_queue_that_cannot_drain_is_bounded_in_number(void **state)
{
    (void)state;
    assert_queue_takes("", 10000);
}

static void a_queue_that_cannot_drain_is_bounded_in_size(void **state)
{
    (void)state;
    assert_queue_takes(kept_printf("%0*d", 8 << 20, 0), 8);
}

static size_t looks;

static int privacy_check(const struct call *call)
{
    struct stat status;
    if (call->type == CALL_WRITE && !call->path && !strstr(call_name(call), "lock")) {
        assert_return_code(fstat(call->fd, &status), errno);
        assert_int_equal(status.st_mode & 0077, 0);
        looks++;
    }
    return 0;
}

static void no_file_is_open_to_others_while_it_is_written(void **state)
{
    (void)state;
    const mode_t mask = umask(0);
    seam_intercept(privacy_check);
    CLEANUP(store_close) struct store *store = pairs_create("a=1");
    assert_int_equal(pairs_save(store, "a=2"), 0);
    pairs_sync(store);
    seam_intercept(NULL);
    umask(mask);
    assert_true(looks >= 2);
}

static int lock_check(const struct call *call)
{
    /* Opening the file would wait for the very lease that is about to be released. */
    if (call->type != CALL_LEASE && disk_exists(PAIRS_STORE ".lock")) {
        assert_text(disk_read(PAIRS_STORE ".lock"), kept_printf("%d", getpid()));
        looks++;
    }
    return 0;
}

/* After a crash, nobody could tell that an empty lock was stale. */
static void the_lock_never_lacks_its_pid(void **state)
{
    (void)state;
    looks = 0;
    CLEANUP(store_close) struct store *store = store_in_use(lock_check);
    assert_int_equal(pairs_save(store, "a=2"), 0);
    pairs_sync(store);
    seam_intercept(NULL);
    assert_true(looks > 0);
}

static int crash_in_snapshot(const struct call *call)
{
    if (call_is(call, CALL_SYNC, ".tmp"))
        crash_now();
    return 0;
}

static bool die_in_snapshot(void)
{
    seam_intercept(crash_in_snapshot);
    return snapshots_take(pairs_create("a=1"), NULL, NULL, &(struct error){0}) == 0;
}

static void half_a_snapshot_does_not_outlast_the_next_opening(void **state)
{
    (void)state;
    seam_intercept(NULL);
    assert_false(crash_after(die_in_snapshot));
    assert_text(disk_list(PAIRS_STATE "/backups"), ".tmp");
    struct store *store = pairs_open();
    assert_text(disk_list(PAIRS_STATE "/backups"), "");
    store_close(&store);
}

int main(void)
{
    allocator_init();
    const struct CMUnitTest tests[] = {
        scratch_test(each_step_is_synced_before_the_next_relies_on_it),
        scratch_test(opening_syncs_the_directories_that_the_queue_relies_on),
        scratch_test(a_commit_is_done_anew_after_a_failed_directory_sync),
        scratch_test(a_commit_does_without_a_write_behind_that_is_refused),
        scratch_test(a_write_that_fails_before_the_sync_fails_the_commit),
        scratch_test(an_outside_write_does_not_shorten_the_queue_of_an_unsynced_commit),
        scratch_test(snapshots_that_cannot_be_synced_do_not_pile_up),
        scratch_test(the_log_starts_afresh_after_a_failed_sync),
        scratch_test(so_it_does_if_that_sync_was_a_checkpoints),
        scratch_test(a_save_is_synced_after_a_lazy_transaction_that_could_not_begin),
        scratch_test(a_queue_that_cannot_drain_is_bounded_in_number),
        scratch_test(a_queue_that_cannot_drain_is_bounded_in_size),
        scratch_test(no_file_is_open_to_others_while_it_is_written),
        scratch_test(the_lock_never_lacks_its_pid),
        scratch_test(half_a_snapshot_does_not_outlast_the_next_opening),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
