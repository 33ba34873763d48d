/*
 * Marks a stretch of text, and then checks the order of the tokens. A token is taken only once the
 * next one is marked, which shows that it is whole and, if it is a string, valid.
 */
#include "json/marks/fast_forward.h"

#include "json/marks/marks.h"
#include "json/marks/scalar.h"

enum {
    /* What is marked past the value's end is wasted, so the stretches start short. */
    BLOCKS_FIRST = 2,
    BLOCKS_MOST = 16,
    TEXT_SIZE_MAX = 1 << 30,
};

static bool may_close(enum json_state state)
{
    return state == JSON_STATE_AFTER_VALUE || state == JSON_STATE_FIRST_KEY ||
           state == JSON_STATE_FIRST_ELEMENT;
}

/* Takes the tokens at all but the last mark, or fewer. Returns the first mark that is left. */
static const uint32_t *tokens_take(struct json_scanner *scanner, const char *text,
                                   const uint32_t *mark, const uint32_t *last)
{
    const unsigned floor = scanner->watch > 1 ? scanner->watch : 1;
    unsigned depth = scanner->depth;
    enum json_state state = scanner->state;
    bool is_object = scanner->is_object[depth - 1];
    while (mark < last) {
        const char byte = text[*mark];
        const bool wants_value = state <= JSON_STATE_NEXT_ELEMENT;
        if (byte == '"' && (state == JSON_STATE_FIRST_KEY || state == JSON_STATE_NEXT_KEY)) {
            state = JSON_STATE_COLON;
            mark++;
        } else if (byte == (is_object ? '}' : ']')) {
            if (depth == floor || !may_close(state))
                break;
            is_object = scanner->is_object[--depth - 1];
            state = JSON_STATE_AFTER_VALUE;
            mark++;
        } else if (wants_value && (byte == '{' || byte == '[')) {
            if (depth + scanner->margin >= JSON_DEPTH_MAX)
                break;
            is_object = scanner->is_object[depth++] = byte == '{';
            state = is_object ? JSON_STATE_FIRST_KEY : JSON_STATE_FIRST_ELEMENT;
            mark++;
        } else if (wants_value && (byte == '"' || json_scalar_end(text + *mark, text + mark[1]))) {
            state = JSON_STATE_AFTER_VALUE;
            mark++;
        } else if (!(state == JSON_STATE_COLON && byte == ':') &&
                   !(state == JSON_STATE_AFTER_VALUE && byte == ',')) {
            break;
        }
        /* Taking a separator in the same round halves the number of rounds. */
        if (state == JSON_STATE_COLON && mark < last && text[*mark] == ':') {
            state = JSON_STATE_VALUE;
            mark++;
        } else if (state == JSON_STATE_AFTER_VALUE && mark < last && text[*mark] == ',') {
            state = is_object ? JSON_STATE_NEXT_KEY : JSON_STATE_NEXT_ELEMENT;
            mark++;
        }
    }
    scanner->depth = depth;
    scanner->state = state;
    return mark;
}

const char *json_fast_forward(struct json_scanner *scanner, const char *at, const char *end)
{
    const size_t size = end - at < TEXT_SIZE_MAX ? (size_t)(end - at) : TEXT_SIZE_MAX;
    struct json_marker marker = {{at, size}, .checks_strings = true};
    uint32_t marks[1 + JSON_MARKS_ROOM(BLOCKS_MOST)];
    size_t count = 0;
    for (size_t blocks = BLOCKS_FIRST; marker.done < size; blocks *= blocks < BLOCKS_MOST ? 2 : 1) {
        count += json_marks_add(&marker, blocks, marks + count);
        if (count < 2)
            continue;
        const uint32_t *const last = &marks[count - 1];
        const uint32_t *const left = tokens_take(scanner, at, marks, last);
        if (left < last)
            return at + *left;
        marks[0] = *last;
        count = 1;
    }
    return count > 0 ? at + marks[0] : at;
}
