/* The scanner against RFC 8259's grammar written out plainly, itself in pieces, and the index. */
#include "fuzz.h"

#include "base/buffer.h"
#include "json/diagnose.h"
#include "json/marks/index.h"
#include "json/strict.h"
#include "json/value.h"

static bool take(struct text *text, struct text word)
{
    if (!text_starts_with(*text, word))
        return false;
    *text = text_between(text->data + word.size, text_end(*text));
    return true;
}

/* Takes up to `most` bytes that are in `set`, and returns how many. */
static size_t take_from(struct text *text, const char *set, size_t most)
{
    size_t count = 0;
    while (count < most && count < text->size && text->data[count] &&
           strchr(set, text->data[count]))
        count++;
    *text = text_between(text->data + count, text_end(*text));
    return count;
}

static bool take_mark(struct text *text, struct text mark)
{
    take_from(text, " \t\r\n", SIZE_MAX);
    return take(text, mark);
}

static bool take_digits(struct text *text)
{
    return take_from(text, "0123456789", SIZE_MAX) > 0;
}

static bool take_number(struct text *text)
{
    take(text, TEXT("-"));
    if ((!take(text, TEXT("0")) && !take_digits(text)) ||
        (take(text, TEXT(".")) && !take_digits(text)))
        return false;
    if (!take_from(text, "eE", 1))
        return true;
    take_from(text, "+-", 1);
    return take_digits(text);
}

static bool take_string_rest(struct text *text)
{
    while (!take(text, TEXT("\""))) {
        if (take(text, TEXT("\\u"))) {
            if (take_from(text, "0123456789abcdefABCDEF", 4) < 4)
                return false;
        } else if (take(text, TEXT("\\"))) {
            if (!take_from(text, "\"\\/bfnrt", 1))
                return false;
        } else if (text->size == 0 || (uint8_t)text->data[0] < 0x20) {
            return false;
        } else {
            take(text, (struct text){text->data, 1});
        }
    }
    return true;
}

static bool take_value(struct text *text, size_t depth)
{
    const bool is_object = take_mark(text, TEXT("{"));
    if (!is_object && !take(text, TEXT("[")))
        return take(text, TEXT("\"")) ? take_string_rest(text)
                                      : take(text, TEXT("true")) || take(text, TEXT("false")) ||
                                            take(text, TEXT("null")) || take_number(text);
    const struct text close = is_object ? TEXT("}") : TEXT("]");
    if (depth == JSON_DEPTH_MAX)
        return false;
    if (take_mark(text, close))
        return true;
    do {
        if (is_object &&
            !(take_mark(text, TEXT("\"")) && take_string_rest(text) && take_mark(text, TEXT(":"))))
            return false;
        if (!take_value(text, depth + 1))
            return false;
    } while (take_mark(text, TEXT(",")));
    return take_mark(text, close);
}

static bool is_json(struct text text)
{
    take(&text, TEXT("\xef\xbb\xbf"));
    return take_value(&text, 0) && take_mark(&text, TEXT("")) && text.size == 0;
}

/* Records each event with its offset and depth, and then whether the text may end. */
static void trace(struct buffer *out, struct text text, size_t step)
{
    struct json_scanner scanner = {.watch = 3};
    enum json_event event = JSON_EVENT_MORE;
    for (size_t done = 0; done < text.size && event != JSON_EVENT_ERROR; done += step) {
        struct text piece = {text.data + done, text.size - done < step ? text.size - done : step};
        while (event != JSON_EVENT_ERROR &&
               (event = json_scanner_feed(&scanner, &piece)) != JSON_EVENT_MORE) {
            const size_t record[] = {event, (size_t)(piece.data - text.data), scanner.depth};
            buffer_add(out, (struct text){(const char *)record, sizeof record});
        }
    }
    buffer_add_byte(out, json_scanner_is_complete(&scanner) ? 'y' : 'n');
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const struct text text = {(const char *)data, size};
    CLEANUP(buffer_release) struct buffer whole = {0};
    CLEANUP(buffer_release) struct buffer pieces = {0};
    trace(&whole, text, size);
    trace(&pieces, text, 1 + text_hash(text) % 20);
    REQUIRE(text_equal(buffer_text(&whole), buffer_text(&pieces)));

    struct error error = {0};
    const bool valid = json_check(text, &error) == 0;
    REQUIRE(valid == is_json(text));
    CLEANUP(json_index_close) struct json_index index;
    const struct text root = json_root(text);
    const bool is_indexed = json_index_open_front(&index, root, 0) == JSON_FRONT_VALID;
    REQUIRE(!is_indexed || is_json(index.text));
    REQUIRE(!valid || !(json_type(root) & (JSON_ARRAY | JSON_OBJECT)) ||
            (is_indexed && index.text.size == root.size));
    const char *at = NULL;
    if (!valid)
        REQUIRE(error.line > 0 && error.column > 0 && strchr(error.message, ';'));
    else if (json_check_strict(json_root(text), &at, &error) < 0)
        REQUIRE(at >= text.data && at < text_end(text));
    return 0;
}
