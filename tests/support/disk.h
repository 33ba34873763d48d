/*
 * Scratch directories and whole files. These bypass the I/O seam, so injected faults never hit
 * them. Paths and texts that they return are kept (support/test.h).
 */
#pragma once

#include "support/test.h"

/*
 * A cmocka fixture. The test runs inside a new, empty directory, so it can use relative paths;
 * `*state` is the directory's resolved path. XDG_DATA_HOME is data/ inside it.
 */
#define scratch_test(function)                                                                     \
    cmocka_unit_test_setup_teardown(function, scratch_setup, scratch_teardown)
int scratch_setup(void **state);
int scratch_teardown(void **state);
/* The absolute path of `name` in the scratch directory. */
const char *scratch_path(const char *name);

/* These fail the test on any error. A NUL follows the text that is read. */
struct text disk_read(const char *path);
void disk_write(const char *path, struct text text);
/* Creates or truncates, writes and closes, as the shell's > does. Returns a negative errno. */
int disk_try_write(const char *path, struct text text);
bool disk_exists(const char *path);
/* The names in a directory, without . and .., sorted and joined by spaces. */
struct text disk_list(const char *directory);
/* Removes a tree, whatever its modes, without entering a mount. Returns a negative errno. */
int disk_remove(const char *path);

#define assert_file(path, expected) assert_text_equal(disk_read(path), expected)

/* `name` is a file in tests/samples. */
struct text sample_read(const char *name);
void sample_copy(const char *name, const char *path);
