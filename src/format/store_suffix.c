#include "format/store_suffix.h"

#include "base/memory.h"

#include <string.h>
#include <strings.h>

static const struct {
    const char *suffix;
    enum store_suffix meaning;
} SUFFIXES[] = {{".json", SUFFIX_JSON}, {".jsonl", SUFFIX_LINES}, {".ndjson", SUFFIX_LINES}};

enum store_suffix store_suffix_of(const char *path)
{
    const char *const suffix = path ? strrchr(path, '.') : NULL;
    for (size_t i = 0; suffix && i < COUNT_OF(SUFFIXES); i++)
        if (strcasecmp(suffix, SUFFIXES[i].suffix) == 0)
            return SUFFIXES[i].meaning;
    return SUFFIX_UNKNOWN;
}
