#include "format/builtin/pi/session.h"

#include "format/agent/chain.h"
#include "json/string.h"
#include "json/value.h"

#include <inttypes.h>
#include <stdlib.h>

bool pi_is_header(struct text record)
{
    return json_get_is(record, "type", "session") &&
           json_type(json_get(record, "id")) == JSON_STRING;
}

/* Version 1 has no ids, so its chain is empty and all its records count. */
static struct chain read_chain(const struct records *records)
{
    struct chain chain = chain_new(records->count);
    size_t last = RECORD_NONE;
    for (size_t i = 0; i < chain.count; i++) {
        if (pi_is_header(records->items[i]))
            continue;
        const struct pick picks[] = {{TEXT("id"), &chain.links[i].id},
                                     {TEXT("parentId"), &chain.links[i].parent_id}};
        record_pick(records->items[i], picks, COUNT_OF(picks));
        if (json_type(chain.links[i].id) == JSON_STRING)
            last = i;
    }
    chain_connect(&chain, false);
    chain_mark_path(&chain, last);
    return chain;
}

static void add_content(struct dialogue *dialogue, size_t turn, struct text content)
{
    dialogue_add_text(dialogue, turn, content);
    for (struct json_cursor at = json_cursor(content); json_next(&at);) {
        const struct text block = at.value, type = json_get(block, "type");
        if (json_string_is(type, TEXT("text")))
            dialogue_add_text(dialogue, turn, json_get(block, "text"));
        else if (json_string_is(type, TEXT("toolCall")))
            dialogue_add_call(dialogue, turn, json_get(block, "id"), json_get(block, "name"),
                              json_get(block, "arguments"));
        else
            dialogue_add_mark(dialogue, turn,
                              json_string_is(type, TEXT("image")) ? PART_ATTACHMENT : PART_OTHER,
                              type, json_get(block, "thinking"));
    }
}

/* `replacement` is what a later "context_edit" puts in place of the content, or missing. */
static size_t add_record(struct dialogue *dialogue, struct text record, struct text replacement)
{
    const struct text message = json_get(record, "message"), role = json_get(message, "role");
    const struct text content = json_get(replacement.data ? replacement : message, "content");
    struct dialogue_turn head = {.id = json_get(record, "id"),
                                 .time = json_get(record, "timestamp"),
                                 .list = dialogue->records.list,
                                 .node = record,
                                 .message = message,
                                 .is_dropped = json_type(replacement) == JSON_NULL};
    size_t turn = TURN_NONE;
    if (json_string_is(role, TEXT("toolResult"))) {
        turn = dialogue_add_result(dialogue, json_get(message, "toolCallId"), content);
        dialogue_own(dialogue, turn, head.list, record);
    } else if (json_string_is(role, TEXT("user")) || json_string_is(role, TEXT("assistant"))) {
        head.role = json_string_is(role, TEXT("user")) ? ROLE_USER : ROLE_ASSISTANT;
        turn = dialogue_begin(dialogue, head);
        add_content(dialogue, turn, content);
    } else if (json_string_is(role, TEXT("bashExecution"))) {
        head.role = ROLE_USER;
        turn = dialogue_begin(dialogue, head);
        dialogue_add_mark(dialogue, turn, PART_TOOL_CALL, TEXT("\"bash\""),
                          json_get(message, "command"));
        dialogue_add_mark(dialogue, turn, PART_TOOL_RESULT, TEXT_NONE, json_get(message, "output"));
    } else if (json_get_is(record, "type", "compaction") ||
               json_get_is(record, "type", "branch_summary")) {
        head.role = ROLE_SUMMARY;
        turn = dialogue_begin(dialogue, head);
        dialogue_add_text(dialogue, turn, json_get(record, "summary"));
    }
    return turn;
}

static const struct link *target_of(const struct chain *chain, struct text record)
{
    return json_get_is(record, "type", "label") || json_get_is(record, "type", "context_edit")
               ? chain_find(chain, json_get(record, "targetId"))
               : NULL;
}

static struct chain gather(struct dialogue *dialogue)
{
    const struct records *const records = &dialogue->records;
    struct chain chain = read_chain(records);
    CLEANUP(pointer_free) struct text *replacements = calloc(chain.count + 1, sizeof(struct text));
    dialogue->failed |= chain.failed || !replacements;
    for (size_t i = 0; replacements && i < chain.count; i++) {
        const struct link *const target = target_of(&chain, records->items[i]);
        const struct text replacement =
            target ? json_get(records->items[i], "replacement") : TEXT_NONE;
        if (replacement.data && chain.links[i].is_on_path)
            replacements[target - chain.links] = replacement;
    }
    for (size_t i = 0; replacements && i < chain.count; i++) {
        const struct link *const target = target_of(&chain, records->items[i]);
        if (target) {
            chain.links[i].turn = target->turn;
            dialogue_own(dialogue, target->turn, records->list, records->items[i]);
        } else if (chain.links[i].is_on_path || chain.last == RECORD_NONE) {
            chain.links[i].turn = add_record(dialogue, records->items[i], replacements[i]);
        }
    }
    return chain;
}

bool pi_turns(struct text entry, struct turns *turns)
{
    CLEANUP(dialogue_release) struct dialogue dialogue = dialogue_of(entry);
    CLEANUP(chain_release) struct chain chain = gather(&dialogue);
    return dialogue_report(&dialogue, turns);
}

/* pi takes its model from the latest reply, so a new reply names that of the context, a message. */
static void make_record(const void *context, const struct new_link *link, struct buffer *out)
{
    static const char *const SHARED[] = {"api", "provider", "model"};
    const struct text *const reply = context;
    buffer_printf(out,
                  "{\"type\":\"message\",\"id\":%.*s,\"parentId\":%.*s,\"timestamp\":\"%s\","
                  "\"message\":{\"role\":%s,\"content\":[{\"type\":\"text\",\"text\":",
                  (int)link->id.size, link->id.data, (int)link->parent_id.size,
                  link->parent_id.data, time_rfc3339(link->now).string,
                  link->is_from_user ? ROLE_USER : ROLE_ASSISTANT);
    json_quote(out, link->text);
    buffer_add_string(out, "}]");
    for (size_t i = 0; !link->is_from_user && i < COUNT_OF(SHARED); i++) {
        const struct text value = json_get(*reply, SHARED[i]);
        buffer_printf(out, ",\"%s\":", SHARED[i]);
        buffer_add(out, value.data ? value : TEXT("\"unknown\""));
    }
    if (!link->is_from_user)
        buffer_add_string(out, ",\"usage\":{\"input\":0,\"output\":0,\"cacheRead\":0,"
                               "\"cacheWrite\":0,\"totalTokens\":0,\"cost\":{\"input\":0,"
                               "\"output\":0,\"cacheRead\":0,\"cacheWrite\":0,\"total\":0}},"
                               "\"stopReason\":\"stop\"");
    buffer_printf(out, ",\"timestamp\":%" PRId64 "}}", link->now / MILLISECOND);
}

/* A compaction keeps the records from one on. If that is gone, the next that stays takes over. */
static void mend_compaction(const struct chain *chain, const struct dialogue *dialogue,
                            size_t index, struct json_patch *patch)
{
    const struct text first_id = json_get(dialogue->records.items[index], "firstKeptEntryId");
    const struct link *const first = chain_find(chain, first_id);
    if (!first || !link_is_removed(first, dialogue))
        return;
    const struct link *kept = &chain->links[index];
    for (size_t at = index; chain->links[at].parent<at && & chain->links[at]> first;
         at = chain->links[at].parent)
        if (!link_is_removed(&chain->links[at], dialogue))
            kept = &chain->links[at];
    json_patch_replace(patch, first_id, kept->id);
}

static int restructure(struct editing *editing)
{
    CLEANUP(dialogue_release) struct dialogue dialogue = dialogue_of(editing->transcript->entry);
    CLEANUP(chain_release) struct chain chain = gather(&dialogue);
    if (!dialogue.failed && chain.last == RECORD_NONE && dialogue.count > 0)
        return error_set(editing->error, ERROR_INVALID,
                         "this session's records have no ids yet; open it once in pi, which adds "
                         "them");
    struct text reply = TEXT_NONE;
    for (size_t i = 0; i < dialogue.count; i++)
        if (strcmp(dialogue.turns[i].role, ROLE_ASSISTANT) == 0)
            reply = dialogue.turns[i].message;
    const int result = chain_restructure(&chain, &dialogue, editing,
                                         &(struct link_maker){PI_ID_SIZE, make_record, &reply});
    for (size_t i = 0; result == 0 && i < chain.count; i++)
        if (json_get_is(dialogue.records.items[i], "type", "compaction"))
            mend_compaction(&chain, &dialogue, i, &editing->patch);
    return result;
}

const struct chat_type PI_CHAT = {
    .roles = {"user", "assistant"},
    .restructure = restructure,
};

static void find_message_faults(struct faults *faults, size_t index, struct text id,
                                struct text message)
{
    const struct text content = json_get(message, "content");
    if (json_get_is(message, "role", "toolResult"))
        faults_add_result(faults, index, json_get(message, "toolCallId"));
    if (json_get_is(message, "role", "user"))
        faults_add_prompt(faults, index);
    if (!message.data || json_get_is(message, "role", "user") ||
        json_get_is(message, "role", "assistant"))
        faults_check_content(faults, index, content);
    if (json_get_is(message, "role", "assistant") && json_type(content) == JSON_STRING)
        faults_add(faults, index, "is a reply whose content is no list", TEXT_NONE,
                   "change the \"text\" of its block instead");
    for (struct json_cursor at = json_cursor(content); json_next(&at);) {
        const struct text block = at.value;
        if (json_get_is(block, "type", "toolCall")) {
            faults_add_call(faults, index, json_get(block, "id"));
            faults_add_reasoning(faults, index, block, json_get(block, "thoughtSignature"),
                                 json_get(block, "id"));
        } else if (json_get_is(block, "type", "thinking")) {
            faults_add_reasoning(faults, index, block, json_get(block, "thinkingSignature"), id);
        }
    }
}

void pi_find_faults(const struct records *records, struct faults *faults)
{
    CLEANUP(chain_release) struct chain chain = read_chain(records);
    chain_find_faults(&chain, faults);
    for (size_t i = 0; i < chain.count; i++) {
        const struct text record = records->items[i];
        if (json_get_is(record, "type", "message"))
            find_message_faults(faults, i, chain.links[i].id, json_get(record, "message"));
        else if (json_get_is(record, "type", "compaction"))
            chain_check_reference(&chain, faults, i, json_get(record, "firstKeptEntryId"),
                                  "set \"firstKeptEntryId\" to the next record that stays");
        if (json_type(record) == JSON_OBJECT && !pi_is_header(record) &&
            chain.last != RECORD_NONE && !(chain.links[i].id.data && chain.links[i].parent_id.data))
            faults_add(faults, i, "has no \"id\" or no \"parentId\"", TEXT_NONE, "give it both");
    }
}
