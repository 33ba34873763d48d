/* The first look at saved text: whole JSON, a merge conflict to hold, or neither. */
#pragma once

#include "json/scanner.h"

enum syntax {
    SYNTAX_OPEN,     /* it can still become one of the next two */
    SYNTAX_WHOLE,    /* one JSON value */
    SYNTAX_CONFLICT, /* it has a conflict marker at the start of a line */
    SYNTAX_BROKEN,
};

/* Follows a text as it grows, reading each byte once. Start from syntax_follower(). */
struct follower {
    struct json_scanner scanner;
    size_t scanned;
    bool has_marker;
};

/* `margin` is how many containers the store will put around the value. */
struct follower syntax_follower(unsigned margin);
/* `text` must begin with what it was at the last call. */
enum syntax syntax_follow(struct follower *follower, struct text text);
/* Says why the text of the last call is open or broken. Returns ERROR_INVALID. */
int syntax_explain(const struct follower *follower, struct text text, struct error *error);
