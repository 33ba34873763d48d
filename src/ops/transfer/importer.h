/* One import, from the sources that were read to a store on the disk. */
#pragma once

#include "ops/transfer/import.h"
#include "store/store.h"

/* Start from {0}. Set `sources` (read_inputs.h), `is_dry`, and the rules' `replaces` and `now`. */
struct importer {
    struct import_sources sources;
    struct import_rules rules;
    bool is_dry;
    struct import_result result;

    struct store *store;
    struct map exported; /* the names that checkpoints in the trash had in session exports */
    struct secret_hashes secrets; /* those that were purged */
    size_t known_secrets;         /* how many of them the state has */
    size_t purged;
    bool failed;
};

/*
 * Returns 1 if neither the store nor its state exists, else 0. Fails if the store is missing and
 * `path` is no name for a new one.
 */
int importer_needs_new_store(const char *path, struct error *error);
/*
 * Puts a new store together in memory, and writes it once, whole. So a failure leaves nothing
 * behind, and an export keeps its layout. `*format` is the user's choice or null, and becomes the
 * store's format.
 */
int importer_create(struct importer *importer, const char *path, const struct format **format,
                    struct error *error);
/* Keeps the attachments of a store that importer_create has just made, and records the import. */
int importer_record_created(struct store *store, struct attachments *attachments,
                            struct error *error);
/* Merges the sources into an open store, in one commit. */
int importer_merge(struct importer *importer, struct store *store, struct error *error);
void importer_release(struct importer *importer);
