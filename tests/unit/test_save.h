/* A save manager over the store "a=1 b=2" (support/pairs.h), and two programs that use it. */
#pragma once

#include "model/file.h"
#include "save/draft.h"
#include "store/rejected.h"
#include "support/pairs.h"

#include <errno.h>

#define ITEM(name) ((struct entry_key){"items", name})
#define EDITOR (&(struct caller){.process = 100})
#define OTHER (&(struct caller){.process = 200})
#define A3 "{\"id\": \"a\", \"value\": \"3\"}\n"
#define save_test(function) cmocka_unit_test_setup_teardown(function, save_setup, save_teardown)

static const struct attributes FRESH = {.mode = 0640, .modified = 1};

static struct store *store;
static struct save_manager *saves;
static unsigned name_changes;

static inline void name_change_count(void *context, struct entry_key key)
{
    (void)context;
    (void)key;
    name_changes++;
}

static inline int save_setup(void **state)
{
    if (scratch_setup(state) != 0)
        return -1;
    store = pairs_create("a=1 b=2");
    saves =
        save_manager_new(store, (struct save_manager_listener){.name_changed = name_change_count});
    name_changes = 0;
    return saves ? 0 : -1;
}

static inline int save_teardown(void **state)
{
    save_manager_free(TAKE(saves));
    store_close(&store);
    return scratch_teardown(state);
}

/* As the shell's > opens a file. */
static inline struct draft *draft_begin(struct caller *caller, const char *name)
{
    struct draft *draft = NULL;
    assert_int_equal(draft_open(saves, caller, &CODEC_JSON, ITEM(name), &FRESH, true, &draft), 0);
    return draft;
}

/* Opens, writes and closes. Returns the first failure. */
static inline int file_save(struct caller *caller, const char *name, const char *text)
{
    struct draft *const draft = draft_begin(caller, name);
    const int written = draft_write(draft, 0, text_of(text));
    const int flushed = draft_flush(draft, caller);
    draft_close(draft);
    return written < 0 ? written : flushed;
}

/* TEXT_NONE if there is no such file. */
static inline struct text file_text(const char *name)
{
    CLEANUP(file_release) struct file file = {0};
    struct buffer text = {0};
    if (!save_manager_find(saves, ITEM(name), &file))
        return TEXT_NONE;
    file_render(&file, &text);
    return kept_buffer(&text);
}

static inline struct attributes file_attributes(const char *name)
{
    CLEANUP(file_release) struct file file = {0};
    assert_true(save_manager_find(saves, ITEM(name), &file));
    return file.attributes;
}

struct refusals {
    size_t count;
    int64_t id; /* this and the rest are the last one's */
    struct text reason;
    struct text text;
};

static inline void refusal_note(void *context, const struct rejection *rejection)
{
    struct refusals *const refusals = context;
    *refusals = (struct refusals){refusals->count + 1, rejection->id,
                                  text_of(kept_printf("%s", rejection->reason)), TEXT_NONE};
}

static inline struct refusals refusals_read(void)
{
    struct refusals refusals = {0};
    struct buffer text = {0};
    struct error error = {0};
    assert_int_equal(store_visit_rejected(store, refusal_note, &refusals, &error), 0);
    if (refusals.count > 0)
        assert_int_equal(store_read_rejected(store, refusals.id, &text, &error), 0);
    refusals.text = kept_buffer(&text);
    return refusals;
}
