#include "model/shared_name.h"
#include "support/random.h"
#include "support/test.h"

/* Under AddressSanitizer, this also shows that each block is freed, and none too early. */
static void packed_names_last_until_they_are_dropped(void **state)
{
    (void)state;
    struct random random = random_start();
    const char *names[500], *expected[COUNT_OF(names)];
    struct name_packer packer = {0};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const size_t width = random_below(&random, random_one_in(&random, 50) ? 4000 : 60);
        expected[i] = random_one_in(&random, 50) ? "" : kept_printf("%*zu", (int)width, i);
        names[i] = name_packer_add(&packer, expected[i]);
        assert_non_null(names[i]);
    }
    name_packer_release(&packer);

    for (size_t left = COUNT_OF(names); left > 0; left--) {
        const size_t i = random_below(&random, left);
        const char *other = shared_name_ref(names[i]);
        shared_name_drop(&names[i]);
        assert_null(names[i]);
        assert_string_equal(other, expected[i]);
        shared_name_drop(&other);
        names[i] = names[left - 1];
        expected[i] = expected[left - 1];
    }
}

static void a_packed_name_takes_two_bytes_more_than_its_string(void **state)
{
    (void)state;
    const char *names[100];
    struct name_packer packer = {0};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        names[i] = name_packer_add(&packer, "a.json");
    name_packer_release(&packer);
    assert_ptr_equal(names[99], names[98] + sizeof "a.json" + 2);
    for (size_t i = 0; i < COUNT_OF(names); i++)
        shared_name_drop(&names[i]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(packed_names_last_until_they_are_dropped),
        cmocka_unit_test(a_packed_name_takes_two_bytes_more_than_its_string),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
