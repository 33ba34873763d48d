/* Chat messages as turns, in the spellings that exports, APIs and data sets have in common. */
#pragma once

#include "format/transcript/turns.h"

/* Adds nothing for a value that is no object. */
void message_add(struct turns *turns, struct text message);
/* Adds each element. False if `messages` is no array. */
bool message_add_all(struct turns *turns, struct text messages);
/* Whether a value has a speaker and something that was said. */
bool message_is_one(struct text value);
