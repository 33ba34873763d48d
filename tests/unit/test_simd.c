/* Each loop that reads many bytes at once, against a plain one, on random input. */
#include "base/utf8.h"
#include "support/document.h"
#include "json/diagnose.h"
#include "json/duplicate_key.h"
#include "json/layout.h"
#include "json/marks/index.h"
#include "json/marks/marks.h"
#include "json/scanner.h"
#include "json/string.h"
#include "json/token.h"
#include "json/value.h"

#include <stdlib.h>

/* Exactly as large as the text, so that ASan sees a read past either end. */
static struct text verbatim_copy(const struct buffer *text, char **storage)
{
    *storage = malloc(text->size + (text->size == 0));
    assert_non_null(*storage);
    return (struct text){memcpy(*storage, buffer_text(text).data, text->size), text->size};
}

/* Adds pieces, and runs of a plain letter that put them anywhere in a block. */
static void pieces_add(struct random *random, const char *const *pieces, size_t count,
                       struct buffer *out)
{
    for (size_t left = random_below(random, 40); left > 0; left--) {
        buffer_add_string(out, pieces[random_below(random, count)]);
        for (size_t run = random_one_in(random, 4) ? random_below(random, 150) : 0; run > 0; run--)
            buffer_add_byte(out, 'x');
    }
}

static void string_add(struct random *random, struct buffer *out)
{
    static const char *const pieces[] = {"\\\\", "\\\\", "\\\"", "\\n", "\\/", "\\u00e9", "\\uD83E",
                                         "{",    "}",    "[",    "]",   ":",   ",",       "é"};
    buffer_add_byte(out, '"');
    pieces_add(random, pieces, COUNT_OF(pieces), out);
    buffer_add_byte(out, '"');
}

/* A valid object of long strings and random documents, whose keys may repeat in any spelling. */
static void object_add(struct random *random, struct buffer *out)
{
    const size_t count = random_below(random, random_one_in(random, 8) ? 40 : 6);
    buffer_add_byte(out, '{');
    for (size_t i = 0; i < count; i++) {
        const size_t key = random_below(random, count * count + 1);
        buffer_printf(out, "%s%*s\"%0*zu%s\"%s:", i > 0 ? "," : "", (int)random_below(random, 20),
                      "", key % 3 == 0 ? (int)key % 7 * 40 : 1, key,
                      random_one_in(random, 2) ? "k" : "\\u006b",
                      random_one_in(random, 4) ? " " : "");
        if (random_one_in(random, 4))
            buffer_add(out, document_respell(random, document_random(random, 2)));
        else
            string_add(random, out);
    }
    buffer_add_byte(out, '}');
}

static void bytes_spoil(struct random *random, struct buffer *text, size_t most)
{
    static const char likely[] = "\"\\\n:,{}[]u0g\x80\xbf\xc0\xe0\xed\xf0\xf4\xf5\x90\xa0";
    for (size_t left = random_below(random, most + 1); left > 0 && text->size > 0; left--)
        text->data[random_below(random, text->size)] =
            random_one_in(random, 4) ? (char)random_next(random) : RANDOM_PICK(random, likely);
}

static void masks_are_the_same_with_and_without_sse2(void **state)
{
    (void)state;
    struct random random = random_start();
    for (unsigned bits = 0; bits < 1 << sizeof(simd_bytes); bits++) {
        simd_bytes passed = {0};
        for (unsigned i = 0; i < sizeof passed; i++)
            passed[i] = (uint8_t)((bits >> i & 1) << 7 | (random_next(&random) & 0x7f));
        assert_int_equal(simd_bits(passed), bits);
        assert_int_equal(simd_bits_portable(passed), bits);
    }
}

static void runs_end_where_a_plain_loop_does(void **state)
{
    (void)state;
    static const char *const spaces[] = {" ", "\n", "\t", "\r\n", "\n                   "};
    struct random random = random_start();
    for (size_t trial = random_trials(5000, 500000); trial > 0; trial--) {
        CLEANUP(buffer_release) struct buffer made = {0};
        CLEANUP(pointer_free) char *storage = NULL;
        pieces_add(&random, spaces, COUNT_OF(spaces), &made);
        bytes_spoil(&random, &made, 20);
        const struct text text = verbatim_copy(&made, &storage);
        const char *const end = text_end(text);
        const char *at = text.data + random_below(&random, text.size + 1);
        assert_ptr_equal(json_run(at, end), json_run_scalar(at, end));
        const char *const skipped = json_skip_space(at, end);
        while (at < end && json_is_space(*at))
            at++;
        assert_ptr_equal(skipped, at);
    }
}

/*
 * Hashes each event and its offset, up to an error. Fed single bytes, a scanner takes no shortcut.
 */
static uint64_t scan_trace(struct text text, unsigned watch, size_t piece_size)
{
    CLEANUP(buffer_release) struct buffer trace = {0};
    struct json_scanner scanner = {.watch = watch};
    enum json_event event = JSON_EVENT_MORE;
    for (const char *at = text.data; at < text_end(text) && event != JSON_EVENT_ERROR;) {
        const size_t left = (size_t)(text_end(text) - at);
        struct text piece = {at, left < piece_size ? left : piece_size};
        event = json_scanner_feed(&scanner, &piece);
        assert_in_range(piece.data - at, 0, left < piece_size ? left : piece_size);
        at = piece.data;
        if (event != JSON_EVENT_MORE)
            buffer_printf(&trace, "%d at %td, depth %u;", event, at - text.data, scanner.depth);
    }
    buffer_printf(&trace, "state %d, depth %u", scanner.state, scanner.depth);
    return text_hash(buffer_text(&trace));
}

static void the_scanner_reads_blocks_as_it_reads_bytes(void **state)
{
    (void)state;
    struct random random = random_start();
    for (size_t trial = random_trials(3000, 100000); trial > 0; trial--) {
        CLEANUP(buffer_release) struct buffer made = {0};
        CLEANUP(pointer_free) char *storage = NULL;
        object_add(&random, &made);
        bytes_spoil(&random, &made, 2);
        const struct text text = verbatim_copy(&made, &storage);
        const unsigned watch = (unsigned)random_below(&random, 4);
        const uint64_t expected = scan_trace(text, watch, 1);
        assert_int_equal(scan_trace(text, watch, SIZE_MAX), expected);
        assert_int_equal(scan_trace(text, watch, 2 + random_below(&random, 200)), expected);
    }
}

/* Short tokens of every kind, close together, and deep enough to reach the limit at times. */
static void the_scanner_passes_over_tokens_as_it_reads_bytes(void **state)
{
    (void)state;
    static const char *const tokens[] = {
        "0",     "-0",   "12.50", "1e9", "-3.0E-07", "true",        "null",
        "false", "\"\"", "[]",    "{ }", "[[1]]",    "\"\\u12aF\"", "{\"a\":1,\"b\" : [null]}"};
    static const char likely[] = "0-+.eE,:[]{}\"\\ tn\x0c";
    struct random random = random_start();
    for (size_t trial = random_trials(6000, 1000000); trial > 0; trial--) {
        CLEANUP(buffer_release) struct buffer made = {0};
        CLEANUP(pointer_free) char *storage = NULL;
        const size_t depth = random_one_in(&random, 30) ? JSON_DEPTH_MAX - 1 : 2;
        for (size_t i = 0; i < depth; i++)
            buffer_add_byte(&made, '[');
        for (size_t left = 10 + random_below(&random, 50); left > 0; left--)
            buffer_printf(&made, "%s%s", RANDOM_PICK(&random, tokens),
                          random_one_in(&random, 3) ? "\r\n\t, " : ",");
        buffer_add_string(&made, "0]]");
        made.data[random_below(&random, made.size)] = RANDOM_PICK(&random, likely);
        const struct text text = verbatim_copy(&made, &storage);
        const unsigned watch = (unsigned)random_below(&random, 3);
        assert_int_equal(scan_trace(text, watch, SIZE_MAX), scan_trace(text, watch, 1));
    }
}

static void a_piece_may_end_in_any_amount_of_space(void **state)
{
    (void)state;
    for (int spaces = 0; spaces <= 4 * BLOCK_SIZE; spaces++) {
        CLEANUP(buffer_release) struct buffer made = {0};
        buffer_printf(&made, "[%*s1,%*s2]", spaces, "", spaces, "");
        const struct text text = buffer_text(&made);
        for (size_t piece_size = BLOCK_SIZE; piece_size < text.size; piece_size += 7)
            assert_int_equal(scan_trace(text, 0, piece_size), scan_trace(text, 0, SIZE_MAX));
    }
}

static void assert_same_marks(struct text text, bool checks_strings)
{
    enum {
        BLOCKS = 3
    };
    struct json_marker wide = {text, .checks_strings = checks_strings}, narrow = wide;
    while (narrow.done < text.size) {
        uint32_t expected[JSON_MARKS_ROOM(BLOCKS)], found[JSON_MARKS_ROOM(BLOCKS)];
        const size_t count = json_marks_add_narrow(&narrow, BLOCKS, expected);
        assert_int_equal(json_marks_add(&wide, BLOCKS, found), count);
        assert_int_equal(wide.done, narrow.done);
        assert_memory_equal(found, expected, count * sizeof *found);
    }
}

static void marks_are_the_same_with_and_without_avx2(void **state)
{
    (void)state;
    /* Every byte, in each place where it is told apart from others. */
    static const char *const around[][2] = {
        {"[1", "1]"}, {"[\"", "\"]"}, {"[\"\\", "0000\"]"}, {"[\"\\u000", "\"]"}};
    for (unsigned i = 0; i < 256 * COUNT_OF(around); i++) {
        CLEANUP(buffer_release) struct buffer made = buffer_of(text_of(around[i / 256][0]));
        buffer_add_byte(&made, (char)i);
        buffer_printf(&made, "%s%*s", around[i / 256][1], 2 * BLOCK_SIZE, "0");
        assert_same_marks(buffer_text(&made), true);
        assert_int_equal(scan_trace(buffer_text(&made), 0, SIZE_MAX),
                         scan_trace(buffer_text(&made), 0, 1));
    }
    struct random random = random_start();
    for (size_t trial = random_trials(500, 100000); trial > 0; trial--) {
        CLEANUP(buffer_release) struct buffer made = {0};
        CLEANUP(pointer_free) char *storage = NULL;
        object_add(&random, &made);
        bytes_spoil(&random, &made, 2);
        assert_same_marks(verbatim_copy(&made, &storage), trial % 2);
    }
}

/* Just past the string or the container that starts at `at`. */
static const char *value_end(const char *at)
{
    bool in_string = false;
    int depth = 0;
    do {
        in_string ^= *at == '"';
        depth += in_string ? 0 : (*at == '{' || *at == '[') - (*at == '}' || *at == ']');
        at += *at == '\\' ? 2 : 1;
    } while (in_string || depth > 0);
    return at;
}

/* Checks every span on the way, and moves `*repeat` to the earliest key that repeats another. */
/* NOLINTNEXTLINE(misc-no-recursion): the documents are shallow. */
static void value_walk(struct text value, struct text *repeat)
{
    if (json_type(value) & (JSON_STRING | JSON_ARRAY | JSON_OBJECT))
        assert_ptr_equal(text_end(value), value_end(value.data));
    for (struct json_cursor at = json_cursor(value); json_next(&at);) {
        for (struct json_cursor other = json_cursor(value);
             at.is_object && !repeat->data && json_next(&other) && other.key.data < at.key.data;)
            if (json_string_equal(other.key, at.key))
                *repeat = at.key;
        value_walk(at.value, repeat);
    }
}

static void values_end_and_keys_repeat_where_a_plain_walk_says(void **state)
{
    (void)state;
    struct random random = random_start();
    size_t repeats = 0;
    const size_t trials = random_trials(3000, 100000);
    for (size_t trial = 0; trial < trials; trial++) {
        CLEANUP(buffer_release) struct buffer made = {0};
        CLEANUP(pointer_free) char *storage = NULL;
        object_add(&random, &made);
        const struct text text = verbatim_copy(&made, &storage);
        struct text expected = TEXT_NONE, found = TEXT_NONE;
        value_walk(text, &expected);
        assert_true(json_find_duplicate_key(text, &found));
        assert_ptr_equal(found.data, expected.data);
        assert_int_equal(found.size, expected.size);
        repeats += found.size > 0;
    }
    assert_in_range(repeats, trials / 10, trials * 9 / 10);
}

/* Adds all that cursors and look-ups tell about a value. */
/* NOLINTNEXTLINE(misc-no-recursion): the documents are shallow. */
static void reading_trace(struct text value, struct buffer *trace)
{
    CLEANUP(buffer_release) struct buffer scratch = {0};
    struct text repeat = TEXT_NONE;
    assert_true(json_find_duplicate_key(value, &repeat));
    for (struct json_cursor at = json_cursor(value); json_next(&at);) {
        const struct text member = json_member(value, json_string(at.key, &scratch));
        const struct text told[] = {at.key, at.value, at.gap, at.rest, member, repeat};
        buffer_add(trace, (struct text){(const char *)told, sizeof told});
        buffer_printf(trace, "%zu", json_readable_size(at.value, at.key.size % 3));
        reading_trace(at.value, trace);
    }
}

static void an_index_changes_nothing_that_is_read(void **state)
{
    (void)state;
    struct random random = random_start();
    size_t vouched = 0;
    const size_t trials = random_trials(1500, 100000);
    for (size_t trial = 0; trial < trials; trial++) {
        CLEANUP(buffer_release) struct buffer made = {0}, expected = {0}, found = {0};
        CLEANUP(pointer_free) char *storage = NULL;
        object_add(&random, &made);
        for (const char *escape;
             trial % 2 && (escape = text_find(buffer_text(&made), TEXT("\\u006b\"")));)
            buffer_replace(&made, (struct text){escape, 6}, TEXT("k"));
        const struct text text = verbatim_copy(&made, &storage);
        reading_trace(text, &expected);
        CLEANUP(json_index_close) struct json_index index;
        json_index_open(&index, text);
        assert_true(index.count > 0);
        vouched += !index.may_repeat_keys;
        reading_trace(text, &found);
        assert_true(text_equal(buffer_text(&found), buffer_text(&expected)));
    }
    assert_in_range(vouched, trials / 10, trials * 9 / 10);
}

static void an_index_accepts_what_the_scanner_does(void **state)
{
    (void)state;
    static const char *const tokens[] = {"[",  "]",   "{",    "}",   ",",  ":",  "\"k\":", "\"v\"",
                                         "[]", "1.5", "true", "nul", "-0", "01", " ",      "\n"};
    struct random random = random_start();
    for (size_t trial = random_trials(6000, 3000000); trial > 0; trial--) {
        CLEANUP(buffer_release) struct buffer made = buffer_of(TEXT("["));
        CLEANUP(pointer_free) char *storage = NULL;
        if (trial % 4 == 0)
            object_add(&random, &made);
        for (size_t left = trial % 4 ? random_below(&random, 7) : 0; left > 0; left--)
            buffer_add_string(&made, RANDOM_PICK(&random, tokens));
        buffer_add_byte(&made, ']');
        bytes_spoil(&random, &made, trial % 4 == 0);
        made.data[0] = '[';
        const struct text text = verbatim_copy(&made, &storage);
        const unsigned margin = trial % 3 ? 0 : JSON_DEPTH_MAX - (unsigned)random_below(&random, 4);
        struct json_scanner scanner = {.watch = 1, .margin = margin};
        struct text rest = text;
        json_scanner_feed(&scanner, &rest);
        const enum json_event event = json_scanner_feed(&scanner, &rest);
        CLEANUP(json_index_close) struct json_index index;
        if (json_index_open_front(&index, text, margin) == JSON_FRONT_VALID) {
            assert_int_equal(event, JSON_EVENT_END);
            assert_ptr_equal(text_end(index.text), rest.data);
            CLEANUP(json_index_close) struct json_index part;
            const struct text cut = {text.data, 1 + random_below(&random, index.text.size - 1)};
            assert_int_equal(json_index_open_front(&part, cut, margin), JSON_FRONT_CUT);
        } else {
            assert_true(event != JSON_EVENT_END || rest.size > 0);
        }
    }
}

static void positions_are_counted_as_byte_by_byte(void **state)
{
    (void)state;
    static const char *const pieces[] = {"\n", "\r", "\r\n", "é", "\x80", "🙂"};
    struct random random = random_start();
    for (size_t trial = random_trials(1000, 100000); trial > 0; trial--) {
        CLEANUP(buffer_release) struct buffer made = {0};
        CLEANUP(pointer_free) char *storage = NULL;
        for (size_t left = trial % 50 ? 1 : 30; left > 0; left--)
            pieces_add(&random, pieces + trial % 4, COUNT_OF(pieces) - trial % 4, &made);
        const struct text text = verbatim_copy(&made, &storage);
        size_t line = 1, column = 1;
        for (size_t i = 0; i < text.size; i++) {
            const char byte = text.data[i];
            line += byte == '\r' || (byte == '\n' && (i == 0 || text.data[i - 1] != '\r'));
            column = byte == '\r' || byte == '\n' ? 1 : column + ((byte & 0xc0) != 0x80);
        }
        const char *const middle = text.data + random_below(&random, text.size + 1);
        struct json_position position = JSON_POSITION_START;
        json_position_advance(&position, text_between(text.data, middle));
        json_position_advance(&position, text_between(middle, text_end(text)));
        assert_int_equal(position.line, line);
        assert_int_equal(position.column, column);
    }
}

static void an_index_of_invalid_text_stays_in_bounds(void **state)
{
    (void)state;
    struct random random = random_start();
    for (size_t trial = random_trials(1500, 100000); trial > 0; trial--) {
        CLEANUP(buffer_release) struct buffer made = {0};
        CLEANUP(pointer_free) char *storage = NULL;
        object_add(&random, &made);
        bytes_spoil(&random, &made, 6);
        const struct text text = verbatim_copy(&made, &storage);
        CLEANUP(json_index_close) struct json_index index;
        json_index_open(&index, text);
        for (const struct json_span *span = index.spans; span != index.spans + index.count; span++)
            assert_true(span->key <= span->key_end && span->key_end <= span->begin &&
                        span->begin < span->end && span->end <= text.size &&
                        span->after <= index.count);
    }
}

static void a_value_is_compacted_as_its_tokens_are(void **state)
{
    (void)state;
    static const char *const pieces[] = {"\\\\", "\\n",          "\\\"",  "u",
                                         "/",    "\xed\x9f\xbf", "\",\"", "\" , \""};
    static const char *const unusual[] = {"\\/", "\\u0041", "\\u000a", "\xed\xa0\xbe"};
    struct random random = random_start();
    for (size_t trial = random_trials(1500, 100000); trial > 0; trial--) {
        CLEANUP(buffer_release) struct buffer made = {0}, whole = {0}, plain = {0}, expected = {0};
        CLEANUP(pointer_free) char *storage = NULL;
        buffer_add_string(&made, "[ \"");
        for (size_t left = random_below(&random, 4); left > 0; left--) {
            pieces_add(&random, pieces, COUNT_OF(pieces), &made);
            buffer_add_string(&made, RANDOM_PICK(&random, unusual));
        }
        buffer_add_string(&made, "\"]");
        struct text rest = verbatim_copy(&made, &storage);
        json_compact(&whole, rest);
        for (struct text token; (token = json_token(&rest)).size > 0;) {
            if (memchr(token.data, '\\', token.size))
                json_quote(&expected, json_string(token, &plain));
            else
                buffer_add(&expected, token);
        }
        assert_true(text_equal(buffer_text(&whole), buffer_text(&expected)));
    }
}

static void a_value_is_compacted_the_same_with_an_index(void **state)
{
    (void)state;
    struct random random = random_start();
    for (size_t trial = random_trials(300, 30000); trial > 0; trial--) {
        CLEANUP(buffer_release) struct buffer made = {0}, expected = {0};
        CLEANUP(pointer_free) char *storage = NULL;
        json_render(&made, document_random(&random, 4), &JSON_LAYOUT_READABLE, 0);
        const struct text text = verbatim_copy(&made, &storage);
        CLEANUP(buffer_release) struct buffer actual = {0};
        for (size_t round = 0; round < 2; round++) {
            struct buffer *const out = round == 0 ? &expected : &actual;
            CLEANUP(json_index_close) struct json_index index;
            json_index_open(&index, round == 0 ? TEXT_NONE : text);
            json_compact(out, text);
            for (struct json_cursor at = json_cursor(text); json_next(&at);)
                json_compact(out, at.value);
        }
        assert_text_equal(buffer_text(&actual), buffer_text(&expected));
    }
}

static const char *const CHARACTERS[] = {"\"",
                                         "\\",
                                         "\n",
                                         "\x01",
                                         "\xc2\x80",
                                         "\xdf\xbf",
                                         "\xe0\xa0\x80",
                                         "\xed\x9f\xbf",
                                         "\xee\x80\x80",
                                         "\xef\xbf\xbf",
                                         "\xf0\x90\x80\x80",
                                         "\xf4\x8f\xbf\xbf"};

static void bad_utf8_is_found_where_decoding_finds_it(void **state)
{
    (void)state;
    struct random random = random_start();
    for (size_t trial = random_trials(20000, 2000000); trial > 0; trial--) {
        CLEANUP(buffer_release) struct buffer made = {0};
        CLEANUP(pointer_free) char *storage = NULL;
        pieces_add(&random, CHARACTERS, COUNT_OF(CHARACTERS), &made);
        bytes_spoil(&random, &made, 2);
        const struct text text = verbatim_copy(&made, &storage);
        const char *expected = NULL;
        for (struct text rest = text; rest.size > 0 && !expected;) {
            const char *const at = rest.data;
            const int32_t point = utf8_next(&rest);
            expected = point == UTF8_INVALID || utf8_is_surrogate(point) ? at : NULL;
        }
        assert_ptr_equal(utf8_find_invalid(text), expected);
    }
}

static void every_pair_of_bytes_is_judged_as_decoding_judges_it(void **state)
{
    (void)state;
    for (unsigned pair = 0x8000; pair <= 0xffff; pair++) {
        char bytes[3 * BLOCK_SIZE];
        char *const first = (char *)memset(bytes, 'x', sizeof bytes) + BLOCK_SIZE - 2 + pair % 7;
        first[0] = (char)(pair >> 8);
        first[1] = (char)pair;
        memset(first + 2, 0x80, (size_t)(pair >= 0xe000) + (pair >= 0xf000));
        const int32_t point = utf8_next(&(struct text){first, 4});
        assert_ptr_equal(utf8_find_invalid((struct text){bytes, sizeof bytes}),
                         point == UTF8_INVALID || utf8_is_surrogate(point) ? first : NULL);
    }
}

static void a_text_is_quoted_as_its_characters_are(void **state)
{
    (void)state;
    struct random random = random_start();
    for (size_t trial = random_trials(2000, 200000); trial > 0; trial--) {
        CLEANUP(buffer_release) struct buffer made = {0}, whole = {0}, one = {0}, expected = {0};
        CLEANUP(pointer_free) char *storage = NULL;
        pieces_add(&random, CHARACTERS, COUNT_OF(CHARACTERS), &made);
        buffer_add_string(&made, "\xed\xa0\xbe");
        pieces_add(&random, CHARACTERS, COUNT_OF(CHARACTERS), &made);
        bytes_spoil(&random, &made, 2);
        struct text rest = verbatim_copy(&made, &storage);
        json_quote(&whole, rest);
        while (rest.size > 0) {
            const char *const at = rest.data;
            utf8_next(&rest);
            one.size = 0;
            json_quote(&one, text_between(at, rest.data));
            buffer_add(&expected, json_string_inside(buffer_text(&one)));
        }
        assert_true(text_equal(json_string_inside(buffer_text(&whole)), buffer_text(&expected)));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(masks_are_the_same_with_and_without_sse2),
        cmocka_unit_test(runs_end_where_a_plain_loop_does),
        cmocka_unit_test(the_scanner_reads_blocks_as_it_reads_bytes),
        cmocka_unit_test(values_end_and_keys_repeat_where_a_plain_walk_says),
        cmocka_unit_test(bad_utf8_is_found_where_decoding_finds_it),
        cmocka_unit_test(the_scanner_passes_over_tokens_as_it_reads_bytes),
        cmocka_unit_test(a_piece_may_end_in_any_amount_of_space),
        cmocka_unit_test(marks_are_the_same_with_and_without_avx2),
        cmocka_unit_test(an_index_changes_nothing_that_is_read),
        cmocka_unit_test(an_index_accepts_what_the_scanner_does),
        cmocka_unit_test(positions_are_counted_as_byte_by_byte),
        cmocka_unit_test(an_index_of_invalid_text_stays_in_bounds),
        cmocka_unit_test(a_value_is_compacted_as_its_tokens_are),
        cmocka_unit_test(a_value_is_compacted_the_same_with_an_index),
        cmocka_unit_test(every_pair_of_bytes_is_judged_as_decoding_judges_it),
        cmocka_unit_test(a_text_is_quoted_as_its_characters_are),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
