/* A text as one zstd frame, which may copy from a base text. With an empty base it stands alone. */
#pragma once

#include "base/buffer.h"

/* Replaces what `out` holds. Only memory can run out, which `out` then says. */
void delta_encode(struct text base, struct text text, struct buffer *out);
/* Likewise. False unless the result has this size and this text_hash. */
bool delta_decode(struct text base, struct text delta, size_t size, uint64_t hash,
                  struct buffer *out);
