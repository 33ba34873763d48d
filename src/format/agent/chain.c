#include "format/agent/chain.h"

#include "format/agent/revise.h"
#include "json/value.h"

#include <stdio.h>
#include <stdlib.h>

/* One EDIT_INSERT. */
struct insertion {
    char id[40];                      /* a JSON string */
    size_t before;                    /* a record, or the number of records for the end */
    const struct insertion *previous; /* at the same place */
};

struct chain chain_new(size_t count)
{
    struct chain chain = {.links = calloc(count + 1, sizeof(struct link)), .last = RECORD_NONE};
    chain.failed = !chain.links;
    chain.count = chain.links ? count : 0;
    for (size_t i = 0; i < chain.count; i++)
        chain.links[i] = (struct link){.parent = RECORD_NONE, .turn = TURN_NONE};
    return chain;
}

void chain_release(struct chain *chain)
{
    free(chain->links);
    free(chain->insertions);
    map_release(&chain->by_id);
}

struct link *chain_find(const struct chain *chain, struct text id)
{
    return json_type(id) == JSON_STRING ? map_get(&chain->by_id, id) : NULL;
}

void chain_connect(struct chain *chain, bool bridges)
{
    for (size_t i = 0; i < chain->count; i++) {
        struct link *const link = &chain->links[i];
        if (json_type(link->id) == JSON_STRING)
            chain->failed |= !map_put(&chain->by_id, link->id, link);
        else
            link->id = link->parent_id = TEXT_NONE;
    }
    size_t previous = RECORD_NONE;
    for (size_t i = 0; i < chain->count; i++) {
        struct link *const link = &chain->links[i];
        const struct link *const parent = chain_find(chain, link->parent_id);
        if (parent)
            link->parent = (size_t)(parent - chain->links);
        else if (bridges && json_type(link->parent_id) == JSON_STRING)
            link->parent = previous;
        if (link->id.data)
            previous = i;
    }
}

void chain_mark_path(struct chain *chain, size_t last)
{
    chain->last = last;
    for (size_t i = last; i != RECORD_NONE && !chain->links[i].is_on_path;
         i = chain->links[i].parent)
        chain->links[i].is_on_path = true;
}

void chain_check_reference(const struct chain *chain, struct faults *faults, size_t record,
                           struct text id, const char *advice)
{
    if (json_type(id) == JSON_STRING && !chain_find(chain, id))
        faults_add(faults, record, "refers to the missing record", id, advice);
}

void chain_find_faults(struct chain *chain, struct faults *faults)
{
    /* For each record, the walk towards the root that came by it first, from 1. */
    CLEANUP(pointer_free) size_t *walks = calloc(chain->count + 1, sizeof *walks);
    if (!walks || chain->failed) {
        faults_fail(faults);
        return;
    }
    for (size_t i = 0; i < chain->count; i++) {
        const struct link *const link = &chain->links[i];
        if (!link->id.data)
            continue;
        if (chain_find(chain, link->id) != link)
            faults_add(faults, i, "shares with a later record the id", link->id,
                       "give each record an id of its own");
        if (json_type(link->parent_id) == JSON_STRING && !chain_find(chain, link->parent_id))
            faults_add(faults, i, "follows the missing record", link->parent_id,
                       "link it to the record before, or remove turns in .markdown/, which does");
        size_t at = i;
        for (; at != RECORD_NONE && walks[at] == 0; at = chain->links[at].parent)
            walks[at] = i + 1;
        if (at != RECORD_NONE && walks[at] == i + 1)
            faults_add(faults, at, "is its own ancestor", TEXT_NONE,
                       "link it to a record before it");
    }
}

bool link_is_removed(const struct link *link, const struct dialogue *dialogue)
{
    return link->turn != TURN_NONE && dialogue->turns[link->turn].is_removed;
}

static int compare_starts(const void *a, const void *b)
{
    const char *const left = ((const struct text *)a)->data;
    const char *const right = ((const struct text *)b)->data;
    return (left > right) - (left < right);
}

static size_t record_of(const struct records *records, const struct dialogue_turn *turn)
{
    const struct text *const found =
        turn ? bsearch(&turn->node, records->items, records->count, sizeof *found, compare_starts)
             : NULL;
    return found ? (size_t)(found - records->items) : records->count;
}

/* What a record at this place follows once the removals are made, not counting insertions there. */
static struct text inherited_parent(const struct chain *chain, size_t record)
{
    if (record == chain->count)
        return chain->last == RECORD_NONE ? TEXT("null") : chain->links[chain->last].heir;
    const struct link *const link = &chain->links[record];
    if (link->parent < record)
        return chain->links[link->parent].heir;
    return link->parent_id.data ? link->parent_id : TEXT("null");
}

/* `newest` has, for each place, the last insertion there. */
static void relink(struct chain *chain, const struct dialogue *dialogue,
                   const struct insertion *const *newest, struct json_patch *patch)
{
    for (size_t i = 0; i < chain->count; i++) {
        struct link *const link = &chain->links[i];
        const struct text parent_id =
            newest[i] ? text_of(newest[i]->id) : inherited_parent(chain, i);
        const bool is_removed = link_is_removed(link, dialogue);
        link->heir = is_removed ? parent_id : link->id;
        if (!is_removed && (newest[i] || (link->parent < i &&
                                          link_is_removed(&chain->links[link->parent], dialogue))))
            json_patch_replace(patch, link->parent_id, parent_id);
    }
    chain->last_id = newest[chain->count] ? text_of(newest[chain->count]->id)
                                          : inherited_parent(chain, chain->count);
}

int chain_restructure(struct chain *chain, struct dialogue *dialogue, struct editing *editing,
                      const struct link_maker *maker)
{
    CLEANUP(pointer_free)
    const struct insertion **newest = calloc(chain->count + 1, sizeof(const struct insertion *));
    chain->insertions = calloc(editing->count, sizeof(struct insertion));
    if (!newest || !chain->insertions || chain->failed || dialogue_remove(dialogue, editing) < 0)
        return error_no_memory(editing->error);

    for (size_t i = 0; i < editing->count; i++) {
        struct insertion *const insertion = &chain->insertions[i];
        if (editing->edits[i].type != EDIT_INSERT)
            continue;
        (void)snprintf(insertion->id, sizeof insertion->id, "\"%.*s\"", (int)maker->id_size,
                       uuid_text_random().string);
        insertion->before =
            record_of(&dialogue->records, dialogue_place_of(dialogue, editing, &editing->edits[i]));
        insertion->previous = newest[insertion->before];
        newest[insertion->before] = insertion;
    }
    relink(chain, dialogue, newest, &editing->patch);

    for (size_t i = 0; i < editing->count; i++) {
        const struct edit *const edit = &editing->edits[i];
        const struct insertion *const insertion = &chain->insertions[i];
        if (edit->type != EDIT_INSERT)
            continue;
        struct new_link link = {
            .id = text_of(insertion->id),
            .parent_id = insertion->previous ? text_of(insertion->previous->id)
                                             : inherited_parent(chain, insertion->before),
            .text = edit->text,
            .now = editing->now,
        };
        const int result = edit_is_from_user(editing, edit, &link.is_from_user);
        if (result < 0)
            return result;
        CLEANUP(buffer_release) struct buffer record = {0};
        maker->make(maker->context, &link, &record);
        dialogue_insert(editing, dialogue_place_of(dialogue, editing, edit), dialogue->records.list,
                        &record);
    }
    return 0;
}
