/*
 * The marks by which ChatGPT ties its text to its sources: the private-use characters U+E200 to
 * U+E204, and the older 【3†source】.
 */
#pragma once

#include "format/transcript/markup.h"

/* Shows the words that a mark stands for, with its source as a link if the message names one. */
extern const struct markup CITATION_MARKUP;
