/* An owner that takes no lock gets in between a commit's last look at the store and its rename. */
#include "fault/crash.h"
#include "fault/seam.h"
#include "store/mutation.h"
#include "store/sync.h"
#include "support/fake_clock.h"
#include "support/pairs.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

static struct plan {
    void (*slip)(void);
    struct text text; /* what the owner writes */
    bool lacks_exchange;
    bool lacks_leases;
    bool crashes; /* right after the rename */
    bool has_renamed;
    int fd;
    size_t state_db_syncs; /* since the rename */
} plan;

static int intercept(const struct call *call)
{
    if (plan.crashes && plan.has_renamed)
        crash_now();
    if (call->type == CALL_RENAME && call->flags != 0 && plan.lacks_exchange)
        return -EINVAL;
    if (call->type == CALL_LEASE && plan.lacks_leases)
        return -EINVAL;
    plan.state_db_syncs += plan.has_renamed && call_is(call, CALL_SYNC, "state.db-wal");
    if (call_is(call, CALL_RENAME, PAIRS_STORE) && !plan.has_renamed) {
        plan.has_renamed = true;
        if (plan.slip)
            plan.slip();
    }
    return 0;
}

static void by_rename(void)
{
    disk_write("owner.tmp", plan.text);
    assert_return_code(rename("owner.tmp", PAIRS_STORE), errno);
}

static void in_place(void)
{
    disk_write(PAIRS_STORE, plan.text);
}

static void by_opening(void)
{
    plan.fd = open(PAIRS_STORE, O_WRONLY | O_TRUNC | O_CLOEXEC);
}

/* Leaves a=2 queued on a=1 b=1. */
static struct store *store_with(struct plan wanted)
{
    plan = wanted;
    fake_clock_skip_sleeps();
    seam_intercept(intercept);
    struct store *const store = pairs_create("a=1 b=1");
    assert_int_equal(pairs_save(store, "a=2"), 0);
    return store;
}

static bool commit_as_planned(void)
{
    return store_sync(store_with(plan), &(struct error){0}) == 0;
}

static struct store *store_after_crash(void (*slip)(void), struct text text)
{
    plan = (struct plan){slip, text, .crashes = true};
    assert_false(crash_after(commit_as_planned));
    assert_pairs(pairs_of_file(PAIRS_STORE), "a=2 b=1");
    seam_intercept(NULL);
    return pairs_open();
}

static struct text unmerged_read(void)
{
    const char *const name = strstr(disk_list(PAIRS_STATE "/backups").data, "unmerged-");
    assert_non_null(name);
    return disk_read(kept_printf(PAIRS_STATE "/backups/%s", name));
}

static void assert_merges(struct plan wanted, const char *expected)
{
    CLEANUP(store_close) struct store *store = store_with(wanted);
    assert_pairs(pairs_sync(store), expected);
    assert_pairs(pairs_of_versions(store, VERSIONS_CONFLICTS), "");
    assert_text(disk_list("."), PAIRS_STORE " " PAIRS_STATE);
}

static void a_rename_is_merged(void **state)
{
    (void)state;
    assert_merges((struct plan){by_rename, .text = pairs_text("a=1 b=2 z=1")}, "a=2 b=2 z=1");
}

static void a_removal_is_merged(void **state)
{
    (void)state;
    assert_merges((struct plan){by_rename, .text = pairs_text("a=1")}, "a=2");
}

static void a_write_in_place_is_merged(void **state)
{
    (void)state;
    assert_merges((struct plan){in_place, .text = pairs_text("a=1 b=2 z=1")}, "a=2 b=2 z=1");
}

static void a_write_in_place_is_merged_without_exchange(void **state)
{
    (void)state;
    assert_merges((struct plan){in_place, pairs_text("a=1 b=1 z=1"), .lacks_exchange = true},
                  "a=2 b=1 z=1");
}

static void a_write_in_place_is_merged_without_leases(void **state)
{
    (void)state;
    assert_merges((struct plan){in_place, pairs_text("a=1 b=1 z=1"), .lacks_leases = true},
                  "a=2 b=1 z=1");
}

static void a_late_write_to_the_replaced_file_is_merged(void **state)
{
    (void)state;
    CLEANUP(store_close) struct store *store = store_with((struct plan){.slip = by_opening});
    struct error error = {0};
    assert_int_equal(store_wait(store, 1, INT64_MAX - 1, &error), -EAGAIN);
    const struct text text = pairs_text("a=1 b=1 z=1");
    assert_int_equal(write(plan.fd, text.data, text.size), text.size);
    close(plan.fd);
    assert_pairs(pairs_sync(store), "a=2 b=1 z=1");
}

static void a_conflict_is_on_the_disk_before_the_file_that_held_it_goes(void **state)
{
    (void)state;
    CLEANUP(store_close)
    struct store *store = store_with((struct plan){by_rename, .text = pairs_text("a=9 b=1")});
    assert_pairs(pairs_sync(store), "a=2 b=1");
    assert_pairs(pairs_of_versions(store, VERSIONS_CONFLICTS), "a=9");
    assert_true(plan.state_db_syncs > 0);
}

static void the_owners_later_version_wins_over_its_earlier_one(void **state)
{
    (void)state;
    CLEANUP(store_close)
    struct store *store = store_with((struct plan){by_rename, .text = pairs_text("a=1 b=2")});
    assert_int_equal(store_wait(store, 1, INT64_MAX, &(struct error){0}), 0);
    assert_pairs(pairs_of_file(PAIRS_STORE), "a=2 b=1");
    pairs_replace("a=2 b=3");
    assert_pairs(pairs_sync(store), "a=2 b=3");
    assert_true(pairs_include(pairs_of_versions(store, VERSIONS_HISTORY), "b=2"));
}

static void a_change_to_the_envelope_is_merged(void **state)
{
    (void)state;
    const struct text text = kept_replace(pairs_text("a=1 b=1"), "]}", "],\"count\":7}");
    assert_merges((struct plan){by_rename, .text = text}, "a=2 b=1");
    assert_contains(disk_read(PAIRS_STORE), "],\"count\":7}");
}

static void a_new_collection_is_merged(void **state)
{
    (void)state;
    const char *const added = "],\"more\":[{\"id\":\"m\"}]}";
    const struct text text = kept_replace(pairs_text("a=1 b=1"), "]}", added);
    assert_merges((struct plan){by_rename, .text = text}, "a=2 b=1");
    assert_contains(disk_read(PAIRS_STORE), added);
}

static void a_version_that_does_not_parse_is_kept(void **state)
{
    (void)state;
    assert_merges((struct plan){in_place, .text = TEXT("{\"items\": [{\"id")}, "a=2 b=1");
    assert_text(unmerged_read(), "{\"items\": [{\"id");
}

static void what_slips_into_a_restore_reaches_the_store_file(void **state)
{
    (void)state;
    plan = (struct plan){by_rename, .text = pairs_text("a=1 z=1")};
    seam_intercept(intercept);
    CLEANUP(store_close) struct store *store = pairs_create("a=1");
    disk_write("restored.json", pairs_text("a=0"));
    assert_int_equal(pairs_restore(store, "restored.json"), 0);
    assert_pairs(pairs_of_file(PAIRS_STORE), "a=0 z=1");
}

static void assert_survives_crash(void (*slip)(void))
{
    const struct text text = pairs_text("a=1 b=2 z=1");
    CLEANUP(store_close) struct store *store = store_after_crash(slip, text);
    assert_pairs(pairs_sync(store), "a=2 b=1 z=1");
    assert_pairs(pairs_of_versions(store, VERSIONS_CONFLICTS), "b=2");
    assert_text_equal(unmerged_read(), text);
    assert_text(disk_list("."), PAIRS_STORE " " PAIRS_STATE);
}

static void a_rename_survives_a_crash_before_its_merge(void **state)
{
    (void)state;
    assert_survives_crash(by_rename);
}

static void a_write_in_place_survives_a_crash_before_its_merge(void **state)
{
    (void)state;
    assert_survives_crash(in_place);
}

static void a_crash_leaves_no_lock_and_no_copy_once_the_store_is_opened(void **state)
{
    (void)state;
    struct store *store = store_after_crash(NULL, TEXT_NONE);
    assert_text(disk_list("."), PAIRS_STORE " " PAIRS_STATE);
    assert_lacks(disk_list(PAIRS_STATE "/backups"), "unmerged");
    store_close(&store);
}

static void a_deliberate_undo_after_a_crash_stands(void **state)
{
    (void)state;
    plan = (struct plan){.crashes = true};
    assert_false(crash_after(commit_as_planned));
    seam_intercept(NULL);
    pairs_replace("a=1 b=1");
    CLEANUP(store_close) struct store *store = pairs_open();
    assert_pairs(pairs_sync(store), "a=1 b=1");
    assert_pairs(pairs_of_versions(store, VERSIONS_CONFLICTS), "a=2");
}

static void log_save(struct store *store, const char *value)
{
    const struct save save = {.key = {"log", "mine.json"}, .value = text_of(value)};
    assert_int_equal(store_save(store, &save, &(uint64_t){0}, &(struct error){0}), 0);
    assert_int_equal(store_sync(store, &(struct error){0}), 0);
}

static void an_edited_entry_without_an_id_is_not_doubled(void **state)
{
    (void)state;
    disk_write(PAIRS_STORE, TEXT("{\"log\":[{\"n\":0}]}"));
    CLEANUP(store_close) struct store *store = pairs_open();
    log_save(store, "{\"n\":1}");
    plan = (struct plan){by_rename, .text = TEXT("{\"log\":[{\"n\":0},{\"n\":1},{\"own\":1}]}")};
    seam_intercept(intercept);
    log_save(store, "{\"n\":2}");
    assert_file(PAIRS_STORE, TEXT("{\"log\":[{\"n\":0},{\"n\":2},{\"own\":1}]}"));

    /* Beside the new version, the old text is an addition. */
    plan.text = TEXT("{\"log\":[{\"n\":0},{\"n\":2},{\"own\":1},{\"n\":1}]}");
    by_rename();
    assert_int_equal(store_sync(store, &(struct error){0}), 0);
    assert_file(PAIRS_STORE, plan.text);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(a_rename_is_merged),
        scratch_test(a_removal_is_merged),
        scratch_test(a_write_in_place_is_merged),
        scratch_test(a_write_in_place_is_merged_without_exchange),
        scratch_test(a_write_in_place_is_merged_without_leases),
        scratch_test(a_late_write_to_the_replaced_file_is_merged),
        scratch_test(a_conflict_is_on_the_disk_before_the_file_that_held_it_goes),
        scratch_test(the_owners_later_version_wins_over_its_earlier_one),
        scratch_test(a_change_to_the_envelope_is_merged),
        scratch_test(a_new_collection_is_merged),
        scratch_test(an_edited_entry_without_an_id_is_not_doubled),
        scratch_test(a_version_that_does_not_parse_is_kept),
        scratch_test(what_slips_into_a_restore_reaches_the_store_file),
        scratch_test(a_rename_survives_a_crash_before_its_merge),
        scratch_test(a_write_in_place_survives_a_crash_before_its_merge),
        scratch_test(a_crash_leaves_no_lock_and_no_copy_once_the_store_is_opened),
        scratch_test(a_deliberate_undo_after_a_crash_stands),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
