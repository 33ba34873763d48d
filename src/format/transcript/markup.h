/*
 * Marks inside a stored text, such as citations or HTML tags, which a transcript shows as words or
 * not at all.
 */
#pragma once

#include "base/buffer.h"
#include "json/value.h"

enum {
    MARK_STATE_SIZE = 12
};

struct mark_scan {
    struct text rest;    /* decoded text that has not been read */
    struct text message; /* the JSON object that holds the text; may be missing */
    bool is_full;        /* whatever words a mark holds are wanted */
    size_t count;        /* of marks so far */
    /* For the hooks' own use, and 0 at first. */
    struct json_cursor references;
    struct text pending;
    size_t state[MARK_STATE_SIZE];
};

struct markup {
    /* The first mark in `scan->rest`, which is never empty, or TEXT_NONE. */
    struct text (*find)(struct mark_scan *scan);
    /* Adds what is shown for it. `out` holds all that is shown before it. */
    void (*show)(struct mark_scan *scan, struct text mark, struct buffer *out);
    /* Adds plain text so that none of it is taken for a mark. Null if there is no way to. */
    void (*escape)(struct buffer *out, struct text plain);
};

/* Puts what is shown for `scan.rest` into `out`, which must be empty. */
void markup_show(const struct markup *markup, struct mark_scan scan, struct buffer *out);
/*
 * Adds a text to store that is shown as `edited`. It has those marks of `scan.rest`, the text that
 * is stored now, whose words and place the edit left alone.
 */
void markup_store(const struct markup *markup, struct mark_scan scan, struct text edited,
                  struct buffer *out);

/* For the hooks. */

/*
 * The next mark that runs from `opening` to `closing`. A full scan finds none, so that the text
 * keeps all its words.
 */
struct text markup_find_between(const struct mark_scan *scan, struct text opening,
                                struct text closing);
/* Adds *[LABEL: NAME]*, or *[LABEL]* if there is no name. */
void markup_add_note(struct buffer *out, const char *label, struct text name);
/* Adds a Markdown link, or only the words if the address is not that of a web page. */
void markup_add_link(struct buffer *out, struct text words, struct text address);
/* Adds the part of a link that follows its words: ](ADDRESS). */
void markup_end_link(struct buffer *out, struct text address);
bool markup_is_web_address(struct text address);
/* The value of NAME="VALUE" in a tag, with its entities as they are, or TEXT_NONE. */
struct text markup_attribute(struct text tag, const char *name);
