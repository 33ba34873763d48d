#include "format/builtin/codex/rollout.h"

#include "format/agent/dialogue.h"
#include "format/agent/revise.h"
#include "json/string.h"
#include "json/value.h"

bool codex_is_header(struct text record)
{
    return json_get_is(record, "type", "session_meta") &&
           json_type(json_get(record, "payload.id")) == JSON_STRING;
}

/* A string or a list of parts. Paginated and legacy rollouts have different events. */
static struct text event_content(struct text payload, const char *legacy_type,
                                 const char *item_type)
{
    const struct text type = json_get(payload, "type");
    if (json_string_is(type, text_of(legacy_type)))
        return json_get(payload, "message");
    const struct text item =
        json_string_is(type, TEXT("item_completed")) ? json_get(payload, "item") : TEXT_NONE;
    return json_get_is(item, "type", item_type) ? json_get(item, "content") : TEXT_NONE;
}

struct text codex_event_prompt(struct text payload)
{
    return content_first_text(event_content(payload, "user_message", "UserMessage"));
}

static bool type_ends_with(struct text payload, struct text end)
{
    const struct text type = json_get(payload, "type");
    return json_type(type) == JSON_STRING && text_ends_with(json_string_inside(type), end);
}

struct reader {
    struct dialogue *dialogue;
    size_t index;        /* of the record */
    size_t thinking;     /* a turn that has only reasoning so far, which the next item joins */
    size_t unshown;      /* the latest message's turn, until its event has come */
    size_t answer;       /* the latest turn in which the model said something */
    bool is_shown_early; /* the next message's event has come already */
};

static size_t begin_turn(struct reader *reader, const char *role, struct text payload)
{
    struct dialogue *const dialogue = reader->dialogue;
    const struct text record = dialogue->records.items[reader->index];
    const size_t thinking = strcmp(role, ROLE_ASSISTANT) == 0 ? reader->thinking : TURN_NONE;
    reader->thinking = TURN_NONE;
    if (thinking != TURN_NONE) {
        dialogue_own(dialogue, thinking, dialogue->records.list, record);
        return thinking;
    }
    struct dialogue_turn head = {.role = role,
                                 .id = json_get(payload, "id"),
                                 .time = json_get(record, "timestamp"),
                                 .list = dialogue->records.list,
                                 .node = record};
    if (json_type(head.id) != JSON_STRING)
        head.id = json_get(payload, "call_id").data ? json_get(payload, "call_id") : head.time;
    return dialogue_begin(dialogue, head);
}

/* Codex sends its own context as the user's, in tags or under one heading, and shows no event. */
static bool is_injected(const struct reader *reader, struct text content)
{
    const struct records *const records = &reader->dialogue->records;
    const struct text first = content_first_text(content);
    const struct text next =
        reader->index + 1 < records->count ? records->items[reader->index + 1] : TEXT_NONE;
    return (text_starts_with(first, TEXT("\"<")) ||
            text_starts_with(first, TEXT("\"# AGENTS.md instructions"))) &&
           !codex_event_prompt(json_get(next, "payload")).data;
}

static void add_message(struct reader *reader, struct text payload)
{
    struct dialogue *const dialogue = reader->dialogue;
    const struct text content = json_get(payload, "content");
    const bool is_reply = json_get_is(payload, "role", "assistant");
    if (!is_reply && (!json_get_is(payload, "role", "user") || is_injected(reader, content)))
        return;
    const size_t turn = begin_turn(reader, is_reply ? ROLE_ASSISTANT : ROLE_USER, payload);
    for (struct json_cursor at = json_cursor(content); json_next(&at);) {
        const struct text text = json_get(at.value, "text");
        if (text.data)
            dialogue_add_text(dialogue, turn, text);
        else
            dialogue_add_mark(dialogue, turn, PART_ATTACHMENT, json_get(at.value, "type"),
                              TEXT_NONE);
    }
    reader->unshown = reader->is_shown_early ? TURN_NONE : turn;
    reader->is_shown_early = false;
    if (is_reply)
        reader->answer = turn;
}

static void add_item(struct reader *reader, struct text record, struct text payload)
{
    struct dialogue *const dialogue = reader->dialogue;
    const struct text type = json_get(payload, "type"), call = json_get(payload, "call_id");
    if (json_string_is(type, TEXT("message"))) {
        add_message(reader, payload);
    } else if (json_string_is(type, TEXT("reasoning"))) {
        reader->thinking = begin_turn(reader, ROLE_ASSISTANT, payload);
        dialogue_add_mark(dialogue, reader->thinking, PART_OTHER, type,
                          json_get(payload, "summary"));
    } else if (type_ends_with(payload, TEXT("_output"))) {
        dialogue_own(dialogue, dialogue_add_result(dialogue, call, json_get(payload, "output")),
                     dialogue->records.list, record);
    } else if (type_ends_with(payload, TEXT("_call"))) {
        const struct text name = json_get(payload, "name");
        const struct text arguments = json_get(payload, "arguments");
        dialogue_add_call(dialogue, begin_turn(reader, ROLE_ASSISTANT, payload), call,
                          name.data ? name : type,
                          arguments.data ? arguments : json_get(payload, "input"));
    }
}

/* A message's event comes just before it or just after it. */
static void add_shown(struct reader *reader, struct text record, struct text content)
{
    struct dialogue *const dialogue = reader->dialogue;
    const struct text first = content_first_text(content);
    const size_t turn = dialogue_find_text(dialogue, first);
    if (turn == TURN_NONE || turn != reader->unshown) {
        dialogue_expect_copy(dialogue, first, record);
        reader->is_shown_early = true;
        return;
    }
    reader->unshown = TURN_NONE;
    dialogue_own(dialogue, turn, dialogue->records.list, record);
    dialogue_add_copy(dialogue, turn, content);
    for (struct json_cursor at = json_cursor(content); json_next(&at);)
        dialogue_add_copy(dialogue, turn, json_get(at.value, "text"));
}

static void roll_back(struct dialogue *dialogue, struct text prompts)
{
    uint64_t left = 0;
    json_unsigned(prompts, &left);
    for (size_t i = dialogue->count; left > 0 && i-- > 0;) {
        struct dialogue_turn *const turn = &dialogue->turns[i];
        if (!turn->is_dropped && strcmp(turn->role, ROLE_USER) == 0)
            left--;
        turn->is_dropped = true;
    }
}

static void add_event(struct reader *reader, struct text record, struct text payload)
{
    struct dialogue *const dialogue = reader->dialogue;
    const struct text prompt = event_content(payload, "user_message", "UserMessage");
    const struct text reply = event_content(payload, "agent_message", "AgentMessage");
    if (prompt.data || reply.data) {
        add_shown(reader, record, prompt.data ? prompt : reply);
    } else if (json_get_is(payload, "type", "item_completed")) {
        dialogue_own(dialogue, dialogue_find_call(dialogue, json_get(payload, "item.id")),
                     dialogue->records.list, record);
    } else if (json_get_is(payload, "type", "task_complete")) {
        dialogue_add_copy(dialogue, reader->answer, json_get(payload, "last_agent_message"));
    } else if (json_get_is(payload, "type", "task_started")) {
        reader->thinking = reader->unshown = reader->answer = TURN_NONE;
        reader->is_shown_early = false;
    } else if (json_get_is(payload, "type", "thread_rolled_back")) {
        roll_back(dialogue, json_get(payload, "num_turns"));
    }
}

/* From here on, the model is sent "replacement_history" in place of all earlier items. */
static void add_compaction(struct reader *reader, struct text payload)
{
    struct dialogue *const dialogue = reader->dialogue;
    const struct text history = json_get(payload, "replacement_history");
    const struct text notes = json_get(payload, "replacement_history_metadata");
    const struct text summary = json_get(payload, "message");
    const size_t own = begin_turn(reader, ROLE_SUMMARY, payload);
    if (summary.size > 2)
        dialogue_add_text(dialogue, own, summary);
    else
        dialogue_add_mark(dialogue, own, PART_OTHER, TEXT("\"compaction\""), TEXT_NONE);
    struct json_cursor note = json_cursor(notes);
    for (struct json_cursor at = json_cursor(history); json_next(&at);) {
        const struct text content = json_get(at.value, "content");
        const size_t turn = dialogue_find_text(dialogue, content_first_text(content));
        dialogue_own(dialogue, turn, history, at.value);
        if (json_next(&note))
            dialogue_own(dialogue, turn, notes, note.value);
        for (struct json_cursor part = json_cursor(content); json_next(&part);)
            dialogue_add_copy(dialogue, turn, json_get(part.value, "text"));
    }
    for (struct text rest = json_get(payload, "retained_context"), string;
         (string = record_next_string(&rest)).data;)
        dialogue_add_copy(dialogue, dialogue_find_text(dialogue, string), string);
}

static void gather(struct dialogue *dialogue)
{
    struct reader reader = {dialogue, 0, TURN_NONE, TURN_NONE, TURN_NONE, false};
    for (; reader.index < dialogue->records.count; reader.index++) {
        const struct text record = dialogue->records.items[reader.index];
        const struct text type = json_get(record, "type");
        if (json_string_is(type, TEXT("response_item")))
            add_item(&reader, record, json_get(record, "payload"));
        else if (json_string_is(type, TEXT("event_msg")))
            add_event(&reader, record, json_get(record, "payload"));
        else if (json_string_is(type, TEXT("compacted")))
            add_compaction(&reader, json_get(record, "payload"));
    }
}

bool codex_turns(struct text entry, struct turns *turns)
{
    CLEANUP(dialogue_release) struct dialogue dialogue = dialogue_of(entry);
    gather(&dialogue);
    return dialogue_report(&dialogue, turns);
}

/* The records get their ordinals when they are saved: see codex/offsets.h. */
static void insert_turn(struct editing *editing, const struct dialogue *dialogue,
                        const struct edit *edit, bool is_from_user)
{
    const struct records *const records = &dialogue->records;
    const struct dialogue_turn *const before = dialogue_place_of(dialogue, editing, edit);
    const struct time_text now = time_rfc3339(editing->now);
    CLEANUP(buffer_release) struct buffer item = {0}, event = {0};
    buffer_printf(&item,
                  "{\"timestamp\":\"%s\",\"type\":\"response_item\",\"payload\":{\"type\":"
                  "\"message\",\"id\":\"msg_%s\",\"role\":%s,\"content\":[{\"type\":\"%s\","
                  "\"text\":",
                  now.string, uuid_text_random().string, is_from_user ? ROLE_USER : ROLE_ASSISTANT,
                  is_from_user ? "input_text" : "output_text");
    json_quote(&item, edit->text);
    buffer_add_string(&item, "}]}}");
    dialogue_insert(editing, before, records->list, &item);

    /* What a paginated thread shows comes from Codex's database, so an event would not be read. */
    if (records->count > 0 && json_get(records->items[0], "ordinal").data)
        return;
    buffer_printf(&event,
                  "{\"timestamp\":\"%s\",\"type\":\"event_msg\",\"payload\":{\"type\":\"%s\","
                  "\"message\":",
                  now.string, is_from_user ? "user_message" : "agent_message");
    json_quote(&event, edit->text);
    buffer_add_string(&event, "}}");
    dialogue_insert(editing, before, records->list, &event);
}

static int restructure(struct editing *editing)
{
    CLEANUP(dialogue_release) struct dialogue dialogue = dialogue_of(editing->transcript->entry);
    gather(&dialogue);
    int result = dialogue_remove(&dialogue, editing);
    for (size_t i = 0; result == 0 && i < editing->count; i++) {
        const struct edit *const edit = &editing->edits[i];
        bool is_from_user;
        if (edit->type == EDIT_INSERT &&
            (result = edit_is_from_user(editing, edit, &is_from_user)) == 0)
            insert_turn(editing, &dialogue, edit, is_from_user);
    }
    return result;
}

const struct chat_type CODEX_CHAT = {
    .roles = {"user", "assistant"},
    .restructure = restructure,
};

static void find_item_faults(struct faults *faults, size_t index, struct text item)
{
    const struct text signature = json_get(item, "encrypted_content");
    if (json_get_is(item, "type", "message") && json_type(json_get(item, "content")) != JSON_ARRAY)
        faults_add(faults, index, "is a message whose content is no list", TEXT_NONE,
                   "change the \"text\" of its part instead");
    if (json_get_is(item, "role", "user"))
        faults_add_prompt(faults, index);
    if (type_ends_with(item, TEXT("_call")))
        faults_add_call(faults, index, json_get(item, "call_id"));
    if (type_ends_with(item, TEXT("_output")))
        faults_add_result(faults, index, json_get(item, "call_id"));
    if (signature.data || json_get_is(item, "type", "reasoning"))
        faults_add_reasoning(faults, index, item, signature, json_get(item, "id"));
}

void codex_find_faults(const struct records *records, struct faults *faults)
{
    const bool is_paginated = records->count > 0 && json_get(records->items[0], "ordinal").data;
    uint64_t next = 0;
    bool may_skip = true; /* a line that does not parse may have had an ordinal */
    for (size_t i = 0; i < records->count; i++) {
        const struct text record = records->items[i], ordinal = json_get(record, "ordinal");
        if (!record.data || json_type(record) == JSON_STRING) {
            may_skip = true;
            continue;
        }
        uint64_t number;
        if (!json_get(record, "type").data || !json_get(record, "timestamp").data)
            faults_add(faults, i, "has no \"type\" or no \"timestamp\"", TEXT_NONE, "give it both");
        if (json_unsigned(ordinal, &number)) {
            if (number < next || (number > next && !may_skip))
                faults_add(faults, i, "breaks the sequence with the ordinal", ordinal,
                           "leave the ordinals and the order of the records as they were");
            next = number + 1;
            may_skip = false;
        } else if (is_paginated) {
            faults_add(faults, i, "is new, and Codex has no ordinal free there", TEXT_NONE,
                       "add turns only at the end or in place of others, or change a text instead");
        }
        if (json_get_is(record, "type", "response_item"))
            find_item_faults(faults, i, json_get(record, "payload"));
        for (struct json_cursor at = json_cursor(json_get(record, "payload.replacement_history"));
             json_next(&at);)
            find_item_faults(faults, i, at.value);
    }
}
