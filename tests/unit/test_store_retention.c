/* What is kept of earlier states: snapshots, history, the trash, and places in the order. */
#include "base/clock.h"
#include "store/snapshots.h"
#include "store/sync.h"
#include "support/fake_clock.h"
#include "support/history.h"

#define BACKUPS PAIRS_STATE "/backups"

static const char *snapshots_contents(struct store *store)
{
    CLEANUP(snapshots_release) struct snapshots snapshots = {0};
    assert_int_equal(snapshots_list(store_info(store), &snapshots, &(struct error){0}), 0);
    struct buffer contents = {0};
    for (size_t i = 0; i < snapshots.count; i++)
        buffer_printf(&contents, "%s%s", i ? " " : "", pairs_of_file(snapshots.items[i].path));
    return kept_buffer(&contents).data;
}

static void commit(struct store *store, const char *pairs)
{
    assert_int_equal(pairs_save(store, pairs), 0);
    pairs_sync(store);
}

static void reopen(struct store **store)
{
    store_close(store);
    *store = pairs_open();
}

static void the_first_change_of_each_opening_takes_a_snapshot(void **state)
{
    (void)state;
    const int64_t day = clock_now() / DAY;
    CLEANUP(store_close) struct store *store = pairs_create("a=1");
    commit(store, "a=2");
    commit(store, "a=3");
    reopen(&store);
    reopen(&store);
    pairs_replace("a=4");
    store_refresh(store);
    if (clock_now() / DAY != day)
        skip();
    assert_pairs(snapshots_contents(store), "a=1 a=3");
}

static void a_restore_takes_a_snapshot_and_keeps_versions(void **state)
{
    (void)state;
    CLEANUP(store_close) struct store *store = pairs_create("a=1 b=1");
    disk_write("old.json", pairs_text("a=0"));
    assert_int_equal(pairs_restore(store, "old.json"), 0);
    assert_file(PAIRS_STORE, pairs_text("a=0"));
    assert_pairs(snapshots_contents(store), "a=1 b=1");
    assert_pairs(pairs_of_versions(store, VERSIONS_HISTORY), "a=1");
    assert_pairs(pairs_of_versions(store, VERSIONS_TRASH), "b=1");
}

static void the_newest_the_first_of_each_day_and_the_named_are_kept(void **state)
{
    (void)state;
    pairs_replace("now=1");
    CLEANUP(store_close) struct store *store = NULL;
    const struct store_options options = {PAIRS_STORE, STORE_WRITE, .backups = 3};
    assert_int_equal(store_open(&options, &store, &(struct error){0}), 0);
    for (int day = 1; day <= 12; day++)
        for (int hour = 1; hour <= 3; hour++)
            disk_write(kept_printf(BACKUPS "/2001-01-%02d-%02d0000.json", day, hour),
                       pairs_text(kept_printf("%d=%d", day, hour)));
    disk_write(BACKUPS "/a-name.json", pairs_text("named=1"));
    assert_int_equal(snapshots_take(store, NULL, NULL, &(struct error){0}), 0);
    assert_pairs(snapshots_contents(store),
                 "4=1 5=1 6=1 7=1 8=1 9=1 10=1 11=1 12=1 12=2 12=3 named=1 now=1");
}

static void snapshots_are_kept_by_the_order_of_making(void **state)
{
    (void)state;
    pairs_replace("a=1");
    CLEANUP(store_close) struct store *store = NULL;
    const struct store_options options = {PAIRS_STORE, STORE_WRITE, .backups = 3};
    assert_int_equal(store_open(&options, &store, &(struct error){0}), 0);
    fake_clock_stop();
    for (int i = 1; i <= 5; i++)
        disk_write(kept_printf(BACKUPS "/2200-01-01-00000%d.json", i),
                   pairs_text(kept_printf("f=%d", i)));
    commit(store, "a=2");
    assert_pairs(snapshots_contents(store), "f=1 f=4 f=5 a=1");
    assert_int_equal(snapshots_take(store, NULL, NULL, &(struct error){0}), 0);
    commit(store, "a=3");
    fake_clock_jump(-400 * DAY);
    assert_int_equal(snapshots_take(store, NULL, NULL, &(struct error){0}), 0);
    reopen(&store);
    assert_pairs(snapshots_contents(store), "f=1 a=1 a=2 a=3");
}

static void a_named_snapshot_is_never_replaced(void **state)
{
    (void)state;
    CLEANUP(store_close) struct store *store = pairs_create("a=1");
    struct error error = {0};
    assert_int_equal(snapshots_take(store, "x", NULL, &error), 0);
    commit(store, "a=2");
    assert_int_equal(snapshots_take(store, "x", NULL, &error), -EEXIST);
    assert_int_equal(snapshots_take(store, "../x", NULL, &error), -EINVAL);
    assert_int_equal(snapshots_take(store, "2001-01-01-000000", NULL, &error), -EINVAL);
    assert_pairs(pairs_of_file(BACKUPS "/x.json"), "a=1");
}

static void history_keeps_twenty_versions_and_every_conflict(void **state)
{
    (void)state;
    CLEANUP(store_close) struct store *store = pairs_create("a=first");
    pairs_replace("a=theirs");
    store_refresh(store);
    struct buffer expected = {0};
    buffer_add_string(&expected, "a=theirs");
    for (int i = 1; i <= 30; i++) {
        assert_int_equal(pairs_save(store, kept_printf("a=%d", i)), 0);
        if (i >= 10 && i < 30)
            buffer_printf(&expected, " a=%d", i);
    }
    history_age(store);
    reopen(&store);
    assert_pairs(pairs_of_versions(store, VERSIONS_HISTORY), kept_buffer(&expected).data);
    assert_pairs(pairs_of_versions(store, VERSIONS_CONFLICTS), "a=theirs");
}

static void vacuum_drops_versions_but_not_the_queue(void **state)
{
    (void)state;
    CLEANUP(store_close) struct store *store = pairs_create("a=1 b=1");
    assert_int_equal(pairs_save(store, "a=2"), 0);
    assert_int_equal(pairs_remove(store, "b"), 0);
    assert_int_equal(store_vacuum(store, &(struct error){0}), 0);
    reopen(&store);
    assert_pairs(pairs_of_versions(store, VERSIONS_HISTORY), "");
    assert_pairs(pairs_of_versions(store, VERSIONS_TRASH), "");
    assert_pairs(pairs_sync(store), "a=2");
}

static void entries_return_to_their_places_after_reopening(void **state)
{
    (void)state;
    CLEANUP(store_close) struct store *store = pairs_create("a=1 b=1 c=1 d=1 e=1");
    assert_int_equal(pairs_remove(store, "d"), 0);
    pairs_sync(store);
    reopen(&store);
    assert_int_equal(pairs_remove(store, "a"), 0);
    assert_int_equal(pairs_remove(store, "c"), 0);
    commit(store, "f=1");
    reopen(&store);
    assert_int_equal(pairs_save(store, "d=2 a=2 c=2"), 0);
    reopen(&store);
    assert_pairs(pairs_sync(store), "a=2 b=1 c=2 d=2 e=1 f=1");
    assert_pairs(pairs_of_versions(store, VERSIONS_TRASH), "");
}

static void queued_renames_and_additions_keep_their_order(void **state)
{
    (void)state;
    CLEANUP(store_close) struct store *store = pairs_create("a=1 b=1 c=1");
    assert_int_equal(pairs_save(store, "z=1 y=1"), 0);
    assert_int_equal(pairs_rename(store, "b", "x=1"), 0);
    assert_int_equal(pairs_rename(store, "x", "w=1"), 0);
    assert_int_equal(pairs_rename(store, "z", "v=1"), 0);
    assert_pairs(pairs_of_store(store), "a=1 w=1 c=1 v=1 y=1");
    reopen(&store);
    assert_pairs(pairs_sync(store), "a=1 w=1 c=1 v=1 y=1");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(the_first_change_of_each_opening_takes_a_snapshot),
        scratch_test(a_restore_takes_a_snapshot_and_keeps_versions),
        scratch_test(the_newest_the_first_of_each_day_and_the_named_are_kept),
        scratch_test(snapshots_are_kept_by_the_order_of_making),
        scratch_test(a_named_snapshot_is_never_replaced),
        scratch_test(history_keeps_twenty_versions_and_every_conflict),
        scratch_test(vacuum_drops_versions_but_not_the_queue),
        scratch_test(entries_return_to_their_places_after_reopening),
        scratch_test(queued_renames_and_additions_keep_their_order),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
