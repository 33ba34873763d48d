/*
 * The lines that give a page its structure, and the escapes that keep a message from being taken
 * for them. Escaping loses nothing, and leaves all but a few unusual lines as they are.
 *
 * 1. A line of text that looks like structure gets a backslash in front.
 * 2. A character that no text file should hold, such as NUL or ESC, becomes a reference: &#x1B;
 * 3. Text that already looks escaped is escaped once more: \\## user, or &amp;#x1B;
 */
#pragma once

#include "base/buffer.h"

#define SYNTAX_READ_ONLY "<!-- read-only -->"
#define SYNTAX_READ_ONLY_END "<!-- end of read-only -->"
#define SYNTAX_NEXT_PART "<!-- next part -->"
#define SYNTAX_FENCE_ADDED "<!-- the message leaves this code block open -->"

enum line_type {
    LINE_TEXT,
    LINE_HEADING,      /* ## user <!-- 7f15 -->, where the anchor may be empty */
    LINE_BARE_HEADING, /* ## user, for a few well-known roles */
    LINE_MARK,         /* any text, and then SYNTAX_READ_ONLY */
    LINE_READ_ONLY,
    LINE_READ_ONLY_END,
    LINE_NEXT_PART,
    LINE_FENCE_ADDED,
};

struct heading {
    struct text role;
    struct text anchor; /* empty for a new turn */
};

/* Takes a line and its LF off the front of `rest`. False if `rest` is empty. */
bool line_shift(struct text *rest, struct text *line);
/* Without spaces and tabs at either end. */
struct text line_trim(struct text line);
/* `heading` may be null, and is set only for the two types of heading. */
enum line_type line_classify(struct text line, struct heading *heading);
/*
 * For a line that may once have been a heading: the word after its last "<!--", or else the one
 * before its first "-->". Empty if it has neither.
 */
struct text line_stray_anchor(struct text line);
/* Whether a heading may name it without an anchor. Case does not count. */
bool role_is_known(struct text role);
/* Whether two roles are the same, or are two owners' words for the same speaker. */
bool roles_agree(struct text a, struct text b);

/* Follows fenced code blocks line by line. Start from {0}; `size` is 0 outside a block. */
struct fence {
    char mark;
    size_t size;
    size_t indent;
};

void fence_follow(struct fence *fence, struct text line);

/* Rule 2 alone. `also` lists more characters to escape, out of LF, [, ] and |. */
void references_encode(struct buffer *out, struct text plain, const char *also);
void references_decode(struct buffer *out, struct text escaped);

/*
 * Adds a text as lines of a page, without a final LF. Blank lines at its ends are left out, and a
 * text in which every line ends in CRLF is shown with LF. With `closes_fence`, a code block that is
 * left open is closed, so that a viewer does not take the rest of the page for code.
 */
void prose_escape(struct buffer *out, struct text plain, bool closes_fence);
/* The reverse. The result has the blank ends and the line ends of `original`, if there is one. */
void prose_unescape(struct buffer *out, struct text escaped, struct text original);
bool prose_is_blank(struct text text);
