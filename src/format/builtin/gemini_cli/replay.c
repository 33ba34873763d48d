#include "format/builtin/gemini_cli/replay.h"

#include "json/value.h"

#include <assert.h>
#include <stdlib.h>

static bool is_filled(struct text value)
{
    return json_type(value) == JSON_STRING && value.size > 2;
}

bool gemini_is_header(struct text record)
{
    return is_filled(json_get(record, "sessionId")) && is_filled(json_get(record, "projectHash")) &&
           !json_get(record, "id").data;
}

bool gemini_is_prompt(struct text string)
{
    static const char *const IGNORED[] = {"\"/", "\"?", "\"<session_context>", "\"<hook_context>"};
    for (size_t i = 0; i < COUNT_OF(IGNORED); i++)
        if (text_starts_with(string, text_of(IGNORED[i])))
            return false;
    return is_filled(string);
}

void replay_release(struct replay *replay)
{
    size_t cursor = 0;
    for (struct replayed *message; (message = map_next(&replay->by_id, &cursor));)
        free(message);
    map_release(&replay->by_id);
    free(replay->order);
    free(replay->mentions);
}

static struct replayed *find_live(const struct replay *replay, struct text id)
{
    struct replayed *const message = id.data ? map_get(&replay->by_id, id) : NULL;
    return message && message->position != RECORD_NONE ? message : NULL;
}

static void mention(struct replay *replay, struct replayed *message, struct text list,
                    struct text value)
{
    replay->failed |=
        !ARRAY_APPEND(replay->mentions, replay->mention_count, replay->mention_capacity,
                      (struct mention){message, list, value});
}

static void take_out(struct replay *replay, struct replayed *message)
{
    if (message && message->position != RECORD_NONE) {
        assert(replay->order);
        replay->order[message->position] = NULL;
        message->position = RECORD_NONE;
    }
}

static void put_last(struct replay *replay, struct replayed *message)
{
    take_out(replay, message);
    if (ARRAY_APPEND(replay->order, replay->count, replay->capacity, message))
        message->position = replay->count - 1;
    else
        replay->failed = true;
}

static void cut(struct replay *replay, size_t count)
{
    while (replay->count > count)
        take_out(replay, replay->order[--replay->count]);
}

static void write_message(struct replay *replay, struct text list, struct text value)
{
    const struct text id = json_get(value, "id");
    if (json_type(id) != JSON_STRING)
        return;
    struct replayed *message = map_get(&replay->by_id, id);
    if (!message) {
        message = malloc(sizeof *message);
        if (!message || !map_put(&replay->by_id, id, message)) {
            free(message);
            replay->failed = true;
            return;
        }
        *message = (struct replayed){.id = id, .position = RECORD_NONE, .turn = SIZE_MAX};
    }
    if (message->position == RECORD_NONE) {
        message->list = list;
        message->node = value;
        put_last(replay, message);
    }
    message->latest = value;
    message->content = json_get(value, "content");
    message->record = replay->record;
    mention(replay, message, list, value);
}

static void write_messages(struct replay *replay, struct text list)
{
    for (struct json_cursor at = json_cursor(list); json_next(&at);)
        write_message(replay, list, at.value);
}

static void update(struct replay *replay, struct text list, struct text value, struct text change)
{
    const struct text id = json_get(change, "id"), content = json_get(change, "content");
    struct replayed *const message = find_live(replay, id);
    if (!message && id.data && replay->faults)
        faults_add(replay->faults, replay->record, "patches the missing message", id,
                   "remove its patch too, or remove turns in .markdown/, which does");
    if (!message)
        return;
    if (content.data) {
        message->content = content;
        message->record = replay->record;
    }
    mention(replay, message, list, value);
}

static void apply_patch(struct replay *replay, struct text list, struct text record)
{
    const struct text patch = json_get(record, "$patch");
    const struct text updates = json_get(patch, "updates"), order = json_get(patch, "orderIds");
    update(replay, list, record, patch);
    for (struct json_cursor at = json_cursor(updates); json_next(&at);)
        update(replay, updates, at.value, at.value);
    for (struct json_cursor at = json_cursor(json_get(patch, "removeIds")); json_next(&at);)
        take_out(replay, find_live(replay, at.value));
    for (struct json_cursor at = json_cursor(order); json_next(&at);) {
        struct replayed *const message = find_live(replay, at.value);
        if (message) {
            put_last(replay, message);
            mention(replay, message, order, at.value);
        }
    }
}

static void rewind_to(struct replay *replay, struct text id)
{
    const struct replayed *const message = find_live(replay, id);
    if (!message && replay->faults)
        faults_add(replay->faults, replay->record,
                   "would drop the whole conversation, as it rewinds to the missing message", id,
                   "keep that message, or remove this record too");
    cut(replay, message ? message->position : 0);
}

struct replay replay_records(const struct records *records, struct faults *faults)
{
    struct replay replay = {.failed = records->failed, .faults = faults};
    for (; replay.record < records->count && !replay.failed; replay.record++) {
        const struct text record = records->items[replay.record];
        struct text rewind, patch, id, set;
        const struct pick picks[] = {{TEXT("$rewindTo"), &rewind},
                                     {TEXT("$patch"), &patch},
                                     {TEXT("id"), &id},
                                     {TEXT("$set"), &set}};
        record_pick(record, picks, COUNT_OF(picks));
        if (json_type(rewind) == JSON_STRING) {
            rewind_to(&replay, rewind);
        } else if (json_type(patch) == JSON_OBJECT) {
            apply_patch(&replay, records->list, record);
        } else if (json_type(id) == JSON_STRING) {
            write_message(&replay, records->list, record);
        } else if (json_type(json_get(set, "messages")) == JSON_ARRAY) {
            cut(&replay, 0);
            write_messages(&replay, json_get(set, "messages"));
        } else if (gemini_is_header(record)) {
            write_messages(&replay, json_get(record, "messages"));
        }
    }
    if (replay.failed && faults)
        faults_fail(faults);
    return replay;
}
