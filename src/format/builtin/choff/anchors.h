/* The anchors of a CHOFF entry: sentences that the owner picked out of its content. */
#pragma once

#include "base/buffer.h"

/*
 * After the content went from `old` to `new`, both decoded: drops each anchor whose text is gone,
 * with its share of "anchorsExtracted", and moves the rest.
 */
void choff_anchors_refresh(struct buffer *entry, struct text old, struct text new);
