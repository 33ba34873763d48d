/*
 * Patching a note or a conversation from its saved page. The page is compared with the one that the
 * entry renders as, and only what differs becomes an edit.
 */
#pragma once

#include "save/markdown/labels.h"
#include "save/markdown/page.h"

/* The result for an anchor that no turn has. The error is filled in as for ERROR_INVALID. */
#define PATCH_UNKNOWN_ANCHOR (-ESRCH)

struct patch {
    const struct entry_type *type;
    struct text entry;
    struct page *page;    /* parsed; null to change only the labels */
    struct labels labels; /* they count in place of the front matter's */
    /*
     * The entry is new, or is what the writer's last save made. So the page may lack some of what
     * the entry has been given, such as anchors.
     */
    bool follows_save;
    bool keeps_tags; /* whatever the front matter says */
    bool is_new;     /* every heading adds a turn, whatever its anchor */
    int64_t now;
    /*
     * Whether an earlier version's page had this anchor or read-only text. A save can change those,
     * as when a text repeats the title, and the editor still has the old one. May be null.
     */
    bool (*was_shown)(void *context, struct text text);
    void *context;
};

/* Adds the patched entry, which is neither completed nor validated. Refusals have a line. */
int page_patch(const struct patch *patch, struct buffer *out, struct error *error);
