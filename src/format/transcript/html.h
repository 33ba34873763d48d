/* Showing as Markdown the plain HTML that a chat program makes of a model's Markdown. */
#pragma once

#include "format/transcript/markup.h"

/* A tag that has no Markdown form is left out, and what it encloses stays. */
extern const struct markup HTML_MARKUP;
