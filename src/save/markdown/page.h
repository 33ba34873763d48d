/*
 * A page's text, taken apart: its front matter, and then passages. Each passage is a divider and
 * the text that follows it, so a turn is a heading's passage and those up to the next heading.
 *
 *     ---                                    front matter
 *     title: Knots
 *     ---
 *                                            the first passage has no divider
 *     ## user <!-- 7f15 -->                  DIVIDER_HEADING
 *     Which knot is this?
 *     [attachment: a.png] <!-- read-only --> DIVIDER_READ_ONLY
 *
 * A BOM, CRLF, blank lines around a text and a missing last newline make no difference.
 */
#pragma once

#include "save/markdown/front_matter.h"
#include "save/markdown/syntax.h"

enum divider_type {
    DIVIDER_NONE,
    DIVIDER_HEADING,
    DIVIDER_READ_ONLY, /* a mark, a read-only block, or the line between two parts */
};

struct passage {
    enum divider_type type;
    struct text divider;
    struct heading heading;
    size_t line;      /* of the divider, or where the first passage starts */
    struct text text; /* still escaped; may be empty */
    size_t text_line;
};

/* Start from {0}. Its texts point into the text that was parsed, or into `copy`. */
struct page {
    struct front_matter front;
    struct text body; /* all that follows the front matter */
    size_t body_line;
    struct passage *passages;
    size_t count;
    size_t capacity;
    struct buffer copy;
};

void page_release(struct page *page);
/* Reads the front matter, and finds the body. ERROR_INVALID has the line. */
int page_parse(struct page *page, struct text text, struct error *error);
/* Cuts the body into passages, anew. Without `has_turns`, as in a note, headings are only text. */
int page_divide(struct page *page, bool has_turns, struct error *error);

/* How far a growing text has been checked. Start from {0}. */
struct page_check {
    size_t checked;    /* these bytes are UTF-8 */
    size_t line_start; /* of the line that they end in, until the front matter has been checked */
    size_t yaml_start; /* 0 until the first delimiter has been seen */
    bool is_in_body;
};

/* ERROR_INVALID if no page can start like this. `text` begins with that of the last call. */
int page_check_prefix(struct page_check *check, struct text text, struct error *error);
