/* The fields of a CHOFF entry that follow from its content. */
#pragma once

#include "format/entry_type.h"

/* A kind's `complete` hook: an entry that is about to get its first choffDocument gets its tags. */
void choff_derive_first_tags(struct buffer *entry, const struct completion *completion);
/* A kind's `derive` hook. Text that was removed from the content stays in no other field. */
void choff_derive(struct buffer *entry, struct text previous);
