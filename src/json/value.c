/* Types, cursors, paths, equality and digests of JSON values. */
#include "json/value.h"

#include "base/time.h"
#include "base/utf8.h"
#include "json/marks/index.h"
#include "json/scanner.h"
#include "json/string.h"
#include "json/token.h"

#include <endian.h>
#include <stdlib.h>
#include <xxhash.h>

const char *const JSON_ID_KEYS[] = {"id", "_id", "uuid", NULL};

const char *json_type_name(enum json_type type)
{
    static const char *const names[] = {"null",     "true or false", "a number",
                                        "a string", "an array",      "an object"};
    return type == JSON_MISSING ? "missing" : names[__builtin_ctz(type)];
}

struct text json_root(struct text text)
{
    const char *const end = json_space_before(text, text_end(text)).data;
    const char *begin = text_starts_with(text, TEXT(UTF8_BOM)) ? text.data + 3 : text.data;
    begin = json_skip_space(begin, end);
    return begin < end ? text_between(begin, end) : TEXT_NONE;
}

static struct text take_value(struct text *rest)
{
    const struct text first = json_token(rest);
    if (!(json_type(first) & (JSON_ARRAY | JSON_OBJECT)))
        return first;
    const char *const end = text_end(*rest);
    *rest = text_between(json_skip_container_rest(rest->data, end), end);
    return text_between(first.data, rest->data);
}

struct json_cursor json_cursor(struct text container)
{
    const enum json_type type = json_type(container);
    if (!(type & (JSON_ARRAY | JSON_OBJECT)) || container.size < 2)
        return (struct json_cursor){0};
    struct json_index *index = NULL;
    const struct json_span *const span = json_index_find(container, &index);
    return (struct json_cursor){.rest = {container.data + 1, container.size - 2},
                                .is_object = type == JSON_OBJECT,
                                .span = span ? (uint32_t)(span - index->spans) + 1 : 0,
                                .span_end = span ? span->after : 0,
                                .index = span ? index : NULL};
}

static struct text span_key(const struct json_index *index, const struct json_span *span)
{
    return text_between(index->text.data + span->key, index->text.data + span->key_end);
}

static struct text span_value(const struct json_index *index, const struct json_span *span)
{
    return text_between(index->text.data + span->begin, index->text.data + span->end);
}

static bool next_by_index(struct json_cursor *cursor)
{
    if (cursor->span == cursor->span_end)
        return false;
    const struct json_span *const span = &cursor->index->spans[cursor->span];
    const struct text key = span_key(cursor->index, span), value = span_value(cursor->index, span);
    /* A caller may have cut `rest` short. */
    if (key.data >= cursor->rest.data + cursor->rest.size)
        return false;
    cursor->index->recent = cursor->span;
    cursor->span = span->after;
    cursor->gap = text_between(cursor->rest.data, key.data);
    cursor->rest = text_between(value.data + value.size, cursor->rest.data + cursor->rest.size);
    cursor->key = cursor->is_object ? key : TEXT_NONE;
    cursor->value = value;
    return true;
}

/* Not in line, so that a step by the index saves no registers. */
__attribute__((noinline)) static bool next_by_text(struct json_cursor *cursor)
{
    const char *const end = text_end(cursor->rest);
    const char *at = json_skip_space(cursor->rest.data, end);
    if (at < end && *at == ',')
        at = json_skip_space(at + 1, end);
    if (at >= end)
        return false;
    cursor->gap = text_between(cursor->rest.data, at);
    cursor->rest = text_between(at, end);
    if (cursor->is_object) {
        cursor->key = json_token(&cursor->rest);
        json_token(&cursor->rest);
    }
    cursor->value = take_value(&cursor->rest);
    return true;
}

bool json_next(struct json_cursor *cursor)
{
    return cursor->index ? next_by_index(cursor) : next_by_text(cursor);
}

struct text json_key(const struct json_cursor *cursor, struct buffer *scratch)
{
    return cursor->index && !cursor->index->has_escaped_keys ? json_string_inside(cursor->key)
                                                             : json_string(cursor->key, scratch);
}

size_t json_count(struct text container)
{
    size_t count = 0;
    for (struct json_cursor at = json_cursor(container); json_next(&at);)
        count++;
    return count;
}

static struct text member_by_index(struct json_index *index, const struct json_span *object,
                                   struct text key)
{
    const struct json_span *const end = &index->spans[object->after];
    for (const struct json_span *span = object + 1; span < end; span = &index->spans[span->after])
        if (span->key_end - span->key == key.size + 2 &&
            (key.size == 0 || index->text.data[span->key + 1] == key.data[0]) &&
            text_equal((struct text){index->text.data + span->key + 1, key.size}, key)) {
            index->recent = (uint32_t)(span - index->spans);
            return span_value(index, span);
        }
    return TEXT_NONE;
}

struct text json_member(struct text object, struct text key)
{
    if (json_type(object) != JSON_OBJECT)
        return TEXT_NONE;
    struct json_index *index = NULL;
    const struct json_span *const span = json_index_find(object, &index);
    if (span && !index->has_escaped_keys)
        return member_by_index(index, span, key);
    for (struct json_cursor at = json_cursor(object); json_next(&at);)
        if (json_string_is(at.key, key))
            return at.value;
    return TEXT_NONE;
}

struct text json_get(struct text object, const char *path)
{
    for (;;) {
        if (!path || !object.data)
            return TEXT_NONE;
        const char *const dot = strchrnul(path, '.');
        object = json_member(object, text_between(path, dot));
        if (!*dot)
            return object;
        path = dot + 1;
    }
}

bool json_get_is(struct text object, const char *path, const char *plain)
{
    return json_string_is(json_get(object, path), text_of(plain));
}

bool json_unsigned(struct text value, uint64_t *number)
{
    uint64_t sum = 0;
    for (size_t i = 0; i < value.size; i++) {
        const unsigned digit = (unsigned)(value.data[i] - '0');
        if (digit > 9 || __builtin_mul_overflow(sum, 10, &sum) ||
            __builtin_add_overflow(sum, digit, &sum))
            return false;
    }
    if (value.size > 0)
        *number = sum;
    return value.size > 0;
}

bool json_time(struct text value, int64_t *time)
{
    CLEANUP(buffer_release) struct buffer scratch = {0};
    return time_parse(json_type(value) == JSON_NUMBER ? value : json_string(value, &scratch), time);
}

/*
 * Takes off both texts the whole lines that they start with alike, however those are indented. No
 * token spans a line break. Returns how far `a` is known to agree: up to there, another call would
 * find no line.
 */
static const char *same_lines_skip(struct text *a, struct text *b)
{
    for (;;) {
        const size_t size = a->size < b->size ? a->size : b->size;
        size_t same = 0, lines = 0;
        for (unsigned differs = 0; !differs && size - same >= sizeof(simd_bytes);) {
            const simd_bytes bytes = simd_load(a->data + same);
            differs = simd_bits((simd_bytes)(bytes != simd_load(b->data + same)));
            const unsigned run = (unsigned)__builtin_ctz(differs | 1U << sizeof(simd_bytes));
            const unsigned breaks = simd_bits((simd_bytes)(bytes == '\n')) & ((1U << run) - 1);
            if (breaks)
                lines = same + (size_t)(32 - __builtin_clz(breaks));
            same += run;
        }
        if (lines == 0)
            return a->data + same;
        *a = text_between(json_skip_space(a->data + lines, text_end(*a)), text_end(*a));
        *b = text_between(json_skip_space(b->data + lines, text_end(*b)), text_end(*b));
    }
}

bool json_equal(struct text a, struct text b)
{
    if (text_equal(a, b))
        return true;
    for (const char *agreed = a.data;;) {
        const struct text left = json_token(&a), right = json_token(&b);
        if (left.size == 0 || right.size == 0)
            return left.size == right.size;
        if (!json_string_equal(left, right))
            return false;
        if (a.data > agreed)
            agreed = same_lines_skip(&a, &b);
    }
}

/* Hashes a stream in fixed blocks, each seeded by the last, so that it needs no allocation. */
struct digest {
    uint64_t seed;
    size_t used;
    char block[4096];
};

static inline void digest_add(struct digest *digest, struct text text)
{
    while (text.size > sizeof digest->block - digest->used) {
        const size_t room = sizeof digest->block - digest->used;
        memcpy(digest->block + digest->used, text.data, room);
        digest->seed = XXH3_64bits_withSeed(digest->block, sizeof digest->block, digest->seed);
        digest->used = 0;
        text = (struct text){text.data + room, text.size - room};
    }
    memcpy(digest->block + digest->used, text.data, text.size);
    digest->used += text.size;
}

/*
 * Hashes a string in decoded form, except that quotes and backslashes inside it stay escaped, so
 * that they cannot be mistaken for its end.
 */
static void digest_add_string(struct digest *digest, struct text string)
{
    for (const char *escape; (escape = memchr(string.data, '\\', string.size));) {
        digest_add(digest, text_between(string.data, escape));
        string = text_between(escape, text_end(string));
        const int32_t point = json_string_next(&string);
        if (point == '"' || point == '\\')
            digest_add(digest, TEXT("\\"));
        char bytes[4];
        digest_add(digest, (struct text){bytes, utf8_encode(point, bytes)});
    }
    digest_add(digest, string);
}

static uint64_t digest_end(struct text last_block, uint64_t seed)
{
    const uint64_t hash = XXH3_64bits_withSeed(last_block.data, last_block.size, seed);
    return hash ? hash : 1;
}

/* Whether a text is one string, and has no escape. */
static bool is_plain_string(struct text text)
{
    const char *const end = text_end(text);
    return text.size >= 2 && text.data[0] == '"' && end[-1] == '"' &&
           json_run(text.data + 1, end) == end - 1;
}

uint64_t json_digest(struct text value)
{
    struct digest digest;
    /* Most ids are hashed as they stand. */
    if (value.size <= sizeof digest.block && is_plain_string(value))
        return digest_end(value, 0);
    digest.seed = 0;
    digest.used = 0;
    for (struct text token; (token = json_token(&value)).size > 0;) {
        if (token.data[0] == '"')
            digest_add_string(&digest, token);
        else
            digest_add(&digest, token);
    }
    return digest_end((struct text){digest.block, digest.used}, digest.seed);
}

/* A container that is being read. */
struct open_container {
    uint64_t total;
    uint64_t key; /* in an object, of the member whose value comes next; else 0 */
    bool is_object;
};

static uint64_t pair_hash(uint64_t first, uint64_t second)
{
    const uint64_t pair[] = {htole64(first), htole64(second)};
    return text_hash((struct text){(const char *)pair, sizeof pair}) | 1;
}

/* Elements are chained, so that their order counts. Members are summed, so that it does not. */
static void level_add(struct open_container *level, uint64_t hash)
{
    if (!level->is_object) {
        level->total = pair_hash(level->total, hash);
    } else if (level->key == 0) {
        level->key = hash;
    } else {
        level->total += pair_hash(level->key, hash);
        level->key = 0;
    }
}

/* One pass, with a running total for each open container. */
static uint64_t unordered_digest(struct text value, uint64_t (*token_digest)(struct text token))
{
    struct open_container levels[JSON_DEPTH_MAX + 1];
    size_t depth = 0;
    levels[0] = (struct open_container){0};
    for (struct text token; (token = json_token(&value)).size > 0;) {
        const char first = token.data[0];
        if ((first == '{' || first == '[') && depth < JSON_DEPTH_MAX) {
            levels[++depth] = (struct open_container){.is_object = first == '{'};
        } else if ((first == '}' || first == ']') && depth > 0) {
            const struct open_container closed = levels[depth--];
            level_add(&levels[depth], pair_hash(closed.total, closed.is_object));
        } else if (first != ',' && first != ':') {
            level_add(&levels[depth], token_digest(token));
        }
    }
    return levels[0].total;
}

uint64_t json_digest_unordered(struct text value)
{
    return unordered_digest(value, json_digest);
}

/* A number counts as the double that most programs read it as. */
static uint64_t parsed_token_digest(struct text token)
{
    char digits[64] = {0};
    if (json_type(token) != JSON_NUMBER || token.size >= sizeof digits)
        return json_digest(token);
    memcpy(digits, token.data, token.size);
    const double number = strtod(digits, NULL);
    return text_hash((struct text){(const char *)&number, sizeof number}) | 1;
}

bool json_parses_alike(struct text a, struct text b)
{
    return a.data && b.data &&
           unordered_digest(a, parsed_token_digest) == unordered_digest(b, parsed_token_digest);
}
