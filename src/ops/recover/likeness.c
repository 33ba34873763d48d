#include "ops/recover/likeness.h"

#include "json/scanner.h"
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

/* The keys of one object, whatever their order. */
struct key_set {
    uint64_t hash; /* the sum of the keys' hashes */
    unsigned places;
};

static void key_note(struct likeness *likeness, struct text key, bool is_nested)
{
    struct key_use *use = map_get(&likeness->keys, key);
    if (!use && likeness->keys.count >= (is_nested ? KEYS_MAX / 2 : KEYS_MAX))
        return;
    if (!use && map_reserve(&likeness->keys, 1) && (use = calloc(1, sizeof *use)))
        map_put(&likeness->keys, key, use);
    if (!use) {
        likeness->failed = true;
    } else if (is_nested) {
        use->is_nested = true;
    } else if (use->last_example != likeness->examples) {
        use->last_example = likeness->examples;
        use->examples++;
    }
}

static void key_set_note(struct likeness *likeness, uint64_t hash, enum place place)
{
    struct key_set *set = map_get(&likeness->key_sets, MAP_KEY(hash));
    if (!set && likeness->key_sets.count >= KEYS_MAX)
        return;
    if (!set && map_reserve(&likeness->key_sets, 1) && (set = calloc(1, sizeof *set))) {
        set->hash = hash;
        map_put(&likeness->key_sets, MAP_KEY(set->hash), set);
    }
    if (set)
        set->places |= place;
    likeness->failed |= !set;
}

void likeness_learn(struct likeness *likeness, struct text entry)
{
    if (json_type(entry) != JSON_OBJECT)
        return;
    likeness->examples++;
    uint64_t hashes[JSON_DEPTH_MAX + 1]; /* of the keys so far, for each open object */
    size_t depth = 0;
    for (struct text token, previous = {0}; (token = json_token(&entry)).size > 0;
         previous = token) {
        if (*token.data == '{') {
            hashes[++depth] = 0;
        } else if (*token.data == ':' && depth > 0) {
            hashes[depth] += text_hash(previous);
            key_note(likeness, previous, depth > 1);
        } else if (*token.data == '}' && depth > 0) {
            key_set_note(likeness, hashes[depth], depth > 1 ? PLACE_NESTED : PLACE_ENTRY);
            depth--;
        }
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

static void values_free(struct map *map)
{
    size_t cursor = 0;
    for (void *value; (value = map_next(map, &cursor));)
        free(value);
    map_release(map);
}

void likeness_release(struct likeness *likeness)
{
    values_free(&likeness->keys);
    values_free(&likeness->key_sets);
}

bool likeness_knows_key(const struct likeness *likeness, struct text key)
{
    return map_get(&likeness->keys, key) != NULL;
}

unsigned likeness_score(const struct likeness *likeness, struct text object)
{
    size_t known = 0, all = 0;
    for (struct json_cursor at = json_cursor(object); at.is_object && json_next(&at); all++) {
        const struct key_use *const use = map_get(&likeness->keys, at.key);
        known += use && use->examples > 0;
    }
    return all > 0 ? (unsigned)(known * 100 / all) : 0;
}

unsigned likeness_places(const struct likeness *likeness, struct text object)
{
    uint64_t hash = 0;
    for (struct json_cursor at = json_cursor(object); at.is_object && json_next(&at);)
        hash += text_hash(at.key);
    const struct key_set *const set = map_get(&likeness->key_sets, MAP_KEY(hash));
    return set && json_type(object) == JSON_OBJECT ? set->places : 0;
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
