/* The mapping between MessagePack and JSON. Bytes are written in hexadecimal. */
#include "format/msgpack/mapping.h"
#include "support/random.h"
#include "support/test.h"

#include <stdlib.h>

static struct text bytes_of(const char *hex)
{
    struct buffer bytes = {0};
    for (; *hex; hex += *hex == ' ' ? 1 : 2)
        if (*hex != ' ')
            buffer_add_byte(&bytes, (char)strtoul((char[]){hex[0], hex[1], 0}, NULL, 16));
    return kept_buffer(&bytes);
}

static struct text json_of(struct text packed)
{
    struct buffer json = {0};
    assert_true(packed_to_json(&json, packed));
    return kept_buffer(&json);
}

static struct text packed_of(struct text json, struct text old)
{
    struct buffer packed = {0};
    struct error error = {0};
    if (packed_from_json(&packed, json, old, &error) < 0)
        test_fail("%s", error.message);
    return kept_buffer(&packed);
}

static void each_type_reads_as_json_and_comes_back(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"93 c0 c2 c3", "[null,false,true]"},
        {"92 cf ffffffffffffffff d3 8000000000000000",
         "[18446744073709551615,-9223372036854775808]"},
        {"93 cb 3ff0000000000000 cb 3fb999999999999a cb 8000000000000000", "[1.0,0.1,-0.0]"},
        {"cb fff0000000000000", "{\"$float\":\"-Infinity\"}"},
        {"a4 c3a9 22 00", "\"\xc3\xa9\\\"\\u0000\""},
        {"a1 ff", "{\"$str\":\"/w==\"}"},
        {"c4 02 0102", "{\"$bin\":\"AQI=\"}"},
        {"82 a161 01 a162 80", "{\"a\":1,\"b\":{}}"},
        {"81 01 02", "{\"$map\":[[1,2]]}"},
        {"82 a161 01 a4 24657874 02", "{\"$map\":[[\"a\",1],[\"$ext\",2]]}"},
        {"c7 05 05 92 a16d a143", "{\"$ext\":5,\"value\":[\"m\",\"C\"]}"},
        {"d5 ff 0102", "{\"$ext\":-1,\"bytes\":\"AQI=\"}"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_text(json_of(bytes_of(cases[i][0])), cases[i][1]);
        assert_text_equal(packed_of(text_of(cases[i][1]), TEXT_NONE), bytes_of(cases[i][0]));
    }
}

static void an_edit_keeps_all_other_bytes(void **state)
{
    (void)state;
    /* The old bytes, none of them in their shortest form; the edit; the new bytes. */
    static const char *const cases[][3] = {
        {"dc0002 cd0001 d90161", "[1,\"b\"]", "dc0002 cd0001 a162"},
        {"dc0003 cd0001 ca3fc00000 cd0002", "[1.5,2]", "92 ca3fc00000 cd0002"},
        {"de0002 d90161 cc01 d90162 cc02", "{\"b\":2,\"a\":3}", "de0002 d90162 cc02 d90161 03"},
        {"c9 00000005 05 92 cc01 a161", "{\"$ext\":5,\"value\":[1,\"b\"]}",
         "c9 00000005 05 92 cc01 a162"},
        {"92 cb3ff8000000000000 02", "[2,1.5]", "92 02 cb3ff8000000000000"},
        /* As jq writes floats. */
        {"92 ca3f800000 cb4000000000000000", "[1,3]", "92 ca3f800000 cb4008000000000000"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_text_equal(packed_of(text_of(cases[i][1]), bytes_of(cases[i][0])),
                          bytes_of(cases[i][2]));
}

static void malformed_bytes_have_no_json(void **state)
{
    (void)state;
    static const char *const cases[] = {
        "", "c1", "01 02", "92 01", "dd ffffffff", "db ffffffff 61", "c9 ffffffff 05", "81 a161"};
    CLEANUP(buffer_release) struct buffer json = {0}, deep = {0};
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_false(packed_to_json(&json, bytes_of(cases[i])));
    for (size_t i = 0; i < PACKED_DEPTH_MAX; i++)
        buffer_add_byte(&deep, '\x91');
    buffer_add(&deep, TEXT("\x91\x01"));
    assert_false(packed_to_json(&json, buffer_text(&deep)));
    assert_int_equal(json.size, 0);
    assert_true(packed_to_json(&json, (struct text){deep.data + 1, deep.size - 1}));
}

static void what_cannot_be_held_is_refused(void **state)
{
    (void)state;
    static const char *const cases[] = {"18446744073709551616",
                                        "1e999",
                                        "\"\\ud800\"",
                                        "{\"$bin\":\"*\"}",
                                        "{\"a\":1,\"$bin\":\"\"}",
                                        "{\"$map\":[[1]]}",
                                        "{\"$ext\":128,\"value\":1}",
                                        "{\"$float\":\"big\"}"};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        CLEANUP(buffer_release) struct buffer packed = {0};
        struct error error = {0};
        assert_int_equal(packed_from_json(&packed, text_of(cases[i]), TEXT_NONE, &error),
                         ERROR_INVALID);
        assert_contains(text_of(error.message), "MessagePack cannot hold");
    }
}

/* Adds a value in wasteful encodings. Its strings are the digits from `*next` on. */
/* NOLINTNEXTLINE(misc-no-recursion) */
static void value_make(struct buffer *out, struct random *random, unsigned depth, unsigned *next)
{
    const size_t count = 1 + random_below(random, 3),
                 kind = random_below(random, depth < 4 ? 6 : 3);
    if (kind == 0) {
        buffer_add(out, bytes_of(kept_printf("d1 00%02zx", count)));
    } else if (kind == 1) {
        buffer_add(out, bytes_of("ca 3fc00000"));
    } else if (kind == 2) {
        buffer_printf(out, "\xa5s%04u", (*next)++);
    } else if (kind == 5) {
        CLEANUP(buffer_release) struct buffer inner = {0};
        value_make(&inner, random, depth + 1, next);
        buffer_add(out, bytes_of(kept_printf("c9 %08zx 05", inner.size)));
        buffer_add(out, buffer_text(&inner));
    } else {
        buffer_add(out, bytes_of(kept_printf("%s 00%02zx", kind == 3 ? "dc" : "de", count)));
        for (size_t i = 0; i < count; i++) {
            if (kind == 4)
                buffer_printf(out, "\xd9\x01%zu", i);
            value_make(out, random, depth + 1, next);
        }
    }
}

static void changing_one_string_changes_one_byte(void **state)
{
    (void)state;
    struct random random = random_start();
    for (size_t trial = random_trials(500, 50000); trial > 0; trial--, kept_release()) {
        struct buffer made = {0};
        unsigned strings = 0;
        value_make(&made, &random, 0, &strings);
        const struct text old = kept_buffer(&made);
        if (strings == 0)
            continue;
        const size_t chosen = random_below(&random, strings);
        const char *const before = kept_printf("s%04zu", chosen), *const after =
                                                                      kept_printf("t%04zu", chosen);
        assert_text_equal(packed_of(kept_replace(json_of(old), before, after), old),
                          kept_replace(old, before, after));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_type_reads_as_json_and_comes_back),
        cmocka_unit_test(an_edit_keeps_all_other_bytes),
        cmocka_unit_test(malformed_bytes_have_no_json),
        cmocka_unit_test(what_cannot_be_held_is_refused),
        cmocka_unit_test(changing_one_string_changes_one_byte),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
