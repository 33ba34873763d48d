/*
 * Rendering, splicing and editing keep the tokens. The input is an old text, a NUL and a new one;
 * without a NUL, the new text is the old one less a few bytes.
 */
#include "fuzz.h"

#include "json/edit.h"
#include "json/splice.h"
#include "json/strict.h"
#include "json/value.h"

static bool is_valid(struct text text)
{
    struct error error = {0};
    return json_check(text, &error) == 0;
}

static void require_tokens(const struct buffer *made, struct text value)
{
    REQUIRE(is_valid(buffer_text(made)));
    REQUIRE(json_equal(buffer_text(made), value));
    REQUIRE(json_digest(buffer_text(made)) == json_digest(value));
}

/* What a mount does when an entry is read and saved unchanged. */
static void check_round_trip(struct text stored, const struct json_layout *layout)
{
    CLEANUP(buffer_release) struct buffer shown = {0};
    CLEANUP(buffer_release) struct buffer back = {0};
    json_render(&shown, stored, &JSON_LAYOUT_READABLE, 0);
    require_tokens(&shown, stored);
    json_splice(&back, stored, buffer_text(&shown), layout, 0);
    REQUIRE(text_equal(buffer_text(&back), stored));
    buffer_resize(&back, 0);
    json_render(&back, buffer_text(&shown), layout, 1);
    require_tokens(&back, stored);
}

static void check_splice(struct text old, struct text new, const struct json_layout *layout)
{
    CLEANUP(buffer_release) struct buffer spliced = {0};
    json_splice(&spliced, old, new, layout, 0);
    require_tokens(&spliced, new);
    REQUIRE(json_equal(old, new) == (json_digest(old) == json_digest(new)));
}

static void check_edits(struct text text, struct text value)
{
    const struct text object = json_root(text);
    CLEANUP(buffer_release) struct buffer document = {0};
    buffer_add(&document, text);
    json_set(&document, "a", value);
    REQUIRE(json_equal(json_get(json_document(&document), "a"), json_root(value)));
    json_remove(&document, "a");
    REQUIRE(is_valid(buffer_text(&document)));
    if (json_get(object, "a").data)
        REQUIRE(json_count(json_document(&document)) == json_count(object) - 1);
    else
        REQUIRE(json_equal(json_document(&document), object));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const struct text input = {(const char *)data, size};
    const char *const divide = text_find(input, TEXT("\0"));
    const struct text old_text = divide ? text_between(input.data, divide) : input;
    if (!is_valid(old_text))
        return 0;
    const struct text old = json_root(old_text);
    struct json_layout layout = json_layout_detect(old, &JSON_LAYOUT_INDENTED);
    json_spelling_detect(old, &layout.spelling);
    check_round_trip(old, &layout);

    CLEANUP(buffer_release) struct buffer edited = {0};
    buffer_add(&edited, divide ? text_between(divide + 1, text_end(input)) : input);
    if (!divide) {
        const uint64_t hash = text_hash(input);
        const size_t from = hash % size, cut = 1 + (hash >> 32) % 16;
        buffer_replace(&edited,
                       (struct text){edited.data + from, cut < size - from ? cut : size - from},
                       TEXT_NONE);
    }
    const struct text new_text = buffer_text(&edited);
    if (!is_valid(new_text))
        return 0;
    check_splice(old, json_root(new_text), &layout);
    check_splice(json_root(new_text), old, &JSON_LAYOUT_READABLE);
    if (json_type(old) == JSON_OBJECT)
        check_edits(old_text, new_text);
    return 0;
}
