#include "json/marks/index.h"

#include "base/memory.h"
#include "json/marks/marks.h"
#include "json/marks/scalar.h"
#include "json/scanner.h"

#include <stdlib.h>

enum {
    /* What is marked past the container's end is wasted, so the stretches start short. */
    BLOCKS_FIRST = 4,
    BLOCKS_MOST = 16,
    MEMBER_MARKS = 4,    /* its key, the colon, its value, and what follows */
    SPANS_MAX = 1 << 19, /* which bounds the memory, to about 30 MB */
};

static _Thread_local struct json_index *open_index __attribute__((tls_model("initial-exec")));

/* Marks the text a stretch at a time, just ahead of the walk that makes the spans. */
struct mark_source {
    struct json_marker marker;
    size_t blocks;
    bool is_exhausted;
    const uint32_t *end;
    uint32_t marks[MEMBER_MARKS + JSON_MARKS_ROOM(BLOCKS_MOST)];
};

/* Keeps the marks from `mark` on, and adds more up to `wanted`. Returns the first, or null. */
static const uint32_t *marks_refill(struct mark_source *source, const uint32_t *mark, size_t wanted)
{
    size_t have = (size_t)(source->end - mark);
    for (size_t i = 0; i < have; i++)
        source->marks[i] = mark[i];
    while (have < wanted) {
        if (source->marker.done == source->marker.text.size) {
            source->is_exhausted = !source->marker.has_stopped;
            return NULL;
        }
        have += json_marks_add(&source->marker, source->blocks, source->marks + have);
        source->blocks *= source->blocks < BLOCKS_MOST ? 2 : 1;
    }
    source->end = source->marks + have;
    return source->marks;
}

/* Doubles the room for spans, of which `count` fill it. */
static bool spans_grow(struct json_index *index, uint32_t count)
{
    struct json_span *const old = index->spans == index->few ? NULL : index->spans;
    struct json_span *const grown =
        count < SPANS_MAX ? reallocarray(old, count, 2 * sizeof *old) : NULL;
    if (grown)
        index->spans = old ? grown : memcpy(grown, index->few, sizeof index->few);
    return grown != NULL;
}

/* The end of the token that comes before a mark. */
static inline uint32_t end_before(const char *text, uint32_t mark)
{
    while (mark > 0 && (uint8_t)text[mark - 1] <= ' ' && json_is_space(text[mark - 1]))
        mark--;
    return mark;
}

/* Takes a member's key and colon, of which all the marks are there. */
ALWAYS_INLINE bool key_take(const char *text, const uint32_t **mark, struct json_span *span)
{
    if (text[(*mark)[0]] != '"' || text[(*mark)[1]] != ':')
        return false;
    span->key_end = end_before(text, (*mark)[1]);
    *mark += 2;
    return true;
}

/* Sets the end of a value that is no container, and that the token at `next` follows. */
ALWAYS_INLINE bool leaf_end(const char *text, uint32_t next, struct json_span *span)
{
    const char *const end = text[span->begin] == '"'
                                ? text + end_before(text, next)
                                : json_scalar_end(text + span->begin, text + next);
    span->end = end ? (uint32_t)(end - text) : 0;
    return end != NULL;
}

/* In ASCII, each closing bracket comes two after the opening one. */
static inline char closer_of(char opener)
{
    return (char)(opener + 2);
}

/* Returns the number of spans, or 0 unless the text begins with a valid container. */
static uint32_t spans_fill(struct json_index *index, struct mark_source *source, unsigned depth)
{
    const char *const text = source->marker.text.data;
    const uint32_t *mark = source->end;
    uint32_t count = 0, open = 0;
    for (char closer = ']';; mark++) {
        const ptrdiff_t wanted = closer == '}' ? MEMBER_MARKS : 2;
        if (source->end - mark < wanted && !(mark = marks_refill(source, mark, (size_t)wanted)))
            return 0;
        if (count >= JSON_INDEX_FEW && (count & (count - 1)) == 0 && !spans_grow(index, count))
            return 0;
        struct json_span *const span = &index->spans[count++];
        span->key = span->key_end = *mark;
        span->parent = open;
        if (closer == '}' && !key_take(text, &mark, span))
            return 0;
        span->begin = *mark;
        span->after = count;
        const char first = text[span->begin];
        if (first == '{' || first == '[') {
            if (depth++ >= JSON_DEPTH_MAX)
                return 0;
            open = count - 1;
            closer = closer_of(first);
            if (text[mark[1]] != closer)
                continue;
        } else if (!leaf_end(text, mark[1], span)) {
            return 0;
        }
        for (mark++; text[*mark] == closer; depth--) {
            struct json_span *const closed = &index->spans[open];
            closed->end = *mark++ + 1;
            closed->after = count;
            if (open == 0)
                return count;
            open = closed->parent;
            closer = closer_of(text[index->spans[open].begin]);
            if (mark == source->end && !(mark = marks_refill(source, mark, 1)))
                return 0;
        }
        if (text[*mark] != ',')
            return 0;
    }
}

static inline uint64_t hash_mix(uint64_t hash, simd_bytes bytes)
{
    uint64_t halves[2];
    memcpy(halves, &bytes, sizeof halves);
    hash = (hash ^ halves[0]) * UINT64_C(0xd6e8feb86659fd93);
    return ((hash ^ hash >> 32) + halves[1]) * UINT64_C(0x9e3779b97f4a7c15);
}

/* The `size` bytes at `at`, which are at most a vector's, and then zeros. */
static inline simd_bytes simd_load_part(const char *at, size_t size, const char *end)
{
    static const char ones[2 * sizeof(simd_bytes)] = {[0 ... sizeof(simd_bytes) - 1] = ~0};
    if (end - at >= (ptrdiff_t)sizeof(simd_bytes))
        return simd_load(at) & simd_load(ones + sizeof(simd_bytes) - size);
    simd_bytes bytes = {0};
    for (size_t i = 0; i < size; i++)
        bytes[i] = (uint8_t)at[i];
    return bytes;
}

/* A quick hash of a member's key and object. Any backslash in the key shows in `*escapes`. */
static inline uint64_t key_hash(struct text text, const struct json_span *span, simd_bytes *escapes)
{
    uint64_t hash = span->parent * UINT64_C(0x9e3779b97f4a7c15);
    const char *at = text.data + span->key + 1, *const end = text.data + span->key_end - 1;
    for (; end - at > (ptrdiff_t)sizeof(simd_bytes); at += sizeof(simd_bytes)) {
        *escapes |= (simd_bytes)(simd_load(at) == '\\');
        hash = hash_mix(hash, simd_load(at));
        hash ^= hash >> 32;
    }
    const simd_bytes rest = simd_load_part(at, (size_t)(end - at), text_end(text));
    *escapes |= (simd_bytes)(rest == '\\');
    return hash_mix(hash, rest);
}

/* Adds to a table of 2^order cells, which holds only fingerprints. False if it may be there. */
static inline bool key_add(uint32_t *cells, unsigned order, uint64_t hash)
{
    enum {
        PROBES_MAX = 32
    };
    const uint32_t fingerprint = (uint32_t)(hash >> 16) | 1;
    const size_t first = (size_t)(hash >> (64 - order)), last = ((size_t)1 << order) - 1;
    for (size_t i = 0; i < PROBES_MAX; i++) {
        uint32_t *const cell = &cells[(first + i) & last];
        if (*cell == 0) {
            *cell = fingerprint;
            return true;
        }
        if (*cell == fingerprint)
            break;
    }
    return false;
}

/* False without memory. */
static bool keys_inspect(struct json_index *index)
{
    /* Few cells are taken, so that the first probe mostly succeeds. */
    const unsigned order = 32 + 3 - (unsigned)__builtin_clz(index->count);
    uint32_t few[8 * JSON_INDEX_FEW];
    const size_t size = sizeof *few << order;
    CLEANUP(pointer_free) uint32_t *many = size > sizeof few ? malloc(size) : NULL;
    uint32_t *const cells = size > sizeof few ? many : few;
    if (!cells)
        return false;
    memset(cells, 0, size);
    const struct text text = index->text;
    simd_bytes escapes = {0};
    bool may_repeat = false;
    for (const struct json_span *span = index->spans, *const end = span + index->count; span < end;
         span++)
        if (span->key_end > span->key && !key_add(cells, order, key_hash(text, span, &escapes)))
            may_repeat = true;
    index->has_escaped_keys = simd_bits(escapes) != 0;
    index->may_repeat_keys = may_repeat || index->has_escaped_keys;
    return true;
}

static void index_init(struct json_index *index)
{
    memset(index, 0, offsetof(struct json_index, few));
    index->spans = index->few;
    index->outer = open_index;
}

static enum json_front index_make(struct json_index *index, struct text text, unsigned margin,
                                  bool checks_strings)
{
    if (text.size == 0 || text.size >= UINT32_MAX || (text.data[0] != '{' && text.data[0] != '['))
        return JSON_FRONT_INVALID;
    /* An initializer would clear the marks too. */
    struct mark_source source;
    source.marker = (struct json_marker){text, .checks_strings = checks_strings};
    source.blocks = BLOCKS_FIRST;
    source.is_exhausted = false;
    source.end = source.marks;
    index->count = spans_fill(index, &source, margin);
    if (index->count == 0)
        return source.is_exhausted ? JSON_FRONT_CUT : JSON_FRONT_INVALID;
    index->text = (struct text){text.data, index->spans->end};
    if (!keys_inspect(index))
        index->count = 0;
    open_index = index;
    return JSON_FRONT_VALID;
}

void json_index_open(struct json_index *index, struct text value)
{
    index_init(index);
    if (!open_index || open_index->text.data != value.data || open_index->text.size != value.size)
        index_make(index, value, 0, false);
}

enum json_front json_index_open_front(struct json_index *index, struct text text, unsigned margin)
{
    index_init(index);
    return index_make(index, text, margin, true);
}

void json_index_close(struct json_index *index)
{
    open_index = index->outer;
    if (index->spans != index->few)
        free(index->spans);
}

/* The number of the last span that begins at or before an offset. */
static uint32_t span_find(const struct json_index *index, uint32_t begin)
{
    enum {
        LEVELS_TRIED = 3
    };
    const struct json_span *const spans = index->spans;
    /* A reader mostly goes into what it has just found, or back out, or on to what follows. */
    for (uint32_t near = index->recent, i = 0; i < LEVELS_TRIED; near = spans[near].parent, i++) {
        if (spans[near].begin == begin)
            return near;
        if (spans[near].after < index->count && spans[spans[near].after].begin == begin)
            return spans[near].after;
    }
    uint32_t found = 0;
    for (uint32_t left = index->count; left > 1; left -= left / 2)
        found += spans[found + left / 2].begin <= begin ? left / 2 : 0;
    return found;
}

const struct json_span *json_index_find(struct text value, struct json_index **index)
{
    struct json_index *const open = open_index;
    if (!open || open->count == 0)
        return NULL;
    const uintptr_t begin = (uintptr_t)value.data - (uintptr_t)open->text.data;
    if (begin >= open->text.size)
        return NULL;
    open->recent = begin > 0 ? span_find(open, (uint32_t)begin) : 0;
    const struct json_span *const span = &open->spans[open->recent];
    *index = open;
    return span->begin == begin && span->end - begin == value.size ? span : NULL;
}
