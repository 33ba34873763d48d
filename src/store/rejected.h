/* An open store's refused texts. */
#pragma once

#include "state/rejected.h"
#include "store/store.h"

/* Runs under the store's lock, and must not call into it. */
typedef void rejection_visitor(void *context, const struct rejection *rejection);

/* Keeps a refused text with its reason, and logs where, or that it could not be kept. */
void store_reject(struct store *store, struct entry_key key, struct text text,
                  const struct error *reason);
/* Oldest first. */
int store_visit_rejected(struct store *store, rejection_visitor *visit, void *context,
                         struct error *error);
int store_read_rejected(struct store *store, int64_t id, struct buffer *out, struct error *error);
