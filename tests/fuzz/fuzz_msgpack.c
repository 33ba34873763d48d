/*
 * The mapping between MessagePack and JSON. The input is MessagePack, and may go on with a second
 * value, in MessagePack or in JSON, which then stands for an edit of the first.
 */
#include "fuzz.h"

#include "base/memory.h"
#include "format/msgpack/mapping.h"
#include "format/msgpack/token.h"
#include "json/strict.h"
#include "json/value.h"

static bool is_json(struct text text)
{
    return json_check(text, &(struct error){0}) == 0;
}

/* Whatever is accepted reads back, and what it reads back as is then kept exactly. */
static void check_edit(struct text value, struct text old)
{
    CLEANUP(buffer_release) struct buffer packed = {0}, read = {0}, again = {0};
    if (packed_from_json(&packed, value, old, &(struct error){0}) < 0)
        return;
    REQUIRE(packed_to_json(&read, buffer_text(&packed)) && is_json(buffer_text(&read)));
    REQUIRE(packed_from_json(&again, buffer_text(&read), buffer_text(&packed),
                             &(struct error){0}) == 0);
    REQUIRE(text_equal(buffer_text(&again), buffer_text(&packed)));
}

/* The JSON alone gives the same values again. */
static void check_round_trip(struct text json)
{
    CLEANUP(buffer_release) struct buffer packed = {0}, read = {0};
    REQUIRE(is_json(json));
    REQUIRE(packed_from_json(&packed, json, TEXT_NONE, &(struct error){0}) == 0);
    REQUIRE(packed_to_json(&read, buffer_text(&packed)));
    REQUIRE(text_equal(buffer_text(&read), json));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const struct text input = {(const char *)data, size};
    struct text rest = input;
    const struct text old = packed_value(&rest);
    CLEANUP(buffer_release) struct buffer first = {0}, second = {0};
    if (is_json(input))
        check_edit(json_root(input), TEXT_NONE);
    if (!packed_to_json(&first, old.data ? old : input)) {
        REQUIRE(first.size == 0);
        return 0;
    }
    REQUIRE(old.data);
    check_round_trip(buffer_text(&first));
    if (packed_to_json(&second, packed_value(&rest)))
        check_edit(buffer_text(&second), old);
    rest = text_between(text_end(old), text_end(input));
    if (is_json(rest))
        check_edit(json_root(rest), old);
    return 0;
}
