/*
 * Text as search compares it. Case is folded, characters are put in Unicode normal form C, each run
 * of white space becomes one space, and lone surrogates and broken UTF-8 become U+FFFD.
 *
 * The text is converted one cluster at a time, without allocating. A cluster is a character with
 * the combining marks that follow it, or a run of white space.
 */
#pragma once

#include "base/buffer.h"

enum {
    CASEFOLD_REPLACEMENT = 0xfffd,
    CASEFOLD_CLUSTER_MAX = 32, /* characters; a longer cluster is split */
    CASEFOLD_GROWTH_MAX = 4,   /* the most code points that one character folds to */
};

/* A cursor. Call a casefold_start function, then casefold_next until that returns false. */
struct casefold {
    struct text rest;
    bool is_json;
    struct text folded; /* the present cluster as UTF-8; points into `points` */
    int32_t points[CASEFOLD_CLUSTER_MAX * CASEFOLD_GROWTH_MAX + 1];
};

void casefold_start_plain(struct casefold *fold, struct text plain);
/* Reads stored bytes from inside a JSON string, as far as its closing quote. */
void casefold_start_json(struct casefold *fold, struct text stored);
/* Takes the next cluster off `rest` and sets `folded`. False at the end. */
bool casefold_next(struct casefold *fold);

bool casefold_is_space(int32_t point);
/* Whether a character belongs to the cluster before it, as an accent does. */
bool casefold_is_joining(int32_t point);
/*
 * Whether a word goes on through this character: a letter, digit, accent or underscore. Scripts
 * that are written without spaces do not count, since nothing shows where their words end.
 */
bool casefold_is_in_word(int32_t point);
/* The same for the last character of stored bytes from inside a JSON string. False for none. */
bool casefold_ends_in_word(struct text stored);
