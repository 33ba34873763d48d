#include "base/map.h"
#include "support/random.h"
#include "support/test.h"

static void an_empty_map_holds_nothing(void **state)
{
    (void)state;
    struct map map = {0};
    size_t cursor = 0;
    assert_null(map_get(&map, TEXT("a")));
    assert_null(map_remove(&map, TEXT("a")));
    assert_null(map_next(&map, &cursor));
    assert_false(map_reserve(&map, SIZE_MAX));
    map_release(&map);
}

static void keys_are_bytes(void **state)
{
    (void)state;
    const struct text keys[] = {TEXT(""), TEXT("\0"), TEXT("a"), TEXT("a\0"), TEXT("a\0b")};
    int values[COUNT_OF(keys)];
    CLEANUP(map_release) struct map map = {0};
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        assert_true(map_put(&map, keys[i], &values[i]));
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        assert_ptr_equal(map_get(&map, keys[i]), &values[i]);
}

static void put_replaces_the_key_with_the_value(void **state)
{
    (void)state;
    char first[] = "key", second[] = "key";
    CLEANUP(map_release) struct map map = {0};
    assert_true(map_put(&map, text_of(first), first));
    assert_true(map_put(&map, text_of(second), second));
    first[0] = 'x';
    assert_int_equal(map.count, 1);
    assert_ptr_equal(map_get(&map, TEXT("key")), second);
}

static void puts_after_reserve_do_not_allocate(void **state)
{
    (void)state;
    size_t keys[96];
    CLEANUP(map_release) struct map map = {0};
    assert_true(map_reserve(&map, COUNT_OF(keys)));
    const size_t capacity = map.capacity;
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        keys[i] = i;
        assert_true(map_put(&map, MAP_KEY(keys[i]), &keys[i]));
    }
    assert_int_equal(map.capacity, capacity);
}

struct slot {
    uint64_t key;
    bool present;
};

static void assert_map_holds(const struct map *map, const struct slot *slots, size_t count)
{
    size_t present = 0, yielded = 0, cursor = 0;
    for (size_t i = 0; i < count; i++) {
        assert_ptr_equal(map_get(map, MAP_KEY(slots[i].key)), slots[i].present ? &slots[i] : NULL);
        present += slots[i].present;
    }
    for (const struct slot *slot; (slot = map_next(map, &cursor)); yielded++)
        assert_true(slot->present);
    assert_int_equal(yielded, present);
    assert_int_equal(map->count, present);
}

static void random_changes_agree_with_an_array(void **state)
{
    (void)state;
    struct random random = random_start();
    for (size_t trial = random_trials(40, 4000); trial > 0; trial--) {
        struct slot slots[100];
        const size_t count = 1 + random_below(&random, COUNT_OF(slots));
        for (size_t i = 0; i < count; i++)
            slots[i] = (struct slot){random_next(&random), false};
        CLEANUP(map_release) struct map map = {0};
        for (size_t step = 0; step < 400; step++) {
            struct slot *const slot = &slots[random_below(&random, count)];
            const bool put = !random_one_in(&random, 3);
            if (put)
                assert_true(map_put(&map, MAP_KEY(slot->key), slot));
            else
                assert_ptr_equal(map_remove(&map, MAP_KEY(slot->key)), slot->present ? slot : NULL);
            slot->present = put;
            assert_map_holds(&map, slots, count);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_empty_map_holds_nothing),
        cmocka_unit_test(keys_are_bytes),
        cmocka_unit_test(put_replaces_the_key_with_the_value),
        cmocka_unit_test(puts_after_reserve_do_not_allocate),
        cmocka_unit_test(random_changes_agree_with_an_array),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
