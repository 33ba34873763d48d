#include "model/name_map.h"
#include "support/random.h"
#include "support/test.h"

struct named {
    const char *name;
    bool is_present;
};

static void an_empty_map_holds_nothing(void **state)
{
    (void)state;
    struct name_map map = {0};
    size_t cursor = 0;
    assert_null(name_map_get(&map, "a"));
    assert_null(name_map_remove(&map, "a"));
    assert_null(name_map_next(&map, &cursor));
    assert_false(name_map_reserve(&map, SIZE_MAX));
    name_map_release(&map);
}

static void a_value_replaces_its_namesake(void **state)
{
    (void)state;
    struct named first = {.name = "a"}, second = {.name = "a"};
    CLEANUP(name_map_release) struct name_map map = {0};
    assert_true(name_map_put(&map, &first) && name_map_put(&map, &second));
    assert_int_equal(map.count, 1);
    assert_ptr_equal(name_map_get(&map, "a"), &second);
}

static void assert_holds(const struct name_map *map, const struct named *values, size_t count)
{
    size_t present = 0, yielded = 0, cursor = 0;
    for (size_t i = 0; i < count; i++) {
        assert_ptr_equal(name_map_get(map, values[i].name),
                         values[i].is_present ? &values[i] : NULL);
        present += values[i].is_present;
    }
    for (const struct named *value; (value = name_map_next(map, &cursor)); yielded++)
        assert_true(value->is_present);
    assert_int_equal(yielded, present);
    assert_int_equal(map->count, present);
}

static void random_changes_agree_with_an_array(void **state)
{
    (void)state;
    struct random random = random_start();
    for (size_t trial = random_trials(30, 3000); trial > 0; trial--) {
        struct named values[60];
        const size_t count = 1 + random_below(&random, COUNT_OF(values));
        for (size_t i = 0; i < count; i++)
            values[i] = (struct named){kept_printf("%zu-%zu.json", trial, i), false};
        CLEANUP(name_map_release) struct name_map map = {0};
        /* Reserved to the brim, it must not grow. */
        const bool is_reserved = random_one_in(&random, 2);
        assert_true(!is_reserved || name_map_reserve(&map, count + 1));
        const void *const cells = map.cells;
        for (size_t step = 0; step < 300; step++) {
            struct named *const value = &values[random_below(&random, count)];
            const bool puts = !random_one_in(&random, 4);
            if (puts)
                assert_true(name_map_put(&map, value));
            else
                assert_ptr_equal(name_map_remove(&map, value->name),
                                 value->is_present ? value : NULL);
            value->is_present = puts;
            assert_holds(&map, values, count);
        }
        assert_true(!is_reserved || map.cells == cells);
        kept_release();
    }
}

/* In a large map that is full to the brim, some names lie far from their homes. */
static void a_crowded_map_can_be_emptied(void **state)
{
    (void)state;
    static struct named values[5000];
    CLEANUP(name_map_release) struct name_map map = {0};
    assert_true(name_map_reserve(&map, COUNT_OF(values)));
    for (size_t i = 0; i < COUNT_OF(values); i++) {
        values[i] = (struct named){kept_printf("%zu.json", i), true};
        assert_true(name_map_put(&map, &values[i]));
    }
    for (size_t i = 0; i < COUNT_OF(values); i++) {
        assert_ptr_equal(name_map_remove(&map, values[i].name), &values[i]);
        values[i].is_present = false;
        if (i % 250 == 249)
            assert_holds(&map, values, COUNT_OF(values));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_empty_map_holds_nothing),
        cmocka_unit_test(a_value_replaces_its_namesake),
        cmocka_unit_test(random_changes_agree_with_an_array),
        cmocka_unit_test(a_crowded_map_can_be_emptied),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
