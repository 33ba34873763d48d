/* The private files that hold a large store's texts: their space, their faults, and purging. */
#include "backend/cache/segment.h"
#include "fault/allocator.h"
#include "fault/seam.h"
#include "ops/purge/purge.h"
#include "store/lookup.h"
#include "store/sync.h"
#include "support/pairs.h"
#include "support/random.h"
#include "support/shell.h"

#include <stdlib.h>
#include <unistd.h>

#define SECRET "zq7XKw93vb"

enum {
    ENTRIES = 40
};

/* Each entry has about 60 bytes, so that four fill a segment. */
static const char *pairs_of(const unsigned values[ENTRIES])
{
    struct buffer pairs = {0};
    for (size_t i = 0; i < ENTRIES; i++)
        buffer_printf(&pairs, "%se%02zu=%040u", i > 0 ? " " : "", i, values[i]);
    return kept_buffer(&pairs).data;
}

static const char *pairs_all(unsigned first)
{
    unsigned values[ENTRIES];
    for (unsigned i = 0; i < ENTRIES; i++)
        values[i] = first + i;
    return pairs_of(values);
}

/* What this process's files without a name hold, apart from those in memory. */
static struct text cache_read(void)
{
    return shell_output("find /proc/%d/fd -lname '*/#* (deleted)' -exec cat {} +", getpid());
}

static size_t heap_count(struct store *store)
{
    CLEANUP(image_drop) struct image *image = store_file_image(store);
    size_t count = 0;
    for (size_t i = 0; i < image->collections->count; i++)
        count += !segment_of(image->collections->items[i].entry);
    return count;
}

static bool call_is_on_segment(const struct call *call, enum call_kind type)
{
    return call->type == type && !call->path && call_name(call)[0] == '#';
}

static void the_texts_are_in_files_that_go_with_the_store(void **state)
{
    (void)state;
    struct store *store = pairs_create(pairs_all(0));
    assert_int_equal(heap_count(store), 0);
    assert_contains(cache_read(), "{\"id\":\"e39\"");
    assert_text(disk_list("."), PAIRS_STORE " " PAIRS_STATE);
    /* The owner's own file may vanish under the entries. */
    assert_int_equal(truncate(PAIRS_STORE, 0), 0);
    assert_pairs(pairs_of_store(store), pairs_all(0));
    store_close(&store);
    assert_text(cache_read(), "");
}

static void reading_makes_no_copy(void **state)
{
    (void)state;
    disk_write(PAIRS_STORE, pairs_text(pairs_all(0)));
    CLEANUP(store_close) struct store *store = NULL;
    assert_int_equal(pairs_try_open(PAIRS_STORE, STORE_READ, &store, &(struct error){0}), 0);
    store_refresh(store);
    assert_int_equal(heap_count(store), ENTRIES);
    assert_text(cache_read(), "");
}

static size_t segment_writes;

static int writes_count(const struct call *call)
{
    segment_writes += call_is_on_segment(call, CALL_WRITE);
    return 0;
}

static void a_reload_writes_only_what_has_changed(void **state)
{
    (void)state;
    CLEANUP(store_close) struct store *store = pairs_create(pairs_all(0));
    const char *const more = kept_printf("new=1 %s", pairs_all(0));
    pairs_replace(more);
    seam_intercept(writes_count);
    store_refresh(store);
    seam_intercept(NULL);
    assert_pairs(pairs_of_store(store), more);
    /* The new entry, and then its move out of a segment that it has to itself. */
    assert_in_range(segment_writes, 1, 2);
}

static void a_queued_save_is_not_on_the_heap(void **state)
{
    (void)state;
    CLEANUP(store_close) struct store *store = pairs_create("a=1");
    assert_int_equal(pairs_save(store, "a=2"), 0);
    CLEANUP(entry_drop) struct entry *entry = store_last_entry(store, "items");
    assert_non_null(segment_of(entry));
    assert_pairs(pairs_sync(store), "a=2");
}

static void edits_and_reloads_give_their_space_back(void **state)
{
    (void)state;
    struct random random = random_start();
    unsigned values[ENTRIES] = {0};
    CLEANUP(store_close) struct store *store = pairs_create(pairs_of(values));
    for (unsigned step = 1; step <= random_trials(60, 2000); step++) {
        const bool is_owner = random_one_in(&random, 3);
        for (size_t left = 1 + random_below(&random, 6); left > 0; left--) {
            const size_t i = random_below(&random, ENTRIES);
            values[i] = step;
            if (!is_owner)
                assert_int_equal(pairs_save(store, kept_printf("e%02zu=%040u", i, step)), 0);
        }
        if (is_owner)
            pairs_replace(pairs_of(values));
        assert_pairs(pairs_sync(store), pairs_of(values));
        store_refresh(store);
        assert_pairs(pairs_of_store(store), pairs_of(values));
        assert_int_equal(heap_count(store), 0);
    }
    /* Segments are at least half used, but for a few that the version before still holds. */
    assert_in_range(cache_read().size, 1, 3 * disk_read(PAIRS_STORE).size);
}

static struct {
    int answer;
    size_t passes; /* calls that succeed first */
    bool has_struck;
} fault;

static bool fault_strikes(void)
{
    if (fault.passes == 0)
        return fault.has_struck = true;
    fault.passes--;
    return false;
}

static int segments_fail(const struct call *call)
{
    if (!call_is_on_segment(call, CALL_WRITE) || !fault_strikes())
        return 0;
    const int answer = fault.answer;
    fault.answer = answer == CALL_CUT_SHORT ? -ENOSPC : answer;
    return answer;
}

static void a_text_that_cannot_be_written_stays_on_the_heap(void **state)
{
    (void)state;
    const int answers[] = {-ENOSPC, -EIO, CALL_CUT_SHORT};
    for (size_t i = 0; i < 4 * COUNT_OF(answers); i++) {
        fault = (__typeof__(fault)){.answer = answers[i / 4], .passes = i % 4 * 4};
        seam_intercept(segments_fail);
        struct store *store = pairs_create(pairs_all(0));
        assert_pairs(pairs_of_store(store), pairs_all(0));
        pairs_replace(pairs_all(100));
        assert_pairs(pairs_sync(store), pairs_all(100));
        assert_int_equal(pairs_save(store, "new=1"), 0);
        const char *const all = kept_printf("%s new=1", pairs_all(100));
        assert_pairs(pairs_sync(store), all);
        assert_true(fault.has_struck && heap_count(store) > 0);

        /* Once the disk is well again, the next change moves them all. */
        seam_intercept(NULL);
        assert_int_equal(pairs_remove(store, "new"), 0);
        assert_pairs(pairs_sync(store), pairs_all(100));
        store_refresh(store);
        assert_int_equal(heap_count(store), 0);
        assert_pairs(pairs_of_store(store), pairs_all(100));
        store_close(&store);
        assert_int_equal(disk_remove(PAIRS_STATE), 0);
    }
}

static bool allocation_fails(enum allocator allocator)
{
    return allocator == ALLOCATOR_OURS && !fault.has_struck && fault_strikes();
}

static void tidying_without_memory_loses_nothing(void **state)
{
    (void)state;
    CLEANUP(store_close) struct store *store = pairs_create("a=1 b=1");
    fault.has_struck = true;
    for (size_t passes = 0; fault.has_struck; passes++) {
        const char *const pairs = kept_printf("a=%zu b=%0200zu", passes, passes);
        /* So that the saves stay on the heap. */
        fault = (__typeof__(fault)){.answer = -ENOSPC};
        seam_intercept(segments_fail);
        assert_int_equal(pairs_save(store, pairs), 0);
        pairs_sync(store);
        seam_intercept(NULL);
        fault = (__typeof__(fault)){.passes = passes};
        allocator_intercept(allocation_fails);
        store_refresh(store);
        allocator_intercept(NULL);
        assert_pairs(pairs_of_store(store), pairs);
    }
    assert_int_equal(heap_count(store), 0);
}

/* As when a write fails on its way to the disk, and the page is then read back. */
static void b_damage(struct store *store)
{
    struct file file = {0};
    assert_true(store_find(store, (struct entry_key){"items", "b.json"}, &file));
    const struct segment *const segment = segment_of(file.entry);
    const char *const value = text_find(entry_text(file.entry), TEXT("2"));
    assert_int_equal(pwrite(segment->fd, "7", 1, value - segment->data), 1);
    file_release(&file);
}

static void a_damaged_text_never_reaches_the_store(void **state)
{
    (void)state;
    struct store *store = pairs_create("a=1 b=2");
    assert_int_equal(pairs_save(store, "a=3"), 0);
    pairs_sync(store);
    b_damage(store);

    struct error error = {0};
    assert_int_equal(pairs_save(store, "a=4"), 0);
    assert_int_equal(store_sync(store, &error), -EIO);
    assert_contains(text_of(error.message), "mount the store again");
    assert_pairs(pairs_of_file(PAIRS_STORE), "a=3 b=2");
    store_close(&store);
    store = pairs_open();
    assert_pairs(pairs_sync(store), "a=4 b=2");
    store_close(&store);
}

static void nor_does_it_take_the_good_ones_place_in_the_trash(void **state)
{
    (void)state;
    CLEANUP(store_close) struct store *store = pairs_create("a=1 b=2");
    b_damage(store);
    assert_int_equal(pairs_remove(store, "b"), -EIO);
    assert_int_equal(pairs_save(store, "b=3"), -EIO);
    store_close(&store);
    store = pairs_open();
    assert_int_equal(pairs_remove(store, "b"), 0);
    assert_pairs(pairs_of_versions(store, VERSIONS_TRASH), "b=2");
}

static void trace_ignore(void *context, enum trace trace, const char *where)
{
    (void)context, (void)trace, (void)where;
}

static void secret_purge(struct store *store)
{
    struct secret secret;
    struct error error = {0};
    assert_contains(cache_read(), SECRET);
    if (secret_init(&secret, TEXT(SECRET), &error) < 0 ||
        purge(store, &(struct purge_job){.secret = &secret, .found = trace_ignore}, &error) < 0)
        test_fail("cannot purge: %s", error.message);
    assert_lacks(cache_read(), SECRET);
}

static void a_purge_also_takes_a_replaced_version_off_the_disk(void **state)
{
    (void)state;
    CLEANUP(store_close) struct store *store = pairs_create("a=" SECRET " b=2");
    assert_int_equal(pairs_save(store, "a=1"), 0);
    pairs_sync(store);
    secret_purge(store);
    store_refresh(store);
    assert_pairs(pairs_of_store(store), "a=1 b=2");
    /* The neighbours that went to memory with it are back in a file. */
    assert_contains(cache_read(), "{\"id\":\"b\"");
}

/* An editor that has read the secret needs that version as the base of its save. */
static void purge_while_held(struct store *store, struct entry_key key)
{
    CLEANUP(file_release) struct file held = {0};
    assert_true(store_find(store, key, &held));
    secret_purge(store);
    CLEANUP(entry_drop) struct entry *pinned = entry_pinned(held.entry);
    assert_contains(entry_text(pinned), SECRET);
}

static void a_purged_version_that_is_held_moves_to_memory(void **state)
{
    (void)state;
    CLEANUP(store_close) struct store *store = pairs_create("a=" SECRET " b=2");
    purge_while_held(store, (struct entry_key){"items", "a.json"});
    assert_pairs(pairs_sync(store), "a=" SECRET_MARKER " b=2");
}

static struct store *database_open_with_secret(void)
{
    shell_output("sqlite3 store.db <'" SAMPLES_DIR "/langgraph-js.sql' \n"
                 "sqlite3 store.db \"INSERT INTO checkpoints VALUES ('t', '', 'held', NULL, 'json',"
                 " '{}', '{\\\"key\\\":\\\"" SECRET "\\\"}')\"");
    struct store *store = NULL;
    assert_int_equal(pairs_try_open("store.db", STORE_WRITE, &store, &(struct error){0}), 0);
    return store;
}

static void so_does_that_of_a_database(void **state)
{
    (void)state;
    CLEANUP(store_close) struct store *store = database_open_with_secret();
    purge_while_held(store, (struct entry_key){"checkpoints", "held.json"});
}

static int reads_fail(const struct call *call)
{
    return call_is_on_segment(call, CALL_READ) ? -EIO : 0;
}

static void an_unloaded_text_that_cannot_be_read_is_an_error(void **state)
{
    (void)state;
    CLEANUP(store_close) struct store *store = database_open_with_secret();
    CLEANUP(entry_drop) struct entry *entry = store_last_entry(store, "checkpoints");
    seam_intercept(reads_fail);
    assert_int_equal(entry_pin(&entry, &(struct error){0}), -EIO);
    seam_intercept(NULL);
    assert_int_equal(entry_pin(&entry, &(struct error){0}), 0);
    assert_contains(entry_text(entry), SECRET);
}

int main(void)
{
    allocator_init();
    seam_intercept(NULL);
    setenv("ENTRYFS_TEST_CACHE", "1", 1);
    const struct CMUnitTest tests[] = {
        scratch_test(the_texts_are_in_files_that_go_with_the_store),
        scratch_test(reading_makes_no_copy),
        scratch_test(a_reload_writes_only_what_has_changed),
        scratch_test(a_queued_save_is_not_on_the_heap),
        scratch_test(edits_and_reloads_give_their_space_back),
        scratch_test(a_text_that_cannot_be_written_stays_on_the_heap),
        scratch_test(tidying_without_memory_loses_nothing),
        scratch_test(a_damaged_text_never_reaches_the_store),
        scratch_test(nor_does_it_take_the_good_ones_place_in_the_trash),
        scratch_test(a_purge_also_takes_a_replaced_version_off_the_disk),
        scratch_test(a_purged_version_that_is_held_moves_to_memory),
        scratch_test(so_does_that_of_a_database),
        scratch_test(an_unloaded_text_that_cannot_be_read_is_an_error),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
