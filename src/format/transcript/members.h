/* Showing what no hook knows how to read, so that nothing is left out unmarked. */
#pragma once

#include "format/transcript/turns.h"

/* The whole entry: its short members as a list, and then each long one under its key. */
void members_add_all(struct turns *turns, struct text entry);
/*
 * Adds to the present turn the members that the type has no rule for, except the title, the tags,
 * the body, and the one whose value is `shown`.
 */
void members_add_unknown(struct turns *turns, struct text entry, struct text shown);
/* For TRANSCRIPT_FULL: a last turn with each text that search reads and that no part has. */
void members_add_uncovered(struct turns *turns, struct text entry);
