/* Hashing a value in one pass, with a running total for each open container. */
#include "json/unordered.h"

#include "json/scanner.h"
#include "json/token.h"
#include "json/value.h"

#include <endian.h>

/* A container that is being read. */
struct open_container {
    uint64_t total;
    uint64_t key; /* in an object, of the member whose value comes next; else 0 */
    bool is_object;
};

static uint64_t pair_hash(uint64_t first, uint64_t second)
{
    const uint64_t pair[] = {htole64(first), htole64(second)};
    return text_hash((struct text){(const char *)pair, sizeof pair}) | 1;
}

/* Elements are chained, so that their order counts. Members are summed, so that it does not. */
static void level_add(struct open_container *level, uint64_t hash)
{
    if (!level->is_object) {
        level->total = pair_hash(level->total, hash);
    } else if (level->key == 0) {
        level->key = hash;
    } else {
        level->total += pair_hash(level->key, hash);
        level->key = 0;
    }
}

uint64_t json_digest_unordered(struct text value)
{
    struct open_container levels[JSON_DEPTH_MAX + 1];
    size_t depth = 0;
    levels[0] = (struct open_container){0};
    for (struct text token; (token = json_token(&value)).size > 0;) {
        const char first = token.data[0];
        if ((first == '{' || first == '[') && depth < JSON_DEPTH_MAX) {
            levels[++depth] = (struct open_container){.is_object = first == '{'};
        } else if ((first == '}' || first == ']') && depth > 0) {
            const struct open_container closed = levels[depth--];
            level_add(&levels[depth], pair_hash(closed.total, closed.is_object));
        } else if (first != ',' && first != ':') {
            level_add(&levels[depth], json_digest(token));
        }
    }
    return levels[0].total;
}
