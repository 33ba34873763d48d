/* Random changes, outside rewrites and reopenings, against two arrays of numbers. */
#include "store/mutation.h"
#include "store/sync.h"
#include "support/pairs.h"
#include "support/random.h"

#include <stdlib.h>

enum {
    IDS = 8
};

/* Each value is used once; 0 is no entry. */
struct model {
    struct store *store;
    struct random random;
    int view[IDS];
    int file[IDS];
    int last_value;
};

static const char *id_of(size_t index)
{
    return kept_printf("%c", (char)('a' + index));
}

static const char *pair_of(size_t index, int value)
{
    return kept_printf("%s=%d", id_of(index), value);
}

static void assert_holds(const char *pairs, const int *values)
{
    for (size_t i = 0; i < IDS; i++) {
        const char *const at = strchr(pairs, 'a' + (int)i);
        if ((at ? strtol(at + 2, NULL, 10) : 0) != values[i] || (at && strchr(at + 1, *at)))
            test_fail("expected %s in \"%s\"", pair_of(i, values[i]), pairs);
    }
}

static void model_save(struct model *model, size_t index)
{
    model->view[index] = ++model->last_value;
    assert_int_equal(pairs_save(model->store, pair_of(index, model->last_value)), 0);
}

static void model_remove(struct model *model, size_t index)
{
    const struct entry_key key = {"items", kept_printf("%s.json", id_of(index))};
    assert_int_equal(store_remove(model->store, key, random_one_in(&model->random, 2), NULL,
                                  &(uint64_t){0}, &(struct error){0}),
                     model->view[index] ? 0 : -ENOENT);
    if (model->view[index])
        assert_true(pairs_include(pairs_of_versions(model->store, VERSIONS_TRASH),
                                  pair_of(index, model->view[index])));
    model->view[index] = 0;
}

static void model_rename(struct model *model, size_t index)
{
    const size_t from = random_below(&model->random, IDS);
    if (from == index || !model->view[from])
        return;
    model->view[from] = 0;
    model->view[index] = ++model->last_value;
    assert_int_equal(pairs_rename(model->store, id_of(from), pair_of(index, model->last_value)), 0);
}

static void model_sync(struct model *model, size_t index)
{
    (void)index;
    const char *const before = pairs_of_store(model->store);
    assert_pairs(pairs_sync(model->store), before);
    memcpy(model->file, model->view, sizeof model->file);
}

static void owner_write(struct model *model, size_t index)
{
    model->file[index] = random_one_in(&model->random, 3) ? 0 : ++model->last_value;
    struct buffer pairs = {0};
    for (size_t i = 0; i < IDS; i++)
        if (model->file[i])
            buffer_printf(&pairs, "%s ", pair_of(i, model->file[i]));
    pairs_replace(kept_buffer(&pairs).data);
}

static void assert_kept(struct model *model, size_t index, int value)
{
    const char *const all = kept_printf("%s %s %s", pairs_of_store(model->store),
                                        pairs_of_versions(model->store, VERSIONS_HISTORY),
                                        pairs_of_versions(model->store, VERSIONS_TRASH));
    if (value && !pairs_include(all, pair_of(index, value)))
        test_fail("%s is lost", pair_of(index, value));
}

/* A queued change wins over an outside one. */
static void model_owner(struct model *model, size_t index)
{
    const int ours = model->view[index];
    const bool is_queued = ours != model->file[index];
    owner_write(model, index);
    store_refresh(model->store);
    if (!is_queued)
        model->view[index] = model->file[index];
    assert_kept(model, index, ours);
    assert_kept(model, index, model->file[index]);
}

static void model_reopen(struct model *model, size_t index)
{
    (void)index;
    store_close(&model->store);
    model->store = pairs_open();
}

/* While nobody has the store open, an outside change wins over all but a queued edit. */
static void model_owner_unobserved(struct model *model, size_t index)
{
    const int ours = model->view[index], stored = model->file[index];
    store_close(&model->store);
    do
        owner_write(model, index);
    while (model->file[index] == 0);
    model->store = pairs_open();
    if (ours == stored || ours == 0 || stored == 0)
        model->view[index] = model->file[index];
    if (ours != stored)
        assert_kept(model, index, ours);
    assert_kept(model, index, model->file[index]);
}

static void the_store_follows_the_model(void **state)
{
    (void)state;
    static void (*const steps[])(struct model *, size_t) = {
        model_save, model_save,  model_save,  model_remove, model_remove,           model_rename,
        model_sync, model_owner, model_owner, model_reopen, model_owner_unobserved,
    };
    struct model model = {pairs_create(""), .random = random_start()};
    for (size_t left = random_trials(600, 20000); left > 0; left--) {
        RANDOM_PICK(&model.random, steps)(&model, random_below(&model.random, IDS));
        assert_holds(pairs_of_store(model.store), model.view);
        assert_holds(pairs_of_file(PAIRS_STORE), model.file);
        if (left % 200 == 0)
            assert_int_equal(store_vacuum(model.store, &(struct error){0}), 0);
        kept_release();
    }
    store_close(&model.store);
}

int main(void)
{
    const struct CMUnitTest tests[] = {scratch_test(the_store_follows_the_model)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
