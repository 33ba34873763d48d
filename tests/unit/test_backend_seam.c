/*
 * The store on a second backend, unlike the file in every way that the seam allows: rows in memory,
 * entries that stay unloaded, and commits that apply only the listed changes.
 */
#include "backend/file/load.h"
#include "model/naming.h"
#include "store/lookup.h"
#include "store/mutation.h"
#include "store/rewrite.h"
#include "store/sync.h"
#include "support/pairs.h"

#include <stdlib.h>

enum {
    ROWS_MAX = 32
};

/* A row is never changed, only marked dead, so the text of every version stays readable. */
static struct table {
    struct entry *rows[ROWS_MAX];
    bool is_dead[ROWS_MAX];
    size_t count;
    bool has_outside_change;
    bool is_unreadable;
    size_t reads;
    size_t changes_applied;
} the_table;

static struct image *image_of_pairs(const char *pairs)
{
    struct image *image = NULL;
    assert_int_equal(
        image_load_text(pairs_text(pairs), &(struct load_options){0}, &image, &(struct error){0}),
        0);
    return image;
}

static void row_put(const char *name, struct entry *entry)
{
    for (size_t i = 0; i < the_table.count; i++)
        the_table.is_dead[i] |= strcmp(entry_name(the_table.rows[i]), name) == 0;
    assert_true(the_table.count < ROWS_MAX);
    if (entry)
        the_table.rows[the_table.count++] = entry_ref(entry);
}

static void owner_writes(const char *pairs)
{
    CLEANUP(image_drop) struct image *image = image_of_pairs(pairs);
    assert_int_equal(image_name(image, NULL, &(struct error){0}), 0);
    const struct collection *const items = image_collection(image, "items");
    for (size_t i = 0; i < items->count; i++)
        row_put(entry_name(items->items[i].entry), items->items[i].entry);
    the_table.has_outside_change = true;
}

static int row_read(void *source, uint64_t position, struct buffer *out, struct error *error)
{
    struct table *const table = source;
    if (table->is_unreadable)
        return error_system(error, -EIO, "read the row", NULL);
    table->reads++;
    buffer_add(out, entry_text(table->rows[position]));
    return 0;
}

static struct image *rows_list(void)
{
    struct image *const image = image_of_pairs("x=0");
    struct collection *const items = image_collection(image, "items");
    collection_strike(items, 0);
    collection_sweep(items);
    for (size_t i = 0; i < the_table.count; i++) {
        CLEANUP(entry_drop)
        struct entry *entry =
            entry_unloaded(the_table.rows[i], items->identity.type,
                           (struct entry_locator){row_read, &the_table, .position = i});
        assert_true(the_table.is_dead[i] || collection_add_item(items, (struct item){entry, 0}));
    }
    the_table.has_outside_change = false;
    return image;
}

static struct backend *rows_open(const struct backend *common)
{
    struct backend *const backend = malloc(sizeof *backend);
    assert_non_null(backend);
    *backend = *common;
    return backend;
}

static void rows_free(struct backend *backend)
{
    free(backend);
}

static int rows_load(struct backend *backend, const struct load_options *options,
                     enum store_past past, struct image **image, struct error *error)
{
    (void)backend, (void)options, (void)past, (void)error;
    *image = rows_list();
    return 0;
}

static int rows_recover(struct backend *backend, const struct intent *intent, bool state_is_lost,
                        struct error *error)
{
    (void)backend, (void)intent, (void)state_is_lost, (void)error;
    return 0;
}

static int rows_refresh(struct backend *backend, struct error *error)
{
    if (!the_table.has_outside_change)
        return 0;
    const struct backend_host *const host = &backend->host;
    CLEANUP(image_drop) struct image *now = rows_list();
    CLEANUP(changeset_release) struct changeset changeset = {0};
    if (changeset_between(&changeset, host->stored(host->context), now, error) < 0)
        return error->code;
    return host->take_in(host->context, &(struct outside_change){.changeset = &changeset}, error);
}

static int rows_commit(struct backend *backend, const struct changeset *changeset, bool *is_applied,
                       struct error *error)
{
    (void)backend, (void)error;
    for (size_t i = 0; i < changeset->count; i++)
        row_put(change_key(&changeset->changes[i]).name, changeset->changes[i].after);
    the_table.changes_applied += changeset->count;
    *is_applied = true;
    return 0;
}

static int rows_succeed(struct backend *backend, struct error *error)
{
    (void)backend, (void)error;
    return 0;
}

static void rows_do_nothing(struct backend *backend)
{
    (void)backend;
}

static int rows_snapshot(const struct backend *backend, const struct image *image, const char *path,
                         const char *temporary)
{
    (void)backend, (void)image, (void)path, (void)temporary;
    return 0;
}

static const struct backend_class ROWS = {.unloads = true,
                                          .open = rows_open,
                                          .close = rows_free,
                                          .load = rows_load,
                                          .recover = rows_recover,
                                          .refresh = rows_refresh,
                                          .unlock = rows_do_nothing,
                                          .commit = rows_commit,
                                          .confirm = rows_succeed,
                                          .snapshot = rows_snapshot};

static struct store *rows_store_open(void)
{
    struct store *store = NULL;
    const struct store_options options = {PAIRS_STORE, STORE_WRITE, .backend = &ROWS};
    assert_int_equal(store_open(&options, &store, &(struct error){0}), 0);
    return store;
}

static int table_setup(void **state)
{
    const int result = scratch_setup(state);
    pairs_replace("");
    owner_writes("a=1 b=2 c=3");
    return result;
}

static int table_teardown(void **state)
{
    for (size_t i = 0; i < the_table.count; i++)
        entry_drop(&the_table.rows[i]);
    the_table = (struct table){0};
    return scratch_teardown(state);
}

static void opening_and_listing_read_no_text(void **state)
{
    (void)state;
    CLEANUP(store_close) struct store *store = rows_store_open();
    store_close(&store);
    store = rows_store_open();
    CLEANUP(file_release) struct file file = {0};
    assert_true(store_find(store, (struct entry_key){"items", "b.json"}, &file));
    const size_t size = file_size(&file);
    assert_int_equal(the_table.reads, 0);

    CLEANUP(buffer_release) struct buffer text = {0};
    file_render(&file, &text);
    assert_text(buffer_text(&text), "{\n  \"id\": \"b\",\n  \"value\": \"2\"\n}\n");
    assert_int_equal(text.size, size);
    assert_int_equal(the_table.reads, 1);
}

static void a_commit_lists_just_what_changed(void **state)
{
    (void)state;
    CLEANUP(store_close) struct store *store = rows_store_open();
    assert_int_equal(pairs_save(store, "a=4 a=5 d=6"), 0);
    assert_int_equal(pairs_remove(store, "b"), 0);
    assert_int_equal(store_sync(store, &(struct error){0}), 0);
    assert_int_equal(the_table.changes_applied, 3);
    assert_pairs(pairs_of_versions(store, VERSIONS_HISTORY), "a=1 a=4");
    assert_pairs(pairs_of_versions(store, VERSIONS_TRASH), "b=2");
    store_close(&store);
    store = rows_store_open();
    assert_pairs(pairs_of_store(store), "c=3 a=5 d=6");
}

static void a_queued_save_is_replayed_and_meets_an_outside_change(void **state)
{
    (void)state;
    CLEANUP(store_close) struct store *store = rows_store_open();
    assert_int_equal(pairs_save(store, "b=4"), 0);
    store_close(&store);
    store = rows_store_open();
    owner_writes("b=5 c=6");
    assert_int_equal(store_sync(store, &(struct error){0}), 0);
    assert_int_equal(the_table.changes_applied, 1);
    assert_pairs(pairs_of_store(store), "a=1 b=4 c=6");
    assert_pairs(pairs_of_versions(store, VERSIONS_CONFLICTS), "b=5");
}

static int first_remove(void *context, const struct image *present, struct image **next,
                        struct error *error)
{
    (void)context, (void)error;
    *next = image_copy(present);
    struct collection *const items = image_collection(*next, "items");
    assert_contains(entry_text(items->items[0].entry), "\"a\"");
    collection_strike(items, 0);
    collection_sweep(items);
    return 0;
}

static void a_rewrite_sees_every_text_and_commits_its_difference(void **state)
{
    (void)state;
    CLEANUP(store_close) struct store *store = rows_store_open();
    assert_int_equal(
        store_rewrite(store, &(struct rewrite){.edit = first_remove}, &(struct error){0}), 0);
    assert_int_equal(the_table.changes_applied, 1);
    assert_pairs(pairs_of_store(store), "b=2 c=3");
    assert_pairs(pairs_of_versions(store, VERSIONS_TRASH), "a=1");
}

static void a_version_that_cannot_be_read_is_not_replaced(void **state)
{
    (void)state;
    CLEANUP(store_close) struct store *store = rows_store_open();
    the_table.is_unreadable = true;
    assert_int_equal(pairs_save(store, "a=4"), -EIO);
    assert_int_equal(pairs_remove(store, "b"), -EIO);
    assert_null(store_image(store));
    the_table.is_unreadable = false;
    assert_pairs(pairs_of_store(store), "a=1 b=2 c=3");
}

#define table_test(function) cmocka_unit_test_setup_teardown(function, table_setup, table_teardown)

int main(void)
{
    const struct CMUnitTest tests[] = {
        table_test(opening_and_listing_read_no_text),
        table_test(a_commit_lists_just_what_changed),
        table_test(a_queued_save_is_replayed_and_meets_an_outside_change),
        table_test(a_rewrite_sees_every_text_and_commits_its_difference),
        table_test(a_version_that_cannot_be_read_is_not_replaced),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
