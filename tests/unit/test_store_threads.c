/* A saver and a reader go on while large changes are merged, committed and tidied away. */
#include "base/clock.h"
#include "store/commit/tidy.h"
#include "store/lookup.h"
#include "store/mutation.h"
#include "store/rewrite.h"
#include "store/store_struct.h"
#include "store/sync.h"
#include "support/pairs.h"
#include "json/value.h"

#include <stdatomic.h>
#include <stdio.h>

enum {
    COUNT = SLICE_SLOTS + 100,
    ROUNDS = 2,
};

struct bystanders {
    struct store *store;
    atomic_bool stops;
    atomic_size_t saves;
    atomic_size_t captures;
    atomic_size_t faults;
};

/* The saver's one entry moves from name to name, so an exact image has it just once. */
static int token_move(struct store *store, size_t step)
{
    char from[32], to[32], value[64];
    (void)snprintf(from, sizeof from, "token%zu.json", step - 1);
    (void)snprintf(to, sizeof to, "token%zu.json", step);
    (void)snprintf(value, sizeof value, "{\"id\":\"token%zu\",\"value\":\"saved\"}", step);
    const struct save save = {.key = {"tokens", to},
                              .value = text_of(value),
                              .attributes = store_default_attributes(store, clock_now()),
                              .from = {"tokens", from}};
    return store_save(store, &save, &(uint64_t){0}, &(struct error){0});
}

static void *saver_run(void *context)
{
    struct bystanders *const shared = context;
    while (!shared->stops) {
        shared->faults += token_move(shared->store, ++shared->saves) < 0;
        clock_sleep(2 * MILLISECOND);
    }
    return NULL;
}

static bool is_of_one_revision(struct store *store)
{
    CLEANUP(image_drop) struct image *image = store_image_between_merges(store);
    const struct collection *const items = image_collection(image, "items");
    const struct text first = json_get(entry_text(items->items[0].entry), "value");
    for (size_t i = 1; i < items->count; i++)
        if (!text_equal(first, json_get(entry_text(items->items[i].entry), "value")))
            return false;
    return true;
}

/* Has a thread to itself, since it waits for each rewrite to end. */
static void *exporter_run(void *context)
{
    struct bystanders *const shared = context;
    while (!shared->stops) {
        shared->faults += !is_of_one_revision(shared->store);
        clock_sleep(50 * MILLISECOND);
    }
    return NULL;
}

static void *reader_run(void *context)
{
    struct bystanders *const shared = context;
    while (!shared->stops) {
        CLEANUP(image_drop) struct image *image = store_image(shared->store);
        shared->faults += !image || image_collection(image, "items")->count != COUNT ||
                          image_collection(image, "tokens")->count != 1;
        shared->captures++;
        clock_sleep(5 * MILLISECOND);
    }
    return NULL;
}

static struct text store_text(size_t revision)
{
    struct buffer text = {0};
    buffer_add_string(&text, "{\"tokens\":[{\"id\":\"token0\",\"value\":\"saved\"}],\"items\":[");
    for (size_t i = 0; i < COUNT; i++)
        buffer_printf(&text, "%s{\"id\":\"e%zu\",\"value\":\"%zu\"}", i > 0 ? "," : "", i,
                      revision);
    buffer_add_string(&text, "]}\n");
    return kept_buffer(&text);
}

/* Gives the items those of the file at `path`, and leaves the tokens alone. */
struct revising {
    struct store *store;
    const char *path;
};

static int items_revise(void *context, const struct image *present, struct image **next,
                        struct error *error)
{
    const struct revising *const revising = context;
    if (store_load_like(revising->store, revising->path, next, error) < 0)
        return error->code;
    entry_assign(&image_collection(*next, "tokens")->items[0].entry,
                 image_collection(present, "tokens")->items[0].entry);
    return 0;
}

static void test_bystanders_of_large_rewrites(void **state)
{
    (void)state;
    disk_write(PAIRS_STORE, store_text(0));
    struct bystanders shared = {.store = pairs_open()};
    struct error error = {0};
    assert_int_equal(store_start(shared.store, NULL, &error), 0);
    pthread_t saver, reader, exporter;
    assert_int_equal(pthread_create(&exporter, NULL, exporter_run, &shared), 0);
    assert_int_equal(pthread_create(&saver, NULL, saver_run, &shared), 0);
    assert_int_equal(pthread_create(&reader, NULL, reader_run, &shared), 0);
    int result = 0;
    for (size_t round = 1; round <= ROUNDS && result == 0; round++) {
        disk_write("next.json", store_text(round));
        const struct rewrite rewrite = {.edit = items_revise,
                                        .context = &(struct revising){shared.store, "next.json"}};
        result = store_rewrite(shared.store, &rewrite, &error);
        CLEANUP(lock_release) struct lock *locked = lock_take(&shared.store->commits.lock);
        commit_tidy(shared.store);
    }
    while (shared.saves == 0 || shared.captures == 0)
        clock_sleep(MILLISECOND);
    shared.stops = true;
    assert_int_equal(pthread_join(saver, NULL), 0);
    assert_int_equal(pthread_join(reader, NULL), 0);
    assert_int_equal(pthread_join(exporter, NULL), 0);
    assert_int_equal(result, 0);
    assert_int_equal(shared.faults, 0);

    const char *const items = pairs_sync(shared.store);
    for (size_t i = 0; i < COUNT; i += 50)
        assert_true(pairs_include(items, kept_printf("e%zu=%d", i, ROUNDS)));
    CLEANUP(image_drop) struct image *image = store_file_image(shared.store);
    const struct collection *const tokens = image_collection(image, "tokens");
    assert_int_equal(tokens->count, 1);
    assert_string_equal(entry_name(tokens->items[0].entry),
                        kept_printf("token%zu.json", (size_t)shared.saves));
    uint64_t versions = 0;
    assert_int_equal(store_count_versions(shared.store, VERSIONS_HISTORY, &versions, &error), 0);
    assert_true(versions >= (uint64_t)ROUNDS * COUNT);
    image_drop(&image);
    store_close(&shared.store);
}

struct queuing {
    struct lock lock;
    bool has_had_turn;
};

static void *turn_take(void *context)
{
    struct queuing *const queuing = context;
    CLEANUP(lock_release) struct lock *locked = lock_take(&queuing->lock);
    queuing->has_had_turn = true;
    return NULL;
}

static void test_waiter_goes_before_the_next_slice(void **state)
{
    (void)state;
    struct queuing queuing = {.lock = LOCK_OF_RANK(RANK_QUEUE)};
    struct lock *locked = lock_take(&queuing.lock);
    pthread_t waiter;
    assert_int_equal(pthread_create(&waiter, NULL, turn_take, &queuing), 0);
    while (pthread_mutex_trylock(&queuing.lock.turnstile) == 0) {
        pthread_mutex_unlock(&queuing.lock.turnstile);
        clock_sleep(MILLISECOND);
    }
    lock_release(&locked);
    locked = lock_take_in_turn(&queuing.lock);
    const bool has_had_turn = queuing.has_had_turn;
    lock_release(&locked);
    assert_int_equal(pthread_join(waiter, NULL), 0);
    assert_true(has_had_turn);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(test_bystanders_of_large_rewrites),
        cmocka_unit_test(test_waiter_goes_before_the_next_slice),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
