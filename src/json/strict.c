#include "json/strict.h"

#include "base/utf8.h"
#include "json/diagnose.h"
#include "json/string.h"
#include "json/token.h"

#include <stdlib.h>

int json_check(struct text text, struct error *error)
{
    struct json_scanner scanner = {0};
    struct text rest = text;
    if (json_scanner_feed(&scanner, &rest) == JSON_EVENT_MORE && json_scanner_is_complete(&scanner))
        return 0;
    return json_explain(&scanner, text, rest, error);
}

struct key {
    uint64_t hash;
    struct text token;
};

static int key_compare(const void *left, const void *right)
{
    const struct key *const a = left, *const b = right;
    if (a->hash != b->hash)
        return a->hash < b->hash ? -1 : 1;
    return a->token.data < b->token.data ? -1 : a->token.data > b->token.data;
}

/* Moves `*repeat`, which may be missing, to the earliest key that repeats another. */
static void keys_find_repeat(struct key *keys, size_t count, struct text *repeat)
{
    /* Small objects, which most are, cost less to compare in pairs than to sort. */
    const bool sorted = count > 24;
    if (sorted)
        qsort(keys, count, sizeof *keys, key_compare);
    for (size_t i = 1; i < count; i++) {
        const struct text token = keys[i].token;
        if (repeat->data && repeat->data < token.data)
            continue;
        for (size_t j = i; j-- > 0 && (!sorted || keys[j].hash == keys[i].hash);) {
            if (keys[j].hash == keys[i].hash && json_string_equal(keys[j].token, token)) {
                *repeat = token;
                break;
            }
        }
    }
}

/* The same for all the objects in a value. False without memory. */
static bool find_repeat(struct text value, struct text *repeat)
{
    CLEANUP(pointer_free) struct key *keys = NULL;
    CLEANUP(buffer_release) struct buffer scratch = {0};
    size_t count = 0, capacity = 0, depth = 0;
    size_t first_key[JSON_DEPTH_MAX];
    struct text previous = TEXT_NONE;
    for (struct text token; (token = json_token(&value)).size > 0; previous = token) {
        if (token.data[0] == '{' && depth < JSON_DEPTH_MAX) {
            first_key[depth++] = count;
        } else if (token.data[0] == ':') {
            if (!ARRAY_RESERVE(keys, capacity, count + 1))
                return false;
            keys[count++] = (struct key){text_hash(json_string(previous, &scratch)), previous};
        } else if (token.data[0] == '}' && depth > 0) {
            const size_t first = first_key[--depth];
            if (keys)
                keys_find_repeat(keys + first, count - first, repeat);
            count = first;
        }
    }
    return !scratch.failed;
}

int json_check_strict(struct text value, const char **at, struct error *error)
{
    struct text repeat = TEXT_NONE;
    if (!find_repeat(value, &repeat))
        return error_no_memory(error);
    const char *const invalid =
        utf8_find_invalid(repeat.data ? text_between(value.data, repeat.data) : value);
    if (invalid) {
        *at = invalid;
        return error_set(error, -EBADMSG, "invalid UTF-8 (byte 0x%02x); save the text as UTF-8",
                         (unsigned)(uint8_t)*invalid);
    }
    if (!repeat.data)
        return 0;
    *at = repeat.data;
    const struct text shown = utf8_cut(repeat, 80);
    return error_set(error, -EBADMSG, "duplicate key %.*s; keep only one of them", (int)shown.size,
                     shown.data);
}
