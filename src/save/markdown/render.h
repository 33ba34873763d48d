/* A note or a conversation as a page. page.h shows the form. */
#pragma once

#include "format/transcript/transcript.h"

/* What one passage of a page shows. */
struct place {
    const struct turn *turn;      /* of its divider; null for the first passage */
    const struct turn *text_turn; /* of its text, or where a text would go; may be null */
    const struct part *part;      /* null if the passage has no text */
};

/* Start from {0}, and free `items`. */
struct places {
    struct place *items;
    size_t count;
    size_t capacity;
};

/* Finds the file of an attachment, so that its mark can link to it. */
struct attachment_finder {
    /* Adds a URL that is relative to the page, or nothing. Null if there are no such files. */
    void (*find)(void *context, const struct part *attachment, struct buffer *url);
    void *context;
};

struct page_source {
    const struct transcript *transcript;
    struct text id;
    struct attachment_finder attachments; /* saving a page ignores the links that this made */
};

/* False for a note, in which no heading begins a turn. */
bool page_has_turns(const struct transcript *transcript);
/* Failure shows in `out->failed`. `places` may be null, and else gets one item for each passage. */
void page_render(struct buffer *out, const struct page_source *source, struct places *places);
