/* Naming links: a date or a number, the title, and a hash where two names clash. */
#include "ops/render/links.h"

#include "base/time.h"
#include "ops/render/title.h"
#include "json/value.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    /* Bytes; the rest of NAME_MAX is for the date, the hash and an editor's additions. */
    TITLE_MAX = 120,
    DIGITS_MIN = 4,
};

static bool sequence_of(const struct hit *hit, uint64_t *number)
{
    const char *const path = hit->collection->identity.type->fields.sequence;
    CLEANUP(entry_drop) struct entry *pinned = path ? entry_pinned(hit->entry) : NULL;
    return json_unsigned(json_get(entry_text(pinned), path), number);
}

/* The width to pad sequence numbers to, so that the names sort as the numbers do. */
static int sequence_digits(const struct hits *hits)
{
    uint64_t highest = 0;
    for (size_t i = 0; i < hits->count; i++) {
        uint64_t number = 0;
        if (sequence_of(&hits->items[i], &number) && number > highest)
            highest = number;
    }
    const int digits = snprintf(NULL, 0, "%" PRIu64, highest);
    return digits > DIGITS_MIN ? digits : DIGITS_MIN;
}

/* The name without a hash. It starts with the date if `digits` is 0. Null without memory. */
static char *plain_name(const struct hit *hit, int digits)
{
    CLEANUP(buffer_release) struct buffer name = {0};
    uint64_t number = 0;
    if (digits > 0 && sequence_of(hit, &number))
        buffer_printf(&name, "%0*" PRIu64 " ", digits, number);
    else if (hit->has_time)
        buffer_printf(&name, "%s ", time_format(hit->time, "%Y-%m-%d").string);
    title_add(&name, hit, TITLE_MAX);
    buffer_add(&name, TEXT(".json"));
    if (name.failed)
        return NULL;
    for (size_t i = 0; i < name.size; i++)
        if (name.data[i] == '/')
            name.data[i] = '-';
    /* The name must be neither hidden nor mistaken for an option. */
    if (name.data[0] == '.' || name.data[0] == '-')
        buffer_replace(&name, (struct text){name.data, 0}, TEXT("_"));
    return buffer_take(&name);
}

static struct name hashed_name(const struct link *link, unsigned attempt)
{
    const uint64_t key_hash = text_hash(text_of(link->hit.collection->directory.string)) * 31 +
                              text_hash(text_of(entry_name(link->hit.entry)));
    return name_variant(link->name, key_hash, attempt);
}

static bool rename_hashed(struct links *links, struct link *link)
{
    struct name variant = hashed_name(link, 1);
    for (unsigned attempt = 2; map_get(&links->by_name, text_of(variant.string)); attempt++)
        variant = hashed_name(link, attempt);
    free(link->name);
    link->name = strdup(variant.string);
    return link->name && map_put(&links->by_name, text_of(link->name), link);
}

static bool name_all(struct links *links, const struct hits *hits, int digits)
{
    for (size_t i = 0; i < hits->count; i++) {
        struct link *const link = &links->items[links->count++];
        link->hit = hits->items[i];
        link->name = plain_name(&link->hit, digits);
        if (!link->name)
            return false;
        struct link *const other = map_get(&links->by_name, text_of(link->name));
        if (other)
            other->has_clash = link->has_clash = true;
        else if (!map_put(&links->by_name, text_of(link->name), link))
            return false;
    }
    for (size_t i = 0; i < links->count; i++)
        if (links->items[i].has_clash)
            map_remove(&links->by_name, text_of(links->items[i].name));
    for (size_t i = 0; i < links->count; i++)
        if (links->items[i].has_clash && !rename_hashed(links, &links->items[i]))
            return false;
    return true;
}

int links_name(struct links *links, const struct hits *hits, enum link_order order)
{
    *links = (struct links){.items = calloc(hits->count + 1, sizeof *links->items)};
    if (links->items &&
        name_all(links, hits, order == LINKS_BY_SEQUENCE ? sequence_digits(hits) : 0))
        return 0;
    links_release(links);
    return -ENOMEM;
}

void links_release(struct links *links)
{
    for (size_t i = 0; i < links->count; i++)
        free(links->items[i].name);
    free(links->items);
    map_release(&links->by_name);
    *links = (struct links){0};
}

const struct link *links_find(const struct links *links, const char *name)
{
    const struct link *link = map_get(&links->by_name, text_of(name));
    const char *const mark = strrchr(name, '~');
    if (link || !mark)
        return link;
    struct name plain;
    (void)snprintf(plain.string, sizeof plain.string, "%.*s.json", (int)(mark - name), name);
    link = map_get(&links->by_name, text_of(plain.string));
    return link && strcmp(hashed_name(link, 1).string, name) == 0 ? link : NULL;
}

bool link_name_is_possible(const char *name)
{
    return name[0] != '.' && text_ends_with(text_of(name), TEXT(".json"));
}
