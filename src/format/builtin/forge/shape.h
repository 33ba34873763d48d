/* Giving other checkpoints the shape that forge's importer needs. */
#pragma once

#include "base/error.h"
#include "format/builtin/forge/checksum.h"

/* A missing value leaves the member out. A list ends with a null key. */
struct forge_override {
    const char *key;
    struct text value;
};

/* Adds `object` with `overrides` applied: first the members in `fields`, then the rest. */
void forge_shape_add(struct buffer *out, struct text object, const struct forge_field *fields,
                     const struct forge_override *overrides);
/* The trigger for the database's "manual", "auto" and "scheduled". Others come back unchanged. */
struct text forge_shape_trigger(struct text trigger);

/*
 * Adds a checkpoint as forge can load it: unchanged if it can already, otherwise filled out and
 * with a fresh checksum. An id that is no UUID becomes the UUID of `name`, the entry's file name.
 * Fails with ERROR_INVALID, naming the member, where filling out is not enough.
 */
int forge_shape_fill(struct buffer *out, struct text checkpoint, const char *name,
                     struct error *error);
