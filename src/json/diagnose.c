/*
 * The messages for syntax errors, chosen by the scanner's state and the bytes that it stopped at.
 */
#include "json/diagnose.h"

#include "base/simd_wide.h"
#include "base/utf8.h"

#include <ctype.h>

/* For single bytes, or for vectors of them. */
#define ENDS_LINE(before, byte) (((byte) == '\r') | (((byte) == '\n') & ((before) != '\r')))
#define CONTINUES(byte) (((byte)&0xc0) == 0x80)

#ifdef SIMD_WIDE
SIMD_WIDE static inline size_t wide_count(wide_bytes passed)
{
    return (size_t)__builtin_popcountll(wide_bits(passed));
}

/* As bytes_count, for whole vectors. Moves `*at` past them. */
SIMD_WIDE static size_t blocks_count_wide(const char **at, const char *end, bool counts_lines)
{
    size_t count = 0;
    const char *next = *at;
    const wide_bytes lf = wide_of('\n'), cr = wide_of('\r'), first_lead = wide_of(0xc0);
    for (; counts_lines && end - next >= (ptrdiff_t)sizeof lf; next += sizeof lf) {
        const wide_bytes bytes = wide_load(next);
        count +=
            wide_count((wide_bytes)((bytes == cr) | ((bytes == lf) & (wide_load(next - 1) != cr))));
    }
    /* With a sign, the bytes that continue a character are the lowest. */
    for (; end - next >= (ptrdiff_t)sizeof lf; next += sizeof lf)
        count += wide_count(
            (wide_bytes)_mm256_cmpgt_epi8((__m256i)first_lead, (__m256i)wide_load(next)));
    *at = next;
    return count;
}
#endif

/* Counts either the ends of lines, which reads `at[-1]`, or the bytes that continue a character. */
static size_t bytes_count(const char *at, const char *end, bool counts_lines)
{
    size_t count = 0;
#ifdef SIMD_WIDE
    if (simd_is_wide())
        count = blocks_count_wide(&at, end, counts_lines);
#endif
    for (; end - at >= (ptrdiff_t)sizeof(simd_bytes); at += sizeof(simd_bytes))
        count += (size_t)__builtin_popcount(
            simd_bits((simd_bytes)(counts_lines ? ENDS_LINE(simd_load(at - 1), simd_load(at))
                                                : CONTINUES(simd_load(at)))));
    for (; at < end; at++)
        count += (size_t)(counts_lines ? ENDS_LINE(at[-1], *at) : CONTINUES(*at));
    return count;
}

/* Just past the last such byte, or the start of the text. */
static const char *after_last(struct text text, char byte)
{
    const char *const found = memrchr(text.data, byte, text.size);
    return found ? found + 1 : text.data;
}

void json_position_advance(struct json_position *position, struct text passed)
{
    if (position->line == 1 && position->column == 1 && text_starts_with(passed, TEXT(UTF8_BOM)))
        passed = text_between(passed.data + 3, text_end(passed));
    if (passed.size == 0)
        return;
    const char *const end = text_end(passed);
    const char *const last_line = after_last(text_between(after_last(passed, '\n'), end), '\r');
    if (last_line > passed.data) {
        position->line += (size_t)ENDS_LINE(position->after_return ? '\r' : 0, *passed.data) +
                          bytes_count(passed.data + 1, last_line, true);
        position->column = 1;
    }
    position->column += (size_t)(end - last_line) - bytes_count(last_line, end, false);
    position->after_return = end[-1] == '\r';
}

void json_position_add(struct json_position *position, struct json_position over)
{
    position->line += over.line - 1;
    position->column = over.column + (over.line == 1 ? position->column - 1 : 0);
    position->after_return = over.after_return;
}

int json_locate(struct error *error, struct text text, const char *at)
{
    struct json_position position = JSON_POSITION_START;
    json_position_advance(&position, text_between(text.data, at));
    error->line = position.line;
    error->column = position.column;
    return error->code;
}

/* Bytes that give away a common mistake, and the message for it. */
struct signature {
    struct text bytes;
    const char *cause;
};

#define SIGNATURE(bytes, cause)                                                                    \
    {                                                                                              \
        {bytes, sizeof(bytes) - 1}, cause                                                          \
    }

static const char UTF16[] = "the text is UTF-16; save it as UTF-8";
static const char UTF32[] = "the text is UTF-32; save it as UTF-8";
static const char COMMENT[] = "a comment, which JSON does not allow; remove it";
static const char FENCE[] = "a Markdown code fence; keep only the JSON inside it";
static const char CURLY[] = "a curly quote; use straight double quotes";
static const char PYTHON[] = "a Python constant; write true, false or null";
static const char INFINITE[] = "Infinity, which JSON does not allow; write a number or null";
static const char MARKER[] = "a merge conflict marker; resolve the conflict";

static const struct signature FILE_SIGNATURES[] = {
    SIGNATURE("\xff\xfe\0\0", UTF32),
    SIGNATURE("\0\0\xfe\xff", UTF32),
    SIGNATURE("\xff\xfe", UTF16),
    SIGNATURE("\xfe\xff", UTF16),
    SIGNATURE("PK\3\4", "this is a zip file, not JSON; read it with 'entryfs import'"),
    SIGNATURE("PK\5\6", "this is an empty zip file, not JSON; export the data again"),
    SIGNATURE("\x1f\x8b", "this is a gzip file, not JSON; unpack it first"),
    SIGNATURE("SQLite format 3",
              "this is a SQLite database, not JSON; read it with 'entryfs import'"),
};

/* Things that people and programs write between tokens. */
static const struct signature TOKEN_SIGNATURES[] = {
    SIGNATURE("//", COMMENT),
    SIGNATURE("/*", COMMENT),
    SIGNATURE("#", COMMENT),
    SIGNATURE("```", FENCE),
    SIGNATURE("~~~", FENCE),
    SIGNATURE("'", "a single quote; JSON strings take double quotes"),
    SIGNATURE("\xe2\x80\x9c", CURLY),
    SIGNATURE("\xe2\x80\x9d", CURLY),
    SIGNATURE("\xe2\x80\x9e", CURLY),
    SIGNATURE("\xe2\x80\x98", CURLY),
    SIGNATURE("\xe2\x80\x99", CURLY),
    SIGNATURE("\xc2\xa0", "a no-break space; use an ordinary space"),
    SIGNATURE(UTF8_BOM, "a byte order mark in the middle of the text; remove it"),
    SIGNATURE("NaN", "NaN, which JSON does not allow; write a number or null"),
    SIGNATURE("Infinity", INFINITE),
    SIGNATURE("undefined", "undefined, which JSON does not allow; write null"),
    SIGNATURE("True", PYTHON),
    SIGNATURE("False", PYTHON),
    SIGNATURE("None", PYTHON),
    SIGNATURE("<<<<<<<", MARKER),
    SIGNATURE("=======", MARKER),
    SIGNATURE(">>>>>>>", MARKER),
};

static const char *cause_find(const struct signature *table, size_t count, struct text text)
{
    for (size_t i = 0; i < count; i++)
        if (text_starts_with(text, table[i].bytes))
            return table[i].cause;
    return NULL;
}

int json_diagnose_file(struct text front, struct error *error)
{
    const char *cause = cause_find(FILE_SIGNATURES, COUNT_OF(FILE_SIGNATURES), front);
    const char *const b = front.data;
    /* UTF-16 without a BOM: in ASCII text, every other byte is NUL. */
    if (!cause && front.size >= 4 && !b[0] != !b[1] && !b[0] == !b[2] && !b[1] == !b[3])
        cause = UTF16;
    if (!cause)
        return 0;
    error_describe(error, ERROR_INVALID, "%s", cause);
    return json_locate(error, front, front.data);
}

static const char *cause_at_end(const struct json_scanner *scanner)
{
    if (scanner->depth == 0 && scanner->state <= JSON_STATE_VALUE)
        return "the text is empty; write a JSON object";
    if (scanner->state >= JSON_STATE_STRING && scanner->state <= JSON_STATE_HEX)
        return "the text is cut off inside a string; supply the rest";
    if (scanner->depth == 0)
        return "the text is cut off inside a value; supply the rest";
    return scanner->is_object[scanner->depth - 1]
               ? "the text is cut off before a closing }; supply the rest"
               : "the text is cut off before a closing ]; supply the rest";
}

static const char *cause_in_token(enum json_state state, struct text rest)
{
    switch (state) {
    case JSON_STATE_STRING:
        return rest.data[0] == '\n' || rest.data[0] == '\r'
                   ? "a line break inside a string; close the string, or write \\n"
                   : "a tab or control character inside a string; write it as an escape, like \\t";
    case JSON_STATE_ESCAPE:
        return "an unknown escape; write a backslash as \\\\";
    case JSON_STATE_HEX:
        return "a \\u escape without four hex digits; complete it, or write a backslash as \\\\";
    case JSON_STATE_LITERAL:
        return "a bare word that is not true, false or null; put text in double quotes";
    case JSON_STATE_ZERO:
        return "a number with a leading zero; remove the zero, or quote the number";
    default:
        return text_starts_with(rest, TEXT("Infinity"))
                   ? INFINITE
                   : "a number that lacks a digit here; complete it, or quote it";
    }
}

static const char *cause_between_tokens(const struct json_scanner *scanner, char byte)
{
    const enum json_state state = scanner->state;
    const bool closes = byte == '}' || byte == ']';
    if (state == JSON_STATE_DONE && byte == ',')
        return "a trailing comma after a whole value; remove it, as JSON Lines has none between "
               "lines";
    if (state == JSON_STATE_DONE && byte == '{')
        return "text after the end of the JSON value; remove it, or for JSON Lines give each value "
               "exactly one line";
    if (state == JSON_STATE_DONE)
        return "text after the end of the JSON value; remove it";
    if (byte == '{' && state >= JSON_STATE_FIRST_KEY && state != JSON_STATE_COLON &&
        scanner->is_object[scanner->depth - 1])
        return "a new object inside one that is not closed; complete the text before it, which may "
               "be cut off";
    if (state == JSON_STATE_COLON)
        return "a key without a colon after it; add the colon, or check the quotes";
    if (closes && (state == JSON_STATE_NEXT_KEY || state == JSON_STATE_NEXT_ELEMENT))
        return "a trailing comma before this bracket; remove the comma";
    if (closes && state > JSON_STATE_VALUE)
        return "a bracket that does not match the open one; check the brackets";
    if (state == JSON_STATE_AFTER_VALUE)
        return "a missing comma, or a quote inside a string; add the comma, or write \\\"";
    if (byte == ',')
        return "a comma where a value should be; remove it, or add the value";
    if (state == JSON_STATE_FIRST_KEY || state == JSON_STATE_NEXT_KEY)
        return "a key without double quotes; quote it";
    if ((byte == '{' || byte == '[') && state != JSON_STATE_BOM)
        return "nesting deeper than the limit of 512; flatten the data";
    if (scanner->depth == 0)
        return "this is not JSON; it should start with { or [";
    return isalpha((uint8_t)byte) ? "a bare word; put text in double quotes"
                                  : "a value is missing or misspelt here; write a JSON value";
}

int json_diagnose(const struct json_scanner *scanner, struct text rest, struct error *error)
{
    const char *cause = NULL;
    if (rest.size == 0)
        cause = cause_at_end(scanner);
    else if (rest.data[0] == '\0')
        cause = "NUL bytes, which a crash can leave behind; remove them";
    else if (scanner->state >= JSON_STATE_STRING)
        cause = cause_in_token(scanner->state, rest);
    else
        cause = cause_find(TOKEN_SIGNATURES, COUNT_OF(TOKEN_SIGNATURES), rest);
    if (!cause)
        cause = cause_between_tokens(scanner, rest.data[0]);
    return error_set(error, ERROR_INVALID, "%s", cause);
}

int json_explain(const struct json_scanner *scanner, struct text text, struct text rest,
                 struct error *error)
{
    if (json_diagnose_file(text, error) < 0)
        return ERROR_INVALID;
    json_diagnose(scanner, rest, error);
    return json_locate(error, text, rest.data);
}
