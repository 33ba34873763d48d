/*
 * File names that sort in a given place, byte by byte: NUMBER-HASH.json.
 *
 * NUMBER has eight digits and goes up in tens. Where two neighbours leave no room, it takes more
 * digits, which count like those after a decimal point. HASH.json is the entry's natural name when
 * it was numbered, so two machines that give out one number do not give out one name. After a name
 * that a user chose, such as note.json, comes note_NUMBER-HASH.json.
 */
#pragma once

#include "model/name.h"

/* A run of numbers. */
struct ordinals {
    char text[NAME_MAX + 1]; /* the last one given, after any prefix */
    size_t start;            /* of the digits */
    int64_t step;
};

/* Plans `count` names between two others. Null is no bound. False if there is no room. */
bool ordinals_begin(struct ordinals *run, const char *low, const char *high, size_t count);
struct name ordinals_next(struct ordinals *run, const char *natural);
/* The HASH.json at the end of such a name. Null for any other name. */
const char *ordinal_origin(const char *name);
