/* Keeping an entry's name and content in agreement, where its type has a label and no ids. */
#pragma once

#include "save/validate.h"

/*
 * For a rename, and for a copy of another entry, changes the one field of `document` that makes its
 * label the new name. Refuses the candidate if no one field does, or if it would be a duplicate.
 */
int label_assign(struct store *store, const struct identity *identity,
                 const struct candidate *candidate, struct buffer *document, struct error *error);
