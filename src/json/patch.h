/*
 * Many changes to one JSON text, collected and then made in one pass. Until then the text stays as
 * it is, so values that were read from it remain valid. Bytes that no change names are kept.
 *
 * `old`, `object` and `container` are values inside the text; if one is missing or of another type,
 * nothing happens. A `value` is valid JSON in any layout, and is copied. A change inside something
 * that is replaced or removed is dropped, and of two replacements of one value the later counts.
 */
#pragma once

#include "base/buffer.h"

/* Set `text` and leave the rest 0. Running out of memory is sticky, as in a buffer. */
struct json_patch {
    struct text text;
    struct json_patch_step *steps;
    size_t count;
    size_t capacity;
    struct buffer values;
    bool failed;
};

void json_patch_release(struct json_patch *patch);

void json_patch_replace(struct json_patch *patch, struct text old, struct text value);
void json_patch_replace_string(struct json_patch *patch, struct text old, struct text plain);
/*
 * Replaces the member at a path, as for json_get, or adds it and the objects on the way to it.
 * False if something on the way is neither an object nor null.
 */
bool json_patch_set(struct json_patch *patch, struct text object, const char *path,
                    struct text value);
/*
 * Adds a member before the one whose value is `before`, or last if that is missing. `key` is a JSON
 * string, and is ignored in an array. Members that are added at one place keep their order.
 */
void json_patch_insert(struct json_patch *patch, struct text container, struct text before,
                       struct text key, struct text value);
/* Removes the member whose value is `old`. */
void json_patch_remove(struct json_patch *patch, struct text container, struct text old);

/* Adds the changed text. */
void json_patch_apply(struct json_patch *patch, struct buffer *out);
