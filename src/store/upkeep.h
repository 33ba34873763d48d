/* What only some backends have to do (backend/backend.h). With the others, these do nothing. */
#pragma once

#include "backend/backend.h"
#include "store/store.h"

/* Refuses an entry that the backend could not hold, or changes it to what would be read back. */
int store_admit(const struct store *store, const struct admission *admission,
                struct buffer *document, struct error *error);
/* The same for each entry of `next`, which must be named, that `present` does not have. */
int store_admit_image(const struct store *store, const struct image *present, struct image *next,
                      struct error *error);
/* Refuses to remove an entry that the trash could not hold. */
int store_admit_removal(const struct store *store, const struct entry *entry, struct error *error);
/* Reports what is wrong outside the entries. */
int store_inspect(struct store *store, const struct reporter *reporter, struct error *error);
/* Adds what the store has to say in `status`, or only what puts data at risk. */
void store_report(struct store *store, bool only_risks, const struct text_sink *notices);
/* Adds the path of each file that belongs with an entry and is none, such as a tool's output. */
int store_list_companions(struct store *store, const struct text_sink *paths, struct error *error);
/* Gives back the space of what was deleted from the store. */
int store_reclaim(struct store *store, struct error *error);
