/* Numbered names sort in the store's order, and stay while their neighbours come and go. */
#include "backend/file/load.h"
#include "model/numbering.h"
#include "model/ordinal.h"
#include "support/random.h"
#include "test_format.h"

enum {
    VALUES_MAX = 60
};

/* Loads lines {"n":VALUE}, and names them after those of `before`, which may be null. */
static struct image *numbered(const size_t *values, size_t count, const struct image *before)
{
    CLEANUP(buffer_release) struct buffer text = {0};
    CLEANUP(aliases_release) struct aliases aliases = {0};
    for (size_t i = 0; i < count; i++)
        buffer_printf(&text, "{\"n\":%zu}\n", values[i]);
    for (size_t i = 0; before && i < before->collections->count; i++) {
        struct entry *const entry = before->collections->items[i].entry;
        aliases_add(&aliases, "entries",
                    identity_name(&before->collections->identity, entry_text(entry)).string,
                    entry_name(entry), entry_digest(entry));
    }
    const struct load_options options = {.forced = format_generic(SHAPE_LINES),
                                         .is_numbered = true};
    struct image *image = NULL;
    struct error error;
    assert_int_equal(image_load_text(buffer_text(&text), &options, &image, &error), 0);
    assert_int_equal(image_name(image, &aliases, &error), 0);
    const struct item *const items = image->collections->items;
    for (size_t i = 1; i < count; i++)
        assert_true(strcmp(entry_name(items[i - 1].entry), entry_name(items[i].entry)) < 0);
    return image;
}

static size_t names_shared(const struct image *a, const struct image *b)
{
    CLEANUP(map_release) struct map names = {0};
    assert_true(collection_index(a->collections, &names));
    size_t count = 0;
    for (size_t i = 0; i < b->collections->count; i++) {
        struct entry *const entry = b->collections->items[i].entry;
        count += entry_equal(entry, map_get(&names, text_of(entry_name(entry))));
    }
    return count;
}

static void only_what_the_owner_touched_changes_its_name(void **state)
{
    (void)state;
    struct random random = random_start();
    for (size_t trial = random_trials(30, 2000); trial > 0; trial--) {
        const size_t variety = RANDOM_PICK(&random, ((size_t[]){1, 3, 1000}));
        size_t values[VALUES_MAX + 4] = {0}, count = 0;
        CLEANUP(image_drop) struct image *image = numbered(values, 0, NULL);
        for (size_t round = 0; round < 60; round++) {
            size_t untouched = count;
            for (size_t n = random_below(&random, 3) + (count > VALUES_MAX - 4 ? 3U : 0U);
                 n > 0 && count > 0; n--, untouched--) {
                const size_t at = random_below(&random, count--);
                memmove(values + at, values + at + 1, (count - at) * sizeof *values);
            }
            for (size_t n = random_below(&random, 4); n > 0; n--) {
                const size_t at = random_below(&random, count + 1);
                memmove(values + at + 1, values + at, (count++ - at) * sizeof *values);
                values[at] = random_below(&random, variety);
            }
            CLEANUP(image_drop) struct image *before = image;
            image = numbered(values, count, before);
            assert_true(names_shared(before, image) >= untouched);
        }
    }
}

static struct name name_between(const char *low, const char *high)
{
    struct ordinals run;
    assert_true(ordinals_begin(&run, low, high, 1));
    const struct name name = ordinals_next(&run, "0123456789ab.json");
    assert_true((!low || strcmp(low, name.string) < 0) && (!high || strcmp(name.string, high) < 0));
    assert_string_equal(ordinal_origin(name.string), "0123456789ab.json");
    return name;
}

static void there_is_room_for_thousands_in_one_place(void **state)
{
    (void)state;
    const struct name first = name_between(NULL, NULL), last = name_between(first.string, NULL);
    assert_string_equal(last.string, "00000020-0123456789ab.json");
    struct name front = first, after_first = last, before_last = first;
    for (size_t i = 0; i < 5000; i++) {
        front = name_between(NULL, front.string);
        after_first = name_between(first.string, after_first.string);
        before_last = name_between(before_last.string, last.string);
    }
}

static void there_is_room_around_names_that_people_choose(void **state)
{
    (void)state;
    static const char *const names[] = {"00000010-aaaaaaaaaaaa.json",
                                        "00000010-bbbbbbbbbbbb.json",
                                        "00000015.json",
                                        "3.json",
                                        "3rd.json",
                                        "99999999.json",
                                        "a_1.json",
                                        "note.json",
                                        "é.json",
                                        NULL};
    for (size_t i = 0; names[i]; i++)
        name_between(name_between(names[i], names[i + 1]).string, names[i + 1]);
    assert_false(ordinals_begin(&(struct ordinals){0}, NULL, "!.json", 1));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_what_the_owner_touched_changes_its_name),
        cmocka_unit_test(there_is_room_for_thousands_in_one_place),
        cmocka_unit_test(there_is_room_around_names_that_people_choose),
    };
    return cmocka_run_group_tests(tests, NULL, release_kept);
}
