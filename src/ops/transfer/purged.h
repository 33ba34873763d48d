/* Keeping what `purge` replaced from coming back with an import. */
#pragma once

#include "ops/transfer/source.h"
#include "json/secret_hash.h"

/* Replaces each secret in every source, and sets `*count` to how many entries that has changed. */
int purged_replace(struct import_sources *sources, const struct secret_hashes *secrets,
                   size_t *count, struct error *error);
/*
 * For a purge that left no hash, because it was older than the state is. Where `stored` has the
 * marker and `incoming` is the same text with something else in its place, that is taken for the
 * secret, and added to `secrets` unless it is there.
 */
int purged_discover(struct text stored, struct text incoming, struct secret_hashes *secrets,
                    struct error *error);
