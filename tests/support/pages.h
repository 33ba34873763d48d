/* Awkward texts, and random edits to the text of a Markdown page. The results are kept. */
#pragma once

#include "support/random.h"
#include "support/test.h"

/* Plain text that is full of what a page's syntax, YAML or a terminal could take for more. */
struct text awkward_text(struct random *random);

/* What may be done to a page, beside changing its texts. */
enum page_freedom {
    MAY_RETITLE = 1 << 0,
    MAY_TAG = 1 << 1,
    MAY_RESTRUCTURE = 1 << 2,
};

/* One edit, as a person would make it. It may find nothing to change. */
struct text page_edit_randomly(struct random *random, struct text text, unsigned freedoms);
/* Without what a save supplies or works out: anchors, times, blank lines and read-only parts. */
struct text page_essence(struct text text);
