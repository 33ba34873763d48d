/*
 * Text as search compares it: case folded, in normal form C, with one space for each run of white
 * space, and U+FFFD for lone surrogates and broken UTF-8.
 */
#pragma once

#include "base/buffer.h"

enum {
    FOLD_REPLACEMENT = 0xfffd,
    FOLD_CLUSTER_MAX = 32, /* characters; a longer pile of marks is folded in parts */
    FOLD_GROWTH_MAX = 4,   /* code points that one character folds to */
};

/* Start it, then call fold_next until that is false. */
struct folder {
    struct text rest;
    bool is_json;
    struct text folded; /* points into `points` */
    int32_t points[FOLD_CLUSTER_MAX * FOLD_GROWTH_MAX + 1];
};

void fold_start_plain(struct folder *folder, struct text plain);
/* Reads stored bytes from inside a JSON string, as far as its closing quote. */
void fold_start_json(struct folder *folder, struct text stored);
/* Folds the next cluster: a character with those that join it, or a run of white space. */
bool fold_next(struct folder *folder);

bool fold_is_space(int32_t point);
/* Whether a character belongs to the cluster before it, as an accent does. */
bool fold_is_joining(int32_t point);
