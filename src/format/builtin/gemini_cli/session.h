/* The turns of a Gemini CLI session, and of a checkpoint, which is a plain list of contents. */
#pragma once

#include "format/agent/faults.h"
#include "format/transcript/chat_type.h"

bool gemini_session_turns(struct text entry, struct turns *turns);
extern const struct chat_type GEMINI_SESSION_CHAT;
fault_finder gemini_session_find_faults;

/* A checkpoint's list. Missing if the record has none. */
struct text gemini_checkpoint_history(struct text record);
bool gemini_checkpoint_turns(struct text entry, struct turns *turns);
extern const struct chat_type GEMINI_CHECKPOINT_CHAT;
fault_finder gemini_checkpoint_find_faults;
