/*
 * An index of where the members and elements of one value lie, made in one pass. It is for code
 * that will read the value many times over, as validators do. While a thread has an index open,
 * json/value.h uses it for any container in that value, and no longer skips over bytes. The results
 * are the same, so no reader has to know.
 */
#pragma once

#include "base/text.h"

/* A value, with its key if it has one. Offsets count from the start of the indexed text. */
struct json_span {
    uint32_t key, key_end;
    uint32_t begin, end;
    uint32_t after; /* the number of the first span that is not inside this one */
};

struct json_index {
    struct text text;
    struct json_span *spans; /* in the order of the text */
    uint32_t count;          /* 0 if no index was made */
    bool has_escaped_keys;
    bool may_repeat_keys;           /* false only if no object has the same key twice */
    const struct json_index *outer; /* the one that was open before */
};

/*
 * Opens an index of a valid value, which must not change until the index is closed. Cursors into it
 * end with the index. This cannot fail: without memory, or for a huge value, reading is only
 * slower.
 */
void json_index_open(struct json_index *index, struct text value);
void json_index_close(struct json_index *index);

/* The span of this very value in the thread's open index, which `*index` is set to. Or null. */
const struct json_span *json_index_find(struct text value, const struct json_index **index);
