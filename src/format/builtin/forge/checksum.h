/* The checksum of a forge checkpoint: SHA-256 of its other fields as forge writes them. */
#pragma once

#include "base/buffer.h"

/* A member of one of forge's structures, which it always writes whole and in the same order. */
struct forge_field {
    const char *key;
    const struct forge_field *fields; /* of a nested structure, or null */
};

#define FORGE_METRIC_COUNT 4

/* Each list ends with a null key. */
extern const struct forge_field FORGE_CHECKPOINT[], FORGE_STATE[], FORGE_METRICS[];

/* Adds the checksum that the fields call for, as a JSON string. */
void forge_checksum_add(struct buffer *out, struct text checkpoint);
/* Replaces the checksum if a field that it covers differs from `previous`, which may be missing. */
void forge_checksum_refresh(struct buffer *document, struct text previous);
