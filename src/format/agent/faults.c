#include "format/agent/faults.h"

#include "base/map.h"
#include "base/utf8.h"
#include "format/rule.h"
#include "json/edit.h"
#include "json/patch.h"
#include "json/value.h"

#include <stdlib.h>

enum {
    SUBJECT_SHOWN_MAX = 100 /* bytes */
};

struct fault {
    size_t record;
    const char *cause;
    struct text subject;
    const char *advice;
    bool may_be_running;
};

struct call {
    size_t record;
    struct text id;
};

struct reasoning {
    size_t record;
    struct text block;
    struct text signature;
    struct text place;
};

struct faults {
    struct fault *items;
    size_t count;
    size_t capacity;
    struct call *calls;
    size_t call_count;
    size_t call_capacity;
    struct map called; /* sets of ids */
    struct map answered;
    struct reasoning *blocks;
    size_t block_count;
    size_t block_capacity;
    size_t last_prompt;
    bool failed;
};

static void faults_release(struct faults *faults)
{
    free(faults->items);
    free(faults->calls);
    free(faults->blocks);
    map_release(&faults->called);
    map_release(&faults->answered);
}

void faults_fail(struct faults *faults)
{
    faults->failed = true;
}

static void add(struct faults *faults, struct fault fault)
{
    faults->failed |= !ARRAY_APPEND(faults->items, faults->count, faults->capacity, fault);
}

void faults_add(struct faults *faults, size_t record, const char *cause, struct text subject,
                const char *advice)
{
    add(faults, (struct fault){record, cause, subject, advice, false});
}

void faults_check_content(struct faults *faults, size_t record, struct text content)
{
    if (!(json_type(content) & (JSON_STRING | JSON_ARRAY)))
        faults_add(faults, record, "is a message without content", TEXT_NONE,
                   "give it a text, or remove the whole record");
}

void faults_add_call(struct faults *faults, size_t record, struct text id)
{
    if (json_type(id) == JSON_STRING)
        faults->failed |= !map_put(&faults->called, id, faults) ||
                          !ARRAY_APPEND(faults->calls, faults->call_count, faults->call_capacity,
                                        (struct call){record, id});
}

void faults_add_result(struct faults *faults, size_t record, struct text id)
{
    if (json_type(id) != JSON_STRING)
        return;
    faults->failed |= !map_put(&faults->answered, id, faults);
    if (!map_get(&faults->called, id))
        faults_add(faults, record, "is a result that does not follow its tool call", id,
                   "keep both the call and its result, or remove both");
}

void faults_add_prompt(struct faults *faults, size_t record)
{
    faults->last_prompt = record;
}

void faults_add_reasoning(struct faults *faults, size_t record, struct text block,
                          struct text signature, struct text place)
{
    const bool is_signed = json_type(signature) == JSON_STRING && signature.size > 2;
    faults->failed |=
        !ARRAY_APPEND(faults->blocks, faults->block_count, faults->block_capacity,
                      (struct reasoning){record, block, is_signed ? signature : TEXT_NONE, place});
}

static struct faults find_in(const struct records *records, fault_finder *find)
{
    struct faults faults = {.failed = records->failed};
    find(records, &faults);
    for (size_t i = 0; i < faults.call_count; i++) {
        const struct call call = faults.calls[i];
        if (!map_get(&faults.answered, call.id))
            add(&faults, (struct fault){call.record, "has no result for the tool call", call.id,
                                        "keep both the call and its result, or remove both",
                                        call.record >= faults.last_prompt});
    }
    return faults;
}

/* Takes over `records`. */
static struct faults find_all(struct records records, fault_finder *find)
{
    const struct faults faults = find_in(&records, find);
    records_release(&records);
    return faults;
}

/* What the old version had, as a sorted set of hashes. */
struct known {
    uint64_t *keys;
    size_t count;
};

static void known_release(struct known *known)
{
    free(known->keys);
}

static int compare_keys(const void *a, const void *b)
{
    const uint64_t left = *(const uint64_t *)a;
    const uint64_t right = *(const uint64_t *)b;
    return (left > right) - (left < right);
}

static uint64_t key_of(const char *kind, struct text value)
{
    return text_hash(text_of(kind)) ^ (value.data ? json_digest_unordered(value) : 0);
}

/* The same for a block with its signature and without. */
static uint64_t key_of_signed_part(const struct reasoning *block)
{
    uint64_t key = 0;
    for (struct json_cursor at = json_cursor(block->block); json_next(&at);)
        if (at.value.data != block->signature.data && !text_equal(at.value, TEXT("null")) &&
            !text_equal(at.value, TEXT("\"\"")))
            key += json_digest(at.key) ^ json_digest_unordered(at.value);
    return key;
}

static bool has_key(const struct known *known, uint64_t key)
{
    return bsearch(&key, known->keys, known->count, sizeof key, compare_keys);
}

static bool is_known(const struct known *known, const char *kind, struct text value)
{
    return has_key(known, key_of(kind, value));
}

/* Changing a block and dropping its signature makes it plain text, which a purge relies on. */
static bool is_tampered(const struct known *known, const struct reasoning *block)
{
    if (is_known(known, "block", block->block))
        return false;
    return block->signature.data ? is_known(known, "signature", block->signature) ||
                                       is_known(known, "place", block->place)
                                 : has_key(known, key_of_signed_part(block));
}

static struct known known_of(const struct faults *old)
{
    struct known known = {calloc(old->count + 4 * old->block_count + 1, sizeof(uint64_t)), 0};
    if (!known.keys)
        return known;
    for (size_t i = 0; i < old->count; i++)
        known.keys[known.count++] = key_of(old->items[i].cause, old->items[i].subject);
    for (size_t i = 0; i < old->block_count; i++) {
        const struct reasoning *const block = &old->blocks[i];
        known.keys[known.count++] = key_of("block", block->block);
        if (!block->signature.data)
            continue;
        known.keys[known.count++] = key_of("signature", block->signature);
        known.keys[known.count++] = key_of_signed_part(block);
        if (block->place.data)
            known.keys[known.count++] = key_of("place", block->place);
    }
    qsort(known.keys, known.count, sizeof known.keys[0], compare_keys);
    return known;
}

int faults_check(const struct revision *revision, fault_finder *find, struct error *error)
{
    if (revision->kind != REVISION_EDIT)
        return 0;
    CLEANUP(faults_release)
    struct faults old = find_all(records_of_lines(&revision->old_lines), find);
    CLEANUP(faults_release) struct faults new = find_all(records_of_lines(&revision->lines), find);
    CLEANUP(known_release) struct known known = known_of(&old);
    if (old.failed || new.failed || !known.keys)
        return error_no_memory(error);

    for (size_t i = 0; i < new.count; i++) {
        const struct fault *const fault = &new.items[i];
        if (is_known(&known, fault->cause, fault->subject) ||
            (fault->may_be_running && !map_get(&old.called, fault->subject)))
            continue;
        const struct text shown = utf8_cut(fault->subject, SUBJECT_SHOWN_MAX);
        return error_set(error, ERROR_INVALID, "records[%zu] %s%s%.*s; %s", fault->record,
                         fault->cause, shown.size > 0 ? " " : "", (int)shown.size,
                         shown.size > 0 ? shown.data : "", fault->advice);
    }
    for (size_t i = 0; i < new.block_count; i++) {
        const struct reasoning *const block = &new.blocks[i];
        if (is_tampered(&known, block))
            return error_set(error, ERROR_INVALID,
                             "records[%zu] changes signed reasoning, which the model's vendor "
                             "would refuse; leave it as it was, or remove it whole",
                             block->record);
    }
    return 0;
}

void faults_warn(struct text entry, fault_finder *find, const struct reporter *reporter)
{
    if (!reporter->wants_warnings)
        return;
    CLEANUP(records_release) struct records records = records_of_entry(entry);
    if (records.count == 0)
        return;
    CLEANUP(faults_release) struct faults faults = find_in(&records, find);
    for (size_t i = 0; !faults.failed && i < faults.count; i++) {
        const struct fault *const fault = &faults.items[i];
        const struct text shown = utf8_cut(fault->subject, SUBJECT_SHOWN_MAX);
        if (!fault->may_be_running)
            reporter_printf(reporter, records.items[fault->record].data, true,
                            "records[%zu] %s%s%.*s; its owner may not resume all of it",
                            fault->record, fault->cause, shown.size > 0 ? " " : "", (int)shown.size,
                            shown.size > 0 ? shown.data : "");
    }
}

/* A "thinking" block cannot do without its signature, so it becomes a text. */
static void unsign(struct json_patch *patch, const struct reasoning *block)
{
    const struct text thinking = json_get(block->block, "thinking");
    if (!thinking.data) {
        json_patch_remove(patch, block->block, block->signature);
        return;
    }
    CLEANUP(buffer_release) struct buffer text = buffer_of(TEXT("{\"type\":\"text\",\"text\":"));
    buffer_add(&text, thinking);
    buffer_add_byte(&text, '}');
    patch->failed |= text.failed;
    if (!text.failed)
        json_patch_replace(patch, block->block, buffer_text(&text));
}

void faults_unsign(struct buffer *document, struct text previous, fault_finder *find)
{
    CLEANUP(json_patch_release) struct json_patch patch = {.text = json_document(document)};
    CLEANUP(faults_release) struct faults old = find_all(records_of_entry(previous), find);
    CLEANUP(faults_release) struct faults new = find_all(records_of_entry(patch.text), find);
    CLEANUP(known_release) struct known known = known_of(&old);
    for (size_t i = 0; known.keys && i < new.block_count; i++)
        if (new.blocks[i].signature.data && is_tampered(&known, &new.blocks[i]))
            unsign(&patch, &new.blocks[i]);
    struct buffer out = {.failed = old.failed || new.failed || !known.keys};
    json_patch_apply(&patch, &out);
    buffer_release(document);
    *document = out;
}
