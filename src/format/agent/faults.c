#include "format/agent/faults.h"

#include "base/map.h"
#include "base/utf8.h"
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

static struct faults find_all(const struct lines *lines, fault_finder *find)
{
    CLEANUP(records_release) struct records records = records_of_lines(lines);
    struct faults faults = {.failed = records.failed};
    find(&records, &faults);
    for (size_t i = 0; i < faults.call_count; i++) {
        const struct call call = faults.calls[i];
        if (!map_get(&faults.answered, call.id))
            add(&faults, (struct fault){call.record, "has no result for the tool call", call.id,
                                        "keep both the call and its result, or remove both",
                                        call.record >= faults.last_prompt});
    }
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

static bool is_known(const struct known *known, const char *kind, struct text value)
{
    const uint64_t key = key_of(kind, value);
    return bsearch(&key, known->keys, known->count, sizeof key, compare_keys);
}

static struct known known_of(const struct faults *old)
{
    struct known known = {calloc(old->count + 3 * old->block_count + 1, sizeof(uint64_t)), 0};
    if (!known.keys)
        return known;
    for (size_t i = 0; i < old->count; i++)
        known.keys[known.count++] = key_of(old->items[i].cause, old->items[i].subject);
    for (size_t i = 0; i < old->block_count; i++) {
        const struct reasoning *const block = &old->blocks[i];
        known.keys[known.count++] = key_of("block", block->block);
        if (block->signature.data)
            known.keys[known.count++] = key_of("signature", block->signature);
        if (block->signature.data && block->place.data)
            known.keys[known.count++] = key_of("place", block->place);
    }
    qsort(known.keys, known.count, sizeof known.keys[0], compare_keys);
    return known;
}

int faults_check(const struct revision *revision, fault_finder *find, struct error *error)
{
    if (revision->kind != REVISION_EDIT)
        return 0;
    CLEANUP(faults_release) struct faults old = find_all(&revision->old_lines, find);
    CLEANUP(faults_release) struct faults new = find_all(&revision->lines, find);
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
        if (!is_known(&known, "block", block->block) &&
            (is_known(&known, "signature", block->signature) ||
             is_known(&known, "place", block->place)))
            return error_set(error, ERROR_INVALID,
                             "records[%zu] changes signed reasoning, which the model's vendor "
                             "would refuse; leave it as it was, or remove it whole",
                             block->record);
    }
    return 0;
}
