/* The records of a pi session: a header, then a tree whose last record ends the conversation. */
#pragma once

#include "format/agent/faults.h"
#include "format/transcript/chat_type.h"

enum {
    PI_ID_SIZE = 8 /* hexadecimal digits */
};

bool pi_is_header(struct text record);
bool pi_turns(struct text entry, struct turns *turns);
extern const struct chat_type PI_CHAT;
fault_finder pi_find_faults;
