/* How the store was read last time, so that it is read the same way again. */
#pragma once

#include "format/format.h"
#include "state/state_db.h"

/* Sets `*format` if one is remembered, and `*id_key`, to free, if it is null and one is. */
void settings_load(struct state_db *db, const struct format **format, char **id_key);
/* Whether that format was the user's choice, and so goes before detection. */
bool settings_format_is_chosen(struct state_db *db);
/* The settings that are plain text. */
#define SETTING_COLLECTION "collection" /* the user's JSON Pointer */
#define SETTING_MEMBERS "members"       /* see image_add_members */
#define SETTING_NUMBERED "numbered"
#define SETTING_PLACES "places" /* see backend/file/nested/carve.h */

bool settings_has(struct state_db *db, const char *key);
/* A copy to free, or null if it is not set. */
char *settings_get(struct state_db *db, const char *key);
/* A null `value` unsets it. */
void settings_put(struct state_db *db, const char *key, const char *value);
/* `id_key` may be null. */
void settings_save(struct state_db *db, const struct format *format, bool is_chosen,
                   const char *id_key);
