#include "format/builtin/choff/marker.h"
#include "format/builtin/choff/utf16.h"
#include "test_format.h"

static struct text markers_in(const char *text)
{
    static const char *const types[] = {"context", "state", "blend",   "type",
                                        "insight", "level", "pattern", "source"};
    struct buffer out = {0};
    for (struct marker_cursor at = marker_cursor(text_of(text)); marker_next(&at);)
        buffer_printf(&out, "%s %.*s %td+%zu;", types[at.type], (int)at.name.size, at.name.data,
                      at.raw.data - text, at.raw.size);
    return kept_buffer(&out);
}

static void each_marker_is_found_with_its_place(void **state)
{
    (void)state;
    assert_text(markers_in("{state:calm}[context:deep_Sea] é [type:a][insight:b][level:c]"
                           "&pattern:d@{source:e}"),
                "state calm 0+12;context deep_Sea 12+18;type a 34+8;insight b 42+11;level c 53+9;"
                "pattern d 62+11;source e 73+10;");
}

static void a_blend_gives_each_of_its_states(void **state)
{
    (void)state;
    assert_text(markers_in("{state:weighted|calm[0.6]|curious[0.4]|}{state:x}"),
                "blend calm 0+40;blend curious 0+40;state x 40+9;");
    assert_text(markers_in("{state:intensity|calm[1]}"), "blend calm 0+25;");
}

static void near_misses_are_plain_text(void **state)
{
    (void)state;
    assert_text(markers_in("[context:] [context:a1] [context:a b] [Context:a] {state:a] {state:a|} "
                           "{state:w|a[]|} {state:w|a[1]| [context:é] [context:a"),
                "");
    assert_text(markers_in("[context:[context:a]]"), "context a 9+11;");
    assert_text(markers_in(NULL), "");
}

static void text_is_measured_as_javascript_does(void **state)
{
    (void)state;
    assert_int_equal(utf16_length(TEXT("aé潮🌊\xed\xa0\xbe")), 6);
    assert_int_equal(utf16_count_pieces(TEXT("")), 1);
    assert_int_equal(utf16_count_pieces(TEXT(" a \t\n b\u3000c\u00a0")), 5);
    struct buffer out = {0};
    utf16_add_front(&out, TEXT("a🦀b"), 2);
    assert_text(kept_buffer(&out), "a\xed\xa0\xbe");
    utf16_add_front(&out, TEXT("a🦀b"), 3);
    assert_text(kept_buffer(&out), "a🦀");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_marker_is_found_with_its_place),
        cmocka_unit_test(a_blend_gives_each_of_its_states),
        cmocka_unit_test(near_misses_are_plain_text),
        cmocka_unit_test(text_is_measured_as_javascript_does),
    };
    return cmocka_run_group_tests(tests, NULL, release_kept);
}
