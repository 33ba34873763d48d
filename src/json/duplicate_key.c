#include "json/duplicate_key.h"

#include "json/block.h"
#include "json/scanner.h"
#include "json/string.h"

#include <stdlib.h>

enum {
    /* Up to this many keys cost less to compare in pairs than to put in a table. */
    PAIRWISE_MAX = 16
};

struct key {
    uint64_t hash;
    struct text token;
};

struct finder {
    struct key *keys; /* of the objects that are open, outermost first */
    size_t count;
    size_t capacity;
    size_t *first_key; /* for each of those objects */
    size_t depth;
    struct buffer scratch;
    struct text repeat;
    bool failed;
};

static void finder_release(struct finder *finder)
{
    free(finder->keys);
    buffer_release(&finder->scratch);
}

static bool key_equal(const struct key *a, const struct key *b)
{
    return a->hash == b->hash && json_string_equal(a->token, b->token);
}

static const struct key *repeat_by_pairs(const struct key *keys, size_t count)
{
    /* A key whose bit is not set yet has no equal before it. */
    uint64_t seen = 0;
    for (size_t i = 0; i < count; i++) {
        const uint64_t bit = UINT64_C(1) << keys[i].hash % 64;
        for (size_t j = 0; (seen & bit) && j < i; j++)
            if (key_equal(&keys[j], &keys[i]))
                return &keys[i];
        seen |= bit;
    }
    return NULL;
}

static const struct key *repeat_by_table(const struct key *keys, size_t count, bool *failed)
{
    const size_t size = (size_t)1 << (64 - __builtin_clzll(2 * count));
    CLEANUP(pointer_free) const struct key **table = calloc(size, sizeof(struct key *));
    *failed |= !table;
    for (const struct key *key = keys; table && key < keys + count; key++) {
        size_t cell = key->hash & (size - 1);
        for (; table[cell]; cell = (cell + 1) & (size - 1))
            if (key_equal(table[cell], key))
                return key;
        table[cell] = key;
    }
    return NULL;
}

static void object_close(struct finder *finder)
{
    const size_t first = finder->first_key[--finder->depth], count = finder->count - first;
    finder->count = first;
    if (count < 2)
        return;
    const struct key *const key =
        count <= PAIRWISE_MAX ? repeat_by_pairs(finder->keys + first, count)
                              : repeat_by_table(finder->keys + first, count, &finder->failed);
    if (key && (!finder->repeat.data || key->token.data < finder->repeat.data))
        finder->repeat = key->token;
}

static void key_add(struct finder *finder, const char *quote, const char *colon, bool is_plain)
{
    if (finder->count == finder->capacity &&
        !ARRAY_RESERVE(finder->keys, finder->capacity, finder->count + 32)) {
        finder->failed = true;
        return;
    }
    const char *end = colon;
    while (end[-1] != '"')
        end--;
    const struct text token = text_between(quote, end);
    const struct text plain =
        is_plain ? text_between(quote + 1, end - 1) : json_string(token, &finder->scratch);
    finder->keys[finder->count++] = (struct key){text_hash(plain), token};
}

static inline simd_bytes lanes_mark(simd_bytes bytes)
{
    return (simd_bytes)((bytes == ':') | (bytes == '{') | (bytes == '}'));
}

/* The last of the block's bytes in `bits`, or `otherwise` if there is none. */
static const char *last_of(const struct json_blocks *block, uint64_t bits, const char *otherwise)
{
    return bits ? block->start + (63 - __builtin_clzll(bits)) : otherwise;
}

bool json_find_repeat(struct text value, struct text *repeat)
{
    size_t first_key[JSON_DEPTH_MAX];
    CLEANUP(finder_release) struct finder finder = {.first_key = first_key};
    char padding[BLOCK_SIZE];
    /* The last of each before this block, though an escape in a long string may go unseen. */
    const char *opening = NULL, *escape = value.data;
    for (struct json_blocks block = {.rest = value}; json_block_next(&block, padding);) {
        const uint64_t openings = block.quotes & block.in_string;
        for (uint64_t marks = block_bits(block.bytes, lanes_mark) & ~block.in_string; marks;
             marks &= marks - 1) {
            const char *const mark = block.start + __builtin_ctzll(marks);
            const uint64_t before = (marks - 1) & ~marks;
            const char *const quote = last_of(&block, openings & before, opening);
            if (*mark == ':' && quote)
                key_add(&finder, quote, mark,
                        mark - quote < BLOCK_SIZE &&
                            last_of(&block, block.escaped & before, escape) < quote);
            else if (*mark == '{' && finder.depth < JSON_DEPTH_MAX)
                first_key[finder.depth++] = finder.count;
            else if (*mark == '}' && finder.depth > 0)
                object_close(&finder);
        }
        opening = last_of(&block, openings, opening);
        escape = last_of(&block, block.escaped, escape);
    }
    *repeat = finder.repeat;
    return !finder.failed && !finder.scratch.failed;
}
