/* The scanner's state machine, which takes a text in any pieces, and decides what is an error. */
#include "json/scanner.h"

#include "json/block.h"
#include "json/marks/fast_forward.h"

/*
 * Each step consumes bytes at `*at` and returns an event. From a step, JSON_EVENT_MORE means that
 * there is nothing to report.
 */

static enum json_event value_end(struct json_scanner *scanner)
{
    scanner->state = scanner->depth > 0 ? JSON_STATE_AFTER_VALUE : JSON_STATE_DONE;
    return scanner->depth < scanner->watch ? JSON_EVENT_END : JSON_EVENT_MORE;
}

static enum json_event advance(struct json_scanner *scanner, const char **at, enum json_state state)
{
    scanner->state = state;
    (*at)++;
    return JSON_EVENT_MORE;
}

static enum json_event container_close(struct json_scanner *scanner, const char **at)
{
    scanner->depth--;
    (*at)++;
    return value_end(scanner);
}

static enum json_event value_begin(struct json_scanner *scanner, const char **at)
{
    enum json_state next = JSON_STATE_LITERAL;
    const char byte = **at;
    if (byte == '"')
        next = JSON_STATE_STRING;
    else if (byte == '{' || byte == '[')
        next = byte == '{' ? JSON_STATE_FIRST_KEY : JSON_STATE_FIRST_ELEMENT;
    else if (byte >= '1' && byte <= '9')
        next = JSON_STATE_INTEGER;
    else if (byte == '0' || byte == '-')
        next = byte == '0' ? JSON_STATE_ZERO : JSON_STATE_MINUS;
    else if (byte == 't' || byte == 'f' || byte == 'n')
        scanner->literal_left = byte == 't' ? "rue" : byte == 'f' ? "alse" : "ull";
    else
        return JSON_EVENT_ERROR;

    if (scanner->depth < scanner->watch && !scanner->announced) {
        scanner->announced = true;
        return JSON_EVENT_BEGIN;
    }
    if (byte == '{' || byte == '[') {
        if (scanner->depth + scanner->margin >= JSON_DEPTH_MAX)
            return JSON_EVENT_ERROR;
        scanner->is_object[scanner->depth++] = byte == '{';
    }
    scanner->announced = false;
    scanner->in_key = false;
    return advance(scanner, at, next);
}

static enum json_event step_between_tokens(struct json_scanner *scanner, const char **at)
{
    const char byte = **at;
    const enum json_state state = scanner->state;
    if (state == JSON_STATE_AFTER_VALUE) {
        const bool is_object = scanner->is_object[scanner->depth - 1];
        if (byte == ',')
            return advance(scanner, at, is_object ? JSON_STATE_NEXT_KEY : JSON_STATE_NEXT_ELEMENT);
        return byte == (is_object ? '}' : ']') ? container_close(scanner, at) : JSON_EVENT_ERROR;
    }
    if (state == JSON_STATE_COLON)
        return byte == ':' ? advance(scanner, at, JSON_STATE_VALUE) : JSON_EVENT_ERROR;
    if ((state == JSON_STATE_FIRST_KEY && byte == '}') ||
        (state == JSON_STATE_FIRST_ELEMENT && byte == ']'))
        return container_close(scanner, at);
    if (state == JSON_STATE_FIRST_KEY || state == JSON_STATE_NEXT_KEY) {
        scanner->in_key = true;
        return byte == '"' ? advance(scanner, at, JSON_STATE_STRING) : JSON_EVENT_ERROR;
    }
    return state == JSON_STATE_DONE ? JSON_EVENT_ERROR : value_begin(scanner, at);
}

enum {
    CLASS_HEX = 1,
    CLASS_LETTER = 2, /* makes a whole escape after a backslash */
};

static const uint8_t CLASSES[256] = {
    ['0' ... '9'] = CLASS_HEX, ['A' ... 'F'] = CLASS_HEX,
    ['a'] = CLASS_HEX,         ['b'] = CLASS_HEX | CLASS_LETTER,
    ['c' ... 'e'] = CLASS_HEX, ['f'] = CLASS_HEX | CLASS_LETTER,
    ['n'] = CLASS_LETTER,      ['r'] = CLASS_LETTER,
    ['t'] = CLASS_LETTER,      ['"'] = CLASS_LETTER,
    ['/'] = CLASS_LETTER,      ['\\'] = CLASS_LETTER,
};

static unsigned class_of(char byte)
{
    return CLASSES[(uint8_t)byte];
}

/* Reads five bytes, from just past a backslash. */
static bool escape_is_valid(const char *at)
{
    const unsigned digits = class_of(at[1]) & class_of(at[2]) & class_of(at[3]) & class_of(at[4]);
    return (class_of(*at) & CLASS_LETTER) | (*at == 'u' ? digits & CLASS_HEX : 0);
}

static inline simd_bytes simd_stop(simd_bytes bytes)
{
    return (simd_bytes)((bytes == '"') | (bytes < 0x20));
}

/*
 * Skips the plain bytes and valid escapes of a long string. It may stop early, though never inside
 * an escape, so that the steps below alone decide what is an error.
 */
static const char *string_skip_valid(const char *at, const char *end)
{
    enum {
        HEX_DIGITS = 4
    };
    uint64_t carry = 0;
    for (; end - at >= BLOCK_SIZE + HEX_DIGITS; at += BLOCK_SIZE) {
        uint64_t escaped = json_escaped(block_bits(at, json_simd_backslash), &carry);
        const uint64_t stops = block_bits(at, simd_stop) & ~escaped;
        for (escaped &= (stops - 1) & ~stops; escaped; escaped &= escaped - 1) {
            const char *const letter = at + __builtin_ctzll(escaped);
            if (!escape_is_valid(letter))
                return letter - 1;
        }
        if (stops)
            return at + __builtin_ctzll(stops);
    }
    return json_run(at - carry, end);
}

static inline const char *string_run(const char *at, const char *end)
{
    if (end - at < (ptrdiff_t)sizeof(simd_bytes))
        return json_run_scalar(at, end);
    const unsigned found = simd_bits(json_simd_special(simd_load(at)));
    return found && at[__builtin_ctz(found)] == '"' ? at + __builtin_ctz(found)
                                                    : string_skip_valid(at, end);
}

static enum json_event step_string(struct json_scanner *scanner, const char **at)
{
    if (**at == '\\')
        return advance(scanner, at, JSON_STATE_ESCAPE);
    if (**at != '"')
        return JSON_EVENT_ERROR;
    advance(scanner, at, JSON_STATE_COLON);
    return scanner->in_key ? JSON_EVENT_MORE : value_end(scanner);
}

static enum json_event step_escape(struct json_scanner *scanner, const char **at)
{
    if (scanner->state == JSON_STATE_HEX) {
        if (!(class_of(**at) & CLASS_HEX))
            return JSON_EVENT_ERROR;
        return advance(scanner, at, --scanner->hex_left > 0 ? JSON_STATE_HEX : JSON_STATE_STRING);
    }
    if (**at == 'u') {
        scanner->hex_left = 4;
        return advance(scanner, at, JSON_STATE_HEX);
    }
    return class_of(**at) & CLASS_LETTER ? advance(scanner, at, JSON_STATE_STRING)
                                         : JSON_EVENT_ERROR;
}

static enum json_event step_literal(struct json_scanner *scanner, const char **at)
{
    if (**at != *scanner->literal_left)
        return JSON_EVENT_ERROR;
    (*at)++;
    if (*++scanner->literal_left)
        return JSON_EVENT_MORE;
    if (scanner->state == JSON_STATE_LITERAL)
        return value_end(scanner);
    scanner->state = JSON_STATE_VALUE;
    return JSON_EVENT_MORE;
}

static bool is_digit(char byte)
{
    return byte >= '0' && byte <= '9';
}

static bool number_may_end(enum json_state state)
{
    return state == JSON_STATE_ZERO || state == JSON_STATE_INTEGER ||
           state == JSON_STATE_FRACTION || state == JSON_STATE_EXPONENT;
}

static enum json_event step_number(struct json_scanner *scanner, const char **at, const char *end)
{
    const char byte = **at;
    const enum json_state state = scanner->state;
    if (is_digit(byte)) {
        if (state == JSON_STATE_ZERO)
            return JSON_EVENT_ERROR;
        if (state == JSON_STATE_MINUS && byte == '0')
            return advance(scanner, at, JSON_STATE_ZERO);
        while (*at + 1 < end && is_digit((*at)[1]))
            (*at)++;
        return advance(scanner, at,
                       state <= JSON_STATE_INTEGER    ? JSON_STATE_INTEGER
                       : state <= JSON_STATE_FRACTION ? JSON_STATE_FRACTION
                                                      : JSON_STATE_EXPONENT);
    }
    if (state == JSON_STATE_EXPONENT_MARK && (byte == '+' || byte == '-'))
        return advance(scanner, at, JSON_STATE_EXPONENT_SIGN);
    if (!number_may_end(state))
        return JSON_EVENT_ERROR;
    if (byte == '.' && state <= JSON_STATE_INTEGER)
        return advance(scanner, at, JSON_STATE_POINT);
    if ((byte == 'e' || byte == 'E') && state != JSON_STATE_EXPONENT)
        return advance(scanner, at, JSON_STATE_EXPONENT_MARK);
    return value_end(scanner);
}

static enum json_event step_start(struct json_scanner *scanner, const char **at)
{
    scanner->state = JSON_STATE_VALUE;
    if (**at != '\xef')
        return JSON_EVENT_MORE;
    scanner->literal_left = "\xbb\xbf";
    return advance(scanner, at, JSON_STATE_BOM);
}

static bool may_fast_forward(const struct json_scanner *scanner)
{
    return scanner->depth > 0 && scanner->depth >= scanner->watch && !scanner->announced;
}

enum json_event json_scanner_feed(struct json_scanner *scanner, struct text *input)
{
    const char *at = input->data;
    const char *const end = text_end(*input);
    enum json_event event = JSON_EVENT_MORE;
    while (event == JSON_EVENT_MORE && at < end) {
        const enum json_state state = scanner->state;
        if (state == JSON_STATE_STRING) {
            at = string_run(at, end);
            if (at < end)
                event = step_string(scanner, &at);
        } else if (state >= JSON_STATE_VALUE && state <= JSON_STATE_DONE) {
            if (may_fast_forward(scanner) && end - at >= BLOCK_SIZE)
                at = json_fast_forward(scanner, at, end);
            at = json_skip_space(at, end);
            if (at < end)
                event = step_between_tokens(scanner, &at);
        } else if (state == JSON_STATE_ESCAPE || state == JSON_STATE_HEX) {
            event = step_escape(scanner, &at);
        } else if (state >= JSON_STATE_MINUS) {
            event = step_number(scanner, &at, end);
        } else {
            event =
                state == JSON_STATE_START ? step_start(scanner, &at) : step_literal(scanner, &at);
        }
    }
    *input = text_between(at, end);
    return event;
}

bool json_scanner_is_complete(const struct json_scanner *scanner)
{
    return scanner->state == JSON_STATE_DONE ||
           (scanner->depth == 0 && number_may_end(scanner->state));
}

void json_scanner_restart(struct json_scanner *scanner)
{
    scanner->state = JSON_STATE_VALUE;
}
