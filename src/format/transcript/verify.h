/* Reading an edited entry again, to be sure that it says what the edits asked for. */
#pragma once

#include "format/transcript/chat_type.h"

/* Fails as transcript_edit does, having set `editing->current`. */
int verify_edits(struct editing *editing, struct text result);
