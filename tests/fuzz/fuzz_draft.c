/*
 * One writer's writes, truncations, flushes and closes, against a model that is a plain array of
 * bytes. The input is a list of steps: a line each, whose first byte says what to do.
 *
 * A draft holds what was written, in whatever order. A flush saves a valid entry and refuses what
 * is not JSON. Nothing else changes the file, a refused text is kept, and the store file ends up
 * with the last entry that was saved.
 */
#include "backend/file/load.h"
#include "base/file.h"
#include "fuzz.h"
#include "save/draft.h"
#include "store/rejected.h"
#include "store/sync.h"
#include "json/strict.h"
#include "json/string.h"
#include "json/value.h"

#include <ftw.h>
#include <unistd.h>

#define KEY ((struct entry_key){"entries", "a.json"})
#define WRITER (&(struct caller){.process = 100})
#define FIRST_TEXT "{\"id\": \"a\", \"title\": \"milk\"}\n"

enum {
    /* Making a store takes longer than running an input, but its history slows it down in time. */
    INPUTS_PER_STORE = 200,
    STEPS_MAX = 32,
    TEXT_SIZE_DEEP = 200, /* a shorter text cannot be past the limit on nesting */
};

static char directory[64];
static struct store *store;

struct model {
    struct save_manager *saves;
    struct draft *draft;
    struct buffer text; /* what the draft must hold */
    struct buffer file; /* what the file must read as */
    bool is_dirty;
    bool is_refused;
};

static int path_remove(const char *path, const struct stat *status, int type, struct FTW *walk)
{
    (void)status, (void)type, (void)walk;
    return remove(path);
}

static void store_remove(void)
{
    store_close(&store);
    REQUIRE(nftw(directory, path_remove, 8, FTW_DEPTH | FTW_PHYS) == 0);
}

static void store_renew(void)
{
    if (store)
        store_remove();
    else
        REQUIRE(atexit(store_remove) == 0);
    (void)snprintf(directory, sizeof directory, "%s/entryfs-fuzz-XXXXXX",
                   access("/dev/shm", W_OK) == 0 ? "/dev/shm" : "/tmp");
    REQUIRE(mkdtemp(directory) != NULL);
    CLEANUP(pointer_free) char *path = path_printf("%s/store.json", directory);
    const struct store_options options = {
        .path = path, .access = STORE_WRITE, .create = true, .format = format_generic(SHAPE_ARRAY)};
    REQUIRE(store_open(&options, &store, &(struct error){0}) == 0);
}

static void name_ignore(void *context, struct entry_key key)
{
    (void)context, (void)key;
}

static bool is_json(struct text text)
{
    const char *at = NULL;
    return json_check(text, &(struct error){0}) == 0 &&
           json_check_strict(json_root(text), &at, &(struct error){0}) == 0;
}

/* Between the texts that must be saved and those that must not lie those that need completion. */
static bool must_be_saved(struct text text)
{
    return text.size < TEXT_SIZE_DEEP && is_json(text) && json_get_is(json_root(text), "id", "a");
}

static bool has_conflict_marker(struct text text)
{
    return text_find(text, TEXT("<<<<<<<")) || text_find(text, TEXT("|||||||")) ||
           text_find(text, TEXT("=======")) || text_find(text, TEXT(">>>>>>>"));
}

static struct buffer file_text(const struct model *model)
{
    CLEANUP(file_release) struct file file = {0};
    struct buffer text = {0};
    REQUIRE(save_manager_find(model->saves, KEY, &file) && file.entry);
    REQUIRE(is_json(entry_text(file.entry)));
    file_render(&file, &text);
    REQUIRE(file.is_unmerged || json_equal(json_root(buffer_text(&text)), entry_text(file.entry)));
    return text;
}

/* The file now has what was written, and at most an id besides. */
static void saved_check(struct model *model)
{
    const struct text text = buffer_text(&model->text);
    buffer_release(&model->file);
    model->file = file_text(model);
    model->is_dirty = false;
    if (must_be_saved(text) || !is_json(text)) {
        REQUIRE(is_json(text) || has_conflict_marker(text));
        REQUIRE(text_equal(buffer_text(&model->file), text));
        return;
    }
    const struct text saved = json_root(buffer_text(&model->file));
    CLEANUP(buffer_release) struct buffer key = {0};
    for (struct json_cursor at = json_cursor(json_root(text)); at.is_object && json_next(&at);)
        REQUIRE(json_string_is(at.key, TEXT("id")) ||
                json_equal(json_member(saved, json_string(at.key, &key)), at.value));
}

static void step_write(struct model *model, size_t offset, struct text bytes)
{
    const int result = draft_write(model->draft, offset, bytes);
    if (model->is_refused || bytes.size == 0) {
        REQUIRE(result == (model->is_refused ? ERROR_INVALID : 0));
        return;
    }
    const size_t start = offset == DRAFT_APPEND ? model->text.size : offset;
    if (start + bytes.size > model->text.size)
        buffer_resize(&model->text, start + bytes.size);
    memcpy(model->text.data + start, bytes.data, bytes.size);
    REQUIRE(text_equal(draft_text(model->draft), buffer_text(&model->text)));
    model->is_dirty = true;
    model->is_refused = result < 0;
    REQUIRE(result == 0 || (result == ERROR_INVALID && !must_be_saved(buffer_text(&model->text))));
}

static void step_truncate(struct model *model, size_t size)
{
    REQUIRE(draft_truncate(model->draft, size) == (model->is_refused ? ERROR_INVALID : 0));
    model->is_dirty |= size != model->text.size;
    buffer_resize(&model->text, size);
}

static void step_flush(struct model *model)
{
    const int result = draft_flush(model->draft, WRITER);
    if (model->is_refused || !model->is_dirty)
        REQUIRE(result == (model->is_refused ? ERROR_INVALID : 0));
    else if (result == 0)
        saved_check(model);
    else
        REQUIRE(result == ERROR_INVALID && !must_be_saved(buffer_text(&model->text)));
}

static void rejection_note(void *context, const struct rejection *rejection)
{
    *(int64_t *)context = rejection->id;
}

static void step_close(struct model *model)
{
    step_flush(model);
    CLEANUP(buffer_release) struct buffer text = buffer_of(draft_text(model->draft)), kept = {0};
    draft_close(TAKE(model->draft));
    if (!model->is_dirty)
        return;
    int64_t last = -1;
    REQUIRE(store_visit_rejected(store, rejection_note, &last, &(struct error){0}) == 0);
    REQUIRE(store_read_rejected(store, last, &kept, &(struct error){0}) == 0);
    REQUIRE(text_equal(buffer_text(&kept), buffer_text(&text)));
}

static void step_open(struct model *model, bool truncates)
{
    if (model->draft)
        step_close(model);
    REQUIRE(draft_open(model->saves, WRITER, &CODEC_JSON, KEY, NULL, truncates, &model->draft) ==
            0);
    model->text.size = 0;
    if (!truncates)
        buffer_add(&model->text, buffer_text(&model->file));
    model->is_dirty = truncates;
    model->is_refused = false;
}

static void step_run(struct model *model, struct text step)
{
    const char action = step.data[0];
    const struct text rest = {step.data + 1, step.size - 1};
    const size_t number = rest.size > 0 ? (uint8_t)(rest.data[0] - '0') : 0;
    if (action == 'o' || action == 'O')
        step_open(model, action == 'O');
    else if (action == 't')
        step_truncate(model, number);
    else if (action == 'f')
        step_flush(model);
    else if (action == 'F') /* by a process that inherited the descriptor */
        REQUIRE(draft_flush(model->draft, &(struct caller){.process = 200}) == 0);
    else if (action == 'n')
        step_write(model, model->text.size, TEXT("\n"));
    else if (action == 'a')
        step_write(model, DRAFT_APPEND, rest);
    else if (action == 'p' && rest.size > 0)
        step_write(model, number, (struct text){rest.data + 1, rest.size - 1});
    else
        step_write(model, model->text.size, action == 'w' ? rest : step);

    CLEANUP(buffer_release) struct buffer file = file_text(model);
    REQUIRE(text_equal(buffer_text(&file), buffer_text(&model->file)));
    REQUIRE(model->is_refused || text_equal(draft_text(model->draft), buffer_text(&model->text)));
}

static void store_file_check(const struct model *model)
{
    CLEANUP(file_release) struct file file = {0};
    CLEANUP(image_drop) struct image *image = NULL;
    const struct load_options options = {.file_name = store_info(store)->path};
    REQUIRE(save_manager_find(model->saves, KEY, &file));
    REQUIRE(store_sync(store, &(struct error){0}) == 0);
    REQUIRE(image_load_path(&options, &image, &(struct error){0}) == 0);
    REQUIRE(image_count_entries(image) == 1);
    REQUIRE(json_equal(entry_text(image->collections->items->entry), entry_text(file.entry)));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static unsigned inputs;
    if (inputs++ % INPUTS_PER_STORE == 0)
        store_renew();
    struct model model = {.saves = save_manager_new(
                              store, (struct save_manager_listener){.name_changed = name_ignore}),
                          .file = buffer_of(TEXT(FIRST_TEXT))};
    const struct attributes attributes = store_default_attributes(store, 0);
    REQUIRE(save_manager_replace(model.saves, WRITER, &CODEC_JSON, KEY, TEXT(FIRST_TEXT),
                                 &attributes) == 0);
    step_open(&model, true);
    struct text rest = {(const char *)data, size};
    for (size_t steps = 0; rest.size > 0 && steps < STEPS_MAX; steps++) {
        const char *const feed = text_find(rest, TEXT("\n"));
        const struct text step = feed ? text_between(rest.data, feed) : rest;
        rest = text_between(text_end(step) + (feed != NULL), text_end(rest));
        if (step.size > 0)
            step_run(&model, step);
    }
    step_close(&model);
    if (!text_equal(buffer_text(&model.file), TEXT(FIRST_TEXT)))
        store_file_check(&model);
    save_manager_free(model.saves);
    buffer_release(&model.text);
    buffer_release(&model.file);
    return 0;
}
