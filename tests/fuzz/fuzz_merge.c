/*
 * The properties in merge_properties.h. The input is a base, ours and theirs with a NUL between
 * them. Unless all three are JSON, the first byte chooses what the start of each stands for: the
 * items of a list, the lines of a string or the links of a chat's messages. Or it has the next
 * bytes choose changes to separate places of a note.
 */
#include "fuzz.h"
#include "merge_properties.h"

#include "json/merge_lines.h"

enum {
    PLACES_MAX = 24,
    MESSAGES_MAX = 8,
    NOTE_PLACES_MAX = 8,
};

typedef void version_maker(struct buffer *out, struct text input);

static void make_list(struct buffer *out, struct text input)
{
    static const char *const items[] = {"1",         "2",          "\"a\"",       "\"ab\"",
                                        "\"a\\nb\"", "{\"id\":1}", "{\"a\":[1]}", "[2]"};
    buffer_add_byte(out, '[');
    for (size_t i = 0; i < input.size && i < PLACES_MAX; i++)
        buffer_printf(out, "%s%s", i > 0 ? "," : "", items[input.data[i] & 7]);
    buffer_add_byte(out, ']');
}

static void make_lines(struct buffer *out, struct text input)
{
    static const char *const pieces[] = {"\\n", "\\r\\n", "a\\n", "b\\n", "c", "é", "\\ud83e", "-"};
    buffer_add_byte(out, '"');
    for (size_t i = 0; i < input.size && i < PLACES_MAX; i++)
        buffer_add_string(out, pieces[input.data[i] & 7]);
    buffer_add_byte(out, '"');
}

static void make_chat(struct buffer *out, struct text input)
{
    buffer_printf(out, "{\"id\":\"c\",\"current_node\":\"%zu\",\"mapping\":{\"root\":{}",
                  input.size % MESSAGES_MAX);
    for (size_t i = 0; i < input.size && i < MESSAGES_MAX; i++) {
        const unsigned bits = (unsigned char)input.data[i];
        if (bits & 1)
            buffer_printf(out, ",\"%zu\":{\"parent\":\"%u\",\"children\":[\"%u\"],\"message\":%u}",
                          i, bits / 2 % 8, bits / 16 % 8, bits / 128);
    }
    buffer_add_string(out, "}}");
}

/* One side's lines come through exactly when the other has changed nothing. */
static void check_lines(struct json_sides strings)
{
    const struct json_sides one_sided = {strings.base, strings.base, strings.theirs};
    CLEANUP(buffer_release) struct buffer out = {0};
    if (!json_lines_can_merge(one_sided))
        return;
    REQUIRE(json_lines_merge(&out, one_sided, false));
    REQUIRE(json_equal(buffer_text(&out), strings.theirs));
    out.size = 0;
    json_lines_merge(&out, strings, true);
    REQUIRE(is_valid(NULL, buffer_text(&out)));
}

static void check_made(const struct entry_type *type, version_maker *make, struct json_sides inputs)
{
    CLEANUP(buffer_release) struct buffer base = {0}, ours = {0}, theirs = {0};
    make(&base, inputs.base);
    make(&ours, inputs.ours);
    make(&theirs, inputs.theirs);
    const struct json_sides texts = {buffer_text(&base), buffer_text(&ours), buffer_text(&theirs)};
    check_any_merge(type, texts);
    check_lines(texts);
}

static struct text part_take(struct text *rest)
{
    const char *const end = text_find(*rest, TEXT("\0"));
    const struct text part = end ? text_between(rest->data, end) : *rest;
    *rest = text_between(end ? end + 1 : text_end(part), text_end(*rest));
    return part;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct text rest = {(const char *)data, size};
    struct json_sides inputs;
    inputs.base = part_take(&rest);
    inputs.ours = part_take(&rest);
    inputs.theirs = part_take(&rest);
    const struct entry_type *const chat = &format_find("chatgpt")->types[0];
    if (is_valid(NULL, inputs.base) && is_valid(NULL, inputs.ours) &&
        is_valid(NULL, inputs.theirs)) {
        check_any_merge(NULL, inputs);
        check_any_merge(chat, inputs);
        return 0;
    }
    if (inputs.base.size == 0)
        return 0;
    inputs.base = text_between(inputs.base.data + 1, text_end(inputs.base));
    switch (data[0] % 4) {
    case 0:
        check_made(NULL, make_list, inputs);
        break;
    case 1:
        check_made(NULL, make_lines, inputs);
        break;
    case 2:
        check_made(chat, make_chat, inputs);
        break;
    default:
        check_separate_changes(
            (struct text){inputs.base.data, size <= NOTE_PLACES_MAX ? size - 1 : NOTE_PLACES_MAX});
    }
    return 0;
}
