#include "model/naming.h"

#include "base/parallel.h"
#include "model/keyed.h"
#include "model/numbering.h"
#include "model/ordinal.h"
#include "model/shared_name.h"
#include "json/value.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

/* Fewer unnamed entries than this are not worth a thread. */
#define IDS_SHARED_MIN 2000

/* Thousands of lines can share an id, so an alias is found by its digest and not searched for. */
struct alias {
    struct alias *next;       /* with the same natural name */
    struct alias *next_twin;  /* with the same digest too, and just as former or not */
    struct alias *first_free; /* in the first of twins: those before it are taken */
    char *key;                /* in `by_digest`; its front is the key in `by_natural` */
    bool is_former;
    char name[];
};

struct alias_key {
    char string[2 * sizeof(struct name) + 24];
    size_t natural_size; /* of the part that is the key in `by_natural` */
};

static struct alias_key alias_key_of(const char *directory, const char *natural, uint64_t digest,
                                     bool is_former)
{
    struct alias_key key;
    (void)snprintf(key.string, sizeof key.string, "%.*s/%.*s/%" PRIx64 "%s", NAME_MAX, directory,
                   NAME_MAX, natural, digest, is_former ? "-" : "");
    key.natural_size = (size_t)(strrchr(key.string, '/') - key.string);
    return key;
}

static void alias_add(struct aliases *aliases, struct alias_key key, const char *name,
                      bool is_former)
{
    const size_t size = strlen(name) + 1;
    CLEANUP(pointer_free) struct alias *alias = malloc(sizeof *alias + size);
    CLEANUP(pointer_free) char *copy = strdup(key.string);
    if (!alias || !copy || !map_reserve(&aliases->by_natural, 1) ||
        !map_reserve(&aliases->by_digest, 1)) {
        aliases->failed = true;
        return;
    }
    const struct text whole = text_of(copy), natural = {copy, key.natural_size};
    *alias = (struct alias){map_get(&aliases->by_natural, natural),
                            map_get(&aliases->by_digest, whole), alias, TAKE(copy), is_former};
    memcpy(alias->name, name, size);
    map_put(&aliases->by_natural, natural, alias);
    map_put(&aliases->by_digest, whole, TAKE(alias));
}

void aliases_add(struct aliases *aliases, const char *directory, const char *natural,
                 const char *name, uint64_t digest)
{
    alias_add(aliases, alias_key_of(directory, natural, digest, false), name, false);
    /* A numbered name tells what its entry was before it was edited. */
    const char *const origin = ordinal_origin(name);
    if (origin && strcmp(origin, natural) != 0)
        aliases_add_former(aliases, directory, origin, name, 0);
}

void aliases_add_former(struct aliases *aliases, const char *directory, const char *natural,
                        const char *name, uint64_t digest)
{
    alias_add(aliases, alias_key_of(directory, natural, digest, true), name, true);
}

void aliases_reserve(struct aliases *aliases, const char *directory, const char *name)
{
    buffer_add(&aliases->reserved, (struct text){directory, strlen(directory) + 1});
    buffer_add(&aliases->reserved, (struct text){name, strlen(name) + 1});
    aliases->failed |= aliases->reserved.failed;
}

void aliases_release(struct aliases *aliases)
{
    buffer_release(&aliases->reserved);
    size_t cursor = 0;
    for (struct alias *alias; (alias = map_next(&aliases->by_natural, &cursor));) {
        while (alias) {
            struct alias *const next = alias->next;
            free(alias->key);
            free(alias);
            alias = next;
        }
    }
    map_release(&aliases->by_natural);
    map_release(&aliases->by_digest);
}

const struct alias *aliases_find(const struct aliases *aliases, const char *directory,
                                 const char *natural)
{
    if (aliases->by_natural.count == 0)
        return NULL;
    const struct alias_key key = alias_key_of(directory, natural, 0, false);
    return map_get(&aliases->by_natural, (struct text){key.string, key.natural_size});
}

const char *alias_next(const struct alias **cursor, bool *is_former)
{
    const struct alias *const alias = *cursor;
    if (!alias)
        return NULL;
    *cursor = alias->next;
    *is_former = alias->is_former;
    return alias->name;
}

/* A natural name, and how far the search for free names has come among those who share it. */
struct claim {
    const struct alias *aliases; /* those before it in the list are taken */
    size_t seekers;              /* entries with this natural name that no alias has named */
    char natural[];
};

struct namer {
    const struct aliases *aliases;
    const char *directory;
    struct map taken;
    struct map claims;
    struct name_packer packer;
    struct claim **of_item; /* null for an entry that came with a name */
    struct text *ids;       /* of the items, if they were looked up ahead */
    bool failed;
};

static void namer_release(struct namer *namer)
{
    size_t cursor = 0;
    for (struct claim *claim; (claim = map_next(&namer->claims, &cursor));)
        free(claim);
    map_release(&namer->claims);
    map_release(&namer->taken);
    name_packer_release(&namer->packer);
    free(namer->of_item);
    free(namer->ids);
}

static bool name_try(struct namer *namer, struct entry *entry, const char *name,
                     const struct claim *claim)
{
    if (map_get(&namer->taken, text_of(name)))
        return false;
    if (!entry_set_packed_name(entry, name, claim->natural, &namer->packer) ||
        !map_put(&namer->taken, text_of(entry_name(entry)), entry))
        namer->failed = true;
    return true;
}

static struct claim *claim_for(struct namer *namer, const struct collection *collection,
                               size_t index, const struct aliases *aliases)
{
    const struct name natural =
        namer->ids && namer->ids[index].data
            ? name_of_id(namer->ids[index])
            : entry_natural_name(collection->items[index].entry, &collection->identity);
    const struct text text = text_of(natural.string);
    struct claim *claim = map_get(&namer->claims, text);
    if (claim)
        return claim;
    claim = calloc(1, sizeof *claim + text.size + 1);
    if (!claim)
        return NULL;
    memcpy(claim->natural, text.data, text.size);
    map_put(&namer->claims, text_of(claim->natural), claim);
    if (aliases)
        claim->aliases = aliases_find(aliases, collection->directory.string, natural.string);
    return claim;
}

/* The first alias with the entry's digest that is still free, or null. */
static const char *alias_find(const struct namer *namer, struct entry *entry,
                              const struct claim *claim, bool is_former)
{
    if (!claim->aliases)
        return NULL;
    const struct alias_key key =
        alias_key_of(namer->directory, claim->natural, entry_digest(entry), is_former);
    struct alias *const first = map_get(&namer->aliases->by_digest, text_of(key.string));
    while (first && first->first_free && map_get(&namer->taken, text_of(first->first_free->name)))
        first->first_free = first->first_free->next_twin;
    return first && first->first_free ? first->first_free->name : NULL;
}

static bool alias_try(struct namer *namer, struct entry *entry, const struct claim *claim)
{
    const char *const name = alias_find(namer, entry, claim, false);
    return name && name_try(namer, entry, name, claim);
}

static bool any_alias_try(struct namer *namer, struct entry *entry, struct claim *claim)
{
    for (const struct alias *alias = claim->aliases; alias; alias = alias->next) {
        if (!alias->is_former && name_try(namer, entry, alias->name, claim))
            return true;
        claim->aliases = alias->next;
    }
    return false;
}

/* Entries with a former name go last, since that may be the natural name of another. */
static void naturals_give(struct namer *namer, const struct collection *collection, bool is_last)
{
    for (size_t n = 0; n < collection->count; n++) {
        /* Of two members with one key, it is the last that the owner reads. */
        const size_t i = collection->identity.is_keyed ? collection->count - 1 - n : n;
        const struct claim *const claim = namer->of_item[i];
        struct entry *const entry = collection->items[i].entry;
        const char *const former = claim ? alias_find(namer, entry, claim, true) : NULL;
        if (claim && (is_last || !former) &&
            name_try(namer, entry, former ? former : claim->natural, claim))
            namer->of_item[i] = NULL;
    }
}

/* There may be thousands of equal lines, so this doubles the attempt and then bisects. */
static struct name variant_find(const struct entry *entry, const char *natural,
                                bool (*is_taken)(void *context, const char *name), void *context)
{
    const uint64_t digest = json_digest_unordered(entry_text(entry));
    unsigned taken = 0, vacant = 1;
    for (; is_taken(context, name_variant(natural, digest, vacant).string); vacant *= 2)
        taken = vacant;
    while (vacant - taken > 1) {
        const unsigned middle = taken + (vacant - taken) / 2;
        if (is_taken(context, name_variant(natural, digest, middle).string))
            taken = middle;
        else
            vacant = middle;
    }
    return name_variant(natural, digest, vacant);
}

static bool namer_has(void *context, const char *name)
{
    return map_get(&((const struct namer *)context)->taken, text_of(name)) != NULL;
}

static void variant_give(struct namer *namer, struct entry *entry, const struct claim *claim)
{
    name_try(namer, entry, variant_find(entry, claim->natural, namer_has, namer).string, claim);
}

/* A twin that turns up in front of an entry must not take its name. */
static void holders_confirm(struct namer *namer, const struct collection *collection,
                            const struct aliases *aliases)
{
    for (size_t i = 0; i < collection->count; i++)
        if (namer->of_item[i])
            namer->of_item[i]->seekers++;
    for (size_t i = 0; i < collection->count; i++) {
        const struct claim *const claim = namer->of_item[i];
        struct entry *const entry = collection->items[i].entry;
        if (claim && claim->seekers > 1 && !map_get(&namer->taken, text_of(claim->natural)) &&
            aliases->had_name(aliases->context, collection->directory.string, claim->natural,
                              entry_digest(entry)) &&
            name_try(namer, entry, claim->natural, claim))
            namer->of_item[i] = NULL;
    }
}

/* False without memory. */
static bool reserved_take(struct namer *namer, const struct aliases *aliases)
{
    const struct text all = buffer_text(&aliases->reserved);
    for (size_t at = 0; at < all.size;) {
        const struct text directory = text_of(all.data + at);
        const struct text name = text_of(text_end(directory) + 1);
        if (text_equal(directory, text_of(namer->directory)) &&
            !map_put(&namer->taken, name, namer))
            return false;
        at += directory.size + name.size + 2;
    }
    return true;
}

struct id_search {
    const struct collection *collection;
    struct text *ids;
    size_t begin, end;
};

static void *id_search_run(void *context)
{
    const struct id_search *const search = context;
    for (size_t i = search->begin; i < search->end; i++) {
        const struct entry *const entry = search->collection->items[i].entry;
        if (!entry_name(entry))
            search->ids[i] = entry_id(entry, &search->collection->identity);
    }
    return NULL;
}

/*
 * Where the id is an entry's last member, finding it means reading the whole store. So that is
 * shared among the cores. Null if it is not worth it, and without memory.
 */
static struct text *ids_find(const struct collection *collection)
{
    const size_t count = collection->count;
    size_t unnamed = 0;
    for (size_t i = 0; i < count && unnamed < IDS_SHARED_MIN; i++)
        unnamed += !entry_name(collection->items[i].entry);
    const size_t cores = unnamed < IDS_SHARED_MIN ? 1 : parallel_cores();
    struct text *const ids = cores > 1 ? calloc(count, sizeof *ids) : NULL;
    struct id_search searches[PARALLEL_MAX];
    for (size_t i = 0; ids && i < cores; i++)
        searches[i] =
            (struct id_search){collection, ids, count * i / cores, count * (i + 1) / cores};
    if (ids)
        parallel_run(id_search_run, searches, cores, sizeof *searches);
    return ids;
}

static bool collection_name(const struct collection *collection, const struct aliases *aliases)
{
    const size_t count = collection->count;
    CLEANUP(namer_release)
    struct namer namer = {.aliases = aliases,
                          .directory = collection->directory.string,
                          .of_item = calloc(count + 1, sizeof(void *))};
    if (aliases && !reserved_take(&namer, aliases))
        return false;
    if (!namer.of_item || !map_reserve(&namer.taken, count) || !map_reserve(&namer.claims, count))
        return false;
    namer.ids = ids_find(collection);
    for (size_t i = 0; i < count; i++) {
        struct entry *const entry = collection->items[i].entry;
        if (entry_name(entry)) {
            map_put(&namer.taken, text_of(entry_name(entry)), entry);
            continue;
        }
        namer.of_item[i] = claim_for(&namer, collection, i, aliases);
        if (!namer.of_item[i])
            return false;
    }
    /* Backwards, because of identical twins it is the later ones that have aliases. */
    for (size_t i = count; i-- > 0;)
        if (namer.of_item[i] && alias_try(&namer, collection->items[i].entry, namer.of_item[i]))
            namer.of_item[i] = NULL;
    if (aliases && aliases->had_name)
        holders_confirm(&namer, collection, aliases);
    naturals_give(&namer, collection, false);
    naturals_give(&namer, collection, true);
    for (size_t i = 0; i < count; i++) {
        struct entry *const entry = collection->items[i].entry;
        if (namer.of_item[i] && !any_alias_try(&namer, entry, namer.of_item[i]))
            variant_give(&namer, entry, namer.of_item[i]);
    }
    return !namer.failed;
}

int image_name(struct image *image, const struct aliases *aliases, struct error *error)
{
    bool named = !aliases || !aliases->failed;
    for (size_t i = 0; named && i < image->count; i++)
        named = collection_number(&image->collections[i], aliases) &&
                collection_name(&image->collections[i], aliases);
    return named ? 0 : error_no_memory(error);
}

bool entry_name_anew(struct entry *entry, const struct identity *identity,
                     bool (*is_taken)(void *context, const char *name), void *context)
{
    const struct name natural = identity_name(identity, entry_text(entry));
    if (!is_taken(context, natural.string))
        return entry_set_name(entry, natural.string, natural.string);
    return entry_set_name(entry, variant_find(entry, natural.string, is_taken, context).string,
                          natural.string);
}
