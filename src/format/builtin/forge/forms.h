/* The values that forge's strictly typed importer takes: checking them, and making them. */
#pragma once

#include "format/rule.h"
#include "format/session_export.h"

extern const struct form FORGE_UUID;
extern const struct form FORGE_TIME;
extern const struct form FORGE_TRIGGER;
extern const struct form FORGE_STATUS;
extern const struct form FORGE_REAL;
extern const struct form FORGE_UUID_PAIRS;

/* Reports the first lone surrogate escape, which no Rust string can hold. */
void forge_inspect_strings(struct text object, const struct reporter *reporter);

/* The rest give JSON strings. */

/* As forge writes a time, which its checksum covers: in UTC, with 0, 3, 6 or 9 decimals. */
void forge_time_add(struct buffer *out, int64_t time);
void forge_uuid_add_random(struct buffer *out);
/* Adds `id`, a JSON string, if it is a UUID, and otherwise the UUID that is derived from it. */
void forge_uuid_add(struct buffer *out, struct text id);
/* The UUID that is derived from a file name. */
struct exported_id forge_uuid_of_name(const char *name);
