/* A save and its commit in a LangGraph database of 10 MB and in one of 1 GB. */
#include "bench/bench.h"

#include "base/clock.h"

#include <sqlite3.h>
#include <unistd.h>

enum {
    /* A checkpoint repeats its whole conversation. */
    CHECKPOINT_BYTES = 50000,
    SAVES_PER_ROUND = 10,
};

static int64_t sql_run(const char *path, const char *sql)
{
    sqlite3 *database = NULL;
    int64_t answer = 0;
    REQUIRE(sqlite3_open(path, &database) == SQLITE_OK);
    sqlite3_busy_timeout(database, 10000);
    while (*sql) {
        sqlite3_stmt *statement = NULL;
        int status = sqlite3_prepare_v2(database, sql, -1, &statement, &sql);
        while (statement && (status = sqlite3_step(statement)) == SQLITE_ROW)
            answer = sqlite3_column_int64(statement, 0);
        if (status != SQLITE_DONE)
            report_failure("%s: %s", path, sqlite3_errmsg(database));
        sqlite3_finalize(statement);
    }
    sqlite3_close(database);
    return answer;
}

static void database_make(const char *path, size_t count)
{
    char *const sql = sqlite3_mprintf(
        "CREATE TABLE checkpoints (thread_id, checkpoint_ns, checkpoint_id, parent_checkpoint_id,"
        " type, checkpoint, metadata, PRIMARY KEY (thread_id, checkpoint_ns, checkpoint_id));"
        "CREATE TABLE writes (thread_id, checkpoint_ns, checkpoint_id, task_id, idx, channel, type,"
        " value, PRIMARY KEY (thread_id, checkpoint_ns, checkpoint_id, task_id, idx));"
        "WITH RECURSIVE n(i) AS (VALUES (1) UNION ALL SELECT i + 1 FROM n WHERE i < %lld)"
        " INSERT INTO checkpoints SELECT 't' || (i / 50), '', 'c' || i, NULL, 'json',"
        " CAST(json_object('channel_values', json_object('messages', json_array(json_object("
        "  'role', 'user', 'content', hex(zeroblob(%d)))))) AS BLOB), '{\"step\":0}' FROM n;"
        "INSERT INTO writes SELECT thread_id, '', checkpoint_id, 't', 0, 'c', 'json', 'null'"
        " FROM checkpoints; PRAGMA journal_mode = WAL",
        (long long)count, CHECKPOINT_BYTES / 2);
    REQUIRE(sql);
    sql_run(path, sql);
    sqlite3_free(sql);
}

/* Changes one digit of a checkpoint, and waits until the database has it. */
static int64_t save_time(const struct mounting *mount, size_t revision)
{
    CLEANUP(buffer_release) struct buffer text = {0};
    const struct label path = label_of("%s/checkpoints/c1.json", mount->directory);
    time_read(path.string, &text);
    const char *const step = text_find(buffer_text(&text), TEXT("\"step\": "));
    REQUIRE(step);
    text.data[step - text.data + (ptrdiff_t)strlen("\"step\": ")] = (char)('1' + revision % 9);
    const int64_t saving = time_write(path.string, buffer_text(&text), text.size);
    return saving + time_sync_directory(mount->directory);
}

/* From the owner's commit until its new checkpoint is in the mount. */
static int64_t arrival_time(const struct mounting *mount, const char *path)
{
    sql_run(path, "INSERT INTO checkpoints VALUES ('t0', '', 'new', NULL, 'json', '{}', '{}')");
    const int64_t start = clock_monotonic();
    while (access(LABEL("%s/checkpoints/new.json", mount->directory), F_OK) < 0) {
        REQUIRE(clock_monotonic() - start < 60 * SECOND);
        clock_sleep(MILLISECOND);
    }
    return clock_monotonic() - start;
}

void row_database(const struct plan *plan)
{
    database_make("small.db", plan_scaled(plan, 10 * MEGABYTE / CHECKPOINT_BYTES));
    database_make("large.db", plan_scaled(plan, 1000 * MEGABYTE / CHECKPOINT_BYTES));
    MOUNTED small = mounting_entryfs("small.db", "small", NULL, 0);
    MOUNTED large = mounting_entryfs("large.db", "large", NULL, 0);
    /* The first commit of a mount also takes a snapshot. */
    save_time(&small, 0);
    const int64_t first = save_time(&large, 0);
    sync();

    SAMPLES(in_small);
    SAMPLES(in_large);
    const size_t count = SAVES_PER_ROUND * plan->rounds;
    for (size_t i = 1; i <= count; i++) {
        samples_add(&in_small, save_time(&small, i));
        samples_add(&in_large, save_time(&large, i));
    }
    require_count("commits", (size_t)mounting_status(&large, "commits"), 1 + count);
    require_count("as the saved step",
                  (size_t)sql_run("large.db",
                                  "SELECT json_extract(metadata, '$.step') FROM checkpoints"
                                  " WHERE checkpoint_id = 'c1'"),
                  1 + count % 9);

    report_ratio(UNIT_TIME, MEDIAN("save and commit, large", &in_large), MEDIAN("small", &in_small),
                 1.5);
    report_figure(UNIT_TIME, (struct figure){"the first, with its snapshot", first});
    report_figure(UNIT_TIME, (struct figure){"mount, large", large.startup});
    report_figure(UNIT_TIME, (struct figure){"the owner's row shows, large",
                                             arrival_time(&large, "large.db")});
    report_ratio(UNIT_BYTES, (struct figure){"peak memory, large", usage_take_peak(large.pid)},
                 (struct figure){"database", size_of_file("large.db")}, NO_TARGET);
}
