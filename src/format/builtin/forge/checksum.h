/* The checksum of a forge checkpoint: SHA-256 of its other fields as the producer writes them. */
#pragma once

#include "base/buffer.h"

/* Adds the checksum that the fields call for, as a JSON string. */
void forge_checksum_add(struct buffer *out, struct text checkpoint);
/* Replaces the checksum if a field that it covers differs from `previous`, which may be missing. */
void forge_checksum_refresh(struct buffer *document, struct text previous);
