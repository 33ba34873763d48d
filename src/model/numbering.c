#include "model/numbering.h"

#include "model/ordinal.h"

#include <stdlib.h>

/* Of many equal entries, each is tried with the names this close to its own rank. */
enum {
    TWIN_REACH = 8
};

#define LINK_NONE SIZE_MAX

struct name_list {
    const char **names;
    size_t count;
    size_t capacity;
};

/* The entries that have one content, and the names that such entries went by. */
struct twins {
    struct name_list present; /* sorted */
    struct name_list former;
    size_t count;
    size_t ranked;
    char natural[];
};

/* A numbered entry. */
struct row {
    struct entry *entry;
    struct twins *twins; /* null if it came with a name */
    const char *kept;    /* the name that it keeps, or null */
};

/* The last step of a rising sequence of names. */
struct link {
    const char *name;
    struct row *row;
    size_t previous;
};

struct numberer {
    const struct collection *collection;
    const struct aliases *aliases;
    struct row *rows;
    size_t count;
    struct map twins;
    struct link *links;
    size_t link_count;
    size_t link_capacity;
    size_t *tails; /* for each length, the link that ends a sequence on the lowest name */
    bool failed;
};

/* Rows without names, between two that came with one or the ends of the collection. */
struct stretch {
    struct row *begin;
    struct row *end;
    const char *low; /* null for no bound */
    const char *high;
};

static void numberer_release(struct numberer *numberer)
{
    size_t cursor = 0;
    for (struct twins *twins; (twins = map_next(&numberer->twins, &cursor));) {
        free(twins->present.names);
        free(twins->former.names);
        free(twins);
    }
    map_release(&numberer->twins);
    free(numberer->rows);
    free(numberer->links);
    free(numberer->tails);
}

bool entry_is_numbered(const struct entry *entry, const struct identity *identity)
{
    return identity->is_numbered && !identity_id(identity, entry_text(entry), NULL).data;
}

static int name_compare(const void *left, const void *right)
{
    return strcmp(*(const char *const *)left, *(const char *const *)right);
}

static bool name_list_add(struct name_list *list, const char *name)
{
    return ARRAY_APPEND(list->names, list->count, list->capacity, name);
}

/* False without memory. */
static bool twins_recall(struct twins *twins, const struct numberer *numberer, struct entry *entry)
{
    const struct aliases *const aliases = numberer->aliases;
    const char *const directory = numberer->collection->directory.string;
    const struct alias *cursor = aliases_find(aliases, directory, twins->natural);
    bool is_former = false;
    for (const char *name; (name = alias_next(&cursor, &is_former));)
        if (!name_list_add(is_former ? &twins->former : &twins->present, name))
            return false;
    if (twins->present.count > 1)
        qsort(twins->present.names, twins->present.count, sizeof(void *), name_compare);
    /* A file that was saved under its natural name has no alias. */
    return !aliases->had_name || twins->present.count > 0 ||
           !aliases->had_name(aliases->context, directory, twins->natural, entry_digest(entry)) ||
           name_list_add(&twins->present, twins->natural);
}

/* Null without memory. */
static struct twins *twins_join(struct numberer *numberer, struct entry *entry)
{
    const struct name natural = identity_name(&numberer->collection->identity, entry_text(entry));
    const struct text text = text_of(natural.string);
    struct twins *twins = map_get(&numberer->twins, text);
    if (!twins) {
        twins = map_reserve(&numberer->twins, 1) ? calloc(1, sizeof *twins + text.size + 1) : NULL;
        if (!twins)
            return NULL;
        memcpy(twins->natural, text.data, text.size);
        map_put(&numberer->twins, text_of(twins->natural), twins);
        if (numberer->aliases && !twins_recall(twins, numberer, entry))
            return NULL;
    }
    twins->count++;
    return twins;
}

static bool is_between(const char *name, const char *low, const char *high)
{
    return (!low || strcmp(low, name) < 0) && (!high || strcmp(name, high) < 0);
}

/* One step of patience sorting. Returns the new length of the longest sequence. */
static size_t sequence_offer(struct numberer *numberer, size_t length, struct row *row,
                             const char *name)
{
    size_t low = 0, high = length;
    while (low < high) {
        const size_t middle = low + (high - low) / 2;
        const int order = strcmp(numberer->links[numberer->tails[middle]].name, name);
        if (order == 0)
            return length;
        if (order < 0)
            low = middle + 1;
        else
            high = middle;
    }
    const struct link link = {name, row, low > 0 ? numberer->tails[low - 1] : LINK_NONE};
    if (!ARRAY_APPEND(numberer->links, numberer->link_count, numberer->link_capacity, link)) {
        numberer->failed = true;
        return length;
    }
    numberer->tails[low] = numberer->link_count - 1;
    return low == length ? length + 1 : length;
}

/* Offers the names within reach of `rank` and below `*top`, highest first, so that one is taken. */
static size_t twins_offer(struct numberer *numberer, const struct stretch *stretch, size_t length,
                          struct row *row, ptrdiff_t rank, ptrdiff_t *top)
{
    *top = *top < rank + TWIN_REACH + 1 ? *top : rank + TWIN_REACH + 1;
    for (; *top > 0 && *top > rank - TWIN_REACH; --*top) {
        const char *const name = row->twins->present.names[*top - 1];
        if (is_between(name, stretch->low, stretch->high))
            length = sequence_offer(numberer, length, row, name);
    }
    return length;
}

/* Keeps the longest sequence of present names that still rises. */
static void present_keep(struct numberer *numberer, const struct stretch *stretch)
{
    size_t length = numberer->link_count = 0;
    for (struct row *row = stretch->begin; row < stretch->end; row++) {
        /* Its rank among the names, counted from the front or from the back. */
        ptrdiff_t top = (ptrdiff_t)row->twins->present.count;
        const ptrdiff_t front = (ptrdiff_t)row->twins->ranked++,
                        back = front + top - (ptrdiff_t)row->twins->count;
        length = twins_offer(numberer, stretch, length, row, front > back ? front : back, &top);
        length = twins_offer(numberer, stretch, length, row, front > back ? back : front, &top);
    }
    for (size_t at = length > 0 ? numberer->tails[length - 1] : LINK_NONE; at != LINK_NONE;
         at = numberer->links[at].previous)
        numberer->links[at].row->kept = numberer->links[at].name;
}

/* The rows from `begin` up to the next that keeps a name, and the names on both sides of them. */
static struct stretch gap_at(const struct stretch *stretch, struct row *begin)
{
    struct stretch gap = {begin, begin, begin > stretch->begin ? begin[-1].kept : stretch->low,
                          stretch->high};
    while (gap.end < stretch->end && !gap.end->kept)
        gap.end++;
    gap.high = gap.end < stretch->end ? gap.end->kept : gap.high;
    return gap;
}

/* An owner may write back a version that the mount has replaced or removed. */
static void former_keep(struct stretch gap)
{
    for (struct row *row = gap.begin; row < gap.end; row++) {
        const struct name_list *const former = &row->twins->former;
        for (size_t i = 0; i < former->count; i++)
            if (is_between(former->names[i], gap.low, row->kept ? row->kept : gap.high))
                row->kept = former->names[i];
        gap.low = row->kept ? row->kept : gap.low;
    }
}

static bool gap_plan(const struct stretch *gap, struct ordinals *run)
{
    return gap->begin == gap->end ||
           ordinals_begin(run, gap->low, gap->high, (size_t)(gap->end - gap->begin));
}

static void stretch_name(struct numberer *numberer, const struct stretch *stretch)
{
    struct stretch gap;
    struct ordinals run;
    bool has_room = true;
    present_keep(numberer, stretch);
    for (struct row *row = stretch->begin; row < stretch->end; row = gap.end + 1)
        former_keep(gap = gap_at(stretch, row));
    for (struct row *row = stretch->begin; row < stretch->end; row = gap.end + 1) {
        gap = gap_at(stretch, row);
        has_room = has_room && gap_plan(&gap, &run);
    }
    /* The order counts for more than the names. */
    for (struct row *row = stretch->begin; !has_room && row < stretch->end; row++)
        row->kept = NULL;
    for (struct row *row = stretch->begin; row < stretch->end; row++) {
        gap = gap_at(stretch, row);
        if (!gap_plan(&gap, &run))
            return;
        for (; row < gap.end; row++)
            numberer->failed |= !entry_set_name(
                row->entry, ordinals_next(&run, row->twins->natural).string, row->twins->natural);
        if (row < stretch->end)
            numberer->failed |= !entry_set_name(row->entry, row->kept, row->twins->natural);
    }
}

bool collection_number(const struct collection *collection, const struct aliases *aliases)
{
    if (!collection->identity.is_numbered)
        return true;
    CLEANUP(numberer_release)
    struct numberer numberer = {.collection = collection,
                                .aliases = aliases,
                                .rows = calloc(collection->count + 2, sizeof(struct row)),
                                .tails = calloc(collection->count + 1, sizeof(size_t))};
    if (!numberer.rows || !numberer.tails)
        return false;
    for (size_t i = 0; i < collection->count; i++) {
        struct entry *const entry = collection->items[i].entry;
        if (!entry_is_numbered(entry, &collection->identity))
            continue;
        struct row *const row = &numberer.rows[numberer.count++];
        *row = (struct row){entry, entry_name(entry) ? NULL : twins_join(&numberer, entry),
                            entry_name(entry)};
        if (!row->twins && !row->kept)
            return false;
    }
    const struct stretch all = {numberer.rows, numberer.rows + numberer.count, NULL, NULL};
    for (struct row *row = all.begin; row < all.end && !numberer.failed;) {
        const struct stretch stretch = gap_at(&all, row);
        stretch_name(&numberer, &stretch);
        row = stretch.end + 1;
    }
    return !numberer.failed;
}

bool entry_number_anew(struct entry *entry, const struct identity *identity, const char *last,
                       bool (*is_taken)(void *context, const char *name), void *context)
{
    const struct name natural = identity_name(identity, entry_text(entry));
    struct name name;
    for (struct ordinals run; ordinals_begin(&run, last, NULL, 1); last = name.string) {
        name = ordinals_next(&run, natural.string);
        if (!is_taken(context, name.string))
            return entry_set_name(entry, name.string, natural.string);
    }
    return entry_name_anew(entry, identity, is_taken, context);
}

const char *collection_last_numbered(const struct collection *collection)
{
    for (size_t i = collection->count; collection->identity.is_numbered && i-- > 0;)
        if (entry_is_numbered(collection->items[i].entry, &collection->identity))
            return entry_name(collection->items[i].entry);
    return NULL;
}

static int item_compare(const void *left, const void *right)
{
    return strcmp(entry_name(((const struct item *)left)->entry),
                  entry_name(((const struct item *)right)->entry));
}

bool collection_sort_numbered(struct collection *collection)
{
    struct item *const items = collection->items;
    bool is_sorted = true;
    for (size_t i = 1; collection->identity.is_numbered && is_sorted && i < collection->count; i++)
        is_sorted = item_compare(&items[i - 1], &items[i]) < 0;
    if (is_sorted)
        return true;
    CLEANUP(pointer_free) struct item *sorted = calloc(collection->count, sizeof *sorted);
    size_t count = 0;
    for (size_t i = 0; sorted && i < collection->count; i++)
        if (entry_is_numbered(items[i].entry, &collection->identity))
            sorted[count++] = (struct item){TAKE(items[i].entry), 0};
    if (!sorted)
        return false;
    qsort(sorted, count, sizeof *sorted, item_compare);
    for (size_t i = 0, next = 0; i < collection->count; i++)
        if (!items[i].entry)
            items[i].entry = sorted[next++].entry;
    return true;
}

bool image_needs_numbering(const struct image *image)
{
    for (size_t c = 0; c < image->count; c++) {
        const struct identity *const identity = &image->collections[c].identity;
        if (identity->type->has_loose_ids && !identity->is_keyed && !identity->is_numbered &&
            !identity->usual_key && image->collections[c].count > 1)
            return true;
    }
    return false;
}
