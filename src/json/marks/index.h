/*
 * An index of where the members and elements of one value lie, made in one pass. It is for code
 * that will read the value many times over, as validators do. While a thread has an index open,
 * json/value.h uses it for any container in that value, and no longer skips over bytes. The results
 * are the same, so no reader has to know. That pass can check the grammar too.
 */
#pragma once

#include "base/text.h"

/* A value, with its key if it has one. Offsets count from the start of the indexed text. */
struct json_span {
    uint32_t key, key_end;
    uint32_t begin, end;
    uint32_t after;  /* the number of the first span that is not inside this one */
    uint32_t parent; /* the number of the one around it */
};

#define JSON_INDEX_FEW 256 /* a power of two */

/* It must not move while it is open. */
struct json_index {
    struct text text;
    struct json_span *spans; /* in the order of the text */
    uint32_t count;          /* 0 if no index was made */
    uint32_t recent; /* the span that was read last; the next one that is asked for is near it */
    const char *unusual; /* json_find_unusual of the text; null until it is needed */
    bool has_escaped_keys;
    bool may_repeat_keys;     /* false only if no object has the same key twice */
    struct json_index *outer; /* the one that was open before */

    /* Most values need no allocation, for which the daemon's threads would wait on each other. */
    struct json_span few[JSON_INDEX_FEW];
};

/*
 * Opens an index of a valid value, which must not change until the index is closed. Cursors into it
 * end with the index. This cannot fail: without memory, or for a huge value, reading is only
 * slower. If this very value is indexed already, that index goes on serving.
 */
void json_index_open(struct json_index *index, struct text value);

/* What a text that may be anything begins with. */
enum json_front {
    JSON_FRONT_VALID,   /* a valid container */
    JSON_FRONT_CUT,     /* perhaps the start of one */
    JSON_FRONT_INVALID, /* none; perhaps also one that is huge, or has a fault right behind it */
};

/*
 * Checks the container at the front of `text` as the scanner would, and indexes it in the same
 * pass. If it is valid, it is `index->text`. Close the index in any case.
 */
enum json_front json_index_open_front(struct json_index *index, struct text text, unsigned margin);
void json_index_close(struct json_index *index);

/* The span of this very value in the thread's open index, which `*index` is set to. Or null. */
const struct json_span *json_index_find(struct text value, struct json_index **index);
