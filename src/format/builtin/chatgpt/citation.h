/* The private-use marks, U+E200 to U+E204, by which ChatGPT ties its text to its sources. */
#pragma once

#include "base/buffer.h"

/* Adds decoded text without the marks, and without the references that they enclose. */
void citation_strip(struct buffer *out, struct text text);
