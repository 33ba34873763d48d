#include "ops/maintain/precheck.h"

#include "backend/file/load.h"
#include "format/rule.h"

#include <stdlib.h>

enum {
    /* A batch is handed over once it has this many bytes, so a small store needs no thread. */
    BATCH_SIZE = 256 << 10,
    /* The type is guessed from about this many bytes of entries. */
    SAMPLE_SIZE = 32 << 10,
    /* Each batch has a copy of the text before its array, so that must be short. */
    FRONT_SIZE_MAX = 64 << 10,
};

/* Consecutive entries of one array. */
struct precheck_batch {
    struct work_item item;
    struct precheck *precheck;
    enum shape shape;
    struct blob *front;
    struct collection entries;
    size_t size;
};

/* Its bytes are its key. It holds a reference, so that no other entry can get that address. */
struct pass {
    struct entry *entry;
    const struct entry_type *type;
};

static void batch_release(struct precheck_batch *batch)
{
    blob_drop(&batch->front);
    collection_release(&batch->entries);
}

/* Loads a store that ends after the batch's first few entries, and sees what type they get. */
static const struct entry_type *type_guess(const struct precheck_batch *batch)
{
    CLEANUP(buffer_release) struct buffer text = buffer_of(blob_text(batch->front));
    const size_t size = text.size + SAMPLE_SIZE;
    for (size_t i = 0; i < batch->entries.count && text.size < size; i++) {
        if (i > 0)
            buffer_add_byte(&text, batch->shape == SHAPE_LINES ? '\n' : ',');
        buffer_add(&text, entry_text(batch->entries.items[i].entry));
    }
    if (batch->shape != SHAPE_LINES)
        buffer_add_string(&text, batch->shape == SHAPE_ARRAY ? "]" : "]}");
    const struct load_options options = {.forced = batch->precheck->forced};
    CLEANUP(image_drop) struct image *image = NULL;
    if (text.failed ||
        image_load_text(buffer_text(&text), &options, &image, &(struct error){0}) < 0)
        return NULL;
    for (size_t c = 0; c < image->count; c++)
        if (image->collections[c].count > 0)
            return image->collections[c].identity.type;
    return NULL;
}

static void problem_flag(void *has_problem, const struct problem *problem)
{
    (void)problem;
    *(bool *)has_problem = true;
}

static void entry_try(struct precheck *precheck, struct entry *entry)
{
    bool has_problem = false;
    entry_type_inspect(precheck->type, entry_text(entry), STAGE_STORED,
                       &(struct reporter){problem_flag, &has_problem, true});
    struct pass *const pass =
        !has_problem && map_reserve(&precheck->passed, 1) ? malloc(sizeof *pass) : NULL;
    if (!pass)
        return;
    *pass = (struct pass){entry_ref(entry), precheck->type};
    map_put(&precheck->passed, MAP_KEY(*pass), pass);
}

static void batch_run(struct work_item *item)
{
    struct precheck_batch *const batch = (struct precheck_batch *)item;
    struct precheck *const precheck = batch->precheck;
    const bool is_guessed =
        precheck->front && text_equal(blob_text(precheck->front), blob_text(batch->front));
    if (!is_guessed && !precheck->is_stopping) {
        blob_drop(&precheck->front);
        precheck->front = blob_ref(batch->front);
        precheck->type = type_guess(batch);
    }
    for (size_t i = 0; i < batch->entries.count && precheck->type && !precheck->is_stopping; i++)
        entry_try(precheck, batch->entries.items[i].entry);
    batch_release(batch);
}

static void batch_discard(struct precheck *precheck)
{
    if (precheck->batch)
        batch_release(precheck->batch);
    free(TAKE(precheck->batch));
}

static bool batch_begin(struct precheck *precheck, enum shape shape, struct text front)
{
    precheck->batch = malloc(sizeof *precheck->batch);
    if (!precheck->batch)
        return false;
    *precheck->batch = (struct precheck_batch){
        .item.run = batch_run, .precheck = precheck, .shape = shape, .front = blob_new(front)};
    return precheck->batch->front != NULL;
}

/* After any failure, the entries are merely left for later. */
static void entry_note(void *context, enum shape shape, struct text front, struct entry *entry)
{
    struct precheck *const precheck = context;
    if (precheck->batch && blob_text(precheck->batch->front).size != front.size)
        batch_discard(precheck);
    if (precheck->is_stopping || front.size > FRONT_SIZE_MAX)
        return;
    if ((!precheck->batch && !batch_begin(precheck, shape, front)) ||
        !collection_add_item(&precheck->batch->entries, (struct item){.entry = entry})) {
        batch_discard(precheck);
        return;
    }
    precheck->batch->size += entry_size(entry);
    if (precheck->batch->size < BATCH_SIZE)
        return;
    if (precheck->worker.is_started || work_queue_start(&precheck->worker) == 0)
        work_queue_push(&precheck->worker, &TAKE(precheck->batch)->item);
    else
        precheck_stop(precheck);
}

void precheck_init(struct precheck *precheck, const struct format *forced)
{
    *precheck = (struct precheck){.watcher = {entry_note, precheck}, .forced = forced};
}

void precheck_stop(struct precheck *precheck)
{
    precheck->is_stopping = true;
    batch_discard(precheck);
    work_queue_stop(&precheck->worker);
}

bool precheck_has_passed(const struct precheck *precheck, const struct entry *entry,
                         const struct entry_type *type)
{
    const struct pass pass = {(struct entry *)entry, type};
    return precheck && map_get(&precheck->passed, MAP_KEY(pass));
}

void precheck_release(struct precheck *precheck)
{
    precheck_stop(precheck);
    size_t cursor = 0;
    for (struct pass *pass; (pass = map_next(&precheck->passed, &cursor));) {
        entry_drop(&pass->entry);
        free(pass);
    }
    map_release(&precheck->passed);
    blob_drop(&precheck->front);
}
