#include "model/naming.h"

#include "base/file.h"
#include "json/value.h"

#include <stdio.h>
#include <stdlib.h>

struct alias {
    struct alias *next;
    char *key;
    uint64_t digest;
    bool is_former;
    char name[];
};

static struct alias *alias_add(struct aliases *aliases, const char *directory, const char *natural,
                               const char *name, uint64_t digest)
{
    const size_t size = strlen(name) + 1;
    CLEANUP(pointer_free) struct alias *alias = malloc(sizeof *alias + size);
    CLEANUP(pointer_free) char *key = path_printf("%s/%s", directory, natural);
    if (!alias || !key || !map_reserve(&aliases->by_natural, 1)) {
        aliases->failed = true;
        return NULL;
    }
    *alias = (struct alias){map_get(&aliases->by_natural, text_of(key)), key, digest, false};
    memcpy(alias->name, name, size);
    map_put(&aliases->by_natural, text_of(TAKE(key)), alias);
    return TAKE(alias);
}

void aliases_add(struct aliases *aliases, const char *directory, const char *natural,
                 const char *name, uint64_t digest)
{
    alias_add(aliases, directory, natural, name, digest);
}

void aliases_add_former(struct aliases *aliases, const char *directory, const char *natural,
                        const char *name, uint64_t digest)
{
    struct alias *const alias = alias_add(aliases, directory, natural, name, digest);
    if (alias)
        alias->is_former = true;
}

void aliases_release(struct aliases *aliases)
{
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
}

/* A natural name, and how far the search for free names has come among those who share it. */
struct claim {
    const struct alias *aliases; /* those before it in the list are taken */
    size_t seekers;              /* entries with this natural name that no alias has named */
    uint64_t last_digest;
    unsigned last_attempt;
    char natural[];
};

struct namer {
    struct map taken;
    struct map claims;
    struct claim **of_item; /* null for an entry that came with a name */
    bool failed;
};

static void namer_release(struct namer *namer)
{
    size_t cursor = 0;
    for (struct claim *claim; (claim = map_next(&namer->claims, &cursor));)
        free(claim);
    map_release(&namer->claims);
    map_release(&namer->taken);
    free(namer->of_item);
}

static bool name_try(struct namer *namer, struct entry *entry, const char *name,
                     const struct claim *claim)
{
    if (map_get(&namer->taken, text_of(name)))
        return false;
    if (!entry_set_name(entry, name, claim->natural) ||
        !map_put(&namer->taken, text_of(entry_name(entry)), entry))
        namer->failed = true;
    return true;
}

static struct claim *claim_for(struct namer *namer, const struct collection *collection,
                               const struct entry *entry, const struct aliases *aliases)
{
    const struct name natural = identity_name(&collection->identity, entry_text(entry));
    const struct text text = text_of(natural.string);
    struct claim *claim = map_get(&namer->claims, text);
    if (claim)
        return claim;
    claim = calloc(1, sizeof *claim + text.size + 1);
    if (!claim)
        return NULL;
    memcpy(claim->natural, text.data, text.size);
    map_put(&namer->claims, text_of(claim->natural), claim);
    if (aliases && aliases->by_natural.count > 0) {
        char key[2 * sizeof natural];
        (void)snprintf(key, sizeof key, "%s/%s", collection->directory.string, natural.string);
        claim->aliases = map_get(&aliases->by_natural, text_of(key));
    }
    return claim;
}

static bool alias_try(struct namer *namer, struct entry *entry, struct claim *claim, bool any)
{
    while (claim->aliases && map_get(&namer->taken, text_of(claim->aliases->name)))
        claim->aliases = claim->aliases->next;
    for (const struct alias *alias = claim->aliases; alias; alias = alias->next)
        if (!alias->is_former && (any || alias->digest == entry_digest(entry)) &&
            name_try(namer, entry, alias->name, claim))
            return true;
    return false;
}

static const char *former_name(const struct namer *namer, struct entry *entry,
                               const struct claim *claim)
{
    for (const struct alias *alias = claim->aliases; alias; alias = alias->next)
        if (alias->is_former && alias->digest == entry_digest(entry) &&
            !map_get(&namer->taken, text_of(alias->name)))
            return alias->name;
    return NULL;
}

/* Entries with a former name go last, since that may be the natural name of another. */
static void naturals_give(struct namer *namer, const struct collection *collection, bool is_last)
{
    for (size_t i = 0; i < collection->count; i++) {
        const struct claim *const claim = namer->of_item[i];
        struct entry *const entry = collection->items[i].entry;
        const char *const former = claim ? former_name(namer, entry, claim) : NULL;
        if (claim && (is_last || !former) &&
            name_try(namer, entry, former ? former : claim->natural, claim))
            namer->of_item[i] = NULL;
    }
}

static void variant_give(struct namer *namer, struct entry *entry, struct claim *claim)
{
    const uint64_t digest = json_digest_unordered(entry_text(entry));
    if (claim->last_digest != digest)
        claim->last_attempt = 0;
    claim->last_digest = digest;
    struct name name;
    do
        name = name_variant(claim->natural, claim->last_digest, ++claim->last_attempt);
    while (!name_try(namer, entry, name.string, claim));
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

static bool collection_name(const struct collection *collection, const struct aliases *aliases)
{
    const size_t count = collection->count;
    CLEANUP(namer_release) struct namer namer = {.of_item = calloc(count + 1, sizeof(void *))};
    if (!namer.of_item || !map_reserve(&namer.taken, count) || !map_reserve(&namer.claims, count))
        return false;
    for (size_t i = 0; i < count; i++) {
        struct entry *const entry = collection->items[i].entry;
        if (entry_name(entry)) {
            map_put(&namer.taken, text_of(entry_name(entry)), entry);
            continue;
        }
        namer.of_item[i] = claim_for(&namer, collection, entry, aliases);
        if (!namer.of_item[i])
            return false;
    }
    /* Backwards, because of identical twins it is the later ones that have aliases. */
    for (size_t i = count; i-- > 0;)
        if (namer.of_item[i] &&
            alias_try(&namer, collection->items[i].entry, namer.of_item[i], false))
            namer.of_item[i] = NULL;
    if (aliases && aliases->had_name)
        holders_confirm(&namer, collection, aliases);
    naturals_give(&namer, collection, false);
    naturals_give(&namer, collection, true);
    for (size_t i = 0; i < count; i++) {
        struct entry *const entry = collection->items[i].entry;
        if (namer.of_item[i] && !alias_try(&namer, entry, namer.of_item[i], true))
            variant_give(&namer, entry, namer.of_item[i]);
    }
    return !namer.failed;
}

int image_name(struct image *image, const struct aliases *aliases, struct error *error)
{
    bool named = !aliases || !aliases->failed;
    for (size_t i = 0; named && i < image->count; i++)
        named = collection_name(&image->collections[i], aliases);
    return named ? 0 : error_no_memory(error);
}
