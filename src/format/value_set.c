#include "format/value_set.h"

#include "json/value.h"

#include <stdlib.h>

struct member {
    uint64_t digest;
    struct text value;
};

void value_set_release(struct value_set *set)
{
    size_t cursor = 0;
    for (struct member *member; (member = map_next(&set->members, &cursor));)
        free(member);
    map_release(&set->members);
}

/*
 * Values whose digests collide are stored under the next free numbers. Returns the number that the
 * value is stored under, or else the first free one.
 */
static bool find(const struct value_set *set, struct text value, uint64_t *digest)
{
    for (*digest = json_digest(value);; ++*digest) {
        const struct member *const member = map_get(&set->members, MAP_KEY(*digest));
        if (!member || json_equal(member->value, value))
            return member != NULL;
    }
}

bool value_set_add(struct value_set *set, struct text value)
{
    uint64_t digest = 0;
    if (find(set, value, &digest))
        return false;
    struct member *const member = map_reserve(&set->members, 1) ? malloc(sizeof *member) : NULL;
    if (!member) {
        set->failed = true;
        return false;
    }
    *member = (struct member){digest, value};
    return map_put(&set->members, MAP_KEY(member->digest), member);
}

bool value_set_has(const struct value_set *set, struct text value)
{
    return find(set, value, &(uint64_t){0});
}
