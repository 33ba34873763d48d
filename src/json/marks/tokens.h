/*
 * The tokens of valid JSON, as json_token gives them, but found from their marks. That is several
 * times faster for whoever wants them all.
 *
 *     struct json_tokens tokens;
 *     json_tokens_begin(&tokens, text);
 *     for (size_t count; (count = json_tokens_find(&tokens)) > 0;)
 *         for (size_t i = 0; i < count; i++)
 *             use(json_tokens_at(&tokens, i));
 */
#pragma once

#include "json/marks/marks.h"
#include "json/run.h"

#include <sys/param.h>

enum {
    JSON_TOKENS_BLOCKS = 32, /* are marked at a time */
    JSON_TOKENS_PREFETCH = 12 << 10,
};

struct json_tokens {
    struct json_marker marker;
    size_t prefetched; /* bytes */
    size_t count;      /* of `marks`. The last only tells where the token before it ends. */
    uint32_t marks[1 + JSON_MARKS_ROOM(JSON_TOKENS_BLOCKS)];
};

/* The text must be less than 4 GiB. */
static inline void json_tokens_begin(struct json_tokens *tokens, struct text text)
{
    tokens->marker = (struct json_marker){.text = text};
    tokens->count = tokens->prefetched = 0;
}

/* An entry's text is seldom in the processor's cache, and too short for it to learn to look ahead.
 */
static inline void json_tokens_prefetch(struct json_tokens *tokens)
{
    const struct text text = tokens->marker.text;
    const size_t end = MIN(text.size, tokens->marker.done + JSON_TOKENS_PREFETCH);
    size_t at = tokens->prefetched;
    for (; at < end; at += BLOCK_SIZE)
        __builtin_prefetch(text.data + at);
    tokens->prefetched = at;
}

/* Finds the next few tokens, and returns how many. 0 at the end. */
static inline size_t json_tokens_find(struct json_tokens *tokens)
{
    struct json_marker *const marker = &tokens->marker;
    if (marker->done == marker->text.size)
        return 0;
    size_t count = 0;
    if (tokens->count > 0)
        tokens->marks[count++] = tokens->marks[tokens->count - 1];
    while (count < 2 && marker->done < marker->text.size) {
        json_tokens_prefetch(tokens);
        count += json_marks_add(marker, JSON_TOKENS_BLOCKS, tokens->marks + count);
    }
    if (marker->done == marker->text.size)
        tokens->marks[count++] = (uint32_t)marker->text.size;
    tokens->count = count;
    return count - 1;
}

/* The text of all those. */
static inline struct text json_tokens_text(const struct json_tokens *tokens)
{
    const char *const text = tokens->marker.text.data;
    return text_between(text + tokens->marks[0], text + tokens->marks[tokens->count - 1]);
}

/* The first byte of one of them, which is all of a punctuation mark. */
static inline char json_tokens_first(const struct json_tokens *tokens, size_t index)
{
    return tokens->marker.text.data[tokens->marks[index]];
}

static inline struct text json_tokens_at(const struct json_tokens *tokens, size_t index)
{
    const char *const begin = tokens->marker.text.data + tokens->marks[index];
    const char *end = tokens->marker.text.data + tokens->marks[index + 1];
    while (end - begin > 1 && (uint8_t)end[-1] <= ' ')
        end--;
    return text_between(begin, end);
}
