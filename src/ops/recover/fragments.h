/*
 * Finding what can still be read of damaged JSON, by grammar and layout alone, in linear time.
 *
 * The text is read in segments. The first begins at the start of the text. After each syntax error
 * another begins, at the next position where an entry or a member of the outermost object could
 * start. A segment yields fragments, which are series of whole values. Since a later segment may
 * have begun in the middle of an entry, each fragment says what proof there is that its values are
 * entries and not parts of one.
 */
#pragma once

#include "format/format.h"

/* From the weakest to the strongest. */
enum proof {
    PROOF_AGAINST, /* the value seems to lie inside an entry, which may have swallowed it */
    PROOF_NONE,    /* the values may be nested inside an entry */
    PROOF_COUNT,   /* the brackets before them, counted across damage, suggest entries */
    PROOF_DEPTH,   /* their indent, or the brackets after them, show that they are entries */
    PROOF_MEMBER,  /* their member is known too: they follow its key, or fill whole lines */
};

/* Whole values that follow each other in one array, or the value of a member that is no array. */
struct fragment {
    struct text key;  /* of its member, as a token; missing if that is unknown, or there is none */
    struct text head; /* from the space before the key up to the value; only if `is_opened` */
    struct text span; /* all that was read for it */
    size_t first;     /* index of its first value in `values` of `struct fragments` */
    size_t count;
    size_t segment;
    enum proof proof;
    bool is_array;
    bool is_opened;  /* it starts where its array does */
    bool is_closed;  /* it ends where its array does */
    bool is_stale;   /* it lies in a stale tail */
    bool is_adrift;  /* the brackets before it cannot be counted, as after NUL bytes */
    bool after_hole; /* NUL bytes come before it, and may have replaced anything */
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
    struct text indent; /* the line break and indent before each entry; empty if there is none */
    /* The document's last bracket, with the space before it and the line end after it. */
    struct text closing;
    bool front_is_whole; /* the first segment holds a whole document */
    bool failed;         /* out of memory */
};

/* Guesses between object, array and JSON Lines, when no format or snapshot tells. */
enum shape fragments_guess_shape(struct text text);
/* Reads `text` as a store of this shape. Check `failed` afterwards. */
void fragments_find(struct fragments *found, struct text text, enum shape shape);
/*
 * For an array that is one entry without the brackets: takes the whole object that `text` begins
 * with. False, having found nothing, if there is none or if another entry follows it.
 */
bool fragments_find_lone(struct fragments *found, struct text text);
void fragments_release(struct fragments *found);
