#include "support/history.h"

#include "state/connection.h"
#include "state/history/retention.h"
#include "store/packer.h"
#include "store/store_struct.h"
#include "support/fake_clock.h"

static char letter_random(struct random *random)
{
    static const char letters[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789";
    return letters[random_below(random, sizeof letters - 1)];
}

struct buffer value_random(struct random *random, size_t size)
{
    struct buffer value = {0};
    while (value.size < size && !value.failed)
        buffer_add_byte(&value, letter_random(random));
    return value;
}

void value_edit(struct random *random, struct buffer *value)
{
    const size_t size = 12, start = random_below(random, value->size - size);
    for (size_t i = 0; i < size; i++)
        value->data[start + i] = letter_random(random);
}

void value_save(struct store *store, const char *id, struct buffer *value)
{
    assert_int_equal(pairs_save(store, kept_printf("%s=%s", id, buffer_string(value))), 0);
}

void history_pack(struct store *store)
{
    struct error error = {0};
    if (packer_run(store, SURPLUS_SIZE_MAX, TIME_NEVER, &error) < 0)
        test_fail("cannot pack: %s", error.message);
}

void history_age(struct store *store)
{
    fake_clock_advance(SURPLUS_AGE + SECOND);
    history_pack(store);
}

uint64_t versions_count(struct store *store, enum version_set set)
{
    uint64_t count = 0;
    assert_int_equal(store_count_versions(store, set, &count, &(struct error){0}), 0);
    return count;
}

int64_t history_number(struct store *store, const char *sql)
{
    sqlite3 *const database = store->queue.db->connection.database;
    sqlite3_stmt *query = NULL;
    if (sqlite3_prepare_v2(database, sql, -1, &query, NULL) != SQLITE_OK)
        test_fail("%s: %s", sql, sqlite3_errmsg(database));
    const int64_t number = sqlite3_step(query) == SQLITE_ROW ? sqlite3_column_int64(query, 0) : 0;
    assert_int_equal(sqlite3_finalize(query), SQLITE_OK);
    return number;
}

void assert_history_sound(struct store *store)
{
    static const char *const faults[] = {
        "packed WHERE base NOT IN (SELECT id FROM packed WHERE base IS NULL)",
        "packed WHERE version NOT IN (SELECT id FROM versions WHERE state = 'history')",
        "packed AS k WHERE version IS NULL AND NOT EXISTS (SELECT 1 FROM packed WHERE base = k.id)",
        "pieces WHERE packed NOT IN (SELECT id FROM packed)",
        "texts WHERE version NOT IN (SELECT id FROM versions)",
        "texts JOIN packed USING (version)",
        "versions WHERE id NOT IN (SELECT version FROM texts UNION SELECT version FROM attached)",
        "surplus WHERE (version, name) NOT IN (SELECT id, name FROM versions WHERE NOT conflict)",
        "surplus_totals AS t WHERE size IS NOT (SELECT sum(size) FROM surplus WHERE name = t.name)",
    };
    for (size_t i = 0; i < COUNT_OF(faults); i++)
        if (history_number(
                store,
                kept_printf(
                    "WITH attached AS (SELECT * FROM packed WHERE version) SELECT count(*) FROM %s",
                    faults[i])) != 0)
            test_fail("there are %s", faults[i]);
}
