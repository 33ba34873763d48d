#include "ops/search/gram_filter.h"

#include "base/utf8.h"
#include "format/text_fields.h"
#include "ops/search/casefold.h"
#include "json/string.h"

#include <stdlib.h>

enum {
    GRAM_SIZE = 4,
    /* A filter has 2^order bits: from 64 bytes to 16 KiB, and else a 32nd of the text at most. */
    ORDER_MIN = 9,
    ORDER_MAX = 17,
    TEXT_BYTES_PER_BIT = 4,
};

struct gram_filter {
    unsigned order;
    uint64_t bits[];
};

struct gram_filter *gram_filter_new(size_t text_size)
{
    unsigned order = ORDER_MIN;
    while (order < ORDER_MAX && ((size_t)TEXT_BYTES_PER_BIT << (order + 1)) <= text_size)
        order++;
    struct gram_filter *const filter = calloc(1, sizeof *filter + ((size_t)1 << order) / 8);
    if (filter)
        filter->order = order;
    return filter;
}

/* Fibonacci hashing. */
static uint32_t gram_bit(unsigned order, uint32_t gram)
{
    return gram * 0x9e3779b1U >> (32 - order);
}

/* Moves a gram on by one byte. A run of spaces counts as one. */
static uint32_t gram_shift(uint32_t gram, uint8_t byte)
{
    const bool repeats_space = (uint16_t)(gram << 8 | byte) == (' ' << 8 | ' ');
    return gram << 8 * !repeats_space | byte;
}

static uint32_t byte_add(struct gram_filter *filter, unsigned order, uint32_t gram, uint8_t byte)
{
    gram = gram_shift(gram, byte);
    const uint32_t bit = gram_bit(order, gram);
    filter->bits[bit / 64] |= (uint64_t)1 << bit % 64;
    return gram;
}

/* Whether a character that is not ASCII, such as an accent, may be stored here. */
static bool may_be_wide(const char *at, const char *end)
{
    return at < end && ((uint8_t)at[0] >= 0x80 || (at[0] == '\\' && at[1] == 'u'));
}

/* Without a branch, which the processor could not predict. */
static uint8_t ascii_fold(uint8_t byte)
{
    return (uint8_t)(byte | ((uint8_t)(byte - 'A') < 26) << 5);
}

/* The folded character that a backslash and this letter stand for. */
static uint8_t escape_fold(char letter)
{
    return letter == 'b' ? '\b' : letter >= 'a' ? ' ' : (uint8_t)letter;
}

static void string_add(struct gram_filter *filter, struct text inside)
{
    const unsigned order = filter->order;
    const char *const end = text_end(inside);
    uint32_t gram = 0;
    for (const char *at = inside.data; at < end;) {
        for (; end - at > 1 && (uint8_t)(at[0] | at[1]) < 0x80 && at[0] != '\\' && at[1] != '\\';
             at++)
            gram = byte_add(filter, order, gram, ascii_fold((uint8_t)at[0]));
        const bool is_escape = at[0] == '\\';
        const char *const next = at + 1 + is_escape;
        if (!may_be_wide(at, end) && !may_be_wide(next, end)) {
            gram = byte_add(filter, order, gram,
                            is_escape ? escape_fold(at[1]) : ascii_fold((uint8_t)at[0]));
            at = next;
            continue;
        }
        struct casefold fold;
        casefold_start_json(&fold, text_between(at, end));
        if (!casefold_next(&fold))
            return;
        for (size_t i = 0; i < fold.folded.size; i++)
            gram = byte_add(filter, order, gram, (uint8_t)fold.folded.data[i]);
        at = fold.rest.data;
    }
}

void gram_filter_add(struct gram_filter *filter, struct text values)
{
    for (struct text string; (string = text_fields_next(&values)).data;)
        string_add(filter, json_string_inside(string));
}

bool gram_filter_may_hold(const struct gram_filter *filter, const struct phrase *phrase)
{
    const struct text folded = buffer_text(&phrase->folded);
    struct text rest = folded;
    /* A phrase that starts with an accent can match inside a cluster, which folds differently. */
    if (!filter || folded.size < GRAM_SIZE || casefold_is_joining(utf8_next(&rest)))
        return true;
    uint32_t gram = 0;
    for (size_t i = 0; i < folded.size; i++) {
        gram = gram_shift(gram, (uint8_t)folded.data[i]);
        const uint32_t bit = gram_bit(filter->order, gram);
        if (i + 1 >= GRAM_SIZE && !(filter->bits[bit / 64] >> bit % 64 & 1))
            return false;
    }
    return true;
}
