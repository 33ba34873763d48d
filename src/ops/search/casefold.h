/*
 * Text as search compares it: case folded, in normal form C, with one space for each run of white
 * space, and U+FFFD for lone surrogates and broken UTF-8.
 */
#pragma once

#include "base/buffer.h"

enum {
    CASEFOLD_REPLACEMENT = 0xfffd,
    CASEFOLD_CLUSTER_MAX = 32, /* characters; a longer pile of marks is folded in parts */
    CASEFOLD_GROWTH_MAX = 4,   /* code points that one character folds to */
};

/* Start it, then call casefold_next until that is false. */
struct casefold {
    struct text rest;
    bool is_json;
    struct text folded; /* points into `points` */
    int32_t points[CASEFOLD_CLUSTER_MAX * CASEFOLD_GROWTH_MAX + 1];
};

void casefold_start_plain(struct casefold *fold, struct text plain);
/* Reads stored bytes from inside a JSON string, as far as its closing quote. */
void casefold_start_json(struct casefold *fold, struct text stored);
/* Folds the next cluster: a character with those that join it, or a run of white space. */
bool casefold_next(struct casefold *fold);

bool casefold_is_space(int32_t point);
/* Whether a character belongs to the cluster before it, as an accent does. */
bool casefold_is_joining(int32_t point);
