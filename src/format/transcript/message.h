/* Chat messages as turns, in the spellings that exports, APIs and data sets have in common. */
#pragma once

#include "format/transcript/chat_type.h"
#include "format/transcript/turns.h"

/* Adds nothing for a value that is no object. */
void message_add(struct turns *turns, struct text message);
/* Adds each element. False if `messages` is no array. */
bool message_add_all(struct turns *turns, struct text messages);
/* Whether a value has a speaker and something that was said. */
bool message_is_one(struct text value);

/* The steps of message_add, for a hook that begins the turn itself. */

/* The content, wherever the message has it, and then its lists of files and tool calls. */
void message_add_parts(struct turns *turns, struct text message);
/* A string, a part, an array of either, or an object with such an array as its "parts". */
void message_add_content(struct turns *turns, struct text content);
void message_add_lists(struct turns *turns, struct text message);

/* A `make_node` for plain lists: a speaker and a text, under the keys that the neighbour has. */
void message_make(struct buffer *out, const struct new_message *message);
/*
 * Adds `pattern`, which is JSON in which ' stands for ", with values in place of these: $i the id,
 * $r the role, $t the text, $u whether it is the user's, and the time as $T in RFC 3339, $s in
 * seconds and $m in milliseconds. $$ is a dollar sign.
 */
void message_fill(struct buffer *out, const char *pattern, const struct new_message *message);
