/* How versions are packed, and which of them are kept. */
#include "base/clock.h"
#include "ops/purge/purge.h"
#include "state/connection.h"
#include "state/history/retention.h"
#include "state/history/upkeep.h"
#include "state/reader.h"
#include "store/packer.h"
#include "store/store_struct.h"
#include "store/sync.h"
#include "support/fake_clock.h"
#include "support/history.h"
#include "support/shell.h"

#include <sys/stat.h>

#define SECRET "hunter2hunter2hunter2"
#define KEY_A ((struct entry_key){"items", "a.json"})

enum {
    VALUE_SIZE = 6000,
    LISTED_MAX = 1024,
};

struct listed {
    struct version items[LISTED_MAX]; /* without their keys */
    size_t count;
};

static void listed_add(void *context, const struct version *version)
{
    struct listed *const listed = context;
    if (listed->count < LISTED_MAX)
        listed->items[listed->count++] = *version;
}

/* Valid until the next call. */
static const struct listed *history_of(struct store *store, const char *id)
{
    static struct listed listed;
    const struct entry_key key = {"items", id ? kept_printf("%s.json", id) : NULL};
    listed.count = 0;
    assert_int_equal(
        store_visit_versions(store, VERSIONS_HISTORY, key, listed_add, &listed, &(struct error){0}),
        0);
    return &listed;
}

static struct text version_text(struct store *store, int64_t id)
{
    struct buffer text = {0};
    struct error error = {0};
    if (store_read_version(store, id, &text, &error) < 0)
        test_fail("version %lld: %s", (long long)id, error.message);
    return kept_buffer(&text);
}

static void edits_save(struct store *store, struct random *random, struct buffer *value, int count)
{
    for (int i = 0; i < count; i++) {
        value_edit(random, value);
        value_save(store, "a", value);
    }
}

static void trace_ignore(void *context, enum trace trace, const char *where)
{
    (void)context, (void)trace, (void)where;
}

static void secret_purge(struct store *store)
{
    struct secret secret;
    struct error error = {0};
    if (secret_init(&secret, TEXT(SECRET), &error) < 0 ||
        purge(store, &(struct purge_job){.secret = &secret, .found = trace_ignore}, &error) < 0)
        test_fail("cannot purge: %s", error.message);
}

/* Compression would hide it from a search of the file, so every packed text is decoded. */
static void assert_secret_gone(struct store *store)
{
    for (int64_t id = 0; (id = history_number(store, kept_printf("SELECT min(id) FROM packed WHERE"
                                                                 " base IS NULL AND id > %lld",
                                                                 (long long)id)));) {
        CLEANUP(buffer_release) struct buffer text = {0};
        assert_int_equal(texts_read_keyframe(store->queue.db, id, &text), 0);
        assert_lacks(buffer_text(&text), SECRET);
    }
    assert_lacks(text_of(pairs_of_versions(store, VERSIONS_HISTORY)), SECRET);
    assert_history_sound(store);
}

static int64_t state_size(void)
{
    struct stat database = {0}, log = {0};
    (void)stat(PAIRS_STATE "/state.db", &database);
    (void)stat(PAIRS_STATE "/state.db-wal", &log);
    return database.st_size + log.st_size;
}

static void the_packer_shrinks_the_state_by_itself(void **state)
{
    (void)state;
    struct random random = random_start();
    CLEANUP(buffer_release) struct buffer value = value_random(&random, 300000);
    CLEANUP(store_close) struct store *store = pairs_create("a=0");
    edits_save(store, &random, &value, 21);
    const char *const before = pairs_of_versions(store, VERSIONS_HISTORY);
    assert_true(state_size() > 20 * (int64_t)value.size);
    assert_int_equal(store_start(store, NULL, &(struct error){0}), 0);
    const int64_t deadline = clock_monotonic() + shell_patience();
    while (state_size() > 3 * (int64_t)value.size && clock_monotonic() < deadline)
        clock_sleep(10 * MILLISECOND);
    assert_in_range(state_size(), value.size, 3 * value.size);
    assert_pairs(pairs_of_versions(store, VERSIONS_HISTORY), before);
}

static void a_day_of_versions_is_kept_and_then_twenty(void **state)
{
    (void)state;
    fake_clock_stop();
    CLEANUP(store_close) struct store *store = pairs_create("a=0");
    for (int hour = 1; hour <= 30; hour++) {
        assert_int_equal(pairs_save(store, kept_printf("a=%d a=%d.5", hour, hour)), 0);
        history_pack(store);
        assert_int_equal(history_of(store, "a")->count, 2 * (hour < 25 ? hour : 25));
        fake_clock_advance(3600 * SECOND);
    }
    const struct version oldest = history_of(store, "a")->items[0];
    assert_true(store_had_version(store, KEY_A, oldest.digest));
    history_age(store);
    assert_int_equal(history_of(store, "a")->count, HISTORY_KEPT);
    assert_false(store_had_version(store, KEY_A, oldest.digest));
    assert_int_equal(store_read_version(store, oldest.id, &(struct buffer){0}, &(struct error){0}),
                     -ENOENT);
}

static void the_newest_are_kept_though_the_clock_goes_back(void **state)
{
    (void)state;
    CLEANUP(store_close) struct store *store = pairs_create("a=0");
    for (int i = 1; i <= 50; i++) {
        assert_int_equal(pairs_save(store, kept_printf("a=%d", i)), 0);
        history_pack(store);
        fake_clock_jump(i == 25 ? -100 * DAY : 0);
    }
    history_age(store);
    for (int i = 30; i < 50; i++)
        assert_true(
            pairs_include(pairs_of_versions(store, VERSIONS_HISTORY), kept_printf("a=%d", i)));
}

static void saves_count(struct store *store, const char *id, int count)
{
    for (int i = 1; i <= count; i++)
        assert_int_equal(pairs_save(store, kept_printf("%s=%d", id, i)), 0);
}

static void surplus_fit(struct store *store, int versions)
{
    assert_int_equal(
        packer_run(store, (int64_t)versions * SURPLUS_VERSION_MIN, TIME_NEVER, &(struct error){0}),
        0);
}

static void a_noisy_entry_loses_only_its_own_oldest(void **state)
{
    (void)state;
    CLEANUP(store_close) struct store *store = pairs_create("a=0 b=0");
    saves_count(store, "b", HISTORY_KEPT + 10);
    saves_count(store, "a", HISTORY_KEPT + 60);
    surplus_fit(store, 30);
    assert_int_equal(history_of(store, "b")->count, HISTORY_KEPT + 10);
    assert_int_equal(history_of(store, "a")->count, HISTORY_KEPT + 20);
    assert_contains(version_text(store, history_of(store, "a")->items[0].id), "\"40\"");
    surplus_fit(store, 0);
    assert_int_equal(history_of(store, NULL)->count, 2 * HISTORY_KEPT);
}

static void a_busy_owner_leaves_half_to_the_saves(void **state)
{
    (void)state;
    CLEANUP(store_close) struct store *store = pairs_create("a=0 b=0 c=0 d=0 e=0");
    saves_count(store, "a", HISTORY_KEPT + 10);
    pairs_sync(store);
    for (int i = 1; i <= HISTORY_KEPT + 8; i++) {
        pairs_replace(kept_printf("a=30 b=%d c=%d d=%d e=%d", i, i, i, i));
        store_refresh(store);
    }
    surplus_fit(store, 22);
    assert_int_equal(history_of(store, "a")->count, HISTORY_KEPT + 10);
    for (const char *id = "bcde"; *id; id++)
        assert_int_equal(history_of(store, kept_printf("%c", *id))->count, HISTORY_KEPT + 3);
}

static int step_count(void *context)
{
    ++*(size_t *)context;
    return 0;
}

/* In steps of SQLite's virtual machine, with the question that validation asks. */
static size_t save_cost(struct store *store)
{
    sqlite3 *const database = store->queue.db->connection.database;
    size_t steps = 0;
    pairs_sync(store);
    assert_int_equal(pairs_save(store, "a=first"), 0);
    sqlite3_progress_handler(database, 1, step_count, &steps);
    assert_false(store_had_version(store, KEY_A, 1));
    assert_int_equal(pairs_save(store, "a=second"), 0);
    assert_int_equal(pairs_remove(store, "a"), 0);
    assert_int_equal(pairs_save(store, "a=third"), 0);
    sqlite3_progress_handler(database, 0, NULL, NULL);
    return steps;
}

static void a_save_costs_the_same_after_many_versions(void **state)
{
    (void)state;
    fake_clock_stop();
    CLEANUP(store_close) struct store *store = pairs_create("a=0");
    saves_count(store, "a", 40);
    save_cost(store);
    const size_t early = save_cost(store);
    saves_count(store, "a", 200);
    assert_in_range(save_cost(store), 1, early + 50);
    history_pack(store);
    assert_in_range(save_cost(store), 1, early + 50);
}

static void no_id_is_used_twice(void **state)
{
    (void)state;
    CLEANUP(store_close) struct store *store = pairs_create("a=0");
    saves_count(store, "a", 2);
    const int64_t last = history_number(store, "SELECT max(id) FROM versions");
    pairs_sync(store);
    assert_int_equal(store_vacuum(store, &(struct error){0}), 0);
    saves_count(store, "a", 1);
    assert_true(history_number(store, "SELECT min(id) FROM versions") > last);
}

/* The first version alone has the secret, and is the keyframe of the others. */
static struct store *store_with_secret(struct random *random)
{
    struct store *const store = pairs_create("a=0");
    CLEANUP(buffer_release) struct buffer value = value_random(random, VALUE_SIZE);
    assert_int_equal(pairs_save(store, kept_printf("a=%s." SECRET, buffer_string(&value))), 0);
    edits_save(store, random, &value, HISTORY_KEPT + 2);
    pairs_sync(store);
    return store;
}

static void purge_cleans_a_keyframe_whose_version_is_gone(void **state)
{
    (void)state;
    struct random random = random_start();
    CLEANUP(store_close) struct store *store = store_with_secret(&random);
    history_age(store);
    assert_int_equal(history_number(store, "SELECT count(*) FROM packed WHERE version IS NULL"), 1);
    const char *const before = pairs_of_versions(store, VERSIONS_HISTORY);
    secret_purge(store);
    assert_secret_gone(store);
    assert_pairs(pairs_of_versions(store, VERSIONS_HISTORY), before);
    assert_int_equal(history_number(store, "SELECT count(*) FROM packed"), HISTORY_KEPT);
}

/* A lease that lets something else happen during one of its breaks. */
struct intruder {
    struct store *store;
    void (*act)(struct store *store);
    int breaks_left;
};

static void intruder_release(void *context)
{
    struct intruder *const intruder = context;
    assert_int_equal(queue_end(&intruder->store->queue, &(struct error){0}), 0);
    if (--intruder->breaks_left == 0)
        intruder->act(intruder->store);
}

static void intruder_acquire(void *context)
{
    queue_begin(&((struct intruder *)context)->store->queue, STATE_DB_LAZY);
}

static void intruder_yield(void *context)
{
    intruder_release(context);
    intruder_acquire(context);
}

static void store_empty(struct store *store)
{
    assert_int_equal(store_vacuum(store, &(struct error){0}), 0);
}

static void purge_or_vacuum_may_come_at_any_break_in_packing(void **state)
{
    (void)state;
    struct random random = random_start();
    /* The breaks of a keyframe and of a delta. */
    for (int trial = 0; trial < 2 * 8; trial++) {
        const bool purges = trial % 2;
        CLEANUP(store_close) struct store *store = pairs_create("a=0");
        CLEANUP(buffer_release) struct buffer value = value_random(&random, VALUE_SIZE);
        for (int i = 0; i < 3; i++)
            assert_int_equal(
                pairs_save(store, kept_printf("a=%s.%d" SECRET, buffer_string(&value), i)), 0);
        pairs_sync(store);
        struct intruder intruder = {store, purges ? secret_purge : store_empty, 1 + trial / 2};
        const struct lease lease = {intruder_release, intruder_acquire, intruder_yield, &intruder};
        history_upkeep(queue_begin(&store->queue, STATE_DB_LAZY), &lease, SURPLUS_SIZE_MAX);
        assert_int_equal(queue_end(&store->queue, &(struct error){0}), 0);
        assert_true(intruder.breaks_left <= 0);
        assert_secret_gone(store);
        assert_int_equal(history_of(store, "a")->count, purges ? 3 : 0);
        store_close(&store);
        assert_int_equal(disk_remove(PAIRS_STATE), 0);
    }
}

static void a_damaged_delta_is_named_and_harms_no_other(void **state)
{
    (void)state;
    struct random random = random_start();
    CLEANUP(store_close) struct store *store = store_with_secret(&random);
    history_pack(store);
    const struct listed listed = *history_of(store, "a");
    const long long id = listed.items[5].id;
    history_number(store, kept_printf("UPDATE pieces SET bytes = CAST(substr(bytes, 1, 12) || '?'"
                                      " || substr(bytes, 14) AS BLOB) WHERE packed ="
                                      " (SELECT id FROM packed WHERE version = %lld)",
                                      id));
    for (size_t i = 0; i < listed.count; i++) {
        CLEANUP(buffer_release) struct buffer text = {0};
        struct error error = {0};
        assert_int_equal(store_read_version(store, listed.items[i].id, &text, &error),
                         i == 5 ? -EIO : 0);
        assert_int_equal(text.size == 0, i == 5);
        if (i == 5)
            assert_contains(text_of(error.message), "items/a.json that was replaced at 20");
    }
    assert_int_equal(pairs_save(store, "a=still"), 0);
    secret_purge(store);
    assert_int_equal(history_of(store, "a")->count, listed.count);
    assert_secret_gone(store);
}

static void nothing_new_is_built_on_a_damaged_keyframe(void **state)
{
    (void)state;
    struct random random = random_start();
    CLEANUP(buffer_release) struct buffer value = value_random(&random, VALUE_SIZE);
    CLEANUP(store_close) struct store *store = pairs_create("a=0");
    edits_save(store, &random, &value, 2);
    history_pack(store);
    history_number(store, "DELETE FROM pieces");
    const char *const expected = kept_printf("%s", buffer_string(&value));
    edits_save(store, &random, &value, 1);
    history_pack(store);
    assert_contains(version_text(store, history_of(store, "a")->items[2].id), expected);
}

static void a_packed_base_still_merges_and_recovers(void **state)
{
    (void)state;
    struct random random = random_start();
    CLEANUP(buffer_release) struct buffer value = value_random(&random, VALUE_SIZE);
    const char *const first = kept_printf("%s", buffer_string(&value));
    CLEANUP(store_close) struct store *store = pairs_create(kept_printf("a=%s", first));
    edits_save(store, &random, &value, HISTORY_KEPT + 2);
    history_age(store);
    assert_int_equal(history_of(store, "a")->count, HISTORY_KEPT);
    const uint64_t digest = history_of(store, "a")->items[3].digest;
    store_close(&store);

    CLEANUP(state_reader_release) struct state_reader reader = {0};
    state_reader_open(&reader, PAIRS_STATE);
    CLEANUP(entry_drop) struct entry *recovered = state_reader_read(&reader, KEY_A, digest);
    assert_int_equal(entry_digest(recovered), digest);
    state_reader_release(&reader);

    disk_write(PAIRS_STORE, text_of(kept_printf(
                                "{\"items\":[{\"id\":\"a\",\"value\":\"%s\",\"x\":1}]}", first)));
    store = pairs_open();
    assert_pairs(pairs_sync(store), kept_printf("a=%s", buffer_string(&value)));
    assert_contains(disk_read(PAIRS_STORE), "\"x\":1");
    assert_pairs(pairs_of_versions(store, VERSIONS_CONFLICTS), "");
}

/* ---- Against a model: a version reads as it first did, and goes only when it may. ---- */

struct model {
    struct store *store;
    struct random random;
    struct buffer values[2];
    struct listed known; /* the history after the last step */
    uint64_t hashes[LISTED_MAX];
};

static size_t listed_find(const struct listed *listed, int64_t id)
{
    size_t i = 0;
    while (i < listed->count && listed->items[i].id != id)
        i++;
    return i;
}

static void model_check(struct model *model)
{
    static struct model before;
    before = *model;
    model->known = *history_of(model->store, NULL);
    for (size_t i = 0; i < model->known.count; i++) {
        const int64_t id = model->known.items[i].id;
        const size_t old = listed_find(&before.known, id);
        model->hashes[i] = text_hash(version_text(model->store, id));
        if (old < before.known.count)
            assert_int_equal(model->hashes[i], before.hashes[old]);
    }
    for (size_t i = 0; i < before.known.count; i++)
        if (listed_find(&model->known, before.known.items[i].id) == model->known.count) {
            assert_true(before.known.items[i].time < clock_now() - SURPLUS_AGE);
            assert_true(model->known.count >= HISTORY_KEPT);
        }
    assert_history_sound(model->store);
    kept_release();
}

static void model_step(struct model *model)
{
    struct random *const random = &model->random;
    const size_t which = random_one_in(random, 4), roll = random_below(random, 100);
    struct buffer *const value = &model->values[which];
    const char *const id = which ? "b" : "a";
    if (roll < 4) {
        buffer_release(value);
        *value = value_random(random, 100 + random_below(random, 2 * (size_t)VALUE_SIZE));
    }
    value_edit(random, value);
    if (roll < 65) {
        value_save(model->store, id, value);
    } else if (roll < 70) {
        pairs_replace(kept_printf("%s=%s", id, buffer_string(value)));
        store_refresh(model->store);
    } else if (roll < 73) {
        (void)pairs_remove(model->store, id);
    } else if (roll < 75) {
        (void)pairs_rename(model->store, id, kept_printf("c=%s", buffer_string(value)));
    } else if (roll < 78) {
        const struct entry_key key = {"items", kept_printf("%s.json", id)};
        versions_clear_conflict(queue_begin(&model->store->queue, STATE_DB_LAZY), key, 0);
        assert_int_equal(queue_end(&model->store->queue, &(struct error){0}), 0);
    } else if (roll < 83) {
        fake_clock_advance((int64_t)random_below(random, 20) * 3600 * SECOND);
    } else if (roll < 85) {
        store_close(&model->store);
        model->store = pairs_open();
    } else if (roll < 87) {
        secret_purge(model->store);
    } else if (roll < 88 && random_one_in(random, 3)) {
        store_empty(model->store);
        model->known.count = 0;
    } else {
        history_pack(model->store);
    }
}

static void random_work_changes_no_version(void **state)
{
    (void)state;
    static struct model model;
    fake_clock_stop();
    model = (struct model){.store = pairs_create("a=0 b=0"), .random = random_start()};
    for (size_t i = 0; i < COUNT_OF(model.values); i++)
        model.values[i] = value_random(&model.random, VALUE_SIZE);
    for (size_t step = random_trials(250, 5000); step > 0; step--) {
        model_step(&model);
        if (step % 5 == 0 || model.known.count == 0)
            model_check(&model);
    }
    assert_true(
        history_number(model.store, "SELECT seq FROM sqlite_sequence WHERE name = 'packed'") > 50);
    store_close(&model.store);
    for (size_t i = 0; i < COUNT_OF(model.values); i++)
        buffer_release(&model.values[i]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(the_packer_shrinks_the_state_by_itself),
        scratch_test(a_day_of_versions_is_kept_and_then_twenty),
        scratch_test(the_newest_are_kept_though_the_clock_goes_back),
        scratch_test(a_noisy_entry_loses_only_its_own_oldest),
        scratch_test(a_busy_owner_leaves_half_to_the_saves),
        scratch_test(a_save_costs_the_same_after_many_versions),
        scratch_test(no_id_is_used_twice),
        scratch_test(purge_cleans_a_keyframe_whose_version_is_gone),
        scratch_test(purge_or_vacuum_may_come_at_any_break_in_packing),
        scratch_test(a_damaged_delta_is_named_and_harms_no_other),
        scratch_test(nothing_new_is_built_on_a_damaged_keyframe),
        scratch_test(a_packed_base_still_merges_and_recovers),
        scratch_test(random_work_changes_no_version),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
