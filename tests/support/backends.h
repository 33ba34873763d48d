/*
 * The table of backends that the conformance suite runs against: fault/test_conformance.c and
 * mount/test_conformance.c. A new backend adds a row to backends.c.
 *
 * The suite thinks in pairs such as "a=1 b=2", ordered by id. An id is one of BACKEND_IDS, and a
 * value is a number. An entry holds its value as the text "<VALUE>", once, inside any string.
 * Strings that are returned are kept (support/test.h).
 */
#pragma once

#include "support/disk.h"
#include "support/test.h"

#define BACKEND_IDS "abcdz"

struct backend_row {
    const char *name;
    const char *path;       /* of the store, in the directory "disk" */
    const char *collection; /* its directory in the mount */
    bool is_piecewise;      /* a commit is atomic for each entry, but not as a whole */

    const char *(*file_name)(char id);
    /* What a user would save as a new entry. */
    const char *(*entry)(char id, unsigned value);

    /* The owner. These use none of entryfs, hold nothing open, and fail the test on any error. */
    void (*create)(void); /* a store without entries */
    void (*put)(char id, unsigned value);
    void (*remove)(char id);
    /* The stored bytes of an entry, or null. `path` is the store's. */
    const char *(*read)(const char *path, char id);
    bool snapshots_are_stores; /* `read` also takes the path of a snapshot */
};

/* The row that the running test is for. */
extern const struct backend_row *backend_row;

/* Runs the tests once for each row, and returns how many failed. ENTRYFS_TEST_BACKEND picks one. */
int backends_run(const struct CMUnitTest *tests, size_t count);

/* Makes the store afresh, without any state, as its owner would. */
void backend_create(const char *pairs);
void backend_put(const char *pairs);
/* What the owner reads at `path`. */
const char *backend_pairs(const char *path);
/* Adds " ID=VALUE" for an entry with this text, which may be missing. */
void backend_pair_add(struct buffer *pairs, char id, struct text entry);
/* An entry's text with another value. */
struct text backend_entry_edit(struct text entry, unsigned value);
