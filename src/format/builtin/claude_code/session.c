#include "format/builtin/claude_code/session.h"

#include "format/agent/chain.h"
#include "format/agent/revise.h"
#include "json/string.h"
#include "json/value.h"

#include <stdlib.h>

struct record {
    struct text type;
    struct text message;
    struct text time;
    struct text is_sidechain;
    struct text is_meta;
    struct text is_summary;
    struct text compaction;
};

struct session {
    struct record *records;
    struct chain chain;
};

static void session_release(struct session *session)
{
    free(session->records);
    chain_release(&session->chain);
}

static bool is_true(struct text value)
{
    return text_equal(value, TEXT("true"));
}

static bool is_type(const struct record *record, const char *type)
{
    return json_string_is(record->type, text_of(type));
}

static bool is_message(const struct record *record)
{
    return is_type(record, "user") || is_type(record, "assistant");
}

static bool is_tool_result(const struct record *record)
{
    struct json_cursor at = json_cursor(json_get(record->message, "content"));
    return is_type(record, "user") && json_next(&at) &&
           json_get_is(at.value, "type", "tool_result");
}

/* A compaction starts a new root, which names the record before it as its logical parent. */
static struct session session_read(const struct records *records)
{
    struct session session = {calloc(records->count + 1, sizeof(struct record)), {.failed = true}};
    if (session.records)
        session.chain = chain_new(records->count);
    for (size_t i = 0; i < session.chain.count; i++) {
        struct record *const record = &session.records[i];
        struct text id, parent, logical_parent;
        const struct pick picks[] = {
            {TEXT("type"), &record->type},
            {TEXT("message"), &record->message},
            {TEXT("timestamp"), &record->time},
            {TEXT("isSidechain"), &record->is_sidechain},
            {TEXT("isMeta"), &record->is_meta},
            {TEXT("isCompactSummary"), &record->is_summary},
            {TEXT("compactMetadata"), &record->compaction},
            {TEXT("uuid"), &id},
            {TEXT("parentUuid"), &parent},
            {TEXT("logicalParentUuid"), &logical_parent},
        };
        record_pick(records->items[i], picks, COUNT_OF(picks));
        const bool is_logical = json_type(parent) == JSON_NULL && logical_parent.data;
        session.chain.links[i].id = parent.data ? id : TEXT_NONE;
        session.chain.links[i].parent_id = is_logical ? logical_parent : parent;
    }
    chain_connect(&session.chain, true);
    return session;
}

/* The latest message of the main conversation. In a sub-agent's file, all are side chains. */
static size_t find_leaf(const struct session *session)
{
    size_t side = RECORD_NONE;
    for (size_t i = session->chain.count; i-- > 0;) {
        const struct record *const record = &session->records[i];
        if (!session->chain.links[i].id.data || !is_message(record) || is_true(record->is_meta))
            continue;
        if (!is_true(record->is_sidechain))
            return i;
        if (side == RECORD_NONE)
            side = i;
    }
    return side;
}

static bool is_same_reply(const struct record *a, const struct record *b)
{
    const struct text id = json_get(a->message, "id");
    return is_type(a, "assistant") && id.data && text_equal(id, json_get(b->message, "id"));
}

static void mark_conversation(struct session *session)
{
    struct link *const links = session->chain.links;
    size_t last = find_leaf(session);
    for (size_t i = last; i < session->chain.count; i++)
        if (links[i].parent == last &&
            session->records[i].is_sidechain.size == session->records[last].is_sidechain.size)
            last = i;
    chain_mark_path(&session->chain, last);
    /* Tools that ran at the same time leave their calls and results beside the path. */
    for (size_t i = 0; i < session->chain.count; i++) {
        const size_t parent = links[i].parent;
        if (!links[i].is_on_path && parent != RECORD_NONE && links[parent].is_on_path &&
            chain_find(&session->chain, links[i].id) == &links[i])
            links[i].is_on_path = is_tool_result(&session->records[i]) ||
                                  is_same_reply(&session->records[i], &session->records[parent]);
    }
}

static void add_content(struct dialogue *dialogue, size_t turn, struct text content)
{
    dialogue_add_text(dialogue, turn, content);
    for (struct json_cursor at = json_cursor(content); json_next(&at);) {
        const struct text block = at.value, type = json_get(block, "type");
        if (json_string_is(type, TEXT("text")))
            dialogue_add_text(dialogue, turn, json_get(block, "text"));
        else if (json_string_is(type, TEXT("tool_use")))
            dialogue_add_call(dialogue, turn, json_get(block, "id"), json_get(block, "name"),
                              json_get(block, "input"));
        else if (json_string_is(type, TEXT("tool_result")))
            dialogue_add_result(dialogue, json_get(block, "tool_use_id"),
                                json_get(block, "content"));
        else if (json_get(block, "source").data)
            dialogue_add_mark(dialogue, turn, PART_ATTACHMENT, type, TEXT_NONE);
        else
            dialogue_add_mark(dialogue, turn, PART_OTHER, type, json_get(block, "thinking"));
    }
}

static size_t begin_turn(struct dialogue *dialogue, struct session *session, size_t index,
                         const char *role)
{
    const struct record *const record = &session->records[index];
    struct link *const link = &session->chain.links[index];
    link->turn =
        dialogue_begin(dialogue, (struct dialogue_turn){.role = role,
                                                        .id = link->id,
                                                        .time = record->time,
                                                        .list = dialogue->records.list,
                                                        .node = dialogue->records.items[index],
                                                        .message = record->message});
    return link->turn;
}

/* The records that a later one may add to. */
struct recent {
    size_t prompt;
    size_t reply;
};

static void add_message(struct dialogue *dialogue, struct session *session, size_t index,
                        struct recent *recent)
{
    const struct record *const record = &session->records[index];
    struct link *const links = session->chain.links;
    const struct text content = json_get(record->message, "content");
    const size_t parent = links[index].parent;
    size_t turn = TURN_NONE;
    if (is_tool_result(record)) {
        struct json_cursor at = json_cursor(content);
        json_next(&at);
        turn = dialogue_find_call(dialogue, json_get(at.value, "tool_use_id"));
    } else if (recent->reply != RECORD_NONE &&
               is_same_reply(record, &session->records[recent->reply])) {
        turn = links[recent->reply].turn;
    } else if (is_true(record->is_summary)) {
        const bool has_boundary = parent < index && session->records[parent].compaction.data &&
                                  links[parent].turn == TURN_NONE;
        turn = begin_turn(dialogue, session, has_boundary ? parent : index, ROLE_SUMMARY);
    } else if (is_type(record, "user")) {
        turn = begin_turn(dialogue, session, index, ROLE_USER);
        recent->prompt = index;
    } else {
        turn = begin_turn(dialogue, session, index, ROLE_ASSISTANT);
        recent->reply = index;
    }
    if (links[index].turn == TURN_NONE)
        dialogue_own(dialogue, turn, dialogue->records.list, dialogue->records.items[index]);
    links[index].turn = turn;
    add_content(dialogue, turn, content);
}

static void add_copies_in(struct dialogue *dialogue, struct text content)
{
    dialogue_add_copy(dialogue, dialogue_find_text(dialogue, content), content);
    for (struct json_cursor at = json_cursor(content); json_next(&at);) {
        const struct text text = json_get(at.value, "text");
        dialogue_add_copy(dialogue, dialogue_find_text(dialogue, text), text);
    }
}

static struct session gather(struct dialogue *dialogue)
{
    struct session session = session_read(&dialogue->records);
    mark_conversation(&session);
    dialogue->failed |= session.chain.failed;
    struct recent recent = {RECORD_NONE, RECORD_NONE};
    for (size_t i = 0; i < session.chain.count; i++) {
        const struct record *const record = &session.records[i];
        const struct text whole = dialogue->records.items[i];
        if (is_message(record) && !is_true(record->is_meta)) {
            if (session.chain.links[i].is_on_path)
                add_message(dialogue, &session, i, &recent);
            else if (is_type(record, "user") && !is_tool_result(record))
                recent.prompt = i;
        } else if (is_type(record, "queue-operation")) {
            dialogue_expect_copy(dialogue, json_get(whole, "content"), TEXT_NONE);
        } else if (is_type(record, "api-request-blob")) {
            add_copies_in(dialogue, json_get(record->message, "content"));
        } else if (is_type(record, "last-prompt") && recent.prompt != RECORD_NONE) {
            dialogue_own(dialogue, session.chain.links[recent.prompt].turn, dialogue->records.list,
                         whole);
        }
    }
    return session;
}

bool claude_code_turns(struct text entry, struct turns *turns)
{
    CLEANUP(dialogue_release) struct dialogue dialogue = dialogue_of(entry);
    CLEANUP(session_release) struct session session = gather(&dialogue);
    return dialogue_report(&dialogue, turns);
}

/* A "last-prompt" record has a prompt's start on one line, so it is no exact copy. */
static int update_last_prompt(struct editing *editing, const struct edit *edit)
{
    if (edit->type != EDIT_TEXT || !edit->part || !json_get_is(edit->turn->node, "type", "user") ||
        content_first_text(json_get(edit->turn->message, "content")).data !=
            edit->part->stored.data)
        return 0;
    CLEANUP(buffer_release) struct buffer text = {0};
    CLEANUP(summary_release) struct summary shortened = SUMMARY_EMPTY;
    json_quote(&text, edit->text);
    if (!text.failed)
        summary_set_prompt(&shortened, buffer_text(&text));
    editing->patch.failed |= text.failed || summary_failed(&shortened);

    struct json_cursor at = {
        .rest = text_between(text_end(edit->turn->node), text_end(editing->transcript->entry))};
    while (json_next(&at) && at.value.data[0] != ']') {
        const struct record record = {.type = json_get(at.value, "type"),
                                      .message = json_get(at.value, "message")};
        if (is_type(&record, "last-prompt"))
            json_patch_replace_string(&editing->patch, json_get(at.value, "lastPrompt"),
                                      buffer_text(&shortened.title));
        else if (is_type(&record, "user") && !is_tool_result(&record) &&
                 !is_true(json_get(at.value, "isMeta")))
            break;
    }
    return 0;
}

/* Records from which a new one takes what all of a session's have in common. */
struct models {
    struct text any;
    struct text reply;
};

static void make_record(const void *context, const struct new_link *link, struct buffer *out)
{
    static const char *const SHARED[] = {"isSidechain", "agentId",   "userType", "entrypoint",
                                         "cwd",         "sessionId", "version",  "gitBranch"};
    const struct models *const models = context;
    const struct text model = json_get(models->reply, "message.model");
    buffer_add_string(out, "{\"parentUuid\":");
    buffer_add(out, link->parent_id);
    if (link->is_from_user) {
        buffer_add_string(out, ",\"type\":\"user\",\"message\":{\"role\":\"user\",\"content\":");
        json_quote(out, link->text);
    } else {
        buffer_printf(out,
                      ",\"type\":\"assistant\",\"message\":{\"id\":\"%s\",\"type\":\"message\","
                      "\"role\":\"assistant\",\"model\":",
                      uuid_text_random().string);
        buffer_add(out, model.data ? model : TEXT("\"<synthetic>\""));
        buffer_add_string(out, ",\"content\":[{\"type\":\"text\",\"text\":");
        json_quote(out, link->text);
        buffer_add_string(out, "}],\"stop_reason\":\"end_turn\",\"stop_sequence\":null,"
                               "\"usage\":{\"input_tokens\":0,\"output_tokens\":0}");
    }
    buffer_printf(out, "},\"uuid\":%.*s,\"timestamp\":\"%s\"", (int)link->id.size, link->id.data,
                  time_rfc3339(link->now).string);
    for (size_t i = 0; i < COUNT_OF(SHARED); i++) {
        const struct text value = json_get(models->any, SHARED[i]);
        if (value.data) {
            buffer_printf(out, ",\"%s\":", SHARED[i]);
            buffer_add(out, value);
        }
    }
    buffer_add_byte(out, '}');
}

static int restructure(struct editing *editing)
{
    CLEANUP(dialogue_release) struct dialogue dialogue = dialogue_of(editing->transcript->entry);
    CLEANUP(session_release) struct session session = gather(&dialogue);
    struct chain *const chain = &session.chain;
    struct models models = {0};
    for (size_t i = 0; i < chain->count; i++) {
        if (chain->links[i].is_on_path && is_message(&session.records[i]))
            models.any = dialogue.records.items[i];
        if (chain->links[i].is_on_path && is_type(&session.records[i], "assistant"))
            models.reply = models.any;
    }
    const struct link_maker maker = {sizeof(struct uuid_text) - 1, make_record, &models};
    const int result = chain_restructure(chain, &dialogue, editing, &maker);
    for (size_t i = 0; result == 0 && i < chain->count; i++) {
        if (!is_type(&session.records[i], "last-prompt"))
            continue;
        const struct text leaf = json_get(dialogue.records.items[i], "leafUuid");
        const struct link *const link = chain_find(chain, leaf);
        if (link)
            json_patch_replace(&editing->patch, leaf,
                               (size_t)(link - chain->links) == chain->last ? chain->last_id
                                                                            : link->heir);
    }
    return result;
}

const struct chat_type CLAUDE_CODE_CHAT = {
    .roles = {"user", "assistant"},
    .intercept = update_last_prompt,
    .restructure = restructure,
};

static void find_block_faults(struct faults *faults, size_t index, struct text id,
                              struct text content)
{
    for (struct json_cursor at = json_cursor(content); json_next(&at);) {
        const struct text block = at.value, type = json_get(block, "type");
        if (json_string_is(type, TEXT("tool_use")))
            faults_add_call(faults, index, json_get(block, "id"));
        else if (json_string_is(type, TEXT("tool_result")))
            faults_add_result(faults, index, json_get(block, "tool_use_id"));
        else if (json_string_is(type, TEXT("thinking")))
            faults_add_reasoning(faults, index, block, json_get(block, "signature"), id);
        else if (json_string_is(type, TEXT("redacted_thinking")))
            faults_add_reasoning(faults, index, block, json_get(block, "data"), id);
        if (json_string_is(type, TEXT("thinking")) && json_get(block, "signature").size <= 2)
            faults_add(faults, index, "has lost the signature of its signed reasoning", id,
                       "leave the block as it was, or remove it whole");
    }
}

static void find_compaction_faults(const struct chain *chain, struct faults *faults, size_t index,
                                   struct text compaction)
{
    static const char *const LISTS[] = {"preservedSegment", "preservedMessages"};
    for (size_t i = 0; i < COUNT_OF(LISTS); i++)
        for (struct text rest = json_get(compaction, LISTS[i]), id;
             (id = record_next_string(&rest)).data;)
            chain_check_reference(chain, faults, index, id,
                                  "this compaction carries it over, so change its text instead, "
                                  "or remove the summary too");
}

void claude_code_find_faults(const struct records *records, struct faults *faults)
{
    CLEANUP(session_release) struct session session = session_read(records);
    chain_find_faults(&session.chain, faults);
    for (size_t i = 0; i < session.chain.count; i++) {
        const struct record *const record = &session.records[i];
        find_compaction_faults(&session.chain, faults, i, record->compaction);
        if (!is_message(record))
            continue;
        const struct text content = json_get(record->message, "content");
        if (!session.chain.links[i].id.data)
            faults_add(faults, i, "is a message without \"uuid\" or \"parentUuid\"", TEXT_NONE,
                       "give it both");
        if (is_type(record, "user") && !is_tool_result(record))
            faults_add_prompt(faults, i);
        faults_check_content(faults, i, content);
        find_block_faults(faults, i, session.chain.links[i].id, content);
    }
}
