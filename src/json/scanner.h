/*
 * A strict RFC 8259 scanner that can be fed a text in pieces of any size, and does not recurse.
 *
 * It accepts a leading BOM and lone surrogate escapes. It does not check the encoding inside
 * strings or look for duplicate keys, since a stored entry with those faults must still open.
 * json/strict.h checks those.
 */
#pragma once

#include "base/error.h"

enum {
    JSON_DEPTH_MAX = 512
};

enum json_event {
    JSON_EVENT_MORE,  /* the input is used up */
    JSON_EVENT_BEGIN, /* a watched value starts at the front of the input */
    JSON_EVENT_END,   /* a watched value ends just before the input */
    JSON_EVENT_ERROR, /* the byte at the front of the input cannot stand there */
};

/* What the scanner expects next. The order matters, since code tests for ranges of states. */
enum json_state {
    JSON_STATE_START,
    JSON_STATE_BOM,
    JSON_STATE_VALUE,
    JSON_STATE_FIRST_ELEMENT,
    JSON_STATE_NEXT_ELEMENT,
    JSON_STATE_FIRST_KEY,
    JSON_STATE_NEXT_KEY,
    JSON_STATE_COLON,
    JSON_STATE_AFTER_VALUE,
    JSON_STATE_DONE,
    JSON_STATE_STRING,
    JSON_STATE_ESCAPE,
    JSON_STATE_HEX,
    JSON_STATE_LITERAL,
    JSON_STATE_MINUS,
    JSON_STATE_ZERO,
    JSON_STATE_INTEGER,
    JSON_STATE_POINT,
    JSON_STATE_FRACTION,
    JSON_STATE_EXPONENT_MARK,
    JSON_STATE_EXPONENT_SIGN,
    JSON_STATE_EXPONENT,
};

/* Start from {0}, and set `watch` for events. */
struct json_scanner {
    /*
     * Values inside fewer than this many containers are "watched": their beginning and end are
     * events. It may change between events.
     */
    unsigned watch;
    /* How many containers are open. At an event, those around the watched value. */
    unsigned depth;
    /* Containers that will surround this text, and so count towards JSON_DEPTH_MAX. */
    unsigned margin;

    enum json_state state;
    bool in_key;
    bool announced;
    unsigned hex_left;
    const char *literal_left;
    bool is_object[JSON_DEPTH_MAX];
};

/* Takes bytes off the front of `input` up to the next event. An error repeats when fed again. */
enum json_event json_scanner_feed(struct json_scanner *scanner, struct text *input);
/* Whether the text may end here. */
bool json_scanner_is_complete(const struct json_scanner *scanner);
/* After a whole value, expects another: for JSON Lines. */
void json_scanner_restart(struct json_scanner *scanner);
