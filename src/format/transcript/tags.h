/* Setting an entry's tags, which may be spread over several lists. */
#pragma once

#include "format/transcript/chat_type.h"

/* A tag that stays keeps its list and its JSON. New ones go into the first list that there is. */
int tags_edit(struct editing *editing, const struct edit *edit);
