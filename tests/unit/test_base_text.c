/* Texts, buffers, blobs, UTF-8 and errors. */
#include "base/blob.h"
#include "base/error.h"
#include "base/utf8.h"
#include "support/test.h"

static void texts_compare_by_bytes(void **state)
{
    (void)state;
    const struct text text = TEXT("ab\0cd");
    assert_true(text_equal(text, TEXT("ab\0cd")));
    assert_false(text_equal(text, TEXT("ab\0ce")));
    assert_false(text_equal(text, TEXT("ab")));
    assert_true(text_starts_with(text, TEXT("ab\0")));
    assert_false(text_starts_with(TEXT("a"), TEXT("ab")));
    assert_true(text_ends_with(text, TEXT("cd")));
    assert_false(text_ends_with(TEXT("d"), TEXT("cd")));
    assert_ptr_equal(text_find(text, TEXT("\0c")), text.data + 2);
    assert_null(text_find(text, TEXT("bc")));
    assert_null(text_find(TEXT_NONE, TEXT("a")));
    assert_null(text_of(NULL).data);
}

static void the_stored_hash_is_xxh3(void **state)
{
    (void)state;
    assert_int_equal(text_hash(TEXT_NONE), UINT64_C(0x2d06800538d394c2));
    assert_int_equal(text_hash(TEXT("abc")), UINT64_C(0x78af5f94892f3950));
}

static void a_buffer_is_edited_in_place(void **state)
{
    (void)state;
    CLEANUP(buffer_release) struct buffer buffer = {0};
    assert_text(buffer_text(&buffer), "");
    assert_string_equal(buffer_string(&buffer), "");
    buffer_replace(&buffer, buffer_text(&buffer), TEXT("one"));
    buffer_printf(&buffer, " %d three", 2);
    buffer_replace(&buffer, (struct text){buffer.data + 4, 1}, TEXT("two, which is far longer,"));
    assert_string_equal(buffer_string(&buffer), "one two, which is far longer, three");
    buffer_replace(&buffer, (struct text){buffer.data + 7, 22}, TEXT_NONE);
    assert_string_equal(buffer_string(&buffer), "one two three");
    buffer_resize(&buffer, 2);
    buffer_resize(&buffer, 4);
    assert_text_equal(buffer_text(&buffer), TEXT("on\0\0"));
    CLEANUP(pointer_free) char *taken = buffer_take(&buffer);
    assert_string_equal(taken, "on");
    assert_null(buffer.data);
}

static void a_buffer_always_has_room_for_a_nul(void **state)
{
    (void)state;
    CLEANUP(buffer_release) struct buffer buffer = {0};
    for (size_t size = 1; size < 200; size++) {
        buffer_add_byte(&buffer, 'x');
        assert_true(buffer.capacity > size);
        assert_int_equal(strlen(buffer_string(&buffer)), size);
    }
}

static void a_failed_buffer_stays_failed(void **state)
{
    (void)state;
    struct buffer buffer = {0};
    buffer_add(&buffer, TEXT("kept"));
    assert_false(buffer_reserve(&buffer, SIZE_MAX));
    buffer_add(&buffer, TEXT("!"));
    buffer_replace(&buffer, buffer_text(&buffer), TEXT("lost"));
    assert_text(buffer_text(&buffer), "kept");
    assert_null(buffer_take(&buffer));
}

static void a_blob_lives_until_its_last_reference(void **state)
{
    (void)state;
    struct blob *first = blob_new(TEXT("a\0b"));
    struct blob *second = blob_ref(first);
    blob_drop(&first);
    assert_null(first);
    assert_text_equal(blob_text(second), TEXT("a\0b"));
    blob_drop(&second);
    blob_drop(&second);
    assert_text_equal(blob_text(second), TEXT_NONE);
}

static void every_code_point_survives_encoding(void **state)
{
    (void)state;
    for (int32_t point = 0; point <= 0x10ffff; point++) {
        char bytes[4];
        struct text text = {bytes, utf8_encode(point, bytes)};
        assert_int_equal(text.size, 1 + (point >= 0x80) + (point >= 0x800) + (point >= 0x10000));
        assert_int_equal(utf8_find_invalid(text) != NULL, point >= 0xd800 && point < 0xe000);
        assert_int_equal(utf8_next(&text), point);
        assert_int_equal(text.size, 0);
    }
}

static void ill_formed_utf8_is_found_at_any_offset(void **state)
{
    (void)state;
    static const char *const faults[] = {"\x80",
                                         "\xc3",
                                         "\xc3(",
                                         "\xc0\xaf",
                                         "\xe0\x80\xaf",
                                         "\xe2\x82",
                                         "\xed\xa0",
                                         "\xf0\x8f\xbf\xbf",
                                         "\xf0\x9f\xa4",
                                         "\xf4\x90\x80\x80",
                                         "\xf5\x80\x80\x80",
                                         "\xff"};
    for (size_t i = 0; i < COUNT_OF(faults); i++) {
        for (int offset = 0; offset < 20; offset++) {
            const struct text text =
                text_of(kept_printf("%*s%s%*s", offset, "", faults[i], offset % 2 * 9, ""));
            assert_ptr_equal(utf8_find_invalid(text), text.data + offset);
        }
        struct text text = text_of(faults[i]);
        assert_int_equal(utf8_next(&text), UTF8_INVALID);
        assert_ptr_equal(text.data, faults[i] + 1);
    }
}

static void a_cut_falls_between_characters(void **state)
{
    (void)state;
    static const size_t kept[] = {0, 1, 1, 3, 3, 3, 3, 7, 7};
    for (size_t size = 0; size < COUNT_OF(kept); size++)
        assert_int_equal(utf8_cut(TEXT("aé🤔"), size).size, kept[size]);
}

static void printable_text_cannot_steer_a_terminal(void **state)
{
    (void)state;
    CLEANUP(buffer_release) struct buffer out = {0};
    static const int32_t marks[] = {0x9b, 0x61c, 0x200e, 0x200f, 0x2028, 0x202e, 0x2066, 0xd83e};
    struct buffer in = {0};
    buffer_add(&in, TEXT("é🤔\x1b[2J\n\0\x7f\xff"));
    for (size_t i = 0; i < COUNT_OF(marks); i++)
        utf8_add(&in, marks[i]);
    utf8_add_printable(&out, kept_buffer(&in));
    assert_text(buffer_text(&out), "é🤔\\x1b[2J\\x0a\\x00\\x7f\\xff"
                                   "\\u009b\\u061c\\u200e\\u200f\\u2028\\u202e\\u2066\\ud83e");
}

static struct text formatted(const struct error *error)
{
    struct buffer out = {0};
    error_format(error, &out);
    return kept_buffer(&out);
}

static void an_error_shows_the_parts_that_are_known(void **state)
{
    (void)state;
    struct error error = {0};
    assert_int_equal(error_set(&error, -EINVAL, "bad\n%d", 1), -EINVAL);
    assert_text(formatted(&error), "bad\\x0a1");
    error_describe(&error, -EIO, "very %.3s", error.message);
    assert_int_equal(error_append(&error, "; %s", "mend it"), -EIO);
    error.line = 2;
    error.column = 3;
    assert_text(formatted(&error), "2:3: very bad; mend it");
    error_in_file(&error, "a.json");
    error_in_file(&error, "b.json");
    assert_text(formatted(&error), "a.json:2:3: very bad; mend it");
    assert_int_equal(error_system(&error, -ENOSPC, "write it", "c.json"), -ENOSPC);
    assert_text(formatted(&error),
                "c.json: cannot write it: No space left on device; free some space on its disk");
}

static void assert_parts(const struct error *error, const char *cause, const char *hint)
{
    assert_text(message_cause(error->message, error->hint), cause);
    assert_string_equal(error->hint > 0 ? error->message + error->hint : "", hint);
}

static void an_error_knows_where_its_hint_starts(void **state)
{
    (void)state;
    struct error error = {0};
    error_describe(&error, -EIO, "key %s is bad; rename it to %s", "a; b", "c; d");
    assert_parts(&error, "key a; b is bad", "rename it to c; d");
    error_describe(&error, -EIO, "%s is gone", "a; b");
    assert_parts(&error, "a; b is gone", "");
    error_append(&error, "; %s", "put it back");
    error_append(&error, "; or not");
    assert_parts(&error, "a; b is gone", "put it back; or not");
    error_describe(&error, -EIO, "in %s: %s", "a; b", "cut off; supply the rest");
    assert_parts(&error, "in a; b: cut off", "supply the rest");
    error_describe(&error, -EIO, "%2000s; beyond the end", "");
    assert_int_equal(error.hint, 0);
}

static void a_long_message_is_cut(void **state)
{
    (void)state;
    struct error error = {0};
    error_describe(&error, -EIO, "%2000s", "");
    error_append(&error, "more");
    assert_int_equal(strlen(error.message), sizeof error.message - 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(texts_compare_by_bytes),
        cmocka_unit_test(the_stored_hash_is_xxh3),
        cmocka_unit_test(a_buffer_is_edited_in_place),
        cmocka_unit_test(a_buffer_always_has_room_for_a_nul),
        cmocka_unit_test(a_failed_buffer_stays_failed),
        cmocka_unit_test(a_blob_lives_until_its_last_reference),
        cmocka_unit_test(every_code_point_survives_encoding),
        cmocka_unit_test(ill_formed_utf8_is_found_at_any_offset),
        cmocka_unit_test(a_cut_falls_between_characters),
        cmocka_unit_test(printable_text_cannot_steer_a_terminal),
        cmocka_unit_test(an_error_shows_the_parts_that_are_known),
        cmocka_unit_test(an_error_knows_where_its_hint_starts),
        cmocka_unit_test(a_long_message_is_cut),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
