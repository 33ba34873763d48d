/* Choosing the passage of an entry to show for a hit, and marking the matches in it. */
#include "ops/search/excerpt.h"

#include "base/utf8.h"
#include "format/text_fields.h"
#include "ops/render/title.h"
#include "ops/search/casefold.h"
#include "ops/search/speech.h"

#include <utf8proc.h>

enum {
    /*
     * A list shows about this many stored bytes of a title, so a match further on needs an excerpt.
     */
    TITLE_SHOWN = 60,
    MARKS_MAX = 4, /* clusters for each column, at most; some have no width */
};

static bool is_shown(const struct term *term)
{
    return term->type == TERM_TEXT && !term->is_negated;
}

/*
 * Finds the first text field with a match, and returns its stored bytes from `lead` clusters before
 * the match. Sets `*is_cut` if that leaves out the start of the field.
 */
static struct text find_passage(const struct phrase *phrase, struct text entry, struct text title,
                                size_t lead, bool *is_cut)
{
    for (struct text string; (string = text_fields_next(&entry)).data;) {
        const struct text match = phrase_find(phrase, string);
        if (!match.data ||
            (string.data == title.data && text_end(match) - title.data <= TITLE_SHOWN))
            continue;
        struct casefold front, back;
        casefold_start_json(&front, json_string_inside(string));
        casefold_start_json(&back, json_string_inside(string));
        for (size_t count = 0; front.rest.data < match.data && casefold_next(&front); count++)
            if (count >= lead)
                *is_cut = casefold_next(&back);
        return back.rest;
    }
    return TEXT_NONE;
}

/* The end of the longest match that begins at the front of `stored`; that front if none does. */
static const char *longest_match(const struct query *query, struct text before, struct text stored)
{
    const char *longest = stored.data;
    for (size_t i = 0; i < query->count; i++) {
        const struct term *const term = &query->terms[i];
        const char *const end = is_shown(term) ? phrase_match(&term->phrase, before, stored) : NULL;
        if (end && end > longest)
            longest = end;
    }
    return longest;
}

/* Adds one cluster in printable form. Returns its width in columns. */
static size_t add_cluster(struct buffer *out, struct text stored)
{
    size_t columns = 0;
    while (stored.size > 0) {
        int32_t point = json_string_next(&stored);
        if (casefold_is_space(point)) {
            buffer_add_byte(out, ' ');
            return 1;
        }
        point = utf8_is_printable(point) ? point : CASEFOLD_REPLACEMENT;
        utf8_add(out, point);
        columns += (size_t)utf8proc_charwidth(point);
    }
    return columns;
}

static void add_passage(struct buffer *out, const struct query *query, struct text stored,
                        const struct excerpt_style *style)
{
    struct casefold fold;
    casefold_start_json(&fold, stored);
    const char *marked_to = stored.data;
    struct text cluster = TEXT("");
    bool is_marked = false;
    /* Leaves room for a wide character, and an ellipsis at each end. */
    for (size_t columns = 3, count = 0;
         fold.rest.size > 0 && columns < style->columns && count < MARKS_MAX * style->columns;
         count++) {
        const char *const at = fold.rest.data;
        const char *const match_end = longest_match(query, cluster, fold.rest);
        marked_to = match_end > marked_to ? match_end : marked_to;
        if (is_marked != (at < marked_to))
            buffer_add_string(out, is_marked ? style->mark_end : style->mark_begin);
        is_marked = at < marked_to;
        casefold_next(&fold);
        cluster = text_between(at, fold.rest.data);
        columns += add_cluster(out, cluster);
    }
    if (is_marked)
        buffer_add_string(out, style->mark_end);
    if (fold.rest.size > 0)
        buffer_add(out, TEXT("…"));
}

void excerpt_add(struct buffer *out, const struct query *query, const struct hit *hit,
                 const struct excerpt_style *style)
{
    CLEANUP(entry_drop) struct entry *pinned = entry_pinned(hit->entry);
    if (!pinned) {
        out->failed = true;
        return;
    }
    const struct text entry = entry_text(pinned);
    const struct text title = entry_type_title(hit->collection->identity.type, entry);
    CLEANUP(buffer_release) struct buffer speech = {0};
    if (query_has_role(query))
        out->failed |= speech_gather(query, hit->collection->identity.type, entry, &speech) < 0;
    const struct text searched = query_has_role(query) ? buffer_text(&speech) : entry;
    struct text passage = TEXT_NONE;
    bool is_cut = false;
    for (size_t i = 0; i < query->count && !passage.data; i++)
        if (is_shown(&query->terms[i]))
            passage =
                find_passage(&query->terms[i].phrase, searched, title, style->columns / 4, &is_cut);
    CLEANUP(buffer_release) struct buffer opening = {0};
    CLEANUP(buffer_release) struct buffer quoted = {0};
    if (!passage.data) {
        title_add_opening(&opening, hit);
        if (!json_string_is(title, buffer_text(&opening)))
            json_quote(&quoted, buffer_text(&opening));
        out->failed |= opening.failed || quoted.failed;
        passage = json_string_inside(buffer_text(&quoted));
    }
    if (is_cut)
        buffer_add(out, TEXT("…"));
    if (passage.data && !out->failed)
        add_passage(out, query, passage, style);
}
