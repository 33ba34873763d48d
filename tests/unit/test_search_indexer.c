/* The gram filters of a directory store's files: who makes them, and from which bytes. */
#include "base/clock.h"
#include "ops/search/indexer.h"
#include "ops/search/search.h"
#include "store/lookup.h"
#include "support/directory.h"

#define FILE_A DIRECTORY_STORE "/a.jsonl"
#define LINES "{\"text\":\"ebb\"}\r\n\n{\"text\":\"Stra\\u00dfe\"}\nbroken \"harbour\\\n"

static size_t hits_count(const struct image *image, const char *words)
{
    CLEANUP(query_release) struct query query = {0};
    CLEANUP(hits_release) struct hits hits = {0};
    assert_int_equal(query_parse(&query, text_of(words), &(struct error){0}), 0);
    assert_int_equal(search_run(&query, image, &hits), 0);
    return hits.count;
}

static const struct entry *only_entry(const struct image *image)
{
    return image->collections->items->entry;
}

static bool has_filter(const struct image *image)
{
    return entry_locator_of(only_entry(image)).index->filter != NULL;
}

static void searches_leave_indexing_to_the_thread(void **state)
{
    (void)state;
    directory_create(LINES);
    CLEANUP(store_close) struct store *store = directory_open();
    CLEANUP(image_drop) struct image *image = store_file_image(store);
    for (size_t i = 0; i < 3; i++)
        assert_int_equal(hits_count(image, "strasse"), 1);
    assert_false(has_filter(image));

    indexer_start();
    assert_int_equal(hits_count(image, "causeway"), 0);
    for (const int64_t end = clock_monotonic() + 120 * SECOND;
         !has_filter(image) && clock_monotonic() < end;)
        clock_sleep(MILLISECOND);
    indexer_stop();
    assert_true(has_filter(image));
    assert_int_equal(hits_count(image, "STRASSE harbour"), 1);
    assert_int_equal(hits_count(image, "causeway"), 0);
}

/* As a program leaves the file for a moment when it writes the same text again, in place. */
static void a_file_that_is_not_itself_just_now_gets_no_filter(void **state)
{
    (void)state;
    directory_create(LINES);
    CLEANUP(store_close) struct store *store = directory_open();
    CLEANUP(image_drop) struct image *image = store_file_image(store);
    disk_write(FILE_A, TEXT("{\"text\":\"ebb\"}\r\n"));
    indexer_index(only_entry(image));
    assert_false(has_filter(image));
    disk_write(FILE_A, TEXT(LINES));
    indexer_index(only_entry(image));
    assert_true(has_filter(image));
    assert_int_equal(hits_count(image, "strasse"), 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(searches_leave_indexing_to_the_thread),
        scratch_test(a_file_that_is_not_itself_just_now_gets_no_filter),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
