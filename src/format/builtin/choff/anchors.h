/* The anchors of a CHOFF entry: sentences that the owner picked out of its content. */
#pragma once

#include "base/buffer.h"

/* `old` and `new` are the content before and after an edit. All three texts are decoded. */

/* Whether `text` has a sentence or a word that the edit took out of the content. */
bool choff_quotes_removed(struct text text, struct text old, struct text new);
/*
 * An anchor follows a sentence that was corrected. One whose text is gone is dropped, with its
 * share of "anchorsExtracted". The rest are moved.
 */
void choff_anchors_refresh(struct buffer *entry, struct text old, struct text new);
