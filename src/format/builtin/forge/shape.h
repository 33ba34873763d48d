/* Giving other checkpoints the shape that forge's importer needs. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

/* In the producer's order, ending with null. */
extern const char *const FORGE_CHECKPOINT_KEYS[];

/* A missing value leaves the member out. A list ends with a null key. */
struct forge_override {
    const char *key;
    struct text value;
};

/* Adds `object` with `overrides` applied: first the members in `keys`, then the rest. */
void forge_shape_add(struct buffer *out, struct text object, const char *const *keys,
                     const struct forge_override *overrides);
/* The trigger for the database's "manual", "auto" and "scheduled". Others come back unchanged. */
struct text forge_shape_trigger(struct text trigger);

/* A JSON string. */
struct uuid {
    char string[39];
};

/* The same UUID (version 5) for the same text, for ever: exports that exist depend on it. */
struct uuid forge_shape_uuid(struct text plain);
/* Adds a session's id, a JSON string, if it is a UUID, and else the UUID made from it. */
void forge_shape_add_session(struct buffer *out, struct text session);

/*
 * Adds a checkpoint as forge can load it: unchanged if it can already, otherwise filled out and
 * with a fresh checksum. An id that is no UUID becomes the UUID of `name`, the entry's file name.
 * Fails with ERROR_INVALID, naming the member, where filling out is not enough.
 */
int forge_shape_fill(struct buffer *out, struct text checkpoint, const char *name,
                     struct error *error);
