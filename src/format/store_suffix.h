/* What the end of a file's name says about the store in it. */
#pragma once

enum store_suffix {
    SUFFIX_UNKNOWN,
    SUFFIX_JSON,  /* .json */
    SUFFIX_LINES, /* .jsonl or .ndjson */
};

/* Case does not count. `path` may be null. */
enum store_suffix store_suffix_of(const char *path);
