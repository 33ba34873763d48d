/*
 * Finding where the tokens of a text begin, a block at a time and with no branch for each token. A
 * "mark" is the offset of a token's first byte. Whoever walks the marks afterwards need not look at
 * white space or into strings.
 */
#pragma once

#include "base/simd.h"
#include "base/text.h"

/* Set the first two, and leave the others 0. */
struct json_marker {
    struct text text; /* less than 4 GiB, and it must begin between tokens */
    /*
     * Whether to stop at a block in which a string has a control byte or a bad escape. Outside
     * strings nothing is checked: any run of unknown bytes is marked like a number.
     */
    bool checks_strings;

    size_t done;      /* the bytes that are marked; the text's size after a stop */
    bool has_stopped; /* at a whole block, so not merely for an escape that the end cuts off */
    bool has_hex;     /* a \u has been seen */
    /* What the last block passes on, in the bits of the next block that it concerns. */
    uint64_t escaped, in_string, after_scalar, wants_hex;
};

/* How many marks json_marks_add may write for so many blocks. */
#define JSON_MARKS_ROOM(blocks) ((size_t)(blocks)*BLOCK_SIZE + 8)

/* Marks up to so many further blocks, and returns the number of marks. */
size_t json_marks_add(struct json_marker *marker, size_t blocks, uint32_t *marks);
/* The same, as it is done on a processor without AVX2. */
size_t json_marks_add_narrow(struct json_marker *marker, size_t blocks, uint32_t *marks);
