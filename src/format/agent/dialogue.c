#include "format/agent/dialogue.h"

#include "format/transcript/turns.h"
#include "json/value.h"

#include <stdint.h>
#include <stdlib.h>

#define ITEM_NONE SIZE_MAX

enum item_kind {
    ITEM_PART,
    ITEM_COPY,
    ITEM_OWNED,
};

/* Items form lists: one for each turn, and one for each text whose copies are expected. */
struct dialogue_item {
    enum item_kind kind;
    enum part_type type;
    struct text value;
    struct text name;      /* of a part */
    struct text container; /* of what is owned */
    size_t next;
};

/* The arrays move as they grow, so the maps hold indexes. SIZE_MAX is stored as null. */
static void index_put(struct dialogue *dialogue, struct map *map, struct text key, size_t index)
{
    if (json_type(key) == JSON_STRING)
        /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
        dialogue->failed |= !map_put(map, key, (void *)(uintptr_t)(index + 1));
}

static size_t index_get(const struct map *map, struct text key)
{
    return key.data ? (size_t)(uintptr_t)map_get(map, key) - 1 : SIZE_MAX;
}

struct dialogue dialogue_of(struct text entry)
{
    struct dialogue dialogue = {.records = records_of_entry(entry)};
    dialogue.failed = dialogue.records.failed;
    return dialogue;
}

void dialogue_release(struct dialogue *dialogue)
{
    records_release(&dialogue->records);
    free(dialogue->turns);
    free(dialogue->items);
    free(dialogue->by_transcript);
    map_release(&dialogue->by_text);
    map_release(&dialogue->by_call);
    map_release(&dialogue->expected);
}

static size_t item_new(struct dialogue *dialogue, struct dialogue_item item)
{
    if (ARRAY_APPEND(dialogue->items, dialogue->item_count, dialogue->item_capacity, item))
        return dialogue->item_count - 1;
    dialogue->failed = true;
    return ITEM_NONE;
}

static void add(struct dialogue *dialogue, size_t turn, struct dialogue_item item)
{
    item.next = ITEM_NONE;
    const size_t index = turn == TURN_NONE ? ITEM_NONE : item_new(dialogue, item);
    if (index == ITEM_NONE)
        return;
    struct dialogue_turn *const owner = &dialogue->turns[turn];
    if (owner->first_item == ITEM_NONE)
        owner->first_item = index;
    else
        dialogue->items[owner->last_item].next = index;
    owner->last_item = index;
}

size_t dialogue_begin(struct dialogue *dialogue, struct dialogue_turn turn)
{
    turn.first_item = turn.last_item = ITEM_NONE;
    if (!ARRAY_APPEND(dialogue->turns, dialogue->count, dialogue->capacity, turn)) {
        dialogue->failed = true;
        return TURN_NONE;
    }
    dialogue_own(dialogue, dialogue->count - 1, turn.list, turn.node);
    return dialogue->count - 1;
}

void dialogue_add_text(struct dialogue *dialogue, size_t turn, struct text string)
{
    if (turn == TURN_NONE || json_type(string) != JSON_STRING)
        return;
    add(dialogue, turn, (struct dialogue_item){ITEM_PART, PART_TEXT, .value = string});
    index_put(dialogue, &dialogue->by_text, string, turn);
    for (size_t i = index_get(&dialogue->expected, string); i != ITEM_NONE;
         i = dialogue->items[i].next)
        add(dialogue, turn, dialogue->items[i]);
    map_remove(&dialogue->expected, string);
}

void dialogue_add_mark(struct dialogue *dialogue, size_t turn, enum part_type type,
                       struct text name, struct text value)
{
    add(dialogue, turn, (struct dialogue_item){ITEM_PART, type, .value = value, .name = name});
}

void dialogue_add_call(struct dialogue *dialogue, size_t turn, struct text id, struct text name,
                       struct text input)
{
    dialogue_add_mark(dialogue, turn, PART_TOOL_CALL, name, input);
    if (turn != TURN_NONE)
        index_put(dialogue, &dialogue->by_call, id, turn);
}

size_t dialogue_add_result(struct dialogue *dialogue, struct text id, struct text output)
{
    const size_t turn = dialogue_find_call(dialogue, id);
    dialogue_add_mark(dialogue, turn, PART_TOOL_RESULT, TEXT_NONE, output);
    return turn;
}

void dialogue_own(struct dialogue *dialogue, size_t turn, struct text container, struct text member)
{
    if (member.data)
        add(dialogue, turn,
            (struct dialogue_item){ITEM_OWNED, .value = member, .container = container});
}

void dialogue_add_copy(struct dialogue *dialogue, size_t turn, struct text string)
{
    if (json_type(string) == JSON_STRING)
        add(dialogue, turn, (struct dialogue_item){ITEM_COPY, .value = string});
}

size_t dialogue_find_text(const struct dialogue *dialogue, struct text string)
{
    return index_get(&dialogue->by_text, string);
}

size_t dialogue_find_call(const struct dialogue *dialogue, struct text id)
{
    return index_get(&dialogue->by_call, id);
}

void dialogue_expect_copy(struct dialogue *dialogue, struct text string, struct text record)
{
    if (json_type(string) != JSON_STRING)
        return;
    size_t first =
        item_new(dialogue, (struct dialogue_item){ITEM_COPY, .value = string,
                                                  .next = index_get(&dialogue->expected, string)});
    if (record.data && first != ITEM_NONE)
        first = item_new(dialogue, (struct dialogue_item){ITEM_OWNED, .value = record,
                                                          .container = dialogue->records.list,
                                                          .next = first});
    if (first != ITEM_NONE)
        index_put(dialogue, &dialogue->expected, string, first);
}

static void report_turn(const struct dialogue *dialogue, const struct dialogue_turn *turn,
                        struct turns *turns)
{
    turns->node = turn->node;
    turns->id = turn->id;
    turns_begin_message(turns, text_of(turn->role), turn->message);
    json_time(turn->time, &turns->next.time);
    for (size_t i = turn->first_item; i != ITEM_NONE; i = dialogue->items[i].next) {
        const struct dialogue_item *const item = &dialogue->items[i];
        if (item->kind == ITEM_PART && item->type == PART_TEXT)
            turns_add(turns, PART_TEXT, item->value);
        else if (item->kind == ITEM_PART)
            turns_add_named(turns, item->type, item->name, item->value);
    }
    for (size_t i = turn->first_item; i != ITEM_NONE; i = dialogue->items[i].next)
        if (dialogue->items[i].kind == ITEM_COPY)
            turns_add_copy(turns, dialogue->items[i].value);
}

bool dialogue_report(const struct dialogue *dialogue, struct turns *turns)
{
    turns->failed |= dialogue->failed;
    for (size_t i = 0; !dialogue->failed && i < dialogue->count; i++)
        if (!dialogue->turns[i].is_dropped)
            report_turn(dialogue, &dialogue->turns[i], turns);
    return json_type(dialogue->records.list) == JSON_ARRAY;
}

static void remove_turn(const struct dialogue *dialogue, struct dialogue_turn *turn,
                        struct json_patch *patch)
{
    turn->is_removed = true;
    for (size_t i = turn->first_item; i != ITEM_NONE; i = dialogue->items[i].next) {
        const struct dialogue_item *const item = &dialogue->items[i];
        if (item->kind == ITEM_OWNED)
            json_patch_remove(patch, item->container, item->value);
        else if (item->kind == ITEM_COPY)
            json_patch_replace(patch, item->value, TEXT("\"\""));
    }
}

int dialogue_remove(struct dialogue *dialogue, struct editing *editing)
{
    const struct transcript *const transcript = editing->transcript;
    dialogue->by_transcript = calloc(transcript->turn_count + 1, sizeof(size_t));
    if (dialogue->failed || !dialogue->by_transcript)
        return error_no_memory(editing->error);
    /* The transcript has the same turns in the same order, less those that show nothing. */
    size_t at = 0;
    for (size_t i = 0; i <= transcript->turn_count; i++) {
        while (at < dialogue->count &&
               (i == transcript->turn_count ||
                dialogue->turns[at].node.data != transcript->turns[i].node.data))
            at++;
        dialogue->by_transcript[i] = at;
    }
    for (size_t i = 0; i < editing->count; i++) {
        const struct edit *const edit = &editing->edits[i];
        at = edit->type == EDIT_REMOVE ? dialogue->by_transcript[edit->turn - transcript->turns]
                                       : dialogue->count;
        if (at < dialogue->count && !dialogue->turns[at].is_removed)
            remove_turn(dialogue, &dialogue->turns[at], &editing->patch);
    }
    return 0;
}

const struct dialogue_turn *dialogue_place_of(const struct dialogue *dialogue,
                                              const struct editing *editing,
                                              const struct edit *edit)
{
    const size_t at =
        dialogue->by_transcript[edit->turn ? edit->turn - editing->transcript->turns + 1 : 0];
    return at < dialogue->count ? &dialogue->turns[at] : NULL;
}

int edit_is_from_user(struct editing *editing, const struct edit *edit, bool *is_from_user)
{
    *is_from_user = text_equal(edit->role, TEXT("user"));
    if (*is_from_user || text_equal(edit->role, TEXT("assistant")))
        return 0;
    editing->current = (size_t)(edit - editing->edits);
    return error_set(editing->error, ERROR_INVALID,
                     "a new turn here is the user's or the assistant's; use one of those roles");
}

void dialogue_insert(struct editing *editing, const struct dialogue_turn *before, struct text list,
                     const struct buffer *member)
{
    editing->patch.failed |= member->failed;
    if (!member->failed)
        json_patch_insert(&editing->patch, before ? before->list : list,
                          before ? before->node : TEXT_NONE, TEXT_NONE, buffer_text(member));
}
