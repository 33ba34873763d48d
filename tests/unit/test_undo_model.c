/*
 * Random saves, outside writes, reopenings, undos and restores on every backend, against a list of
 * all the states that the store has had.
 */
#include "base/clock.h"
#include "ops/changes/rewind.h"
#include "ops/changes/undo.h"
#include "store/lookup.h"
#include "store/sync.h"
#include "store/versions.h"
#include "support/backends.h"
#include "support/fake_clock.h"
#include "support/pairs.h"
#include "support/random.h"

enum {
    IDS = 4,
    STEPS = 30,
};

/* Each value is saved once; 0 is no entry. */
struct values {
    unsigned of[IDS];
};

/* The store after a step, and the change that led there. */
struct moment {
    struct values values;
    int64_t time;
    int64_t change; /* 0 if the step changed nothing */
};

struct model {
    struct store *store;
    struct random random;
    struct values values;
    unsigned last_value;
    struct moment moments[STEPS + 1];
    size_t count;
    size_t known_from; /* no earlier moment can be restored */
    size_t undone, restored;
};

static char id_of(size_t index)
{
    return (char)('a' + index);
}

static struct entry_key key_of(size_t index)
{
    return (struct entry_key){backend_row->collection, backend_row->file_name(id_of(index))};
}

static void model_open(struct model *model)
{
    struct error error = {0};
    if (pairs_try_open(backend_row->path, STORE_WRITE, &model->store, &error) < 0)
        test_fail("cannot open the store: %s", error.message);
}

static void model_sync(struct model *model)
{
    struct error error = {0};
    if (store_sync(model->store, &error) < 0)
        test_fail("cannot commit: %s", error.message);
    /* An owner that writes straight after a commit is taken not to have seen it. */
    fake_clock_advance(10 * SECOND);
}

static const char *pairs_of(struct values values)
{
    struct buffer pairs = {0};
    for (size_t i = 0; i < IDS; i++)
        if (values.of[i])
            buffer_printf(&pairs, "%s%c=%u", pairs.size ? " " : "", id_of(i), values.of[i]);
    buffer_string(&pairs);
    return kept_buffer(&pairs).data;
}

static void assert_shown(struct model *model)
{
    struct buffer pairs = {0};
    for (size_t i = 0; i < IDS; i++) {
        CLEANUP(file_release) struct file file = {0};
        store_find(model->store, key_of(i), &file);
        assert_int_equal(entry_pin(&file.entry, &(struct error){0}), 0);
        backend_pair_add(&pairs, id_of(i), entry_text(file.entry));
    }
    buffer_string(&pairs);
    const char *const shown = kept_buffer(&pairs).data;
    assert_pairs(shown + (*shown == ' '), pairs_of(model->values));
}

static void step_program(struct model *model)
{
    struct actor actor = actor_of(SOURCE_PROGRAM, "editor");
    for (size_t left = 1 + random_below(&model->random, 3); left > 0; left--) {
        const size_t index = random_below(&model->random, IDS);
        unsigned *const value = &model->values.of[index];
        CLEANUP(file_release) struct file file = {0};
        store_find(model->store, key_of(index), &file);
        store_mark_seen(model->store, key_of(index));
        assert_int_equal(entry_pin(&file.entry, &(struct error){0}), 0);
        *value = *value && random_one_in(&model->random, 3) ? 0 : ++model->last_value;
        const struct save save = {.key = key_of(index),
                                  .value = file.entry
                                               ? backend_entry_edit(entry_text(file.entry), *value)
                                               : text_of(backend_row->entry(id_of(index), *value)),
                                  .attributes = store_default_attributes(model->store, 0),
                                  .removes = *value == 0,
                                  .actor = &actor};
        assert_int_equal(store_save(model->store, &save, &(uint64_t){0}, &(struct error){0}), 0);
    }
}

/* What an owner rewrites unwatched, or in a directory in place, may not be there to be kept. */
static bool owner_add(struct model *model)
{
    const size_t index = random_below(&model->random, IDS);
    if (model->values.of[index])
        return false;
    backend_row->put(id_of(index), model->values.of[index] = ++model->last_value);
    return true;
}

static void step_owner(struct model *model)
{
    model_sync(model);
    const size_t index = random_below(&model->random, IDS);
    unsigned *const value = &model->values.of[index];
    if (!*value || backend_row->is_piecewise) {
        owner_add(model);
    } else if (random_one_in(&model->random, 2)) {
        backend_row->put(id_of(index), *value = ++model->last_value);
    } else {
        backend_row->remove(id_of(index));
        *value = 0;
    }
    store_refresh(model->store);
}

static void step_reopen(struct model *model)
{
    store_close(&model->store);
    model_open(model);
}

static void assert_refused(struct model *model, int64_t time, const char *reason)
{
    CLEANUP(revision_release) struct revision revision = {0};
    struct error error = {0};
    assert_int_equal(revision_begin(&revision, model->store, &error), 0);
    assert_int_equal(rewind_plan(&revision, time, &error), -ENOENT);
    assert_contains(text_of(error.message), reason);
    assert_contains(text_of(error.message), "the next moment that can be restored is");
}

static void step_unwatched(struct model *model)
{
    model_sync(model);
    store_close(&model->store);
    fake_clock_advance(SECOND);
    const int64_t unknown = clock_now();
    const bool has_added = owner_add(model);
    fake_clock_advance(SECOND);
    model_open(model);
    if (has_added)
        assert_refused(model, unknown, "was not running");
}

static void step_vacuum(struct model *model)
{
    if (!random_one_in(&model->random, 4))
        return;
    model_sync(model);
    assert_int_equal(store_vacuum(model->store, &(struct error){0}), 0);
    assert_refused(model, model->moments[model->count - 1].time, "a vacuum at");
    model->known_from = model->count;
}

static void revision_commit(struct revision *revision, int planned, struct error *error)
{
    if (planned < 0 || revision_apply(revision, "test", error) < 0)
        test_fail("%s", error->message);
}

static void step_undo(struct model *model)
{
    const size_t at =
        model->known_from + random_below(&model->random, model->count - model->known_from);
    if (model->moments[at].change == 0)
        return;
    const struct values before = model->moments[at - 1].values, after = model->moments[at].values;
    size_t problems = 0;
    for (size_t i = 0; i < IDS; i++) {
        unsigned *const value = &model->values.of[i];
        if (*value == after.of[i])
            *value = before.of[i];
        else
            problems += before.of[i] != after.of[i] && *value != before.of[i] && *value != 0;
    }
    CLEANUP(revision_release) struct revision revision = {0};
    struct error error = {0};
    assert_int_equal(revision_begin(&revision, model->store, &error), 0);
    const struct logged_change *change = NULL;
    revision_commit(&revision, undo_plan(&revision, model->moments[at].change, &change, &error),
                    &error);
    for (size_t i = 0; i < revision.remark_count; i++)
        problems -= revision.remarks[i].is_problem;
    assert_int_equal(problems, 0);
    model->undone++;
}

static void step_restore(struct model *model)
{
    const size_t at =
        model->known_from + random_below(&model->random, model->count - model->known_from);
    CLEANUP(revision_release) struct revision revision = {0};
    struct error error = {0};
    assert_int_equal(revision_begin(&revision, model->store, &error), 0);
    revision_commit(&revision, rewind_plan(&revision, model->moments[at].time, &error), &error);
    model->values = model->moments[at].values;
    model->restored++;
}

static void moment_add(struct model *model, int64_t last_change)
{
    assert_shown(model);
    const int64_t change = store_mark_log(model->store, true).change;
    assert_in_range(change - last_change, 0, 1);
    fake_clock_advance(SECOND);
    model->moments[model->count++] =
        (struct moment){model->values, clock_now(), change > last_change ? change : 0};
    fake_clock_advance(SECOND);
}

static void undo_and_restore_agree_with_a_model(void **state)
{
    (void)state;
    static void (*const steps[])(struct model *) = {
        step_program, step_program, step_program, step_owner, step_unwatched,
        step_reopen,  step_undo,    step_undo,    step_undo,  step_restore,
        step_restore, step_vacuum,  model_sync};
    struct random random = random_start();
    size_t undone = 0, restored = 0;
    for (size_t trial = 0; trial < random_trials(3, 200); trial++) {
        struct model model = {
            .random = {random_next(&random)}, .values = {{1, 2}}, .last_value = 2};
        backend_create(pairs_of(model.values));
        model_open(&model);
        moment_add(&model, 0);
        while (model.count <= STEPS) {
            const int64_t last_change = store_mark_log(model.store, true).change;
            RANDOM_PICK(&model.random, steps)(&model);
            moment_add(&model, last_change);
        }
        model_sync(&model);
        store_close(&model.store);
        assert_pairs(backend_pairs(backend_row->path), pairs_of(model.values));
        undone += model.undone;
        restored += model.restored;
    }
    assert_true(undone > 0 && restored > 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {scratch_test(undo_and_restore_agree_with_a_model)};
    return backends_run(tests, COUNT_OF(tests));
}
