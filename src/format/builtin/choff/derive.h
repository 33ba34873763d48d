/* The fields of a CHOFF entry that follow from its content. */
#pragma once

#include "format/entry_type.h"

/* The `complete` hook: adds the context tags to an entry that has never had a choffDocument. */
void choff_derive_first_tags(struct buffer *entry, const struct completion *completion);
/* The `derive` hook. Text that was removed from the content stays in no other field. */
void choff_derive(struct buffer *entry, struct text previous);
