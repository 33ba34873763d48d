/* state.db: readers beside its writer, what counts as damage, and long paths. */
#include "state/connection.h"
#include "state/sql.h"
#include "store/store_struct.h"
#include "support/pairs.h"
#include "support/shell.h"

#include <sqlite3.h>
#include <stdlib.h>
#include <sys/stat.h>

#define STATE_DB PAIRS_STATE "/state.db"

enum {
    VALUE_SIZE = 10000,
    SAVES = 200, /* enough for several checkpoints */
};

static void saves_make(struct store *writer, int round)
{
    for (int i = 0; i < SAVES; i++)
        assert_int_equal(pairs_save(writer, kept_printf("%d=%0*d", i, VALUE_SIZE, round)), 0);
}

static void a_reader_follows_a_writer(void **state)
{
    (void)state;
    pairs_replace("a=1");
    CLEANUP(store_close) struct store *reader = NULL;
    assert_int_equal(pairs_try_open(PAIRS_STORE, STORE_READ, &reader, &(struct error){0}), 0);
    for (int round = 0; round < 3; round++) {
        CLEANUP(store_close) struct store *writer = pairs_open();
        for (int half = 0; half < 2; half++) {
            saves_make(writer, 2 * round + half);
            uint64_t count = 0;
            assert_int_equal(
                store_count_versions(reader, VERSIONS_HISTORY, &count, &(struct error){0}), 0);
            assert_int_equal(count, (2 * round + half) * SAVES);
        }
    }
}

static off_t log_size(void)
{
    struct stat status;
    assert_return_code(stat(STATE_DB "-wal", &status), errno);
    return status.st_size;
}

static void a_reader_keeps_its_view_and_holds_up_no_save(void **state)
{
    (void)state;
    CLEANUP(store_close) struct store *writer = pairs_create("a=1");
    saves_make(writer, 1);
    CLEANUP(state_db_close) struct state_db *reader = NULL;
    assert_int_equal(state_db_open(STATE_DB, false, &reader, &(struct error){0}), 0);
    for (int round = 2; round < 6; round++)
        saves_make(writer, round);
    assert_int_equal(sql_number(reader,
                                "SELECT count(*) FROM texts WHERE CAST(text AS TEXT) LIKE '%01\"%'",
                                NULL),
                     SAVES);
    assert_int_equal(state_db_end(reader, &(struct error){0}), 0);
    const off_t held_up = log_size();
    state_db_follow(reader);
    saves_make(writer, 6);
    assert_true(log_size() < held_up);
}

static long write_calls(void)
{
    const char *const line = strstr(disk_read("/proc/thread-self/io").data, "syscw:");
    assert_non_null(line);
    return strtol(line + strlen("syscw:"), NULL, 10);
}

static void a_save_is_one_write_into_room_that_the_log_has(void **state)
{
    (void)state;
    CLEANUP(store_close) struct store *writer = pairs_create("a=1");
    int plain = 0;
    for (int i = 0; i < 20; i++) {
        const off_t size = log_size();
        const long calls = write_calls();
        assert_int_equal(pairs_save(writer, kept_printf("a=%0*d", VALUE_SIZE, i)), 0);
        plain += write_calls() == calls + 1 && log_size() == size;
    }
    assert_in_range(plain, 16, 20);
}

static void a_commit_that_is_not_synced_still_reaches_the_log(void **state)
{
    (void)state;
    CLEANUP(store_close) struct store *writer = pairs_create("a=1");
    assert_int_equal(pairs_save(writer, "a=2"), 0);
    connection_run(writer->queue.db, "PRAGMA synchronous = OFF");
    assert_int_equal(pairs_save(writer, "a=3"), 0);
    CLEANUP(store_close) struct store *reader = NULL;
    assert_int_equal(pairs_try_open(PAIRS_STORE, STORE_READ, &reader, &(struct error){0}), 0);
    assert_pairs(pairs_of_store(reader), "a=3");
}

static void state_db_edit(const char *sql)
{
    sqlite3 *database = NULL;
    assert_int_equal(sqlite3_open(STATE_DB, &database), SQLITE_OK);
    assert_int_equal(sqlite3_exec(database, sql, NULL, NULL, NULL), SQLITE_OK);
    sqlite3_close(database);
}

static void queue_leave(void)
{
    CLEANUP(store_close) struct store *store = pairs_create("a=1");
    assert_int_equal(pairs_save(store, "a=2"), 0);
}

static void a_statement_that_sqlite_refuses_is_no_damage(void **state)
{
    (void)state;
    queue_leave();
    state_db_edit("CREATE TRIGGER odd AFTER DELETE ON queue BEGIN SELECT unknown(); END");
    CLEANUP(store_close) struct store *store = NULL;
    struct error error = {0};
    assert_int_equal(pairs_try_open(PAIRS_STORE, STORE_WRITE, &store, &error), -EIO);
    assert_contains(text_of(error.message), "no such function");
    assert_lacks(disk_list(PAIRS_STATE), "damaged");
    state_db_edit("DROP TRIGGER odd");
    store = pairs_open();
    assert_pairs(pairs_sync(store), "a=2");
}

static void a_missing_table_is_damage(void **state)
{
    (void)state;
    queue_leave();
    state_db_edit("DROP TABLE files");
    CLEANUP(store_close) struct store *store = pairs_open();
    assert_contains(text_of(store_info(store)->notice), "set aside");
}

static void a_long_path_works(void **state)
{
    (void)state;
    const char *directory = "a%41?#";
    for (int depth = 0; depth < 15; depth++) {
        directory = kept_printf("%s/%0230d", directory, depth);
        const char *const path = kept_printf("%s/" PAIRS_STORE, directory);
        shell_output("mkdir -p '%s'", directory);
        disk_write(path, pairs_text("a=1"));
        CLEANUP(store_close) struct store *writer = NULL;
        CLEANUP(store_close) struct store *reader = NULL;
        assert_int_equal(pairs_try_open(path, STORE_WRITE, &writer, &(struct error){0}), 0);
        shell_output("rm -r '%s.entryfs'", path);
        assert_int_equal(pairs_save(writer, "a=2"), 0);
        assert_int_equal(pairs_try_open(path, STORE_READ, &reader, &(struct error){0}), 0);
        assert_pairs(pairs_of_store(reader), "a=2");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(a_reader_follows_a_writer),
        scratch_test(a_reader_keeps_its_view_and_holds_up_no_save),
        scratch_test(a_save_is_one_write_into_room_that_the_log_has),
        scratch_test(a_commit_that_is_not_synced_still_reaches_the_log),
        scratch_test(a_statement_that_sqlite_refuses_is_no_damage),
        scratch_test(a_missing_table_is_damage),
        scratch_test(a_long_path_works),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
