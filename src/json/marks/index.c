#include "json/marks/index.h"

#include "base/memory.h"
#include "json/marks/marks.h"
#include "json/run.h"

#include <stdlib.h>

enum {
    STRETCH_BLOCKS = 32,
    MARKS_MAX = 1 << 20, /* which bounds the memory, to about 30 MB */
};

static _Thread_local const struct json_index *open_index;

/* Returns the number of marks, or 0 if there is no room for them. */
static size_t marks_find(struct text text, uint32_t **marks)
{
    struct json_marker marker = {.text = text};
    size_t count = 0, capacity = 0;
    while (marker.done < text.size) {
        const size_t left = (text.size - marker.done) / BLOCK_SIZE + 1;
        const size_t blocks = left < STRETCH_BLOCKS ? left : STRETCH_BLOCKS;
        if (count > MARKS_MAX || !ARRAY_RESERVE(*marks, capacity, count + JSON_MARKS_ROOM(blocks)))
            return 0;
        count += json_marks_add(&marker, blocks, *marks + count);
    }
    return count;
}

/* The end of the token that comes before a mark. */
static inline uint32_t end_before(const char *text, uint32_t mark)
{
    while (mark > 0 && (uint8_t)text[mark - 1] <= ' ' && json_is_space(text[mark - 1]))
        mark--;
    return mark;
}

/* A hash table of the keys so far, which holds only a fingerprint of each key and its object. */
struct key_set {
    uint32_t *cells;
    unsigned order; /* there are 2^order cells */
};

/* A quick hash of a key, from past its first quote to past its last. Notes any escape. */
static inline uint64_t key_hash(struct json_index *index, struct text key)
{
    if (key.size > sizeof(simd_bytes)) {
        index->has_escaped_keys |= memchr(key.data, '\\', key.size) != NULL;
        return text_hash(key);
    }
    simd_bytes bytes = {0};
    if (text_end(index->text) - key.data >= (ptrdiff_t)sizeof bytes) {
        const simd_bytes places = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
        bytes = simd_load(key.data) & (simd_bytes)(places < (uint8_t)key.size);
    } else {
        char padded[sizeof bytes] = {0};
        bytes = simd_load(memcpy(padded, key.data, key.size));
    }
    index->has_escaped_keys |= simd_bits((simd_bytes)(bytes == '\\')) != 0;
    uint64_t halves[2];
    memcpy(halves, &bytes, sizeof halves);
    const uint64_t first = halves[0] * UINT64_C(0xd6e8feb86659fd93);
    return (first ^ first >> 32) + halves[1];
}

/* False if the object may have the key already. */
static inline bool key_add(struct key_set *set, uint32_t object, uint64_t hash)
{
    enum {
        PROBES_MAX = 32
    };
    hash = (hash ^ hash >> 32) * UINT64_C(0x9e3779b97f4a7c15);
    hash = (hash ^ hash >> 32 ^ object) * UINT64_C(0x9e3779b97f4a7c15);
    const uint32_t fingerprint = (uint32_t)(hash >> 8) | 1;
    const size_t first = (size_t)(hash >> (64 - set->order)), last = ((size_t)1 << set->order) - 1;
    for (size_t i = 0; i < PROBES_MAX; i++) {
        uint32_t *const cell = &set->cells[(first + i) & last];
        if (*cell == 0) {
            *cell = fingerprint;
            return true;
        }
        if (*cell == fingerprint)
            break;
    }
    return false;
}

/*
 * Returns the number of spans, or 0 if the text is no valid container. While a container is open,
 * its `after` is the number of the container around it.
 */
static uint32_t spans_fill(struct json_index *index, struct key_set *keys, const uint32_t *mark,
                           const uint32_t *end)
{
    const char *const text = index->text.data;
    struct json_span *const spans = index->spans;
    uint32_t count = 0, open = 0;
    for (bool is_object = false; end - mark > (is_object ? 3 : 1);) {
        struct json_span *const span = &spans[count++];
        span->key = span->key_end = mark[0];
        if (is_object) {
            span->key_end = end_before(text, mark[1]);
            const struct text key = text_between(text + span->key + 1, text + span->key_end);
            if (span->key_end <= span->key || !key_add(keys, open, key_hash(index, key)))
                index->may_repeat_keys = true;
            mark += 2;
        }
        span->begin = *mark++;
        if (text[span->begin] == '{' || text[span->begin] == '[') {
            span->after = open;
            open = count - 1;
            is_object = text[span->begin] == '{';
            if (text[*mark] != '}' && text[*mark] != ']')
                continue;
        } else {
            span->end = end_before(text, *mark);
            span->after = count;
        }
        for (; mark < end && text[*mark] != ','; mark++) {
            struct json_span *const closed = &spans[open];
            open = closed->after;
            closed->end = *mark + 1;
            closed->after = count;
            if (closed == spans)
                return count;
            is_object = text[spans[open].begin] == '{';
        }
        mark += mark < end;
    }
    return 0;
}

void json_index_open(struct json_index *index, struct text value)
{
    *index = (struct json_index){.text = value, .outer = open_index};
    open_index = index;
    const bool is_container = value.size > 0 && (value.data[0] == '{' || value.data[0] == '[');
    CLEANUP(pointer_free) uint32_t *marks = NULL;
    const size_t count = is_container && value.size < UINT32_MAX ? marks_find(value, &marks) : 0;
    if (count == 0)
        return;
    /* A member has four marks, so at most a quarter of the cells is ever taken. */
    const unsigned order = 64 - (unsigned)__builtin_clzll(count);
    CLEANUP(pointer_free) uint32_t *cells = calloc((size_t)1 << order, sizeof *cells);
    index->spans = cells ? malloc(count * sizeof *index->spans) : NULL;
    if (index->spans)
        index->count = spans_fill(index, &(struct key_set){cells, order}, marks, marks + count);
    index->may_repeat_keys |= index->has_escaped_keys;
}

void json_index_close(struct json_index *index)
{
    open_index = index->outer;
    free(index->spans);
}

const struct json_span *json_index_find(struct text value, const struct json_index **index)
{
    const struct json_index *const open = open_index;
    if (!open || open->count == 0)
        return NULL;
    const uintptr_t begin = (uintptr_t)value.data - (uintptr_t)open->text.data;
    if (begin >= open->text.size)
        return NULL;
    const struct json_span *span = open->spans;
    for (size_t left = begin > 0 ? open->count : 1; left > 1; left -= left / 2)
        span += span[left / 2].begin <= begin ? left / 2 : 0;
    *index = open;
    return span->begin == begin && span->end - begin == value.size ? span : NULL;
}
