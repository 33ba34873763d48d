#include "ops/transfer/matching.h"

#include "format/rule.h"
#include "format/session_export.h"
#include "model/keyed.h"
#include "model/ordinal.h"
#include "ops/transfer/complete.h"

#include <stdlib.h>

/* A stored entry. */
struct candidate {
    size_t index;
    size_t round; /* the last in which it was paired */
    struct candidate *next;
    char *alias;

    /*
     * The key in `equals`. That map holds the first candidate of a group with each digest, which
     * heads the list of the others. `free_equal` is the first of them that is unpaired.
     */
    struct content_key {
        const struct key_group *group;
        uint64_t digest;
    } content_key;
    struct candidate *next_equal;
    struct candidate *last_equal;
    struct candidate *free_equal;
};

/* The stored entries that have one key. */
struct key_group {
    struct candidate *first;
    struct candidate *last;
    size_t round;           /* the last in which it was indexed in `equals` */
    struct candidate *free; /* in that round, those before it are paired */
    char key[];
};

enum {
    KEY_SIZE_MAX = sizeof(uint64_t) + NAME_MAX
};

static struct text key_pack(const struct match_key *key, char bytes[KEY_SIZE_MAX])
{
    const size_t size = strlen(key->name.string);
    memcpy(bytes, &key->content, sizeof key->content);
    memcpy(bytes + sizeof key->content, key->name.string, size);
    return (struct text){bytes, sizeof key->content + size};
}

static struct key_group *group_find(const struct matching *matching, const struct match_key *key)
{
    char bytes[KEY_SIZE_MAX];
    return map_get(&matching->groups, key_pack(key, bytes));
}

struct match_key matching_key(const struct collection *collection, struct text entry,
                              struct text id)
{
    const struct entry_type *const type = collection->identity.type;
    id = id.size > 0 ? id : identity_id(&collection->identity, entry, NULL);
    char room[STAND_IN_SIZE];
    /* Where the id is the name that people read, the owner takes an empty one for a name too. */
    const bool is_title =
        type->fields.id && text_equal(text_of(type->fields.id), text_of(type->fields.title));
    if (complete_id_is_empty(id) && !is_title && !collection->identity.is_keyed)
        id = complete_stand_in_id(type, entry, room);
    if (id.data)
        return (struct match_key){name_of_id(id), 0};
    struct match_key key = {identity_name(&collection->identity, entry), 0};
    if (!type->label)
        key.content = json_digest_unordered(entry);
    /* Different entries can have the same label, so the members behind it count too. */
    for (const struct rule *rule = type->label ? type->rules : NULL; rule && rule->key; rule++) {
        const struct text value = json_get(entry, rule->key);
        if (!rule->fresh && value.data)
            key.content = key.content * 31 + json_digest(value);
    }
    return key;
}

struct name matching_exported_name(const char *name)
{
    return name_of_id(text_of(format_for_sessions()->session_export->exported_id(name).string));
}

bool matching_add(struct matching *matching, const struct match_key *key)
{
    struct key_group *group = group_find(matching, key);
    if (!group) {
        char bytes[KEY_SIZE_MAX];
        const struct text packed = key_pack(key, bytes);
        group = map_reserve(&matching->groups, 1) ? calloc(1, sizeof *group + packed.size) : NULL;
        if (!group)
            return false;
        memcpy(group->key, packed.data, packed.size);
        map_put(&matching->groups, (struct text){group->key, packed.size}, group);
    }
    if (!ARRAY_RESERVE(matching->candidates, matching->capacity, matching->count + 1))
        return false;
    struct candidate *const candidate = malloc(sizeof *candidate);
    if (!candidate)
        return false;
    *candidate = (struct candidate){.index = matching->count, .round = matching->round};
    matching->candidates[matching->count++] = candidate;
    *(group->last ? &group->last->next : &group->first) = candidate;
    group->last = candidate;
    return true;
}

static bool alias_add(struct matching *matching, struct candidate *candidate, const char *alias)
{
    candidate->alias = strdup(alias);
    return candidate->alias && map_put(&matching->aliases, text_of(candidate->alias), candidate);
}

bool matching_init(struct matching *matching, const struct collection *collection)
{
    const struct entry_type *const type = collection->identity.type;
    matching->collection = collection;
    for (size_t i = 0; i < collection->count; i++) {
        CLEANUP(entry_drop) struct entry *entry = entry_pinned(collection->items[i].entry);
        if (!entry)
            return false;
        const struct match_key key =
            matching_key(collection, entry_text(entry), entry_id(entry, &collection->identity));
        if (!matching_add(matching, &key))
            return false;
        const char *const name = entry_name(entry);
        const char *const origin = name ? ordinal_origin(name) : NULL;
        if (name && type->fields.sequence) {
            if (!alias_add(matching, matching->candidates[i], matching_exported_name(name).string))
                return false;
        } else if (entry_is_aliased(entry) && key.content != 0 && !type->label &&
                   !alias_add(matching, matching->candidates[i], origin ? origin : name)) {
            return false;
        }
    }
    return true;
}

void matching_release(struct matching *matching)
{
    size_t cursor = 0;
    for (void *group; (group = map_next(&matching->groups, &cursor));)
        free(group);
    for (size_t i = 0; i < matching->count; i++) {
        free(matching->candidates[i]->alias);
        free(matching->candidates[i]);
    }
    free(matching->candidates);
    map_release(&matching->groups);
    map_release(&matching->aliases);
    map_release(&matching->equals);
    *matching = (struct matching){0};
}

void matching_begin_round(struct matching *matching)
{
    matching->round++;
    map_release(&matching->equals);
}

static bool group_index(struct matching *matching, struct key_group *group)
{
    group->round = matching->round;
    group->free = group->first;
    for (struct candidate *candidate = group->first; candidate; candidate = candidate->next) {
        struct entry *const entry = matching->collection->items[candidate->index].entry;
        candidate->content_key = (struct content_key){group, entry_digest(entry)};
        candidate->next_equal = NULL;
        struct candidate *const first = map_get(&matching->equals, MAP_KEY(candidate->content_key));
        if (first) {
            first->last_equal->next_equal = candidate;
            first->last_equal = candidate;
            continue;
        }
        candidate->last_equal = candidate->free_equal = candidate;
        if (!map_put(&matching->equals, MAP_KEY(candidate->content_key), candidate))
            return false;
    }
    return true;
}

bool matching_take_equal(struct matching *matching, const struct match_key *key,
                         struct entry *entry, size_t *index)
{
    *index = MATCH_NONE;
    struct key_group *const group = group_find(matching, key);
    if (!group)
        return true;
    if (group->round != matching->round && !group_index(matching, group))
        return false;
    const struct content_key content_key = {group, entry_digest(entry)};
    struct candidate *const first = map_get(&matching->equals, MAP_KEY(content_key));
    struct candidate *const found = first ? first->free_equal : NULL;
    if (found && entry_equal(matching->collection->items[found->index].entry, entry)) {
        first->free_equal = found->next_equal;
        found->round = matching->round;
        *index = found->index;
    }
    return true;
}

size_t matching_take_next(struct matching *matching, const struct match_key *key)
{
    struct key_group *const group = group_find(matching, key);
    while (group && group->free && group->free->round == matching->round)
        group->free = group->free->next;
    struct candidate *found = group ? group->free : NULL;
    if (!found)
        found = map_get(&matching->aliases, text_of(key->name.string));
    if (!found || found->round == matching->round)
        return MATCH_NONE;
    found->round = matching->round;
    return found->index;
}
