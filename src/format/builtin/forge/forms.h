/* The values that forge's strictly typed importer takes. */
#pragma once

#include "format/rule.h"

extern const struct form FORGE_UUID;
extern const struct form FORGE_TIME;
extern const struct form FORGE_TRIGGER;

/* Reports the first lone surrogate escape, which no Rust string can hold. */
void forge_inspect_strings(struct text object, const struct reporter *reporter);
