#include "format/builtin/gemini_cli/session.h"

#include "format/agent/dialogue.h"
#include "format/agent/revise.h"
#include "format/builtin/gemini_cli/replay.h"
#include "json/string.h"
#include "json/value.h"

static bool has_part(struct text content, const char *kind)
{
    for (struct json_cursor at = json_cursor(content); json_next(&at);)
        if (json_get(at.value, kind).data)
            return true;
    return false;
}

/* Older calls have no id, and are answered by name. */
static struct text call_id(struct text call)
{
    const struct text id = json_get(call, "id");
    return id.data ? id : json_get(call, "name");
}

static void add_parts(struct dialogue *dialogue, size_t turn, struct text content)
{
    dialogue_add_text(dialogue, turn, content);
    for (struct json_cursor at = json_cursor(content); json_next(&at);) {
        const struct text part = at.value, call = json_get(part, "functionCall");
        const struct text response = json_get(part, "functionResponse");
        const struct text text = json_type(part) == JSON_STRING ? part : json_get(part, "text");
        if (call.data)
            dialogue_add_mark(dialogue, turn, PART_TOOL_CALL, json_get(call, "name"),
                              json_get(call, "args"));
        else if (response.data)
            dialogue_add_mark(dialogue, turn, PART_TOOL_RESULT, TEXT_NONE,
                              json_get(response, "response"));
        else if (text_equal(json_get(part, "thought"), TEXT("true")))
            dialogue_add_mark(dialogue, turn, PART_OTHER, TEXT("\"thinking\""), text);
        else if (text.data)
            dialogue_add_text(dialogue, turn, text);
        else
            dialogue_add_mark(dialogue, turn, PART_ATTACHMENT,
                              json_get(part, "inlineData.mimeType"), TEXT_NONE);
    }
}

/* The owner makes parts of "thoughts" and "toolCalls", unless the content has such parts. */
static void add_reply(struct dialogue *dialogue, const struct replayed *message, bool is_answered)
{
    const bool is_whole =
        has_part(message->content, "functionCall") || has_part(message->content, "thought");
    for (struct json_cursor at = json_cursor(json_get(message->latest, "thoughts"));
         !is_whole && json_next(&at);)
        dialogue_add_mark(dialogue, message->turn, PART_OTHER, TEXT("\"thinking\""),
                          json_get(at.value, "description"));
    add_parts(dialogue, message->turn, message->content);
    for (struct json_cursor at = json_cursor(json_get(message->latest, "toolCalls"));
         json_next(&at);) {
        const struct text result = json_get(at.value, "result");
        if (!is_whole)
            dialogue_add_mark(dialogue, message->turn, PART_TOOL_CALL, json_get(at.value, "name"),
                              json_get(at.value, "args"));
        if (!is_answered && result.data)
            dialogue_add_mark(dialogue, message->turn, PART_TOOL_RESULT, TEXT_NONE, result);
    }
}

static bool is_answered(const struct replay *replay, size_t position)
{
    while (++position < replay->count)
        if (replay->order[position])
            return has_part(replay->order[position]->content, "functionResponse");
    return false;
}

static void add_copies(struct dialogue *dialogue, const struct mention *mention)
{
    static const char *const PATHS[] = {"content", "displayContent", "$patch.content"};
    const size_t turn = mention->message->turn;
    for (size_t i = 0; i < COUNT_OF(PATHS); i++) {
        const struct text content = json_get(mention->value, PATHS[i]);
        if (content.data == mention->message->content.data)
            continue;
        dialogue_add_copy(dialogue, turn, content);
        for (struct json_cursor at = json_cursor(content); json_next(&at);)
            dialogue_add_copy(dialogue, turn, json_get(at.value, "text"));
    }
}

static struct replay gather_session(struct dialogue *dialogue)
{
    struct replay replay = replay_records(&dialogue->records, NULL);
    dialogue->failed |= replay.failed;
    size_t reply = TURN_NONE;
    for (size_t i = 0; i < replay.count; i++) {
        struct replayed *const message = replay.order[i];
        if (!message)
            continue;
        struct dialogue_turn head = {.id = message->id,
                                     .time = json_get(message->latest, "timestamp"),
                                     .list = message->list,
                                     .node = message->node};
        const struct text first = content_first_text(message->content);
        if (json_get_is(message->latest, "type", "gemini")) {
            head.role = ROLE_ASSISTANT;
            message->turn = reply = dialogue_begin(dialogue, head);
            add_reply(dialogue, message, is_answered(&replay, i));
        } else if (json_get_is(message->latest, "type", "user")) {
            head.role = ROLE_USER;
            if (has_part(message->content, "functionResponse"))
                message->turn = reply;
            else if (!first.data || gemini_is_prompt(first))
                message->turn = dialogue_begin(dialogue, head);
            add_parts(dialogue, message->turn, message->content);
        }
    }
    for (size_t i = 0; i < replay.mention_count; i++) {
        const struct mention *const mention = &replay.mentions[i];
        const size_t turn = mention->message->turn;
        if (turn != TURN_NONE && dialogue->turns[turn].node.data != mention->value.data)
            dialogue_own(dialogue, turn, mention->list, mention->value);
        add_copies(dialogue, mention);
    }
    return replay;
}

bool gemini_session_turns(struct text entry, struct turns *turns)
{
    CLEANUP(dialogue_release) struct dialogue dialogue = dialogue_of(entry);
    CLEANUP(replay_release) struct replay replay = gather_session(&dialogue);
    return dialogue_report(&dialogue, turns);
}

/* Wherever a patch puts the next turn in order, it must put the new message before that. */
static void insert_in_orders(struct editing *editing, const struct replay *replay,
                             const struct dialogue_turn *before, const char *id)
{
    CLEANUP(buffer_release) struct buffer string = {0};
    json_quote(&string, text_of(id));
    editing->patch.failed |= string.failed;
    for (size_t i = 0; before && !string.failed && i < replay->mention_count; i++) {
        const struct mention *const mention = &replay->mentions[i];
        if (text_equal(mention->value, before->id))
            json_patch_insert(&editing->patch, mention->list, mention->value, TEXT_NONE,
                              buffer_text(&string));
    }
}

static int restructure_session(struct editing *editing)
{
    CLEANUP(dialogue_release) struct dialogue dialogue = dialogue_of(editing->transcript->entry);
    CLEANUP(replay_release) struct replay replay = gather_session(&dialogue);
    const struct text inner =
        dialogue.records.count == 1 ? json_get(dialogue.records.items[0], "messages") : TEXT_NONE;
    int result = dialogue_remove(&dialogue, editing);
    for (size_t i = 0; result == 0 && i < editing->count; i++) {
        const struct edit *const edit = &editing->edits[i];
        bool is_from_user;
        if (edit->type != EDIT_INSERT ||
            (result = edit_is_from_user(editing, edit, &is_from_user)) < 0)
            continue;
        const struct uuid_text id = uuid_text_random();
        CLEANUP(buffer_release) struct buffer message = {0};
        buffer_printf(
            &message, "{\"id\":\"%s\",\"timestamp\":\"%s\",\"type\":\"%s\",\"content\":[{\"text\":",
            id.string, time_rfc3339(editing->now).string, is_from_user ? "user" : "gemini");
        json_quote(&message, edit->text);
        buffer_add_string(&message, "}]}");
        const struct dialogue_turn *const before = dialogue_place_of(&dialogue, editing, edit);
        dialogue_insert(editing, before, inner.data ? inner : dialogue.records.list, &message);
        insert_in_orders(editing, &replay, before, id.string);
    }
    return result;
}

const struct chat_type GEMINI_SESSION_CHAT = {
    .roles = {"user", "assistant"},
    .restructure = restructure_session,
};

static void find_part_faults(struct faults *faults, size_t record, struct text id,
                             struct text content)
{
    faults_check_content(faults, record, content);
    for (struct json_cursor at = json_cursor(content); json_next(&at);) {
        const struct text call = json_get(at.value, "functionCall");
        const struct text signature = json_get(at.value, "thoughtSignature");
        faults_add_call(faults, record, call_id(call));
        faults_add_result(faults, record, call_id(json_get(at.value, "functionResponse")));
        if (call.data || signature.data || json_get(at.value, "thought").data)
            faults_add_reasoning(faults, record, at.value, signature,
                                 call.data ? json_get(call, "id") : id);
    }
}

static void find_setting_faults(const struct records *records, struct faults *faults)
{
    static const char *const KEYS[] = {"sessionId", "projectHash"};
    for (size_t key = 0; key < COUNT_OF(KEYS); key++) {
        const struct text first =
            records->count > 0 ? json_get(records->items[0], KEYS[key]) : TEXT_NONE;
        for (size_t i = 1; i < records->count; i++) {
            const struct text value = json_get(json_get(records->items[i], "$set"), KEYS[key]);
            if (value.data && !json_equal(value, first))
                faults_add(faults, i, "contradicts the header with", value, "leave it as it was");
        }
    }
}

void gemini_session_find_faults(const struct records *records, struct faults *faults)
{
    CLEANUP(replay_release) struct replay replay = replay_records(records, faults);
    if (records->count > 0 && !gemini_is_header(records->items[0]))
        faults_add(faults, 0, "is no header, so Gemini CLI would delete the file", TEXT_NONE,
                   "put the header first");
    find_setting_faults(records, faults);
    bool has_content = false;
    for (size_t i = 0; i < replay.count; i++) {
        const struct replayed *const message = replay.order[i];
        if (!message)
            continue;
        const struct text first = content_first_text(message->content);
        const struct text calls = json_get(message->latest, "toolCalls");
        if (json_get_is(message->latest, "type", "user") && gemini_is_prompt(first)) {
            faults_add_prompt(faults, message->record);
            has_content = true;
        }
        has_content |= json_get_is(message->latest, "type", "gemini") &&
                       (first.size > 2 || json_count(calls) > 0);
        find_part_faults(faults, message->record, message->id, message->content);
        for (struct json_cursor at = json_cursor(calls); json_next(&at);) {
            faults_add_call(faults, message->record, call_id(at.value));
            if (json_type(json_get(at.value, "result")) > JSON_NULL)
                faults_add_result(faults, message->record, call_id(at.value));
        }
    }
    if (!has_content)
        faults_add(faults, 0, "heads a session without messages, which Gemini CLI would delete",
                   TEXT_NONE, "keep a turn, or remove the file");
}

struct text gemini_checkpoint_history(struct text record)
{
    const struct text history =
        json_type(record) == JSON_OBJECT ? json_get(record, "history") : record;
    return json_type(history) == JSON_ARRAY ? history : TEXT_NONE;
}

static struct text gather_checkpoint(struct dialogue *dialogue)
{
    const struct text history = dialogue->records.count > 0
                                    ? gemini_checkpoint_history(dialogue->records.items[0])
                                    : TEXT_NONE;
    size_t turn = TURN_NONE;
    for (struct json_cursor at = json_cursor(history); json_next(&at);) {
        const struct text parts = json_get(at.value, "parts");
        const char *const role = json_get_is(at.value, "role", "user") ? ROLE_USER : ROLE_ASSISTANT;
        if (has_part(parts, "functionResponse"))
            dialogue_own(dialogue, turn, history, at.value);
        else
            turn = dialogue_begin(
                dialogue, (struct dialogue_turn){.role = role, .list = history, .node = at.value});
        add_parts(dialogue, turn, parts);
    }
    return history;
}

bool gemini_checkpoint_turns(struct text entry, struct turns *turns)
{
    CLEANUP(dialogue_release) struct dialogue dialogue = dialogue_of(entry);
    gather_checkpoint(&dialogue);
    return dialogue_report(&dialogue, turns);
}

static int restructure_checkpoint(struct editing *editing)
{
    CLEANUP(dialogue_release) struct dialogue dialogue = dialogue_of(editing->transcript->entry);
    const struct text history = gather_checkpoint(&dialogue);
    int result = dialogue_remove(&dialogue, editing);
    for (size_t i = 0; result == 0 && i < editing->count; i++) {
        const struct edit *const edit = &editing->edits[i];
        bool is_from_user;
        if (edit->type != EDIT_INSERT ||
            (result = edit_is_from_user(editing, edit, &is_from_user)) < 0)
            continue;
        CLEANUP(buffer_release) struct buffer content = {0};
        buffer_printf(&content,
                      "{\"role\":\"%s\",\"parts\":[{\"text\":", is_from_user ? "user" : "model");
        json_quote(&content, edit->text);
        buffer_add_string(&content, "}]}");
        dialogue_insert(editing, dialogue_place_of(&dialogue, editing, edit), history, &content);
    }
    return result;
}

const struct chat_type GEMINI_CHECKPOINT_CHAT = {
    .roles = {"user", "assistant"},
    .restructure = restructure_checkpoint,
};

void gemini_checkpoint_find_faults(const struct records *records, struct faults *faults)
{
    const struct text history =
        records->count == 1 ? gemini_checkpoint_history(records->items[0]) : TEXT_NONE;
    if (!history.data)
        faults_add(faults, 0, "is not one list of messages, so Gemini CLI would load it as empty",
                   TEXT_NONE, "keep its \"history\"");
    for (struct json_cursor at = json_cursor(history); json_next(&at);)
        find_part_faults(faults, 0, TEXT_NONE, json_get(at.value, "parts"));
}
