/* What holds for every merge, on seeded random entries. */
#include "support/document.h"

#define REQUIRE(condition) assert_true(condition)
#include "fuzz/merge_properties.h"

static void changes_to_different_places_join_in_either_order(void **state)
{
    (void)state;
    struct random random = random_start();
    for (size_t trial = random_trials(2000, 200000); trial > 0; trial--) {
        char choices[24];
        const size_t count = random_below(&random, sizeof choices + 1);
        for (size_t i = 0; i < count; i++)
            choices[i] = (char)random_next(&random);
        check_separate_changes((struct text){choices, count});
    }
}

static void an_unchanged_side_gives_the_other_and_a_clean_result_is_valid(void **state)
{
    (void)state;
    struct random random = random_start();
    for (size_t trial = random_trials(3000, 300000); trial > 0; trial--) {
        const struct text base = document_random(&random, 3);
        const struct text ours = document_respell(&random, document_mutate(&random, base));
        check_any_merge(NULL, (struct json_sides){base, ours, document_mutate(&random, base)});
        kept_release();
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(changes_to_different_places_join_in_either_order),
        cmocka_unit_test(an_unchanged_side_gives_the_other_and_a_clean_result_is_valid),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
