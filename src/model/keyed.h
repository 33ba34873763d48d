/*
 * Keyed collections: objects whose members are the entries. An entry's id is then no part of its
 * text. It is the member's key, which the entry carries as its prefix, and which its name spells.
 */
#pragma once

#include "model/entry.h"
#include "model/name.h"

/* Its key in a keyed collection, as a JSON string. Otherwise as identity_id. */
struct text entry_id(const struct entry *entry, const struct identity *identity);
/* The name that its key, or else its content, gives it. */
struct name entry_natural_name(const struct entry *entry, const struct identity *identity);

/* Adds the key that a file's name stands for, as a JSON string. */
void key_of_name(struct buffer *out, const char *name);
/* Gives a new entry this key, a JSON string, written in the layout. False without memory. */
bool entry_set_key(struct entry *entry, struct text key, const struct json_layout *layout);
/*
 * Names a new entry. In a keyed collection it also gets the key of `namesake`, an earlier version
 * that had this name, or if that is null the key that the name stands for. False without memory.
 */
bool entry_name_as(struct entry *entry, const char *name, const struct entry *namesake,
                   const struct identity *identity, const struct json_layout *layout);
