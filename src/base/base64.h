/* Base64 as in RFC 4648, with padding. */
#pragma once

#include "base/buffer.h"

void base64_encode(struct buffer *out, struct text bytes);
/* False if `text` is not base64. */
bool base64_decode(struct buffer *out, struct text text);
