/* An entry's file as `git diff` compares it. */
#pragma once

#include "base/buffer.h"

/*
 * Adds `file` with a real line break and an indent for each line feed that a JSON string escapes.
 * All other bytes stay, so files that differ in content still differ. It need not be valid JSON.
 */
void diff_text_add(struct buffer *out, struct text file);
