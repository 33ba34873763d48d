#include "ops/maintain/compact.h"

#include "ops/maintain/checkpoints.h"
#include "json/value.h"

#include <stdlib.h>

/* What compacting needs to know of one checkpoint, so that each text is read just once. */
struct rank {
    uint64_t session; /* a digest; 0 for none */
    uint64_t scope;   /* likewise */
    uint64_t sequence;
    char *text; /* the value of the type's `rank` field, or null */
    size_t index;
    bool is_tagged;
    bool needs_ancestors;
};

struct ranking {
    struct rank *ranks;
    size_t count;
    size_t seen;      /* those that have no rank as well */
    bool *is_tag_met; /* for each of the rules' tags */
};

static void ranking_release(struct ranking *ranking)
{
    for (size_t i = 0; i < ranking->count; i++)
        free(ranking->ranks[i].text);
    free(ranking->ranks);
    free(ranking->is_tag_met);
}

/* By session and scope, and the most recent first. */
static int rank_compare(const void *left, const void *right)
{
    const struct rank *const a = left, *const b = right;
    if (a->session != b->session)
        return a->session < b->session ? -1 : 1;
    if (a->scope != b->scope)
        return a->scope < b->scope ? -1 : 1;
    if (a->sequence != b->sequence)
        return a->sequence > b->sequence ? -1 : 1;
    const int order = a->text && b->text ? strcmp(b->text, a->text) : 0;
    if (order != 0)
        return order;
    return a->index > b->index ? -1 : 1;
}

static bool tags_match(struct ranking *ranking, const struct compact_rules *rules, struct text tags)
{
    bool has_any = false;
    for (struct json_cursor at = json_cursor(tags); json_next(&at);)
        for (size_t i = 0; i < rules->tag_count; i++)
            if (json_string_is(at.value, text_of(rules->tags[i])))
                has_any = ranking->is_tag_met[i] = true;
    return has_any;
}

static uint64_t field_digest(struct text entry, const char *path)
{
    const struct text value = json_get(entry, path);
    return value.data ? json_digest(value) : 0;
}

static int ranking_add(struct ranking *ranking, const struct collection *checkpoints, size_t index,
                       const struct compact_rules *rules, struct error *error)
{
    const struct entry_type *const type = checkpoints->identity.type;
    CLEANUP(entry_drop) struct entry *pinned = entry_ref(checkpoints->items[index].entry);
    if (entry_pin(&pinned, error) < 0)
        return error->code;
    const struct text entry = entry_text(pinned), text = json_get(entry, type->fields.rank);
    struct rank rank = {.session = field_digest(entry, type->fields.session),
                        .scope = field_digest(entry, type->fields.scope),
                        .index = index,
                        .is_tagged = tags_match(ranking, rules, entry_type_tags(type, entry)),
                        .needs_ancestors = type->needs_ancestors && type->needs_ancestors(entry)};
    if (rules->session && !json_get_is(entry, type->fields.session, rules->session))
        return 0;
    ranking->seen++;
    if (json_type(text) == JSON_STRING) {
        struct buffer plain = {0};
        json_decode(&plain, text);
        rank.text = buffer_take(&plain);
        if (!rank.text)
            return error_no_memory(error);
    }
    if (rank.text || json_unsigned(json_get(entry, type->fields.sequence), &rank.sequence))
        ranking->ranks[ranking->count++] = rank;
    return 0;
}

static int session_refuse(const struct collection *checkpoints, const struct rank *rank,
                          const struct compact_listener *listener, struct error *error)
{
    CLEANUP(entry_drop) struct entry *entry = entry_ref(checkpoints->items[rank->index].entry);
    if (entry_pin(&entry, error) < 0)
        return error->code;
    if (listener)
        listener->refused(listener->context,
                          json_get(entry_text(entry), checkpoints->identity.type->fields.session));
    return 0;
}

/* Strikes from `after` each of one session's checkpoints that no rule keeps. */
static int session_thin(const struct collection *before, struct collection *after,
                        const struct rank *ranks, size_t count, const struct compact_rules *rules,
                        const struct compact_listener *listener, struct compact_tally *tally,
                        struct error *error)
{
    bool needs_ancestors = false;
    for (size_t i = 0; i < count; i++)
        needs_ancestors |= ranks[i].needs_ancestors;
    for (size_t i = 0, newest = 0; i < count; i++) {
        if (ranks[i].scope != ranks[newest].scope)
            newest = i;
        if (i - newest < rules->recent || ranks[i].is_tagged)
            continue;
        if (needs_ancestors)
            return session_refuse(before, &ranks[i], listener, error);
        collection_strike(after, ranks[i].index);
        tally->removed++;
        tally->kept--;
    }
    return 0;
}

static int checkpoints_thin(const struct collection *before, struct collection *after,
                            const struct compact_rules *rules,
                            const struct compact_listener *listener, struct compact_tally *tally,
                            struct error *error)
{
    CLEANUP(ranking_release)
    struct ranking ranking = {.ranks = calloc(before->count + 1, sizeof(struct rank)),
                              .is_tag_met = calloc(rules->tag_count + 1, sizeof(bool))};
    if (!ranking.ranks || !ranking.is_tag_met)
        return error_no_memory(error);
    for (size_t i = 0; i < before->count; i++)
        if (ranking_add(&ranking, before, i, rules, error) < 0)
            return error->code;
    qsort(ranking.ranks, ranking.count, sizeof *ranking.ranks, rank_compare);

    *tally = (struct compact_tally){.kept = ranking.seen};
    for (size_t i = rules->tag_count; i-- > 0;)
        if (!ranking.is_tag_met[i])
            tally->unknown_tag = rules->tags[i];
    for (size_t first = 0, end = 0; first < ranking.count; first = end) {
        while (end < ranking.count && ranking.ranks[end].session == ranking.ranks[first].session)
            end++;
        if (session_thin(before, after, ranking.ranks + first, end - first, rules, listener, tally,
                         error) < 0)
            return error->code;
    }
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
    if (checkpoints_thin(before, after, rules, listener, tally, error) < 0)
        return error->code;
    for (size_t i = 0; listener && i < before->count; i++)
        if (!after->items[i].entry)
            listener->removed(listener->context, before, before->items[i].entry);
    collection_sweep(after);
    if (tally->removed > 0)
        *next = TAKE(image);
    return 0;
}
