/* Making a store of some entries, or an export document for one session. */
#pragma once

#include "model/image.h"
#include "ops/search/query.h"

struct export_rules {
    const struct query *query;
    const char *session; /* null for a store of the same format */
    bool strips_environment;
};

struct export_tally {
    size_t entries;
    size_t environments; /* entries that still hold environment variables */
};

/* The entries keep the store's order. Fails with -ENOENT if the query matches none. */
int export_image(const struct image *present, const struct export_rules *rules,
                 struct image **exported, struct export_tally *tally, struct error *error);
