/* The records of a Claude Code session: a tree of messages, with bookkeeping in between. */
#pragma once

#include "format/agent/faults.h"
#include "format/transcript/chat_type.h"

bool claude_code_turns(struct text entry, struct turns *turns);
extern const struct chat_type CLAUDE_CODE_CHAT;
fault_finder claude_code_find_faults;
