/* An entry's tags, which may be spread over the owner's list and one that the user added. */
#pragma once

#include "format/transcript/chat_type.h"

/* Warns of a top-level "tags" that no rule speaks of and that is no list, so is ignored. */
void tags_inspect(const struct entry_type *type, struct text entry,
                  const struct reporter *reporter);
/* A tag that stays keeps its list and its JSON. New ones go into the first list that there is. */
int tags_edit(struct editing *editing, const struct edit *edit);
