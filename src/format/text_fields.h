/* The strings of an entry that people read, as opposed to its keys, ids, times and roles. */
#pragma once

#include "base/text.h"

/* Takes JSON off the front of `rest`, up to and with the next such string. TEXT_NONE at the end. */
struct text text_fields_next(struct text *rest);
