/*
 * The records of a Codex thread. A "response_item" is what the model is sent, and an "event_msg" is
 * what the user is shown, so each text is there at least twice.
 */
#pragma once

#include "format/agent/faults.h"
#include "format/transcript/chat_type.h"

bool codex_is_header(struct text record);
/* The text of an event that shows the user's prompt. Missing for any other payload. */
struct text codex_event_prompt(struct text payload);

bool codex_turns(struct text entry, struct turns *turns);
extern const struct chat_type CODEX_CHAT;
fault_finder codex_find_faults;
