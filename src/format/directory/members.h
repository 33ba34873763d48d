/* The members of the object that a file of a directory store shows as. */
#pragma once

#include "format/rule.h"

/* They hold for every entry type of such a store, which has no `rules` of its own. */
extern const struct rule DIRECTORY_ENTRY_RULES[];

/* ERROR_INVALID with the first problem, if a saved entry breaks them. */
int directory_members_check(struct text entry, struct error *error);
