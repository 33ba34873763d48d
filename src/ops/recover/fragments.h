/*
 * What can still be read of damaged JSON, by grammar and layout alone, in linear time.
 *
 * The text is read in stretches: the first from the start, each further one from the next place
 * after a fault where an entry or a member of the outermost object could begin. A stretch yields
 * runs, and each run says how sure it is that its values are entries and not parts of one.
 */
#pragma once

#include "format/format.h"

enum proof {
    PROOF_NONE,   /* nothing shows how deep it lies */
    PROOF_DEPTH,  /* its indent does, or the way from it to the end of the text */
    PROOF_MEMBER, /* so does its place: it follows its key, or fills whole lines */
};

/* Whole values that follow each other in one array, or a member that is no array. */
struct fragment {
    struct text key;  /* of its member, as a token; missing if that is unknown, or there is none */
    struct text head; /* from the space before the key to the value, if `is_opened` */
    struct text span; /* all that was read for it */
    size_t first;     /* in `values` */
    size_t count;
    size_t segment;
    enum proof proof;
    bool is_array;
    bool is_opened;  /* it starts where its array does */
    bool is_closed;  /* it ends where its array does */
    bool is_stale;   /* it is left over from a longer text that was written over */
    bool after_hole; /* NUL bytes precede it, which may hide anything */
};

/* Start from {0}. Everything points into the text. */
struct fragments {
    struct fragment *items;
    size_t count;
    size_t capacity;
    struct text *values;
    size_t value_count;
    size_t value_capacity;
    struct text bom;
    struct text indent;  /* the line break and indent before each entry; empty if there is none */
    struct text closing; /* the outermost value's last bracket, with the space and line end by it */
    bool front_is_whole; /* the first stretch holds a whole document */
    bool failed;         /* out of memory */
};

/* For a text that nothing else is known about. */
enum shape fragments_guess_shape(struct text text);
void fragments_find(struct fragments *found, struct text text, enum shape shape);
void fragments_release(struct fragments *found);
