/* Large values for support/pairs.h, and looking at what the history has made of them. */
#pragma once

#include "store/versions.h"
#include "support/pairs.h"
#include "support/random.h"

/* Letters and digits that barely compress. Release it. */
struct buffer value_random(struct random *random, size_t size);
/* Changes a few of its bytes, at one place. */
void value_edit(struct random *random, struct buffer *value);
/* Saves it as the entry with this id, or fails the test. */
void value_save(struct store *store, const char *id, struct buffer *value);

/* Runs the upkeep that is due, or fails the test. */
void history_pack(struct store *store);
/* Lets a day pass, and makes the upkeep that the next change would. */
void history_age(struct store *store);
/* How many versions the set has, or fails the test. */
uint64_t versions_count(struct store *store, enum version_set set);
/* The first column of a query on state.db. */
int64_t history_number(struct store *store, const char *sql);
/* Fails the test if a delta lacks its keyframe, or something is stored that no version needs. */
void assert_history_sound(struct store *store);
