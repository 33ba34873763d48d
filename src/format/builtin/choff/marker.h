/* Finding CHOFF markers in decoded text. A NAME is ASCII letters and underscores. */
#pragma once

#include "base/text.h"

enum marker_type {
    MARKER_CONTEXT,       /* [context:NAME] */
    MARKER_STATE,         /* {state:NAME} */
    MARKER_BLENDED_STATE, /* {state:weighted|NAME[0.6]|NAME[0.4]|}, once for each NAME */
    MARKER_TYPE,          /* [type:NAME] */
    MARKER_INSIGHT,       /* [insight:NAME] */
    MARKER_LEVEL,         /* [level:NAME] */
    MARKER_PATTERN,       /* &pattern:NAME@ */
    MARKER_SOURCE,        /* {source:NAME} */
};

/* for (struct marker_cursor at = marker_cursor(text); marker_next(&at);) */
struct marker_cursor {
    enum marker_type type;
    struct text name;
    struct text raw; /* the whole marker, inside the text */
    struct text rest;
    struct text blend; /* the names of `raw` that are still to come */
};

struct marker_cursor marker_cursor(struct text text);
/* Yields the markers in the order of the text, in linear time. */
bool marker_next(struct marker_cursor *cursor);
