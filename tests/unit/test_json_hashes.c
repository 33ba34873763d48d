/* Text that is kept only as hashes: outlines, and purged secrets. */
#include "model/merge_file.h"
#include "test_format.h"
#include "json/outline.h"
#include "json/secret.h"

#include <stdlib.h>

static struct text outlined(struct text value)
{
    struct buffer out = {0};
    json_outline(&out, value);
    return kept_buffer(&out);
}

static struct text filled(struct text outline, struct text ours, struct text theirs)
{
    struct buffer out = {0};
    json_outline_fill(&out, outline, (struct text[]){ours, theirs}, 2);
    return kept_buffer(&out);
}

static void an_outline_has_no_text_and_takes_it_back(void **state)
{
    (void)state;
    const struct text value = quoted("{'owl':['hoot\\n\\nscreech\\n','','\\ud83e\\u0000',1.50]}");
    const struct text outline = outlined(value);
    assert_lacks(outline, "owl");
    assert_lacks(outline, "hoot");
    assert_true(json_is_outline(outline) && !json_is_outline(value));
    assert_text_equal(outlined(outline), outline);
    assert_text_equal(filled(outline, value, TEXT_NONE), value);
    assert_contains(filled(outline, quoted("'screech'"), quoted("['x\\nhoot']")),
                    "\"hoot\\n\\nscreech\\n\"");
}

/* An object with some of four members, each a string of a few of eight lines. */
static struct text value_random(unsigned *seed)
{
    struct buffer out = buffer_of(TEXT("{\"id\":1"));
    for (int member = 0; member < 4; member++) {
        if (rand_r(seed) % 5 == 0)
            continue;
        buffer_printf(&out, ",\"k%d\":\"", member);
        for (int line = 0; line < 4; line++)
            buffer_printf(&out, "line %d\\n", 2 * line + (rand_r(seed) % 4 == 0));
        buffer_add_byte(&out, '"');
    }
    buffer_add_byte(&out, '}');
    return kept_buffer(&out);
}

static struct text merged(struct json_sides sides)
{
    const struct json_merge_plan plan = {.winner = JSON_MERGE_OURS};
    struct buffer out = {0};
    const size_t conflicts = json_merge(&out, sides, &plan, &JSON_LAYOUT_COMPACT);
    buffer_printf(&out, " %zu", conflicts);
    return kept_buffer(&out);
}

static void an_outline_merges_as_its_value_does(void **state)
{
    (void)state;
    unsigned seed = 1;
    for (int round = 0; round < 1000; round++) {
        struct json_sides sides = {.base = value_random(&seed)};
        sides.ours = value_random(&seed);
        sides.theirs = value_random(&seed);
        const struct text wanted = merged(sides);
        sides.base = filled(outlined(sides.base), sides.ours, sides.theirs);
        assert_text_equal(merged(sides), wanted);
    }
}

static struct text redacted(struct secret *secret, struct text text)
{
    struct buffer out = {0};
    secret_redact_text(secret, text, &out);
    return kept_buffer(&out);
}

static void a_hash_finds_what_the_secret_does(void **state)
{
    (void)state;
    static const char *const pieces[] = {"ab",  "\\u0061b", "é",    "\\u00e9",
                                         "\\n", "\\r\\n",   "\\\\n"};
    struct secret plain;
    struct secret_hash hash;
    assert_int_equal(secret_init(&plain, TEXT("abé\nab"), &(struct error){0}), 0);
    assert_int_equal(secret_hash_make(&hash, plain.plain, plain.marker, &(struct error){0}), 0);
    struct secret hashed = secret_of_hash(&hash);
    assert_text(redacted(&hashed, plain.plain), SECRET_MARKER);
    unsigned seed = 1, found = 0;
    for (int round = 0; round < 1000; round++) {
        struct buffer out = buffer_of(TEXT("\""));
        for (int count = rand_r(&seed) % 60; count > 0; count--)
            buffer_add_string(&out, pieces[(size_t)rand_r(&seed) % COUNT_OF(pieces)]);
        buffer_add_byte(&out, '"');
        const struct text text = kept_buffer(&out);
        assert_text_equal(redacted(&hashed, text), redacted(&plain, text));
        found += secret_occurs(&hashed, text);
    }
    assert_in_range(found, 50, 950);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_outline_has_no_text_and_takes_it_back),
        cmocka_unit_test(an_outline_merges_as_its_value_does),
        cmocka_unit_test(a_hash_finds_what_the_secret_does),
    };
    return cmocka_run_group_tests(tests, NULL, release_kept);
}
