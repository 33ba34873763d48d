/*
 * Inspecting the entries of a file on all cores, each through a small window of its own.
 *
 * A thread that starts in the middle of the file cannot know how deep it is. It takes any object
 * after a separator for an entry, and so may judge some that are nested in one. A verdict says only
 * what is true of those bytes, and counts only if the parser finds that an entry begins there.
 */
#pragma once

#include "model/name.h"
#include "json/diagnose.h"

struct verdict {
    uint64_t offset;
    uint64_t name; /* verdict_name of its natural name */
    /* Up to the next object: its size with the separator, and the position there. */
    uint32_t size, line, column;
    bool is_sound; /* it is valid, entry_type_inspect reports nothing, and an object follows */
    bool is_left_out;
};

/* Start from {0}. */
struct verdicts {
    struct verdict *items; /* by offset */
    size_t count;
    size_t capacity;
};

/* What to look for, and where. */
struct verdict_search {
    int fd;
    uint64_t begin, end;
    struct identity identity;
    struct text separator; /* between two entries */
    uint64_t usual_size;   /* of the entries before `begin` */
    unsigned margin;       /* as in struct json_scanner */
};

/*
 * Adds verdicts. This cannot fail, since any entry may go without one: after an error, if it is
 * huge, or because most objects so far had a problem or seemed to be nested.
 */
void verdicts_find(const struct verdict_search *search, struct verdicts *verdicts);

static inline uint64_t verdict_name(const char *name)
{
    return text_hash(text_of(name));
}
