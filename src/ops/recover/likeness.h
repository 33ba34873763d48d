/* Whether an object looks like the entries of a collection, going by its keys. */
#pragma once

#include "base/map.h"

/* Start from {0}. It points into the examples, the entries that it has learnt from. */
struct likeness {
    struct map keys;
    size_t examples;
    size_t common;        /* keys that every example has */
    size_t common_nested; /* those of them that also occur further in */
    bool failed;
};

void likeness_learn(struct likeness *likeness, struct text entry);
/* Call once, after the last example. */
void likeness_conclude(struct likeness *likeness);
void likeness_release(struct likeness *likeness);

/* How many of the object's keys are known, in percent. */
unsigned likeness_score(const struct likeness *likeness, struct text object);
/*
 * Whether the keys alone show that this is an entry: it has all that the examples share, and
 * nothing inside the examples could pass for one.
 */
bool likeness_is_certain(const struct likeness *likeness, struct text object);
