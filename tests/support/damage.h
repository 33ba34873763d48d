/*
 * A model of a damaged store, for the unit test and the fuzz target of salvage. It writes a store,
 * spoils it in several places, and knows which entries no fault touched.
 */
#pragma once

#include "base/buffer.h"

/* Returns a number from 0 to `limit` - 1. Each choice of the model comes from here. */
typedef size_t damage_chooser(void *context, size_t limit);

enum damage_outcome {
    /* Every untouched entry was found, in order and in its collection, and none was made up. */
    DAMAGE_SALVAGED,
    /*
     * Not so, but the text can be read in more than one way: an entry has several faults, which may
     * hide each other, or brackets were lost or added and no earlier version shows what entries
     * are.
     */
    DAMAGE_MISGUESSED,
    DAMAGE_MISREAD,
};

/* Salvages one such store. If that goes wrong, `report` says how. */
enum damage_outcome damage_trial(damage_chooser *choose, void *context, struct buffer *report);
