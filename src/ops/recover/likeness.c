/* Counting, for each key, how many of the example entries have it, and whether it occurs nested. */
#include "ops/recover/likeness.h"

#include "json/token.h"
#include "json/value.h"

#include <stdlib.h>

/* Without a limit, entries that use ids as keys would fill the memory. */
#define KEYS_MAX 4096

struct key_use {
    size_t examples; /* how many examples have it as an outermost key */
    size_t last_example;
    bool is_nested;
};

static struct key_use *key_use(struct likeness *likeness, struct text key)
{
    struct key_use *use = map_get(&likeness->keys, key);
    if (use || likeness->keys.count >= KEYS_MAX)
        return use;
    use = map_reserve(&likeness->keys, 1) ? calloc(1, sizeof *use) : NULL;
    if (use)
        map_put(&likeness->keys, key, use);
    likeness->failed |= !use;
    return use;
}

void likeness_learn(struct likeness *likeness, struct text entry)
{
    if (json_type(entry) != JSON_OBJECT)
        return;
    likeness->examples++;
    for (struct json_cursor at = json_cursor(entry); json_next(&at);) {
        struct key_use *const use = key_use(likeness, at.key);
        if (use && use->last_example != likeness->examples) {
            use->last_example = likeness->examples;
            use->examples++;
        }
    }
    size_t depth = 0;
    for (struct text token, previous = {0}; (token = json_token(&entry)).size > 0;
         previous = token) {
        depth += *token.data == '{';
        depth -= *token.data == '}';
        struct key_use *const use =
            *token.data == ':' && depth > 1 ? map_get(&likeness->keys, previous) : NULL;
        if (use)
            use->is_nested = true;
    }
}

void likeness_conclude(struct likeness *likeness)
{
    size_t cursor = 0;
    for (const struct key_use *use; (use = map_next(&likeness->keys, &cursor));) {
        likeness->common += use->examples == likeness->examples;
        likeness->common_nested += use->examples == likeness->examples && use->is_nested;
    }
}

void likeness_release(struct likeness *likeness)
{
    size_t cursor = 0;
    for (struct key_use *use; (use = map_next(&likeness->keys, &cursor));)
        free(use);
    map_release(&likeness->keys);
}

unsigned likeness_score(const struct likeness *likeness, struct text object)
{
    size_t known = 0, all = 0;
    for (struct json_cursor at = json_cursor(object); at.is_object && json_next(&at); all++)
        known += map_get(&likeness->keys, at.key) != NULL;
    return all > 0 ? (unsigned)(known * 100 / all) : 0;
}

bool likeness_is_certain(const struct likeness *likeness, struct text object)
{
    size_t common = 0;
    for (struct json_cursor at = json_cursor(object); at.is_object && json_next(&at);) {
        const struct key_use *const use = map_get(&likeness->keys, at.key);
        common += use && use->examples == likeness->examples;
    }
    return likeness->common > likeness->common_nested && common >= likeness->common &&
           likeness_score(likeness, object) >= 50;
}
