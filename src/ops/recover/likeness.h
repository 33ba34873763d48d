/* What the entries of a collection look like, as learnt from examples. Keys alone count. */
#pragma once

#include "base/map.h"

/* Start from {0}. It points into the examples. */
struct likeness {
    struct map keys;
    struct map key_sets;
    size_t examples;
    size_t common;        /* keys that every example has */
    size_t common_nested; /* those of them that also occur further in */
    bool failed;
};

/* Bits for where an object was seen. */
enum place {
    PLACE_ENTRY = 1 << 0,
    PLACE_NESTED = 1 << 1,
};

void likeness_learn(struct likeness *likeness, struct text entry);
/* Call once, after the last example. */
void likeness_conclude(struct likeness *likeness);
void likeness_release(struct likeness *likeness);

/* Whether this key, a string token, occurs at any depth of an example. */
bool likeness_knows_key(const struct likeness *likeness, struct text key);
/* How many of the object's keys are outermost keys of some example, in percent. */
unsigned likeness_score(const struct likeness *likeness, struct text object);
/* Where the examples have an object with exactly these keys. */
unsigned likeness_places(const struct likeness *likeness, struct text object);
/*
 * Whether the keys alone show that this is an entry: it has all that the examples share, and
 * nothing inside the examples could pass for one.
 */
bool likeness_is_certain(const struct likeness *likeness, struct text object);
