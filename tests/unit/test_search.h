/* For the tests of search: a store from a text, and what a query finds there. */
#pragma once

#include "ops/search/search.h"
#include "store/lookup.h"
#include "store/store.h"
#include "support/disk.h"

/* Writes store.json in the scratch directory. Drop the result. */
static inline struct image *image_of(struct text text)
{
    disk_write("store.json", text);
    CLEANUP(store_close) struct store *store = NULL;
    struct error error = {0};
    if (store_open(&(struct store_options){.path = "store.json"}, &store, &error) < 0)
        test_fail("%s", error.message);
    struct image *const image = store_image(store);
    assert_non_null(image);
    return image;
}

static inline struct query query_of(const char *text)
{
    struct query query = {0};
    struct error error = {0};
    if (query_parse(&query, text_of(text), &error) < 0)
        test_fail("%s: %s", text, error.message);
    return query;
}

/* Newest first. Release the result. */
static inline struct hits hits_of(const struct image *image, const char *text)
{
    CLEANUP(query_release) struct query query = query_of(text);
    struct hits hits = {0};
    assert_int_equal(search_run(&query, image, &hits), 0);
    hits_sort_newest_first(&hits);
    return hits;
}

/* The entries' names without ".json", each followed by a space. */
static inline struct text hit_names(const struct hits *hits)
{
    struct buffer names = {0};
    for (size_t i = 0; i < hits->count; i++) {
        buffer_add(&names, name_stem(entry_name(hits->items[i].entry)));
        buffer_add_byte(&names, ' ');
    }
    return kept_buffer(&names);
}

static inline struct text found(const struct image *image, const char *text)
{
    CLEANUP(hits_release) struct hits hits = hits_of(image, text);
    return hit_names(&hits);
}
