/* Large changes are merged in slices. Whatever comes between two of them, nothing is lost. */
#include "fault/crash.h"
#include "fault/seam.h"
#include "state/row_pager.h"
#include "store/lookup.h"
#include "store/store_struct.h"
#include "store/sync.h"
#include "support/pairs.h"

#include <stdio.h>
#include <unistd.h>

enum {
    COUNT = 2 * SLICE_ENTRIES + 20,
    LAST = COUNT - 1,
};

#define SNAPSHOT "snapshot.json"
#define ACKNOWLEDGED "acknowledged"

static struct store *store;
static size_t files_announced, tables_announced;
static void (*between_slices)(void);

/* "e000=VALUE e001=VALUE ..." */
static const char *entries_of(const char *value)
{
    struct buffer pairs = {0};
    for (size_t i = 0; i < COUNT; i++)
        buffer_printf(&pairs, "%se%03zu=%s", i > 0 ? " " : "", i, value);
    return kept_buffer(&pairs).data;
}

/* With `pair` replaced. */
static const char *pairs_with(const char *pairs, const char *pair, const char *replacement)
{
    const char *const at = strstr(pairs, pair);
    assert_non_null(at);
    return kept_printf("%.*s%s%s", (int)(at - pairs), pairs, replacement, at + strlen(pair));
}

static bool shows(const char *name, const char *value)
{
    CLEANUP(file_release) struct file file = {0};
    return store_find(store, (struct entry_key){"items", name}, &file) &&
           text_find(entry_text(file.entry), text_of(value));
}

/* The store calls this after each slice, holding only the commit lock. Slices go by name. */
static void change_hear(void *context, struct entry_key key)
{
    (void)context;
    if (!key.name)
        tables_announced++;
    else if (files_announced++ == 0 && between_slices)
        between_slices();
}

static void store_begin(void (*action)(void))
{
    store = pairs_open();
    store->listener.changed = change_hear;
    files_announced = tables_announced = 0;
    between_slices = action;
}

static void disk_reset(void)
{
    if (disk_exists(PAIRS_STATE))
        assert_int_equal(disk_remove(PAIRS_STATE), 0);
    (void)unlink(ACKNOWLEDGED);
    pairs_replace(entries_of("old"));
    disk_write(SNAPSHOT, pairs_text(entries_of("new")));
}

static int owner_rewrite(void)
{
    if (rename(SNAPSHOT, PAIRS_STORE) < 0)
        return -errno;
    CLEANUP(lock_release) struct lock *locked = lock_take(&store->commits.lock);
    return commit_refresh(store, &(struct error){0});
}

static int restore(void)
{
    return pairs_restore(store, SNAPSHOT);
}

static int (*const JOBS[])(void) = {owner_rewrite, restore};

/* Every kind of change, to entries that are merged and to those that are not yet. */
static void changes_make(void)
{
    assert_true(shows("e000.json", "new") && shows(kept_printf("e%d.json", LAST), "old"));
    assert_int_equal(pairs_save(store, "e001=saved e300=saved added=saved"), 0);
    assert_int_equal(pairs_remove(store, "e002"), 0);
    assert_int_equal(pairs_remove(store, "e301"), 0);
    assert_int_equal(pairs_rename(store, "e003", "renamed=saved"), 0);
}

static void test_changes_between_slices_stand(void **state)
{
    (void)state;
    const char *expected =
        pairs_with(entries_of("new"), "e001=new e002=new e003=new", "e001=saved renamed=saved");
    expected = pairs_with(expected, "e300=new e301=new", "e300=saved");
    expected = kept_printf("%s added=saved", expected);
    for (size_t job = 0; job < COUNT_OF(JOBS); job++) {
        disk_reset();
        store_begin(changes_make);
        assert_int_equal(JOBS[job](), 0);
        assert_int_equal(files_announced, COUNT - 2);
        assert_in_range(tables_announced, 1, 4);
        assert_pairs(pairs_of_store(store), expected);
        assert_pairs(pairs_sync(store), expected);
        const char *const history = pairs_of_versions(store, VERSIONS_HISTORY);
        const char *const trash = pairs_of_versions(store, VERSIONS_TRASH);
        for (size_t i = 0; i < COUNT; i++)
            assert_true(pairs_include(i == 301 ? trash : history, kept_printf("e%03zu=old", i)));
        assert_true(pairs_include(history, "e300=new") && pairs_include(history, "e301=new"));
        assert_true(pairs_include(history, "e001=new") && pairs_include(trash, "e002=new"));
        store_close(&store);
    }
}

static void doomed_save(void)
{
    assert_int_equal(pairs_save(store, kept_printf("e000=saved e%d=saved", LAST)), 0);
}

static void test_save_between_slices_outlives_a_removal(void **state)
{
    (void)state;
    disk_reset();
    disk_write(SNAPSHOT, pairs_text("e000=old"));
    store_begin(doomed_save);
    assert_int_equal(restore(), 0);
    assert_pairs(pairs_sync(store), kept_printf("e000=saved e%d=saved", LAST));
    const char *const trash = pairs_of_versions(store, VERSIONS_TRASH);
    for (size_t i = 1; i < LAST; i++)
        assert_true(pairs_include(trash, kept_printf("e%03zu=old", i)));
    store_close(&store);
}

static size_t syncs_left;
static bool crashes;
static int (*job_run)(void);

/* Each slice ends in a sync, and so does each stage of a commit. */
static int fault_inject(const struct call *call)
{
    if (call->type != CALL_SYNC || syncs_left == 0 || --syncs_left > 0)
        return 0;
    if (crashes)
        crash_now();
    return -EIO;
}

static void saves_make(void)
{
    if (pairs_save(store, "e001=saved e300=saved") == 0)
        disk_write(ACKNOWLEDGED, text_of(""));
}

/* Whether it ran out of syncs before the fault. */
static bool job_until_fault(void)
{
    store_begin(saves_make);
    seam_intercept(fault_inject);
    const bool is_done = job_run() == 0 && syncs_left > 0;
    seam_intercept(NULL);
    return is_done;
}

/* Any save may be in `actual`. Those that were acknowledged must be, once it `is_synced`. */
static const char *with_saves(const char *expected, const char *actual, bool is_synced)
{
    static const char *const ids[] = {"e001", "e300"};
    const char *const value = pairs_include(expected, "e000=new") ? "new" : "old";
    for (size_t i = 0; i < COUNT_OF(ids); i++) {
        const char *const saved = kept_printf("%s=saved", ids[i]);
        if ((is_synced && disk_exists(ACKNOWLEDGED)) || pairs_include(actual, saved))
            expected = pairs_with(expected, kept_printf("%s=%s", ids[i], value), saved);
    }
    return expected;
}

static void history_check(size_t count)
{
    const char *const history = pairs_of_versions(store, VERSIONS_HISTORY);
    for (size_t i = 0; i < count; i++)
        if (!pairs_include(history, kept_printf("e%03zu=old", i)))
            test_fail("the history lacks e%03zu", i);
}

static void test_crash_at_each_sync(void **state)
{
    (void)state;
    crashes = true;
    for (size_t job = 0; job < COUNT_OF(JOBS); job++) {
        job_run = JOBS[job];
        size_t halfway = 0;
        bool is_done = false;
        for (size_t target = 1; !is_done; target++) {
            disk_reset();
            syncs_left = target;
            is_done = crash_after(job_until_fault);
            const char *const found = pairs_of_file(PAIRS_STORE);
            const bool is_new = pairs_include(found, "e000=new");
            const char *const whole = entries_of(is_new ? "new" : "old");
            assert_pairs(found, with_saves(whole, found, false));
            store = pairs_open();
            const char *const live = pairs_sync(store);
            assert_pairs(live, with_saves(whole, live, true));
            /* Of the owner's write, only what the mount has replaced can have been kept. */
            if (is_done || (is_new && job_run == restore))
                history_check(COUNT);
            else if (disk_exists(ACKNOWLEDGED))
                history_check(SLICE_ENTRIES);
            else if (!is_new)
                assert_pairs(pairs_of_versions(store, VERSIONS_HISTORY), "");
            halfway += !is_done && disk_exists(ACKNOWLEDGED);
            store_close(&store);
        }
        assert_true(halfway >= 2);
    }
}

/* The owner's next write takes back part of the one that was half merged. */
static void test_failure_of_each_sync(void **state)
{
    (void)state;
    crashes = false;
    for (size_t job = 0; job < COUNT_OF(JOBS); job++) {
        job_run = JOBS[job];
        size_t halfway = 0;
        bool is_done = false;
        for (size_t target = 1; !is_done; target++) {
            disk_reset();
            syncs_left = target;
            is_done = job_until_fault();
            between_slices = NULL;
            halfway += index_is_half_merged(&store->index);
            const bool is_new = pairs_include(pairs_of_file(PAIRS_STORE), "e000=new");
            const char *whole = entries_of(is_new ? "new" : "old");
            if (job_run == owner_rewrite) {
                whole = pairs_with(pairs_with(whole, "e005=new", "e005=old"), "e006=new ", "");
                pairs_replace(whole);
            }
            const char *const live = pairs_sync(store);
            assert_pairs(live, with_saves(whole, live, true));
            assert_pairs(pairs_of_store(store), live);
            assert_false(index_is_half_merged(&store->index));
            history_check(!is_new ? 0 : job_run == restore ? COUNT : 5);
            store_close(&store);
        }
        assert_true(halfway >= 2);
    }
}

/* The owner never read the restore, so its write of one entry must not take back all the others. */
static void test_bases_of_many_entries_survive_paging(void **state)
{
    (void)state;
    enum {
        MANY = 2 * ROW_PAGE_SIZE + 1
    };
    struct buffer old = {0}, new = {0};
    for (size_t i = 0; i < MANY; i++) {
        buffer_printf(&old, "e%03zu=old ", i);
        buffer_printf(&new, "e%03zu=new ", i);
    }
    const char *const before = kept_buffer(&old).data, *const after = kept_buffer(&new).data;
    disk_write(SNAPSHOT, pairs_text(kept_printf("%sown=1", after)));
    store = pairs_create(kept_printf("%sown=1", before));
    assert_int_equal(restore(), 0);
    pairs_replace(kept_printf("%sown=2", before));
    assert_pairs(pairs_sync(store), kept_printf("%sown=2", after));
    store_close(&store);
}

int main(void)
{
    seam_intercept(NULL);
    const struct CMUnitTest tests[] = {
        scratch_test(test_changes_between_slices_stand),
        scratch_test(test_save_between_slices_outlives_a_removal),
        scratch_test(test_crash_at_each_sync),
        scratch_test(test_failure_of_each_sync),
        scratch_test(test_bases_of_many_entries_survive_paging),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
