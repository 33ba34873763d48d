#include "support/backends.h"

#include "base/file.h"

#include <errno.h>
#include <sqlite3.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

const struct backend_row *backend_row;

/* ---- One JSON file ---- */

#define FILE_PATH "disk/store.json"

static const char *plain_name(char id)
{
    return kept_printf("%c.json", id);
}

static const char *file_entry(char id, unsigned value)
{
    return kept_printf("{\"id\":\"%c\",\"text\":\"<%u>\"}", id, value);
}

static const char *file_read_entry(const char *path, char id)
{
    const struct text text = disk_read(path);
    assert_true(text_ends_with(text, TEXT("]}\n")));
    const char *const found = strstr(text.data, kept_printf("{\"id\":\"%c\"", id));
    return found ? kept_printf("%.*s", (int)strcspn(found, "}") + 1, found) : NULL;
}

static void file_create(void)
{
    disk_write(FILE_PATH, TEXT("{\"items\":[{\"id\":\"-\"}]}\n"));
}

/* `entry` may be null. */
static void file_rewrite(char changed, const char *entry)
{
    struct buffer text = buffer_of(TEXT("{\"items\":[{\"id\":\"-\"}"));
    for (const char *id = BACKEND_IDS; *id; id++) {
        const char *const kept = *id == changed ? entry : file_read_entry(FILE_PATH, *id);
        if (kept)
            buffer_printf(&text, ",%s", kept);
    }
    buffer_add_string(&text, "]}\n");
    disk_write("disk/next", kept_buffer(&text));
    assert_return_code(rename("disk/next", FILE_PATH), errno);
}

static void file_put(char id, unsigned value)
{
    file_rewrite(id, file_entry(id, value));
}

static void file_remove(char id)
{
    file_rewrite(id, NULL);
}

/* ---- SQLite ---- */

#define DATABASE_PATH "disk/store.db"

static int answer_keep(void *context, int count, char **values, char **names)
{
    (void)count, (void)names;
    *(const char **)context = values[0] ? kept_printf("%s", values[0]) : NULL;
    return 0;
}

/* Returns the last value that it selects, or null. */
static const char *sql_run(const char *path, const char *sql)
{
    sqlite3 *database = NULL;
    const char *answer = NULL;
    int status = sqlite3_open(path, &database);
    sqlite3_busy_timeout(database, 20000);
    if (status == SQLITE_OK)
        status = sqlite3_exec(database, sql, answer_keep, (void *)&answer, NULL);
    const char *const message = kept_printf("%s", sqlite3_errmsg(database));
    sqlite3_close(database);
    if (status != SQLITE_OK)
        test_fail("%s: %s: %s", path, sql, message);
    return answer;
}

/* With a rollback journal, and a new row for each version. */

#define UUID "00000000-0000-4000-8000-0000000000"
#define TIME "\"2026-02-19T10:00:00Z\""
#define STATE                                                                                      \
    "{\"session_id\":\"" UUID "00\",\"started_at\":" TIME ",\"checkpoint_timestamp\":" TIME        \
    ",\"working_dir\":null,\"env_vars\":{},\"metrics\":{\"checkpoints_created\":0,"                \
    "\"hypotheses_tested\":0,\"verifications_run\":0,\"gaps_filled\":0},\"hypothesis_state\":"     \
    "null}"

static const char *forge_name(char id)
{
    return kept_printf(UUID "%02x.json", id);
}

static const char *forge_entry(char id, unsigned value)
{
    return kept_printf("{\"id\":\"" UUID "%02x\",\"timestamp\":" TIME ",\"sequence_number\":0,"
                       "\"message\":\"<%u>\",\"tags\":[],\"state\":" STATE
                       ",\"trigger\":\"Manual\","
                       "\"session_id\":\"" UUID "00\",\"checksum\":\"\"}",
                       id, value);
}

static void forge_create(void)
{
    sql_run(DATABASE_PATH,
            "CREATE TABLE graph_entities (id INTEGER PRIMARY KEY AUTOINCREMENT,"
            " kind TEXT NOT NULL, name TEXT NOT NULL, file_path TEXT, data TEXT NOT NULL)");
}

static void forge_put(char id, unsigned value)
{
    sql_run(DATABASE_PATH,
            kept_printf("INSERT INTO graph_entities (kind, name, data) VALUES ('Checkpoint', '" UUID
                        "%02x', json_set(json_remove('%s', '$.state'), '$.state_data', '" STATE
                        "', '$.trigger', 'manual'))",
                        id, forge_entry(id, value)));
}

static void forge_remove(char id)
{
    sql_run(DATABASE_PATH,
            kept_printf("DELETE FROM graph_entities WHERE name = '" UUID "%02x'", id));
}

static const char *forge_read(const char *path, char id)
{
    return sql_run(
        path,
        kept_printf("SELECT data FROM graph_entities WHERE name = '" UUID "%02x' ORDER BY id", id));
}

/* With a log. An entry is two rows, and the owner updates in place. */

static const char *langgraph_entry(char id, unsigned value)
{
    return kept_printf("{\"thread_id\":\"t\",\"checkpoint_ns\":\"\",\"checkpoint_id\":\"%c\","
                       "\"parent_checkpoint_id\":null,\"type\":\"json\",\"checkpoint\":{},"
                       "\"metadata\":{},\"writes\":[{\"task_id\":\"t\",\"idx\":0,\"channel\":\"c\","
                       "\"type\":\"json\",\"value\":\"<%u>\"}]}",
                       id, value);
}

static void langgraph_create(void)
{
    sql_run(DATABASE_PATH,
            "PRAGMA journal_mode = WAL;"
            "CREATE TABLE checkpoints (thread_id, checkpoint_ns, checkpoint_id,"
            " parent_checkpoint_id, type, checkpoint, metadata,"
            " PRIMARY KEY (thread_id, checkpoint_ns, checkpoint_id));"
            "CREATE TABLE writes (thread_id, checkpoint_ns, checkpoint_id, task_id, idx, channel,"
            " type, value, PRIMARY KEY (thread_id, checkpoint_ns, checkpoint_id, task_id, idx))");
}

static void langgraph_put(char id, unsigned value)
{
    sql_run(
        DATABASE_PATH,
        kept_printf(
            "BEGIN IMMEDIATE;"
            "INSERT OR IGNORE INTO checkpoints VALUES ('t', '', '%c', NULL, 'json', '{}', '{}');"
            "INSERT INTO writes VALUES ('t', '', '%c', 't', 0, 'c', 'json', '\"<%u>\"')"
            " ON CONFLICT DO UPDATE SET value = excluded.value; COMMIT",
            id, id, value));
}

static void langgraph_remove(char id)
{
    sql_run(DATABASE_PATH,
            kept_printf("BEGIN IMMEDIATE; DELETE FROM checkpoints WHERE checkpoint_id = '%c';"
                        "DELETE FROM writes WHERE checkpoint_id = '%c'; COMMIT",
                        id, id));
}

/* One row without the other reads as an entry without a value, which fails the test. */
static const char *langgraph_read(const char *path, char id)
{
    return sql_run(
        path, kept_printf("SELECT iif(type IS NULL OR value IS NULL, 'torn', value)"
                          " FROM checkpoints FULL JOIN (SELECT checkpoint_id, value FROM writes)"
                          " USING (checkpoint_id) WHERE checkpoint_id = '%c'",
                          id));
}

/* ---- A directory. Its path is one at which it is recognised even while it is empty. ---- */

#define DIRECTORY_PATH "disk/.pi/agent/sessions"
#define PROJECT_PATH DIRECTORY_PATH "/--p--"

static const char *session_path(char id)
{
    return kept_printf(PROJECT_PATH "/2026-02-19T10-00-00-000Z_%c.jsonl", id);
}

static const char *session_records(char id, unsigned value, const char *separator)
{
    return kept_printf("{\"type\":\"session\",\"version\":3,\"id\":\"%c\",\"timestamp\":" TIME
                       ",\"cwd\":\"/p\"}%s{\"type\":\"custom\",\"id\":\"1\",\"parentId\":null,"
                       "\"data\":\"<%u>\"}",
                       id, separator, value);
}

static const char *session_entry(char id, unsigned value)
{
    return kept_printf("{\"id\":\"%c\",\"records\":[%s]}", id, session_records(id, value, ","));
}

static void sessions_create(void)
{
    assert_true(file_make_directories(PROJECT_PATH, 0700) >= 0);
}

static void session_put(char id, unsigned value)
{
    disk_write("disk/next", text_of(kept_printf("%s\n", session_records(id, value, "\n"))));
    assert_return_code(rename("disk/next", session_path(id)), errno);
}

static void session_remove(char id)
{
    assert_return_code(remove(session_path(id)), errno);
}

static const char *session_read(const char *path, char id)
{
    (void)path;
    if (!disk_exists(session_path(id)))
        return NULL;
    const struct text text = disk_read(session_path(id));
    assert_true(text_ends_with(text, TEXT("}\n")));
    return text.data;
}

/* ---- The table ---- */

static const struct backend_row ROWS[] = {
    {"file", FILE_PATH, "items", false, plain_name, file_entry, file_create, file_put, file_remove,
     file_read_entry, true},
    {"sqlite-journal", DATABASE_PATH, "checkpoints", false, forge_name, forge_entry, forge_create,
     forge_put, forge_remove, forge_read, true},
    {"sqlite-wal", DATABASE_PATH, "checkpoints", false, plain_name, langgraph_entry,
     langgraph_create, langgraph_put, langgraph_remove, langgraph_read, true},
    {"directory", DIRECTORY_PATH, "conversations", true, plain_name, session_entry, sessions_create,
     session_put, session_remove, session_read, false},
};

int backends_run(const struct CMUnitTest *tests, size_t count)
{
    const char *const wanted = getenv("ENTRYFS_TEST_BACKEND");
    int failed = 0;
    for (backend_row = ROWS; backend_row < ROWS + COUNT_OF(ROWS); backend_row++) {
        if (wanted && strcmp(wanted, backend_row->name) != 0)
            continue;
        print_message("backend: %s\n", backend_row->name);
        failed += _cmocka_run_group_tests(backend_row->name, tests, count, NULL, NULL);
    }
    return failed;
}

void backend_put(const char *pairs)
{
    for (char *end = (char *)pairs; *end; end += *end == ' ') {
        const char id = *end;
        backend_row->put(id, (unsigned)strtoul(end + 2, &end, 10));
    }
}

void backend_create(const char *pairs)
{
    (void)mkdir("disk", 0700);
    for (char *names = (char *)disk_list("disk").data, *name;
         (name = strsep(&names, " ")) && *name;)
        assert_int_equal(disk_remove(kept_printf("disk/%s", name)), 0);
    backend_row->create();
    backend_put(pairs);
}

void backend_pair_add(struct buffer *pairs, char id, struct text entry)
{
    const char *const mark = text_find(entry, TEXT("<"));
    if (entry.data && !mark)
        test_fail("the entry %c has no value: %.*s", id, (int)entry.size, entry.data);
    if (mark)
        buffer_printf(pairs, "%s%c=%lu", pairs->size > 0 ? " " : "", id,
                      strtoul(mark + 1, NULL, 10));
}

const char *backend_pairs(const char *path)
{
    struct buffer pairs = {0};
    for (const char *id = BACKEND_IDS; *id; id++)
        backend_pair_add(&pairs, *id, text_of(backend_row->read(path, *id)));
    return kept_buffer(&pairs).data;
}

struct text backend_entry_edit(struct text entry, unsigned value)
{
    const char *const mark = text_find(entry, TEXT("<"));
    assert_non_null(mark);
    const char *const end = text_find(text_between(mark, text_end(entry)), TEXT(">"));
    return text_of(kept_printf("%.*s<%u%.*s", (int)(mark - entry.data), entry.data, value,
                               (int)(text_end(entry) - end), end));
}
