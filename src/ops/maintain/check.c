/*
 * Checking the entries on several threads. A problem is first recorded by its address in memory.
 * One walk over the store's text then turns the addresses into lines and columns.
 */
#include "ops/maintain/check.h"

#include "backend/file/serialize.h"
#include "backend/file/sieve/sieve.h"
#include "base/parallel.h"
#include "base/utf8.h"
#include "format/rule.h"
#include "model/keyed.h"
#include "store/upkeep.h"
#include "json/diagnose.h"
#include "json/edit.h"
#include "json/strict.h"
#include "json/string.h"

#include <stdlib.h>

/* The entries are dealt to the workers in turn, in batches of this many. */
#define BATCH_SIZE 64

void findings_release(struct findings *findings)
{
    for (size_t i = 0; i < findings->count; i++)
        free(findings->items[i].message);
    free(findings->items);
    *findings = (struct findings){0};
}

/* What the workers share. They only read it. */
struct checker {
    const struct image *image;
    struct map *names; /* for each collection, its entries by name */
    size_t worker_count;
    bool is_by_entry;
};

struct worker {
    const struct checker *checker;
    size_t index;
    struct findings findings;
    const char *directory; /* of the entry at hand; null before the first */
    const char *name;
    struct text view; /* of that entry, when checking by entry */
};

static void finding_add(struct findings *findings, struct finding finding)
{
    finding.order = findings->count;
    if (!finding.message ||
        !ARRAY_APPEND(findings->items, findings->count, findings->capacity, finding)) {
        free(finding.message);
        findings->failed = true;
    }
}

static void problem_note(void *context, const struct problem *problem)
{
    struct worker *const worker = context;
    struct json_position position = {0};
    if (worker->view.data) {
        position = JSON_POSITION_START;
        json_position_advance(&position, text_between(worker->view.data, problem->at));
    }
    finding_add(&worker->findings, (struct finding){.line = position.line,
                                                    .column = position.column,
                                                    .directory = worker->directory,
                                                    .name = worker->name,
                                                    .message = strdup(problem->message),
                                                    .hint = problem->hint,
                                                    .is_warning = problem->is_warning,
                                                    .at = problem->at});
}

static bool id_exists(void *context, const struct entry_type *type, struct text id)
{
    const struct checker *const checker = context;
    const struct name name = name_of_id(id);
    for (size_t c = 0; c < checker->image->count; c++)
        if (checker->image->collections[c].identity.type == type &&
            map_get(&checker->names[c], text_of(name.string)))
            return true;
    return false;
}

static void entry_inspect(struct worker *worker, size_t c, struct entry *entry)
{
    const struct collection *const collection = &worker->checker->image->collections[c];
    const struct entry_type *const type = collection->identity.type;
    CLEANUP(buffer_release) struct buffer view = {0};
    if (worker->checker->is_by_entry) {
        file_render(&(struct file){.entry = entry}, &view);
        worker->view = buffer_text(&view);
        worker->findings.failed |= view.failed;
        if (view.failed)
            return;
    }
    const struct text text = worker->view.data ? json_document(&view) : entry_text(entry);
    const struct reporter reporter = {problem_note, worker, true};
    worker->directory = collection->directory.string;
    worker->name = entry_name(entry);
    entry_type_inspect(type, text, STAGE_STORED, &reporter);
    entry_type_inspect_links(type, text, &(struct id_lookup){id_exists, (void *)worker->checker},
                             &reporter);
    const struct text id =
        entry_is_aliased(entry) ? entry_id(entry, &collection->identity) : TEXT_NONE;
    if (id.data && map_get(&worker->checker->names[c], text_of(name_of_id(id).string)))
        reporter_printf(&reporter, id.data, true,
                        "another entry has this id too; rename one of them with mv");
}

/* A longer string outside the entries is taken for content, and no longer for a setting. */
#define SETTING_SIZE_MAX 64

static bool is_ruled(const struct rule *rules, struct text key)
{
    for (const struct rule *rule = rules; rule && rule->key; rule++)
        if (json_string_is(key, text_of(rule->key)))
            return true;
    return false;
}

const char *check_hidden_content(const struct image *image)
{
    if (image->shape != SHAPE_OBJECT || image_count_entries(image) > 0 || image_is_carved(image))
        return NULL;
    for (struct json_cursor at = json_cursor(image_envelope(image)); json_next(&at);) {
        struct json_cursor inside = json_cursor(at.value);
        const bool is_content =
            json_next(&inside) || json_string_is(at.key, TEXT("id")) ||
            (json_type(at.value) == JSON_STRING && at.value.size > SETTING_SIZE_MAX);
        if (is_content && !is_ruled(image->format->envelope_rules, at.key))
            return "no entry is shown, since the file's content lies outside its outermost arrays; "
                   "if it is one chat, name its format with -o format=, or else use 'entryfs "
                   "import'";
    }
    return NULL;
}

static void envelope_inspect(const struct image *image, struct worker *worker)
{
    const struct text envelope = image_envelope(image);
    struct error error = {0};
    const char *at = envelope.data;
    if (json_check_strict(envelope, &at, &error) < 0)
        problem_note(worker, &(struct problem){at, error.message, false, error.hint});
    rules_inspect(image->format->envelope_rules, envelope, STAGE_STORED,
                  &(struct reporter){problem_note, worker, true});
    const char *const hidden = check_hidden_content(image);
    if (hidden)
        reporter_printf(&(struct reporter){problem_note, worker, true}, envelope.data, true, "%s",
                        hidden);
}

static void warning_note(void *context, const struct problem *problem)
{
    if (problem->is_warning)
        problem_note(context, problem);
}

/* One warning for all the ids in a collection that its owner would not make, and cannot use. */
static void ids_inspect(const struct collection *collection, const struct reporter *reporter)
{
    const struct rule *rule = collection->identity.type->rules;
    while (rule && rule->key && rule->presence != RULE_ID)
        rule++;
    if (!rule || !rule->form || !rule->form->only_warns)
        return;
    const char *first = NULL;
    size_t count = 0;
    for (size_t i = 0; i < collection->count; i++) {
        const struct entry *const entry = collection->items[i].entry;
        if (!rule->form->accepts(json_get(entry_text(entry), rule->key)) && count++ == 0)
            first = entry_name(entry);
    }
    CLEANUP(buffer_release) struct buffer more = {0};
    if (count > 1)
        buffer_printf(&more, " and %zu more", count - 1);
    if (count > 0)
        reporter_printf(reporter, NULL, true, "%s/%s%s: \"%s\" is not %s; %s",
                        collection->directory.string, first, buffer_string(&more), rule->key,
                        rule->form->name, rule->form->advice);
}

int check_usability(const struct image *image, struct findings *findings, struct error *error)
{
    struct worker worker = {0};
    const struct reporter reporter = {warning_note, &worker, true};
    const char *const hidden = check_hidden_content(image);
    if (hidden)
        reporter_printf(&reporter, NULL, true, "%s", hidden);
    if (image->shape == SHAPE_OBJECT)
        rules_inspect(image->format->envelope_rules, image_envelope(image), STAGE_STORED,
                      &reporter);
    for (size_t c = 0; c < image->count; c++)
        ids_inspect(&image->collections[c], &reporter);
    *findings = worker.findings;
    return findings->failed ? error_no_memory(error) : 0;
}

static int address_compare(const void *left, const void *right)
{
    const struct finding *const a = left, *const b = right;
    if (a->at != b->at)
        return (uintptr_t)a->at < (uintptr_t)b->at ? -1 : 1;
    return a->order < b->order ? -1 : a->order > b->order;
}

static int position_compare(const void *left, const void *right)
{
    const struct finding *const a = left, *const b = right;
    if (a->line != b->line)
        return a->line < b->line ? -1 : 1;
    if (a->column != b->column)
        return a->column < b->column ? -1 : 1;
    return address_compare(left, right);
}

static int entry_position_compare(const void *left, const void *right)
{
    const struct finding *const a = left, *const b = right;
    int order = strcmp(a->name ? a->directory : "", b->name ? b->directory : "");
    if (order == 0 && a->name && b->name)
        order = strcmp(a->name, b->name);
    return order != 0 ? order : position_compare(left, right);
}

struct locator {
    struct findings *findings; /* sorted by address */
    struct json_position position;
    size_t left;
    uint64_t offset;
    const struct omissions *omissions;
    size_t next_omission;
};

/* Gives their line and column to the findings that lie in one piece of the store's text. */
static void piece_locate(void *context, const struct piece *piece)
{
    struct locator *const locator = context;
    struct finding *const items = locator->findings->items;
    if (locator->left == 0)
        return;
    const struct omissions *const omissions = locator->omissions;
    if (locator->next_omission < omissions->count &&
        omissions->items[locator->next_omission].offset == locator->offset)
        json_position_add(&locator->position, omissions->items[locator->next_omission++].over);
    locator->offset += piece->text.size;
    size_t low = 0, high = locator->findings->count;
    while (low < high) {
        const size_t middle = low + (high - low) / 2;
        if ((uintptr_t)items[middle].at < (uintptr_t)piece->text.data)
            low = middle + 1;
        else
            high = middle;
    }
    const char *passed = piece->text.data;
    for (; low < locator->findings->count &&
           (uintptr_t)items[low].at < (uintptr_t)text_end(piece->text);
         low++) {
        json_position_advance(&locator->position, text_between(passed, items[low].at));
        passed = items[low].at;
        items[low].line = locator->position.line;
        items[low].column = locator->position.column;
        locator->left--;
    }
    json_position_advance(&locator->position, text_between(passed, text_end(piece->text)));
}

static void findings_locate(const struct image *image, const struct omissions *omissions,
                            struct findings *findings)
{
    if (findings->count == 0)
        return;
    qsort(findings->items, findings->count, sizeof *findings->items, address_compare);
    image_walk(
        image, piece_locate,
        &(struct locator){findings, JSON_POSITION_START, findings->count, .omissions = omissions});
    qsort(findings->items, findings->count, sizeof *findings->items, position_compare);
}

/*
 * Warns of a byte order mark in JSON Lines. An owner that reads line by line passes the mark to its
 * JSON parser, which refuses it.
 */
static void bom_inspect(const struct image *image, struct worker *worker)
{
    const struct text front = blob_text(image->collections->open);
    if (!image->format->is_generic && text_starts_with(front, TEXT(UTF8_BOM)))
        reporter_printf(
            &(struct reporter){problem_note, worker, true}, front.data, true,
            "the file starts with a byte order mark, which its owner cannot read; remove it");
}

static void *worker_run(void *context)
{
    struct worker *const worker = context;
    const struct checker *const checker = worker->checker;
    const bool checks_frame = worker->index == 0 && !checker->is_by_entry;
    if (checks_frame && checker->image->shape == SHAPE_OBJECT)
        envelope_inspect(checker->image, worker);
    if (checks_frame && checker->image->shape == SHAPE_LINES)
        bom_inspect(checker->image, worker);
    for (size_t c = 0; c < checker->image->count; c++) {
        const struct collection *const collection = &checker->image->collections[c];
        for (size_t i = 0; i < collection->count; i++)
            if (i / BATCH_SIZE % checker->worker_count == worker->index)
                entry_inspect(worker, c, collection->items[i].entry);
    }
    return NULL;
}

/* A thread is worth starting for about four batches. */
static size_t worker_count_for(const struct image *image)
{
    const size_t cores = parallel_cores();
    const size_t useful = image_count_entries(image) / BATCH_SIZE / 4 + 1;
    return cores < useful ? cores : useful;
}

static void checker_release(struct checker *checker)
{
    for (size_t c = 0; checker->names && c < checker->image->count; c++)
        map_release(&checker->names[c]);
    free(checker->names);
}

/* Whether the index of names is needed: only to follow links, and to find duplicate ids. */
static bool needs_names(const struct image *image)
{
    for (size_t c = 0; c < image->count; c++) {
        const struct collection *const collection = &image->collections[c];
        for (size_t i = 0; i < collection->count; i++)
            if (collection->identity.type->inspect_links ||
                entry_is_aliased(collection->items[i].entry))
                return true;
    }
    return false;
}

static int image_inspect(const struct image *image, bool is_by_entry,
                         const struct omissions *omissions, struct findings *findings,
                         struct error *error)
{
    CLEANUP(checker_release)
    struct checker checker = {image, calloc(image->count + 1, sizeof(struct map)),
                              worker_count_for(image), is_by_entry};
    if (!checker.names)
        return error_no_memory(error);
    const size_t indexed = needs_names(image) ? image->count : 0;
    for (size_t c = 0; c < indexed; c++)
        if (!collection_index(&image->collections[c], &checker.names[c]))
            return error_no_memory(error);

    struct worker workers[PARALLEL_MAX];
    for (size_t i = 0; i < checker.worker_count; i++)
        workers[i] = (struct worker){.checker = &checker, .index = i};
    parallel_run(worker_run, workers, checker.worker_count, sizeof *workers);
    for (size_t i = 0; i < checker.worker_count; i++) {
        for (size_t j = 0; j < workers[i].findings.count; j++)
            finding_add(findings, workers[i].findings.items[j]);
        findings->failed |= workers[i].findings.failed;
        free(workers[i].findings.items);
    }
    if (!is_by_entry)
        findings_locate(image, omissions ? omissions : &(struct omissions){0}, findings);
    else if (findings->count > 0)
        qsort(findings->items, findings->count, sizeof *findings->items, entry_position_compare);
    return findings->failed ? error_no_memory(error) : 0;
}

int check_image(const struct image *image, struct findings *findings, struct error *error)
{
    return image_inspect(image, false, NULL, findings, error);
}

int check_entries(const struct image *image, struct findings *findings, struct error *error)
{
    return image_inspect(image, true, NULL, findings, error);
}

int check_store(struct store *store, const struct image *image, const struct omissions *omissions,
                struct findings *findings, struct error *error)
{
    struct worker outside = {0};
    const int result =
        store_inspect(store, &(struct reporter){problem_note, &outside, true}, error);
    *findings = outside.findings;
    return result < 0
               ? result
               : image_inspect(image, store_info(store)->unloads, omissions, findings, error);
}
