#include "ops/maintain/compact.h"

#include "ops/maintain/checkpoints.h"
#include "json/value.h"

#include <stdlib.h>

struct rank {
    uint64_t session; /* a digest; 0 for none */
    uint64_t sequence;
    size_t index;
};

/* By session, and the most recent first. */
static int rank_compare(const void *left, const void *right)
{
    const struct rank *const a = left, *const b = right;
    if (a->session != b->session)
        return a->session < b->session ? -1 : 1;
    if (a->sequence != b->sequence)
        return a->sequence > b->sequence ? -1 : 1;
    return a->index > b->index ? -1 : 1;
}

static bool has_any_tag(const struct collection *checkpoints, size_t index,
                        const char *const *wanted, size_t count)
{
    const struct text tags =
        entry_type_tags(checkpoints->identity.type, entry_text(checkpoints->items[index].entry));
    for (struct json_cursor at = json_cursor(tags); json_next(&at);)
        for (size_t i = 0; i < count; i++)
            if (json_string_is(at.value, text_of(wanted[i])))
                return true;
    return false;
}

static const char *first_unknown_tag(const struct collection *checkpoints,
                                     const struct compact_rules *rules)
{
    for (size_t t = 0; t < rules->tag_count; t++) {
        size_t i = 0;
        while (i < checkpoints->count && !has_any_tag(checkpoints, i, &rules->tags[t], 1))
            i++;
        if (i == checkpoints->count)
            return rules->tags[t];
    }
    return NULL;
}

/* Marks for removal each checkpoint that no rule keeps. */
static int checkpoints_thin(struct collection *checkpoints, const struct compact_rules *rules,
                            struct compact_tally *tally, struct error *error)
{
    CLEANUP(pointer_free) struct rank *ranks = calloc(checkpoints->count + 1, sizeof *ranks);
    if (!ranks)
        return error_no_memory(error);
    const struct fields *const fields = &checkpoints->identity.type->fields;
    size_t seen = 0, ranked = 0, removed = 0;
    for (size_t i = 0; i < checkpoints->count; i++) {
        if (!checkpoint_is_in(checkpoints, i, rules->session))
            continue;
        const struct text entry = entry_text(checkpoints->items[i].entry);
        const struct text session = json_get(entry, fields->session);
        ranks[ranked] = (struct rank){session.data ? json_digest(session) : 0, 0, i};
        ranked += json_unsigned(json_get(entry, fields->sequence), &ranks[ranked].sequence);
        seen++;
    }
    qsort(ranks, ranked, sizeof *ranks, rank_compare);
    for (size_t i = 0, newest = 0; i < ranked; i++) {
        if (ranks[i].session != ranks[newest].session)
            newest = i;
        if (i - newest < rules->recent ||
            has_any_tag(checkpoints, ranks[i].index, rules->tags, rules->tag_count))
            continue;
        collection_strike(checkpoints, ranks[i].index);
        removed++;
    }
    *tally = (struct compact_tally){.removed = removed, .kept = seen - removed};
    return 0;
}

int compact_image(const struct image *present, const struct compact_rules *rules,
                  const struct compact_listener *listener, struct image **next,
                  struct compact_tally *tally, struct error *error)
{
    const struct collection *before = NULL;
    if (checkpoints_find(present, rules->session, &before, error) < 0)
        return error->code;
    CLEANUP(image_drop) struct image *image = image_copy(present);
    if (!image)
        return error_no_memory(error);
    struct collection *const after = image_collection(image, before->directory.string);
    if (checkpoints_thin(after, rules, tally, error) < 0)
        return error->code;
    tally->unknown_tag = first_unknown_tag(before, rules);
    for (size_t i = 0; listener && i < before->count; i++)
        if (!after->items[i].entry)
            listener->removed(listener->context, before, before->items[i].entry);
    collection_sweep(after);
    if (tally->removed > 0)
        *next = TAKE(image);
    return 0;
}
