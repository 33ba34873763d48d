/*
 * One pass over the colons and braces of a value. Keys are pushed on a stack, and those of an
 * object are compared with each other when it closes.
 */
#include "json/duplicate_key.h"

#include "json/block.h"
#include "json/marks/index.h"
#include "json/scanner.h"
#include "json/string.h"

#include <stdlib.h>

enum {
    /* Up to this many keys cost less to compare in pairs than to put in a table. */
    PAIRWISE_MAX = 16
};

struct hashed_key {
    uint64_t hash;
    struct text token;
};

struct key_stack {
    struct hashed_key *keys; /* of the objects that are open, outermost first */
    size_t count;
    size_t capacity;
    size_t *first_key; /* for each open object, the index of its first key */
    size_t depth;
    struct buffer scratch;
    struct text duplicate;
    bool failed;
};

static void key_stack_release(struct key_stack *stack)
{
    free(stack->keys);
    buffer_release(&stack->scratch);
}

static bool key_equal(const struct hashed_key *a, const struct hashed_key *b)
{
    return a->hash == b->hash && json_string_equal(a->token, b->token);
}

static const struct hashed_key *duplicate_by_pairs(const struct hashed_key *keys, size_t count)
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

static const struct hashed_key *duplicate_by_table(const struct hashed_key *keys, size_t count,
                                                   bool *failed)
{
    const size_t size = (size_t)1 << (64 - __builtin_clzll(2 * count));
    CLEANUP(pointer_free)
    const struct hashed_key **table = calloc(size, sizeof(struct hashed_key *));
    *failed |= !table;
    for (const struct hashed_key *key = keys; table && key < keys + count; key++) {
        size_t cell = key->hash & (size - 1);
        for (; table[cell]; cell = (cell + 1) & (size - 1))
            if (key_equal(table[cell], key))
                return key;
        table[cell] = key;
    }
    return NULL;
}

static void object_close(struct key_stack *stack)
{
    const size_t first = stack->first_key[--stack->depth], count = stack->count - first;
    stack->count = first;
    if (count < 2)
        return;
    const struct hashed_key *const key =
        count <= PAIRWISE_MAX ? duplicate_by_pairs(stack->keys + first, count)
                              : duplicate_by_table(stack->keys + first, count, &stack->failed);
    if (key && (!stack->duplicate.data || key->token.data < stack->duplicate.data))
        stack->duplicate = key->token;
}

/* Pushes the key between `quote` and `colon`. `is_plain` promises that it has no escape. */
static void key_add(struct key_stack *stack, const char *quote, const char *colon, bool is_plain)
{
    if (stack->count == stack->capacity &&
        !ARRAY_RESERVE(stack->keys, stack->capacity, stack->count + 32)) {
        stack->failed = true;
        return;
    }
    const char *end = colon;
    while (end[-1] != '"')
        end--;
    const struct text token = text_between(quote, end);
    const struct text plain =
        is_plain ? text_between(quote + 1, end - 1) : json_string(token, &stack->scratch);
    stack->keys[stack->count++] = (struct hashed_key){text_hash(plain), token};
}

static inline simd_bytes simd_mark(simd_bytes bytes)
{
    return (simd_bytes)((bytes == ':') | (bytes == '{') | (bytes == '}'));
}

/* The last of the block's bytes in `bits`, or `otherwise` if there is none. */
static const char *last_of(const struct json_blocks *block, uint64_t bits, const char *otherwise)
{
    return bits ? block->start + (63 - __builtin_clzll(bits)) : otherwise;
}

bool json_find_duplicate_key(struct text value, struct text *duplicate)
{
    struct json_index *index = NULL;
    if (json_index_find(value, &index) && !index->may_repeat_keys) {
        *duplicate = TEXT_NONE;
        return true;
    }
    size_t first_key[JSON_DEPTH_MAX];
    CLEANUP(key_stack_release) struct key_stack stack = {.first_key = first_key};
    char padding[BLOCK_SIZE];
    /*
     * The last opening quote and the last escape before this block. An escape in a long string may
     * be missed, so only short keys are ever taken to be plain.
     */
    const char *opening = NULL, *escape = value.data;
    for (struct json_blocks block = {.rest = value}; json_block_next(&block, padding);) {
        const uint64_t openings = block.quotes & block.in_string;
        for (uint64_t marks = block_bits(block.bytes, simd_mark) & ~block.in_string; marks;
             marks &= marks - 1) {
            const char *const mark = block.start + __builtin_ctzll(marks);
            const uint64_t before = (marks - 1) & ~marks;
            const char *const quote = last_of(&block, openings & before, opening);
            if (*mark == ':' && quote)
                key_add(&stack, quote, mark,
                        mark - quote < BLOCK_SIZE &&
                            last_of(&block, block.escaped & before, escape) < quote);
            else if (*mark == '{' && stack.depth < JSON_DEPTH_MAX)
                first_key[stack.depth++] = stack.count;
            else if (*mark == '}' && stack.depth > 0)
                object_close(&stack);
        }
        opening = last_of(&block, openings, opening);
        escape = last_of(&block, block.escaped, escape);
    }
    *duplicate = stack.duplicate;
    return !stack.failed && !stack.scratch.failed;
}
